//! The command line. Reports go to stdout; progress, logs and errors go to stderr.

mod backup;
mod channel;
mod check;
mod discover;
mod doctor;
mod fix;
mod progress;
mod reload;
mod serve;
mod target;
mod token;
mod worker;

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::config::{self, Config};

/// The parsers of HCL and JSON recurse, up to their stated limits.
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
    Serve(serve::Arguments),
    /// Check folders once. Exits with 0 if clean, 2 on findings, 1 if any check failed
    Check(check::Arguments),
    /// Print a fix for one finding. Exits with 0 if a second plan proves it, otherwise 1
    Fix(fix::Arguments),
    /// Run the checks of one pool, which a server sends through NATS
    Worker(worker::Arguments),
    /// Show what would be watched in a repository
    Discover(discover::Arguments),
    /// Try the tools, credentials, backends and channels, and say what to mend
    Doctor(doctor::Arguments),
    /// Copy the database and its masking key, also while the service runs
    Backup(backup::Arguments),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Make a token for the API and the dashboard
    Token(token::Arguments),
    /// Work with the channels that alerts go to
    #[command(subcommand)]
    Channel(channel::Command),
    /// Work with the configuration
    #[command(subcommand)]
    Config(ConfigCommand),
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// Read the configuration and its secrets, and say what is wrong
    Check {
        #[arg(long, value_name = "FILE", default_value = config::DEFAULT_FILE)]
        config: PathBuf,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum TextOrJson {
    Text,
    Json,
}

pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // clap's own code for a usage error is 2, which here means findings.
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    start_logging(
        cli.log_format,
        if matches!(cli.command, Command::Serve(_) | Command::Worker(_)) { "warn,anchorwatch=info" } else { "warn" },
    );
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would double the build time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let ended = runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(dispatch(cli.command)));
    ended.unwrap_or_else(|error| {
        match cli.log_format {
            TextOrJson::Text => eprintln!("error: {error:#}"),
            TextOrJson::Json => tracing::error!("{error:#}"),
        }
        ExitCode::FAILURE
    })
}

async fn dispatch(command: Command) -> Result<ExitCode> {
    let cancel = cancel_on_signal()?;
    match command {
        Command::Serve(arguments) => serve::run(arguments, cancel).await,
        Command::Check(arguments) => check::run(arguments, cancel).await,
        Command::Channel(command) => channel::run(command).await,
        Command::Worker(arguments) => worker::run(arguments, cancel).await,
        Command::Discover(arguments) => discover::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments, cancel).await,
        Command::Backup(arguments) => backup::run(arguments).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "anchorwatch", &mut script);
            print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
        }
        Command::Token(arguments) => token::run(arguments),
        Command::Fix(arguments) => fix::run(arguments, cancel).await,
        Command::Config(ConfigCommand::Check { config: path }) => {
            let config = Config::load(&path)?;
            let channels = config.service_secrets()?.channels.len();
            config.check_workspace_secrets()?;
            print(&format!(
                "{} is valid. Workspaces: {}. Channels: {channels}. Repositories: {}.\n",
                path.display(),
                config.workspaces.len(),
                config.repositories.len()
            ))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn cancel_on_signal() -> Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Once it is heard, a limit on a file's size is an error like a full disk, and not the end of the process.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    let cancel = CancellationToken::new();
    let guard = cancel.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        drop(guard);
    });
    Ok(cancel)
}

fn start_logging(format: TextOrJson, default_level: &str) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default_level));
    // Their debug output shows addresses and headers, and a channel's are secret.
    let quiet = ["hyper", "hyper_util", "reqwest", "h2", "rustls", "reqsign", "lettre", "async_nats"]
        .into_iter()
        .filter_map(|name| format!("{name}=off").parse().ok());
    let logger = tracing_subscriber::fmt().with_env_filter(quiet.fold(filter, EnvFilter::add_directive));
    let logger = logger.with_writer(std::io::stderr).with_target(false);
    match format {
        TextOrJson::Text => logger.with_ansi(std::io::stderr().is_terminal()).init(),
        TextOrJson::Json => logger.json().flatten_event(true).init(),
    }
}

fn print(text: &str) -> Result<()> {
    write_to(std::io::stdout(), text)
}

/// A reader that has seen enough, as `head` has, is no error.
fn write_to(mut stream: impl Write, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
