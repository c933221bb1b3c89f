//! The messages about a listing as a whole, and about a revert. None has an end, so no channel opens an incident for one.

use std::collections::{BTreeMap, BTreeSet};

use anchorwatch_core::model::alert::{Message, Notice, Summary, SummaryGroup};
use anchorwatch_core::model::finding::Finding;
use anchorwatch_core::model::revert::Revert;
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::routing::baseline;
use anyhow::Result;
use jiff::Timestamp;

use super::Alerts;
use crate::server::channel::Channel;
use crate::server::store::Transaction;

impl Alerts {
    pub async fn tell_of_baseline(
        &self,
        transaction: &mut Transaction,
        workspace: &Workspace,
        findings: &[Finding],
        now: Timestamp,
    ) -> Result<()> {
        for channel in self.listeners(&workspace.labels, Notice::New) {
            if let Some(summary) = baseline::summary(&channel.route, &workspace.name, findings, now) {
                transaction.add_delivery(&channel.name, &Message::Summary(summary), now).await?;
            }
        }
        Ok(())
    }

    pub async fn tell_of_failed_listing(
        &self,
        transaction: &mut Transaction,
        workspace: &Workspace,
        error: &str,
        now: Timestamp,
    ) -> Result<()> {
        let group = SummaryGroup {
            heading: "Until it works again, no unmanaged object is found or resolved".into(),
            text: error.to_owned(),
            workspaces: BTreeSet::from([workspace.name.clone()]),
        };
        let summary = Summary { at: now, title: "A listing has failed".into(), groups: vec![group] };
        self.tell_of_trouble(transaction, &workspace.labels, summary).await
    }

    pub async fn tell_of_revert(
        &self,
        transaction: &mut Transaction,
        revert: &Revert,
        labels: &BTreeMap<String, String>,
        title: &str,
        now: Timestamp,
    ) -> Result<()> {
        let group = SummaryGroup {
            heading: revert.address.to_string(),
            text: revert.note.clone().unwrap_or_default(),
            workspaces: BTreeSet::from([revert.workspace.clone()]),
        };
        self.tell_of_trouble(transaction, labels, Summary { at: now, title: title.into(), groups: vec![group] }).await
    }

    async fn tell_of_trouble(
        &self,
        transaction: &mut Transaction,
        labels: &BTreeMap<String, String>,
        summary: Summary,
    ) -> Result<()> {
        for channel in self.listeners(labels, Notice::Failing) {
            transaction.add_delivery(&channel.name, &Message::Summary(summary.clone()), summary.at).await?;
        }
        Ok(())
    }

    fn listeners(&self, labels: &BTreeMap<String, String>, event: Notice) -> Vec<&Channel> {
        let listens = |channel: &&Channel| {
            channel.route.covers(labels)
                && channel.route.events.contains(&event)
                && !channel.receiver.keeps_alerts_open()
        };
        self.channels.iter().filter(listens).collect()
    }
}
