//! Background work. `queue` and `attempt` hold the rules that all kinds of job share, and each kind has a file.
//!
//! To add a kind, give it a variant of [`JobKind`], a type that implements [`Job`], and its line in [`Context::perform`].

mod attempt;
mod check;
mod fix;
mod handover;
mod judge_listing;
mod lanes;
mod list;
mod lookup;
mod progress;
mod pull_request;
mod queue;
mod revert;
#[cfg(test)]
mod tests;
mod waits;
mod withdrawal;

use std::sync::Arc;

pub use self::attempt::Attempt;
use self::attempt::{Job, JobError, Recorded};
pub use self::handover::Handover;
pub use self::lanes::{Lanes, LimitGroup};
pub use self::progress::Progress;
pub use self::pull_request::{NotOpened, PullRequests};
pub use self::queue::{Performer, Queue};
pub use self::waits::{Wait, Waits};
use super::forge::Forge;
use super::ingest::Ingest;
use super::metrics::Metrics;
use super::reverts::Reverts;
use super::store::{JobKind, Store};
use crate::pool::Dispatcher;

/// What jobs work with.
pub struct Context {
    pub store: Store,
    pub handover: Handover,
    pub ingest: Ingest,
    pub metrics: Arc<Metrics>,
    pub forges: Arc<[Forge]>,
    pub pull_requests: PullRequests,
    pub reverts: Reverts,
    pub has_event_sources: bool,
}

impl Performer for Context {
    async fn perform(self: Arc<Self>, attempt: Attempt) {
        match attempt.job.kind {
            JobKind::Check => attempt.perform::<check::Check>(self).await,
            JobKind::Fix => attempt.perform::<fix::MakeFix>(self).await,
            JobKind::Lookup => attempt.perform::<lookup::Lookup>(self).await,
            JobKind::List => attempt.perform::<list::List>(self).await,
            JobKind::JudgeListing => attempt.perform::<judge_listing::JudgeListing>(self).await,
            JobKind::OpenPullRequest => attempt.perform::<pull_request::OpenPullRequest>(self).await,
            JobKind::WithdrawPullRequest => attempt.perform::<withdrawal::WithdrawPullRequest>(self).await,
            JobKind::PlanRevert => attempt.perform::<revert::PlanRevert>(self).await,
            JobKind::AdvanceRevert => attempt.perform::<revert::AdvanceRevert>(self).await,
        }
    }

    fn deserted_pools(&self) -> Vec<String> {
        self.handover.dispatcher.as_ref().map(Dispatcher::deserted_pools).unwrap_or_default()
    }
}
