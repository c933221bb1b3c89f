//! Decides what each channel has to hear, and queues that for the outbox in the transaction that changed the workspace.

mod controls;
mod digests;
mod summaries;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anchorwatch_core::model::alert::{Event, Health, Message, News, Notice, WorkspaceCondition};
use anchorwatch_core::render::pagerduty;
use anchorwatch_core::routing::{self, FIRST_CHECK, Review};
use anyhow::Result;
use jiff::Timestamp;

use super::channel::Channel;
use super::store::{Store, Transaction};
use crate::server::store::CheckId;

#[derive(Clone)]
pub struct Alerts {
    pub store: Store,
    pub channels: Arc<[Channel]>,
}

impl Alerts {
    /// Compares the workspace with what each channel has been told. `check_id` is the check that changed it, if one did.
    pub async fn review(
        &self,
        transaction: &mut Transaction,
        workspace: &str,
        check_id: Option<CheckId>,
        now: Timestamp,
    ) -> Result<()> {
        let workspace_id = transaction.workspace_id(workspace).await?;
        let mut views = transaction.channel_views(workspace_id).await?;
        let announced: Vec<_> = views.values().flat_map(|view| view.findings.keys().copied()).collect();
        let condition = transaction.condition(workspace_id, &announced).await?;
        let no_news = News {
            workspace: workspace.to_owned(),
            labels: condition.labels.clone(),
            check_id: check_id.map(|id| id.0),
            at: now,
            is_archived: condition.is_archived,
            ..News::default()
        };

        let mut next_reviews = Vec::new();
        for channel in self.channels.iter() {
            let view_before = views.remove(&channel.name).unwrap_or_default();
            let mut view = view_before.clone();
            let review = routing::review(&channel.route, &condition, &mut view, now);
            next_reviews.push(review.again_at);
            if view == view_before {
                continue;
            }
            transaction.put_channel_view(workspace_id, &channel.name, &view).await?;

            let health = review.health.map(|event| health(workspace, &condition, event, view_before.trouble, now));
            for news in news_of(review, channel, &no_news, transaction).await? {
                transaction.add_delivery(&channel.name, &Message::Findings(news), now).await?;
            }
            if let Some(health) = health {
                transaction.add_delivery(&channel.name, &Message::Health(health), now).await?;
            }
        }
        transaction.set_review(workspace_id, next_reviews.into_iter().flatten().min()).await
    }

    /// Sends what the passing of time alone brings about: reminders, staleness, the end of quiet hours, and digests.
    pub async fn send_due(&self, now: Timestamp) -> Result<()> {
        let due = self.store.due_for_review(now).await?;
        if !due.is_empty() {
            let mut transaction = self.store.begin().await?;
            for workspace in due {
                self.review(&mut transaction, &workspace, None, now).await?;
            }
            transaction.commit_and_wake().await?;
        }
        self.send_digests(now).await
    }
}

/// Attributions go in a message of their own.
async fn news_of(
    review: Review,
    channel: &Channel,
    no_news: &News,
    transaction: &mut Transaction,
) -> Result<Vec<News>> {
    let mut news = no_news.clone();
    let mut attributions = no_news.clone();
    for (id, announcement) in review.announcements {
        let message = if announcement.event == Notice::Attributed { &mut attributions } else { &mut news };
        message.events.push(Event { finding: transaction.finding(id).await?, announcement });
    }
    news.is_first_check = news
        .events
        .iter()
        .all(|event| event.announcement.event == Notice::New && event.announcement.incident == FIRST_CHECK);

    if channel.receiver.wants_one_incident_per_message() {
        news.ended_incidents = review.ended_incidents;
        return Ok([news, attributions].into_iter().flat_map(pagerduty::split).collect());
    }
    Ok([news, attributions].into_iter().filter(|news| !news.events.is_empty()).collect())
}

fn health(
    workspace: &str,
    condition: &WorkspaceCondition,
    event: Notice,
    former: Option<Notice>,
    now: Timestamp,
) -> Health {
    let is_still_in_trouble = condition.failures_in_a_row > 0 || condition.stale_at <= now;
    Health {
        workspace: workspace.to_owned(),
        labels: condition.labels.clone(),
        at: now,
        event,
        former,
        is_archived: condition.is_archived && is_still_in_trouble,
        error: condition.error.clone(),
        failed_check_id: condition.failed_check_id,
        last_success_at: condition.last_success_at,
    }
}
