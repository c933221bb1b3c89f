//! What looks like drift in one workspace can be another's apply. So before news of drift goes out, the workspaces
//! that could explain it get a short while to be checked.

use std::collections::HashSet;
use std::time::Duration;

use anchorwatch_core::lifecycle::Update;
use anchorwatch_core::model::finding::Kind;
use anchorwatch_core::model::job::CheckOutcome;
use anyhow::Result;
use jiff::Timestamp;

use super::{Ingest, keys_of_findings};
use crate::server::store::records::Trigger;
use crate::server::store::{Claimed, KeyRole, Transaction};

/// A neighbour gets three times as long as this check took, within these bounds.
const SHORTEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(90);
/// Each look takes the writer, and in a large estate many checks wait at once.
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

impl Ingest {
    pub async fn consult_neighbours(&self, check: &Claimed, outcome: &CheckOutcome) -> Result<()> {
        let Some(facts) = outcome.facts() else { return Ok(()) };
        let (mut transaction, now) = (self.store.begin().await?, Timestamp::now());
        // A partial plan would make the workspace seem to have let go of the rest.
        if outcome.has_succeeded() && transaction.put_inventory(check.workspace_id, &facts.inventory, now).await? {
            transaction.put_keys(check.workspace_id, KeyRole::Inventory, &facts.inventory.object_keys()).await?;
            let concerned = transaction.concerned_by_inventory(check.workspace_id).await?;
            request(&mut transaction, concerned, now).await?;
        }
        let judged = self.judge(&mut transaction, check, outcome).await?;
        let keys = judged.and_then(|judged| {
            let news: HashSet<&String> = judged.updates.iter().filter_map(drift_in).collect();
            let keys = keys_of_findings(&judged.observation, &judged.diagnosis, |verdict| {
                verdict.may_be_a_neighbours && news.contains(&verdict.finding.address)
            });
            // A workspace that was never checked may know one of these values as a secret.
            let shows_values = judged
                .observation
                .cases
                .iter()
                .flat_map(|case| case.attributes.values())
                .any(|it| !it.stored.is_empty() || !it.cloud.is_empty());
            (!news.is_empty() || shows_values).then_some(keys)
        });
        if let Some(keys) = &keys {
            // Those never checked are due anyway.
            let stale = transaction.unsurveyed(check, keys).await?.into_iter().filter(|(_, was_checked)| *was_checked);
            request(&mut transaction, stale.map(|(name, _)| name).collect(), now).await?;
        }
        transaction.commit().await?;
        self.wake.send_replace(());

        let Some(keys) = keys else { return Ok(()) };
        let wait = (now.duration_since(check.started_at).unsigned_abs() * 3).clamp(SHORTEST_WAIT, LONGEST_WAIT);
        let deadline = tokio::time::Instant::now() + wait;
        loop {
            let is_settled = self.store.begin().await?.unsurveyed(check, &keys).await?.is_empty();
            if is_settled || tokio::time::Instant::now() >= deadline {
                return Ok(());
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }
}

fn drift_in(update: &Update) -> Option<&String> {
    match update {
        Update::Open { finding, .. } | Update::Continue { finding, has_grown: true, .. } => {
            (finding.kind == Kind::Changed).then_some(&finding.address)
        }
        _ => None,
    }
}

async fn request(transaction: &mut Transaction, workspaces: Vec<String>, now: Timestamp) -> Result<()> {
    for name in workspaces {
        transaction.request_check(&name, Trigger::Neighbour, now).await?;
    }
    Ok(())
}
