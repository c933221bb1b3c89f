//! Finds the resources that events are about, and stores a prompt for each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anchorwatch_core::model::event::{CloudEvent, MadeBy, Polled};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::server::metrics::Metrics;
use crate::server::store::{NewPrompt, Store, WorkspaceId};

/// One click is often several calls. A workspace's prompts wait until its events have paused for this long.
const QUIET: SignedDuration = SignedDuration::from_millis(750);
pub const LONGEST_WAIT_FOR_QUIET: SignedDuration = SignedDuration::from_secs(20);
/// An apply's events ask for one whole check, once it seems to have ended.
const QUIET_AFTER_AN_APPLY: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_WAIT_FOR_AN_APPLY: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone)]
pub struct Intake {
    pub store: Store,
    pub metrics: Arc<Metrics>,
}

impl Intake {
    /// Once this has returned, no crash loses the checks that the events ask for.
    pub async fn take_in(&self, source: &str, polled: &Polled) -> Result<()> {
        let events = &polled.events;
        let matches = if events.is_empty() { Vec::new() } else { self.store.resources_named_in(events).await? };
        let mut latest: BTreeMap<(WorkspaceId, &str), (&CloudEvent, bool)> = BTreeMap::new();
        let mut applied = BTreeSet::new();
        for (position, workspace_id, address) in &matches {
            let event = &events[*position];
            if event.made_by == MadeBy::Terraform {
                applied.insert(*workspace_id);
                continue;
            }
            let (kept, may_be_an_apply) = latest.entry((*workspace_id, address)).or_insert((event, false));
            *may_be_an_apply |= event.made_by == MadeBy::Unknown;
            if event.at() > kept.at() {
                *kept = event;
            }
        }

        let mut transaction = self.store.begin().await?;
        let now = Timestamp::now();
        let whole =
            |workspace_id, due_at| NewPrompt { workspace_id, address: "", event: None, may_be_an_apply: true, due_at };
        for ((workspace_id, address), (event, may_be_an_apply)) in &latest {
            let (event, due_at) = (Some(*event), now + QUIET);
            let prompt =
                NewPrompt { workspace_id: *workspace_id, address, event, may_be_an_apply: *may_be_an_apply, due_at };
            transaction.put_prompt(prompt, LONGEST_WAIT_FOR_QUIET, now).await?;
        }
        for workspace_id in BTreeSet::from_iter(latest.keys().map(|(workspace_id, _)| *workspace_id)) {
            transaction.put_off_prompts(workspace_id, now + QUIET, LONGEST_WAIT_FOR_QUIET).await?;
        }
        for workspace_id in applied {
            transaction
                .put_prompt(whole(workspace_id, now + QUIET_AFTER_AN_APPLY), LONGEST_WAIT_FOR_AN_APPLY, now)
                .await?;
        }
        for event in events {
            if let Some(name) = &event.workspace {
                let workspace_id = transaction.workspace_id(name).await?;
                transaction.put_prompt(whole(workspace_id, now), SignedDuration::ZERO, now).await?;
            }
            if event.creates.is_some() {
                transaction.add_creation(event, &self.store.key, now).await?;
            }
        }
        transaction.note_poll(source, polled, now).await?;
        transaction.commit().await?;

        let matched = BTreeSet::from_iter(matches.iter().map(|(position, ..)| position)).len();
        self.metrics.count_events(source, [matched, events.len() - matched, polled.malformed as usize]);
        if !matches.is_empty() {
            let store = self.store.clone();
            // The scheduler would otherwise look only at the next full second.
            tokio::spawn(async move {
                tokio::time::sleep(QUIET.unsigned_abs()).await;
                store.wake();
            });
        }
        Ok(())
    }
}
