//! Writes reports and logs.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::Result;
use clap::ValueEnum;
use tracing_subscriber::EnvFilter;

/// The debug output of these libraries shows URLs and headers, and a channel's are secret.
const SILENCED_LIBRARIES: [&str; 8] =
    ["hyper", "hyper_util", "reqwest", "h2", "rustls", "reqsign", "lettre", "async_nats"];

#[derive(Clone, Copy, ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

pub fn start_logging(format: TextOrJson, default_level: &str) {
    let mut filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default_level));
    for library in SILENCED_LIBRARIES {
        filter = filter.add_directive(format!("{library}=off").parse().expect("a valid directive"));
    }
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    match format {
        TextOrJson::Text => logger.with_ansi(std::io::stderr().is_terminal()).init(),
        TextOrJson::Json => logger.json().flatten_event(true).init(),
    }
}

pub fn print(text: &str) -> Result<()> {
    write_to(std::io::stdout(), text)
}

/// A reader that has seen enough and closes the pipe, as `head` does, is no error.
pub fn write_to(mut stream: impl Write, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
