//! Sends each channel's digest when its schedule says so.

use anchorwatch_core::model::alert::{Message, Summary};
use anchorwatch_core::routing::digest::{self, WorkspaceHealth};
use anyhow::Result;
use jiff::Timestamp;

use super::Alerts;
use crate::server::channel::Channel;
use crate::server::store::records::WorkspaceRecord;

impl Alerts {
    pub(super) async fn send_digests(&self, now: Timestamp) -> Result<()> {
        for channel in self.channels.iter() {
            let Some(schedule) = &channel.route.digest else { continue };
            // A time that lies ahead was written by a clock that ran ahead.
            let Some(last_at) = self.store.last_digest_at(&channel.name).await?.filter(|at| *at <= now) else {
                // The schedule counts from now.
                self.note_digest(channel, None, now).await?;
                continue;
            };
            let is_due = schedule.next_after(last_at, &channel.name) <= now;
            if is_due || self.store.is_digest_owed(&channel.name, now).await? {
                let workspaces: Vec<_> = self.store.all_workspaces().await?.into_iter().map(health_of).collect();
                let summary = digest::compile(&channel.route, &workspaces, &self.store.open_by_class().await?, now);
                self.note_digest(channel, summary, now).await?;
            }
        }
        Ok(())
    }

    async fn note_digest(&self, channel: &Channel, summary: Option<Summary>, now: Timestamp) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        if let Some(summary) = summary {
            transaction.add_delivery(&channel.name, &Message::Summary(summary), now).await?;
        }
        transaction.set_last_digest(&channel.name, now).await?;
        transaction.commit_and_wake().await
    }
}

fn health_of(workspace: WorkspaceRecord) -> WorkspaceHealth {
    WorkspaceHealth {
        is_failing_or_stale: workspace.error.is_some() || workspace.is_stale,
        name: workspace.name,
        labels: workspace.labels,
        paused_until: workspace.paused_until,
    }
}
