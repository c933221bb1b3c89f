//! The processes of one job. They share a process group, which ends with the job or with us, however we end.

use std::borrow::BorrowMut;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anchorwatch_core::plan::MAX_PLAN_BYTES;
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::host::private_temp_dir;

/// The shell script that leads the group. It waits for our end of its input to close, which happens even if we get
/// `kill -9`. Then it removes the socket folder (`$0`) and kills the group.
const SENTINEL: &str = r#"read -r _; rm -rf -- "$0"; kill -s KILL 0"#;
const MAX_STDERR_BYTES: usize = 64 << 10;
/// How long an interrupted plan gets to release the state's lock.
const TIME_TO_UNLOCK: Duration = Duration::from_secs(20);
/// How long output is still read after a command has ended. A program that a data source left running can hold the
/// pipes open for ever.
const TIME_TO_CLOSE_PIPES: Duration = Duration::from_secs(2);
/// A socket's whole path has to fit in about 100 bytes.
const MAX_SOCKET_FOLDER_BYTES: usize = 50;

/// When a job has to stop.
#[derive(Clone)]
pub struct Limits {
    pub deadline: Instant,
    pub cancel: CancellationToken,
}

/// Which of its [`Limits`] a job has reached.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Stopped {
    #[error("it ran out of time")]
    TimedOut,
    #[error("it was interrupted")]
    Cancelled,
}

/// Dropping it kills every process that was started in it.
pub struct ProcessGroup {
    sentinel: Child,
    leader: Pid,
    limits: Limits,
    sockets: TempDir,
}

/// How a command ended.
pub struct Exit {
    pub status: ExitStatus,
    /// The start of what it printed there, not yet masked.
    pub stderr: String,
}

/// How a command ended, and all that it printed.
pub struct CommandOutput {
    pub exit: Exit,
    pub stdout: Vec<u8>,
}

impl Limits {
    /// Gives the work up once a limit is reached.
    pub async fn within<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            result = work => result,
            stopped = self.reached() => Err(stopped.into()),
        }
    }

    pub async fn reached(&self) -> Stopped {
        tokio::select! {
            () = sleep_until(self.deadline) => Stopped::TimedOut,
            () = self.cancel.cancelled() => Stopped::Cancelled,
        }
    }
}

impl ProcessGroup {
    pub fn start(limits: Limits) -> Result<Self> {
        let sockets = create_socket_folder()?;
        let sentinel = Command::new("/bin/sh")
            .args(["-c", SENTINEL])
            .arg(sockets.path())
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start /bin/sh")?;
        let leader = pid_of(&sentinel).context("/bin/sh ended at once")?;
        Ok(Self { sentinel, leader, limits, sockets })
    }

    /// The id of the leading process, which is also the id of the group.
    pub fn leader(&self) -> i32 {
        self.leader.as_raw_pid()
    }

    /// A private folder whose path is short enough for Unix sockets.
    pub fn socket_folder(&self) -> &Path {
        self.sockets.path()
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Runs a command that holds no lock, and collects what it prints. A failing exit status is not an error here.
    pub async fn output(&self, mut command: impl BorrowMut<Command>) -> Result<CommandOutput> {
        let mut stdout = Vec::new();
        let exit = self.run(command.borrow_mut(), false, |chunk| stdout.extend_from_slice(chunk)).await?;
        Ok(CommandOutput { exit, stdout })
    }

    /// Runs a command to its end, or to the limits. Only a command that `holds_lock` is asked to stop before it is
    /// killed: an interrupted plan writes state, and without a lock OpenTofu would overwrite a newer one.
    pub async fn run(&self, command: &mut Command, holds_lock: bool, on_stdout: impl FnMut(&[u8])) -> Result<Exit> {
        command.process_group(self.leader()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let pid = pid_of(&child);

        let mut stderr = Vec::new();
        let keep_start = |chunk: &[u8]| stderr.extend(chunk.iter().take(MAX_STDERR_BYTES - stderr.len()));
        let status = {
            let finish = read_until_exit(&mut child, &program, on_stdout, keep_start);
            tokio::pin!(finish);
            tokio::select! {
                status = &mut finish => status,
                stopped = self.limits.reached() => {
                    if holds_lock && pid.is_some_and(|pid| kill_process(pid, Signal::INT).is_ok()) {
                        let _ = timeout(TIME_TO_UNLOCK, finish).await;
                    }
                    Err(stopped.into())
                }
            }
        };

        if status.is_err() {
            let _ = child.kill().await;
        }
        Ok(Exit { status: status?, stderr: String::from_utf8_lossy(&stderr).into_owned() })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // The sentinel has not been waited for, so its id cannot have passed to another process.
        let _ = kill_process_group(self.leader, Signal::KILL);
        let _ = self.sentinel.start_kill();
    }
}

fn create_socket_folder() -> Result<TempDir> {
    let mut parent = std::env::temp_dir();
    if parent.as_os_str().len() > MAX_SOCKET_FOLDER_BYTES {
        parent = PathBuf::from("/tmp");
    }
    private_temp_dir(&parent).with_context(|| format!("cannot write in {}. Set TMPDIR", parent.display()))
}

/// Reads what a child prints, and waits for it to end.
async fn read_until_exit(
    child: &mut Child,
    program: &str,
    on_stdout: impl FnMut(&[u8]),
    on_stderr: impl FnMut(&[u8]),
) -> Result<ExitStatus> {
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    let pipes_closed = async { tokio::try_join!(drain(stdout, on_stdout), drain(stderr, on_stderr)) };
    let long_after_exit = async {
        let _ = child.wait().await;
        sleep(TIME_TO_CLOSE_PIPES).await;
    };
    tokio::select! {
        read = pipes_closed => {
            read.with_context(|| format!("cannot read the output of {program}"))?;
        }
        () = long_after_exit => {}
    }
    Ok(child.wait().await?)
}

fn pid_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

/// Reads a pipe to its end.
async fn drain(pipe: Option<impl AsyncRead + Unpin>, mut on_chunk: impl FnMut(&[u8])) -> Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let mut buffer = vec![0; 64 << 10];
    let mut total = 0;
    loop {
        let count = pipe.read(&mut buffer).await?;
        total += count;
        ensure!(total <= MAX_PLAN_BYTES, "it is larger than the limit of {} MiB", MAX_PLAN_BYTES >> 20);
        if count == 0 {
            return Ok(());
        }
        on_chunk(&buffer[..count]);
    }
}
