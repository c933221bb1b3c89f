//! Asks for the reverts that rules want, and stops where the drift keeps returning.

use anchorwatch_core::model::finding::{FindingState, KnownFinding, TrackedFinding};
use anchorwatch_core::model::revert::{Revert, RevertStatus, Rule};
use anchorwatch_core::render::count;
use anyhow::Result;
use jiff::Timestamp;

use super::{Reverts, audit, requests};
use crate::server::store::{RevertRecord, RevertSettings, Transaction, WorkspaceId};

/// A workspace runs one at a time, so more would only expire. The others follow after later checks.
const MAX_UNFINISHED: usize = 5;

/// A person who has triaged the finding or paused the workspace has taken the matter over.
pub(super) fn may_act(rule: &Rule, tracked: &TrackedFinding, settings: &RevertSettings, now: Timestamp) -> bool {
    let is_paused = settings.paused_until.is_some_and(|until| now < until);
    tracked.triage.is_none() && !is_paused && rule.asks_for(&tracked.finding, &settings.labels)
}

impl Reverts {
    pub(super) async fn ask_by_rules(
        &self,
        transaction: &mut Transaction,
        workspace_id: WorkspaceId,
        now: Timestamp,
    ) -> Result<()> {
        let settings = transaction.revert_settings(workspace_id).await?;
        let pipeline = settings.pipeline.as_ref().and_then(|name| self.pipeline(name));
        let Some(pipeline) = pipeline.filter(|pipeline| !pipeline.policy.rules.is_empty()) else { return Ok(()) };

        let mut unfinished = transaction.unfinished_reverts(workspace_id).await?.len();
        for known in transaction.known_findings(workspace_id).await? {
            if unfinished >= MAX_UNFINISHED {
                break;
            }
            let rule = pipeline.policy.rules.iter().find(|rule| rule.asks_for(&known.finding, &settings.labels));
            let Some(rule) = rule.filter(|_| known.state == FindingState::Open) else { continue };
            let tracked = transaction.finding(known.id).await?;
            let address = &known.finding.address;
            let latest = transaction.latest_revert(workspace_id, address).await?;
            if !may_act(rule, &tracked, &settings, now)
                || latest.as_ref().is_some_and(|it| has_had_its_turn(it, &known, &tracked))
            {
                continue;
            }

            let mut revert = Revert::new(&tracked, &pipeline.name, format!("rule {}", rule.name), now);
            revert.rule = Some(rule.name.clone());
            let times = transaction.count_reverts_by_rules(workspace_id, address, now - rule.window).await?;
            if times < rule.stop_after {
                requests::queue(transaction, workspace_id, revert, known.trail.digest()).await?;
                unfinished += 1;
                continue;
            }

            let note = format!(
                "Rules have asked for {} of it within {:#}, and it has drifted again. Find what changes it. A revert that a person asks for starts the count anew.",
                count(times as usize, "revert"),
                rule.window
            );
            revert.end(RevertStatus::Stopped, &note, now);
            let record = transaction.add_revert(workspace_id, revert, known.trail.digest()).await?;
            if latest.is_none_or(|latest| latest.revert.status != RevertStatus::Stopped) {
                audit(transaction, &record, &record.revert.requested_by, "stopped", &note, now).await?;
                self.tell(transaction, &record, "A rule has stopped reverting", now).await?;
            }
        }
        Ok(())
    }
}

/// The same drift gets one revert, however that ends.
fn has_had_its_turn(latest: &RevertRecord, known: &KnownFinding, tracked: &TrackedFinding) -> bool {
    let revert = &latest.revert;
    let is_of_this_episode = (revert.finding_id, revert.episode) == (tracked.id, tracked.episodes);
    let is_for_this_drift = latest.is_for(known.trail.digest()) || revert.status == RevertStatus::Stopped;
    revert.finished_at.is_none() || (is_of_this_episode && is_for_this_drift)
}
