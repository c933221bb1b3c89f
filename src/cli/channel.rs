//! `anchorwatch channel test`.

use std::path::PathBuf;
use std::process::ExitCode;

use anchorwatch_core::model::alert::{Announcement, Event, Message, News, Notice};
use anchorwatch_core::model::finding::{Resolution, Severity, TrackedFinding};
use anchorwatch_runner::host;
use anyhow::{Context, Result, anyhow};
use clap::Subcommand;
use jiff::Timestamp;
use serde_json::json;

use super::print;
use crate::config::{Config, DEFAULT_FILE};
use crate::server::channel::{Receiver, Sender};

#[derive(Subcommand)]
pub enum Command {
    /// Send a sample alert, whatever the channel's filters say
    Test {
        name: String,
        #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE)]
        config: PathBuf,
    },
}

pub async fn run(Command::Test { name, config }: Command) -> Result<ExitCode> {
    let config = Config::load(&config)?;
    let channels = config.service_secrets()?.channels;
    let names = channels.iter().map(|channel| channel.name.as_str()).collect::<Vec<_>>().join(", ");
    let channel = channels.iter().find(|channel| channel.name == name);
    let channel = channel.with_context(|| format!("there is no channel {name:?}. Choose one of: {names}"))?;
    let sender = Sender::new(config.site(config.listen), host::random_word())?;
    let mut samples = vec![sample(Notice::New)?];
    // These would stay open, and go on paging.
    if matches!(channel.receiver, Receiver::PagerDuty { .. } | Receiver::Alertmanager { .. }) {
        let mut end = sample(Notice::Resolved)?;
        end.events.retain(|_| matches!(channel.receiver, Receiver::Alertmanager { .. }));
        samples.push(end);
    }
    for news in samples {
        let sent = sender.send(channel, &format!("msg_{}", host::random_word()), &Message::Findings(news), None).await;
        sent.map_err(|failure| anyhow!("{name} did not take the sample: {}", failure.message))?;
    }
    print(&format!("{name} accepted the sample.\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn sample(event: Notice) -> Result<News> {
    let (now, workspace, is_resolved) = (Timestamp::now(), "anchorwatch-test".to_owned(), event == Notice::Resolved);
    let mut finding: TrackedFinding = serde_json::from_value(json!({
        "id": 0, "workspace": workspace, "state": "open", "episodes": 1, "first_seen_at": now, "opened_at": now,
        "address": "aws_ebs_volume.sample", "kind": "changed", "cause": "out_of_band", "on_apply": "update",
        "severity": "low", "summary": "This is a test. Tag Owner was added outside Terraform. The next apply removes it.",
        "changes": [{"path": ["tags", "Owner"], "before": null, "after": "payments"}],
    }))?;
    finding.resolution = is_resolved.then_some(Resolution::Reverted);
    let call = Announcement {
        event,
        is_flapping: false,
        growth: 0,
        incident: "test".into(),
        former_severity: is_resolved.then_some(Severity::Low),
    };
    let ended_incidents = is_resolved.then(|| call.incident.clone()).into_iter().collect();
    Ok(News { workspace, at: now, events: vec![Event { finding, call }], ended_incidents, ..News::default() })
}
