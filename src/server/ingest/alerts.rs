//! Has routing review a workspace, and queues what it decides, in the transaction that changed that workspace.

use anchorwatch_core::model::alert::{Event, Health, Message, News, Notice};
use anchorwatch_core::render::pagerduty;
use anchorwatch_core::routing::{self, FIRST_CHECK, digest, unheard};
use anyhow::Result;
use jiff::Timestamp;

use super::Ingest;
use crate::server::store::records::{DeliveryRecord, WorkspaceRecord};
use crate::server::store::{NewAuditEntry, Transaction};

impl Ingest {
    pub async fn review(
        &self,
        transaction: &mut Transaction,
        workspace: &str,
        check_id: Option<i64>,
        now: Timestamp,
    ) -> Result<()> {
        let (id, condition, mut all_told) = transaction.condition(workspace).await?;
        let mut again_at = Vec::new();
        for channel in self.channels.iter() {
            let before = all_told.remove(&channel.name).unwrap_or_default();
            let mut told = before.clone();
            let review = routing::review(&channel.route, &condition, &mut told, now);
            again_at.extend(review.again_at);
            if told == before {
                continue;
            }
            transaction.put_told(id, &channel.name, &told).await?;
            let (workspace, labels) = (workspace.to_owned(), condition.labels.clone());
            let blank =
                News { workspace, labels, check_id, at: now, is_archived: condition.is_archived, ..News::default() };
            let (mut news, mut attributions) = (blank.clone(), blank.clone());
            if channel.receiver.wants_one_incident_per_message() {
                news.ended_incidents = review.ended_incidents;
            }
            for (id, call) in review.calls {
                let into = if call.event == Notice::Attributed { &mut attributions } else { &mut news };
                into.events.push(Event { finding: transaction.finding(id).await?, call });
            }
            news.is_first_check =
                news.events.iter().all(|it| it.call.event == Notice::New && it.call.incident == FIRST_CHECK);
            let health = review.health.map(|event| {
                let (error, last_success_at) = (condition.error.clone(), condition.last_success_at);
                Message::Health(Health {
                    workspace: blank.workspace,
                    labels: blank.labels,
                    at: now,
                    event,
                    former: before.trouble,
                    is_archived: condition.is_archived
                        && (condition.failures_in_a_row > 0 || condition.stale_at <= now),
                    error,
                    last_success_at,
                })
            });
            let parts = [news, attributions].into_iter().flat_map(|news| {
                if channel.receiver.wants_one_incident_per_message() {
                    pagerduty::split(news)
                } else {
                    Vec::from_iter(Some(news).filter(|news| !news.events.is_empty()))
                }
            });
            for message in parts.map(Message::Findings).chain(health).collect::<Vec<_>>() {
                transaction.add_delivery(&channel.name, &message, now).await?;
            }
        }
        transaction.set_review(id, again_at.into_iter().min()).await
    }

    /// What the clock alone brings about.
    pub async fn tick(&self, now: Timestamp) -> Result<()> {
        self.end_snoozes(now).await?;
        let due = self.store.due_for_review(now).await?;
        if !due.is_empty() {
            let mut transaction = self.store.begin().await?;
            for workspace in due {
                self.review(&mut transaction, &workspace, None, now).await?;
            }
            self.commit(transaction).await?;
        }
        self.send_digests(now).await
    }

    async fn send_digests(&self, now: Timestamp) -> Result<()> {
        for (channel, schedule) in
            self.channels.iter().filter_map(|channel| Some((channel, channel.route.digest.as_ref()?)))
        {
            let last = self.store.last_digest_at(&channel.name).await?.filter(|last| *last <= now);
            let is_owed = self.store.is_digest_owed(&channel.name, now).await?;
            let summary = match last.map(|last| is_owed || schedule.next_after(last, &channel.name) <= now) {
                Some(false) => continue,
                Some(true) => digest::compile(
                    &channel.route,
                    &self.store.all_workspaces().await?.into_iter().map(health_of).collect::<Vec<_>>(),
                    &self.store.open_by_class().await?,
                    now,
                ),
                None => None,
            };
            let mut transaction = self.store.begin().await?;
            if let Some(summary) = summary {
                transaction.add_delivery(&channel.name, &Message::Summary(summary), now).await?;
            }
            transaction.set_last_digest(&channel.name, now).await?;
            self.commit(transaction).await?;
        }
        Ok(())
    }

    /// Queues a delivery for now, under the same message id. Returns whether it had not gone out.
    pub async fn retry_delivery(&self, delivery: &DeliveryRecord, actor: &str, now: Timestamp) -> Result<bool> {
        let mut transaction = self.store.begin().await?;
        let Some(taken_back) = transaction.retry_delivery(delivery.id, now).await? else { return Ok(false) };
        for message in taken_back {
            let Some(workspace) = message.workspace() else { continue };
            let (id, mut told) = transaction.told(workspace, &delivery.channel).await?;
            unheard::restate(&mut told, &message);
            transaction.put_told(id, &delivery.channel, &told).await?;
            transaction.review_by(workspace, now).await?;
        }
        let note = &format!("Delivery {} to {}.", delivery.id, delivery.channel);
        let workspace = delivery.workspace.as_deref();
        transaction
            .add_audit_entry(NewAuditEntry { actor, action: "retry", workspace, note, ..NewAuditEntry::default() }, now)
            .await?;
        self.commit(transaction).await.map(|()| true)
    }

    /// Whether the workspace is watched. Without `until`, it is resumed.
    pub async fn pause(&self, workspace: &str, until: Option<Timestamp>, actor: &str, now: Timestamp) -> Result<bool> {
        let mut transaction = self.store.begin().await?;
        if !transaction.set_pause(workspace, until).await? {
            return Ok(false);
        }
        let (action, note) = until.map_or(("resume", String::new()), |until| ("pause", format!("Until {until:.0}.")));
        transaction
            .add_audit_entry(
                NewAuditEntry { actor, action, workspace: Some(workspace), note: &note, ..NewAuditEntry::default() },
                now,
            )
            .await?;
        self.review(&mut transaction, workspace, None, now).await?;
        self.commit(transaction).await.map(|()| true)
    }
}

fn health_of(workspace: WorkspaceRecord) -> digest::WorkspaceHealth {
    digest::WorkspaceHealth {
        is_failing_or_stale: workspace.error.is_some() || workspace.is_stale,
        name: workspace.name,
        labels: workspace.labels,
        paused_until: workspace.paused_until,
    }
}
