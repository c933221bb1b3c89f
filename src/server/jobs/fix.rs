//! The job that works out a fix and proves it. Its subject is the fix.

use std::collections::BTreeMap;

use anchorwatch_core::lifecycle;
use anchorwatch_core::model::facts::{Acceptance, Memory, Neighbour};
use anchorwatch_core::model::finding::{FindingId, Kind, KnownFinding, MadeFix, Strategy};
use anchorwatch_core::model::job::{JobResult, Task, ToImport};
use anchorwatch_core::model::value::Address;
use anchorwatch_core::patch::import;
use anyhow::{Context as _, Result, bail};
use serde::Deserialize;

use super::{Attempt, Context, Job, JobError, Recorded};
use crate::server::store::{FixId, KeyRole, ReadTransaction, WorkspaceId};

/// For an import of several objects, it has their findings.
#[derive(Deserialize)]
pub struct MakeFix(Option<Vec<FindingId>>);

/// What a runner needs to judge a workspace as the server does.
pub(super) struct Background {
    memories: BTreeMap<Address, Memory>,
    neighbours: Vec<Neighbour>,
    accepted: Vec<Acceptance>,
}

impl Background {
    pub async fn read(reads: &mut ReadTransaction, workspace_id: WorkspaceId) -> Result<Self> {
        let keys = reads.keys(workspace_id, KeyRole::Finding).await?;
        Ok(Self {
            memories: lifecycle::memories(&reads.known_findings(workspace_id).await?),
            neighbours: reads.neighbours(workspace_id, &keys).await?,
            accepted: reads.acceptances(workspace_id).await?,
        })
    }

    pub fn for_fix(self, address: Option<Address>, strategy: Strategy) -> Task {
        Task::Fix { address, strategy, memories: self.memories, neighbours: self.neighbours, accepted: self.accepted }
    }
}

impl Job for MakeFix {
    type Context = Context;
    type Output = MadeFix;

    async fn run(&self, attempt: &Attempt, context: &Context) -> Result<MadeFix> {
        let workspace_id = attempt.job.workspace_id;
        let fix = context.store.fix(FixId(attempt.job.subject)).await?.context("its finding has been deleted")?;
        let mut reads = context.store.read().await?;
        let mut findings = Vec::new();
        for id in fix.finding_id().iter().chain(self.0.iter().flatten()) {
            findings.push(reads.known_finding(*id).await?.context("its finding has been deleted")?);
        }
        let background = Background::read(&mut reads, workspace_id).await?;
        drop(reads);

        let Some(first) = findings.first().filter(|known| known.finding.kind == Kind::Unmanaged) else {
            let address = findings.pop().map(|known| known.finding.address);
            return ask(background.for_fix(address, fix.strategy), attempt, context).await;
        };
        let made_for = first.trail.digest();
        if fix.strategy != Strategy::Adopt {
            return Ok(MadeFix {
                made_for,
                ..import::advice(&first.finding, fix.strategy, &attempt.job.workspace).into()
            });
        }

        let to_import = |known: &KnownFinding| ToImport {
            address: known.finding.address.clone(),
            listed_as: known.trail.listed_as.clone(),
        };
        let Background { memories, neighbours, accepted } = background;
        let task = Task::Import { objects: findings.iter().map(to_import).collect(), memories, neighbours, accepted };
        let made = ask(task, attempt, context).await?;
        let is_left = |known: &&KnownFinding| {
            made.fix.left.iter().flatten().any(|left| left.finding.address == known.finding.address)
        };
        let in_whole_fix = findings.iter().filter(|known| self.0.is_some() && !is_left(known));
        let made_for_each = in_whole_fix.map(|known| (known.finding.address.clone(), known.trail.digest())).collect();
        Ok(MadeFix { made_for, made_for_each, ..made })
    }

    async fn record(result: Result<&MadeFix, &JobError>, attempt: &Attempt, _: &Context) -> Result<Recorded> {
        let fix = FixId(attempt.job.subject);
        let mut transaction = attempt.begin().await?;
        let outcome = match result {
            Ok(made) => {
                transaction.finish_fix(fix, made, attempt.now()).await?;
                made.fix.outcome.to_string()
            }
            Err(error) => {
                transaction.fail_fix(fix, &error.to_string(), attempt.now()).await?;
                error.to_string()
            }
        };
        let recorded = attempt.finish(transaction).await?;
        tracing::info!(workspace = attempt.job.workspace, fix = fix.0, outcome, "fix ended");
        Ok(recorded)
    }
}

pub(super) async fn ask(task: Task, attempt: &Attempt, context: &Context) -> Result<MadeFix> {
    match context.handover.ask(attempt, task, true).await? {
        JobResult::Fixed(made) => Ok(*made),
        other => bail!(other.into_error()),
    }
}
