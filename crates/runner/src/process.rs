//! The processes of one job. They share a process group, which ends with the job or with us, however we end.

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

/// Leads the group, and kills it once our end of its input closes, as it does even on `kill -9`.
const SENTINEL: &str = r#"read -r _; rm -rf -- "$0"; kill -s KILL 0"#;
const MAX_STDERR_BYTES: usize = 64 << 10;
const TIME_TO_UNLOCK: Duration = Duration::from_secs(20);
/// A program that a data source left running can hold the pipes open.
const TIME_TO_CLOSE_PIPES: Duration = Duration::from_secs(2);
/// A socket's whole path has to fit in about 100 bytes.
const MAX_SOCKET_FOLDER_BYTES: usize = 50;

#[derive(Clone)]
pub struct Limits {
    pub deadline: Instant,
    pub cancel: CancellationToken,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Stopped {
    #[error("it ran out of time")]
    TimedOut,
    #[error("it was interrupted")]
    Cancelled,
}

pub struct ProcessGroup {
    sentinel: Child,
    leader: Pid,
    limits: Limits,
    sockets: TempDir,
}

pub struct Exit {
    pub status: ExitStatus,
    pub stderr: String,
}

impl Limits {
    pub async fn reached(&self) -> Stopped {
        tokio::select! {
            () = sleep_until(self.deadline) => Stopped::TimedOut,
            () = self.cancel.cancelled() => Stopped::Cancelled,
        }
    }
}

impl ProcessGroup {
    pub fn start(limits: Limits) -> Result<Self> {
        let temp = Some(std::env::temp_dir()).filter(|path| path.as_os_str().len() <= MAX_SOCKET_FOLDER_BYTES);
        let temp = temp.unwrap_or_else(|| PathBuf::from("/tmp"));
        let sockets =
            private_temp_dir(&temp).with_context(|| format!("cannot write in {}. Set TMPDIR", temp.display()))?;
        let mut sentinel = Command::new("/bin/sh");
        sentinel.args(["-c", SENTINEL]).arg(sockets.path()).env_clear().env("PATH", "/usr/bin:/bin").process_group(0);
        let sentinel = sentinel.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let sentinel = sentinel.context("cannot start /bin/sh")?;
        let leader = pid_of(&sentinel).context("/bin/sh ended at once")?;
        Ok(Self { sentinel, leader, limits, sockets })
    }

    pub fn leader(&self) -> i32 {
        self.leader.as_raw_pid()
    }

    pub fn socket_folder(&self) -> &Path {
        self.sockets.path()
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Runs a command to its end, or to the limits. Only a command that `holds_lock` is asked to stop before it is
    /// killed: an interrupted plan writes state, and without a lock OpenTofu would overwrite a newer one.
    pub async fn run(&self, mut command: Command, holds_lock: bool, mut on_output: impl FnMut(&[u8])) -> Result<Exit> {
        command.process_group(self.leader()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let (pid, stdout, stderr) = (pid_of(&child), child.stdout.take(), child.stderr.take());
        let mut errors = Vec::new();
        let ended = {
            let keep_start = |chunk: &[u8]| errors.extend(chunk.iter().take(MAX_STDERR_BYTES - errors.len()));
            let finish = async {
                let read = async { tokio::try_join!(drain(stdout, &mut on_output), drain(stderr, keep_start)) };
                let linger = async {
                    let _ = child.wait().await;
                    sleep(TIME_TO_CLOSE_PIPES).await;
                };
                tokio::select! {
                    read = read => drop(read.with_context(|| format!("cannot read the output of {program}"))?),
                    () = linger => {}
                }
                anyhow::Ok(child.wait().await?)
            };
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
        if ended.is_err() {
            let _ = child.kill().await;
        }
        Ok(Exit { status: ended?, stderr: String::from_utf8_lossy(&errors).into_owned() })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // The sentinel has not been waited for, so its id cannot have passed to another process.
        let _ = kill_process_group(self.leader, Signal::KILL);
        let _ = self.sentinel.start_kill();
    }
}

fn pid_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, mut on_chunk: impl FnMut(&[u8])) -> Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let (mut buffer, mut total) = (vec![0; 64 << 10], 0);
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
