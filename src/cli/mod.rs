//! The command line. Reports go to stdout; progress, logs and errors go to stderr.

mod backup;
mod channel;
mod check;
mod config;
mod discover;
mod doctor;
mod fix;
mod guard;
mod output;
mod plan_flags;
mod progress;
mod reload;
mod serve;
mod token;
mod unmanaged;
mod worker;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::output::{TextOrJson, print, start_logging};

/// The parsers of HCL and JSON recurse, and need this much stack at their limits of nesting.
const STACK_BYTES: usize = 16 << 20;

/// Watches Terraform, OpenTofu and Terragrunt workspaces for drift.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The form of the logs. RUST_LOG sets their level
    #[arg(long, global = true, default_value = "text", env = "ANCHORWATCH_LOG_FORMAT", display_order = 100)]
    log_format: TextOrJson,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service: scheduled checks, history, the API and alerts
    Serve(serve::ServeArguments),
    /// Check folders once. Exits with 0 if clean, 2 on findings, 1 if any check failed
    Check(check::CheckArguments),
    /// Print a fix for one finding. Exits with 0 if a second plan proves it, otherwise 1
    Fix(fix::FixArguments),
    /// In a pipeline: exits with 0 if a plan is the revert that was approved, 2 if it is not, 1 on an error
    Guard(guard::GuardArguments),
    /// Run the checks of one pool, which a server sends through NATS
    Worker(worker::WorkerArguments),
    /// Show what would be watched in a repository
    Discover(discover::DiscoverArguments),
    /// Try the tools, credentials, backends and channels, and say what to mend
    Doctor(doctor::DoctorArguments),
    /// Copy the database and its masking key, also while the service runs
    Backup(backup::BackupArguments),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Make a token for the API and the dashboard
    Token(token::TokenArguments),
    /// Work with the channels that alerts go to
    #[command(subcommand)]
    Channel(channel::ChannelCommand),
    /// Work with the configuration
    #[command(subcommand)]
    Config(config::ConfigCommand),
}

pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // clap reports `--help` as an error too. Its own exit code for a usage error is 2, which here means findings.
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    let default_level = match cli.command {
        Command::Serve(_) | Command::Worker(_) => "warn,anchorwatch=info",
        _ => "warn",
    };
    start_logging(cli.log_format, default_level);
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would double the build time")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    match run_to_the_end(cli.command) {
        Ok(code) => code,
        Err(error) => {
            match cli.log_format {
                TextOrJson::Text => eprintln!("error: {error:#}"),
                TextOrJson::Json => tracing::error!("{error:#}"),
            }
            ExitCode::FAILURE
        }
    }
}

fn run_to_the_end(command: Command) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    runtime.block_on(dispatch(command))
}

async fn dispatch(command: Command) -> Result<ExitCode> {
    let cancel = cancel_on_signal()?;
    survive_the_file_size_limit()?;
    match command {
        Command::Serve(arguments) => serve::run(arguments, cancel).await,
        Command::Check(arguments) => check::run(arguments, cancel).await,
        Command::Fix(arguments) => fix::run(arguments, cancel).await,
        Command::Guard(arguments) => guard::run(arguments),
        Command::Worker(arguments) => worker::run(arguments, cancel).await,
        Command::Discover(arguments) => discover::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments, cancel).await,
        Command::Backup(arguments) => backup::run(arguments).await,
        Command::Completions { shell } => print_completions(shell),
        Command::Token(arguments) => token::run(arguments),
        Command::Channel(command) => channel::run(command).await,
        Command::Config(command) => config::run(command),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "anchorwatch", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

/// Returns a token that SIGTERM or SIGINT cancels.
fn cancel_on_signal() -> Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let cancel = CancellationToken::new();
    let cancel_on_drop = cancel.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {},
            _ = interrupt.recv() => {},
        }
        drop(cancel_on_drop);
    });
    Ok(cancel)
}

/// SIGXFSZ would end the process. With a handler, which tokio never removes, the write fails as on a full disk.
fn survive_the_file_size_limit() -> Result<()> {
    let _listener = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    Ok(())
}
