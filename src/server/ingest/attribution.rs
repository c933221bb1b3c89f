//! Asks who made a change, and takes in the answer. No alert waits for it.

use std::collections::HashMap;

use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::{Attribution, Kind, Question, TrackedFinding, Transition};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Ingest;
use crate::server::store::{Lookup, Transaction};

/// CloudTrail usually shows an event after five minutes, but promises nothing.
const PAUSES: [SignedDuration; 3] =
    [SignedDuration::from_mins(5), SignedDuration::from_mins(10), SignedDuration::from_mins(45)];

/// A first check has no time before which the change cannot have been made.
pub(super) async fn ask(
    transaction: &mut Transaction,
    workspace_id: i64,
    facts: &Observation,
    news: &[(Transition, TrackedFinding)],
    now: Timestamp,
) -> Result<()> {
    let Some(from) = transaction.last_good_start(workspace_id).await? else { return Ok(()) };
    let locators: HashMap<_, _> =
        facts.cases.iter().filter_map(|case| Some((&case.address, case.locator.as_ref()?))).collect();
    for (_, tracked) in news.iter().filter(|(event, it)| {
        *event != Transition::Resolved && matches!(it.finding.kind, Kind::Changed | Kind::Deleted)
    }) {
        if let Some(locator) = locators.get(&tracked.finding.address) {
            transaction.add_lookup(tracked.id, &Question { locator: (*locator).clone(), from, to: now }).await?;
        }
    }
    Ok(())
}

impl Ingest {
    pub async fn record_attribution(&self, lookup: &Lookup, answer: &Attribution, now: Timestamp) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        transaction.answer_lookup(lookup.id, answer, PAUSES.get(lookup.attempts).map(|pause| now + *pause)).await?;
        self.review(&mut transaction, &lookup.workspace, None, now).await?;
        self.commit(transaction).await
    }
}
