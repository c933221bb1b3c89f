//! The user's own pipelines, which apply approved reverts. Each kind is one file that implements [`PipelineApi`].

mod github;
mod gitlab;
mod order;
mod webhook;

use std::sync::Arc;

use anchorwatch_core::model::revert::Policy;
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::revert::News;
use anyhow::Result;
use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

pub use self::github::Github;
pub use self::gitlab::Gitlab;
pub use self::order::Order;
pub use self::webhook::{Report, Webhook};
use super::forge::http::ErrorAnswer;

/// The shipped pipeline files begin the name of each run with this.
const TITLE: &str = "anchorwatch revert ";
/// The clocks of a forge and of the server differ.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_mins(2);
/// The most that GitHub and GitLab list at once.
const PAGE_SIZE: usize = 100;

#[derive(Clone)]
pub struct Pipeline {
    pub name: String,
    /// Without one, it runs on the branch that was planned.
    pub branch: Option<String>,
    pub policy: Policy,
    pub api: Arc<dyn PipelineApi>,
}

#[async_trait]
pub trait PipelineApi: Send + Sync {
    async fn start(&self, order: &Order) -> Result<News>;

    /// Looks for the run of an order that was sent after `since`, and whose answer is not known.
    async fn find_run(&self, order: &Order, since: Timestamp) -> Result<News>;

    /// Returns nothing if the pipeline reports by itself.
    async fn follow(&self, run_id: u64) -> Result<Option<News>>;

    /// Tries the settings without starting anything, and says what it has found.
    async fn probe(&self) -> Result<&'static str>;

    /// A forge checks the code out, and so has to be told the workspace's folder in its repository.
    fn needs_a_commit(&self) -> bool {
        true
    }

    /// What its reports are signed with, if it sends any.
    fn secret(&self) -> Option<&Secret> {
        None
    }
}

impl Pipeline {
    pub async fn start(&self, order: &Order) -> News {
        self.api.start(order).await.unwrap_or_else(|error| news_of_failed_start(&error))
    }

    pub async fn find_run(&self, order: &Order, asked_at: Timestamp) -> News {
        let found = self.api.find_run(order, asked_at - CLOCK_TOLERANCE).await;
        found.unwrap_or_else(|error| News::Unsure(format!("Its run cannot be looked for: {error:#}")))
    }

    pub async fn follow(&self, run_id: u64) -> Option<News> {
        let followed = self.api.follow(run_id).await;
        followed.unwrap_or_else(|error| Some(News::Unsure(format!("Its run cannot be read: {error:#}"))))
    }
}

/// Only a refusal, or a connection that never opened, shows that nothing has started.
fn news_of_failed_start(error: &anyhow::Error) -> News {
    let message = format!("{error:#}");
    match error.downcast_ref::<ErrorAnswer>() {
        Some(answer) if answer.status.is_client_error() && answer.is_rate_limit => News::NotStarted(message),
        Some(answer) if answer.status.is_client_error() => News::WillNotStart(message),
        _ if error.downcast_ref().is_some_and(reqwest::Error::is_connect) => News::NotStarted(message),
        _ => News::Unsure(format!("It is not known whether the pipeline has started: {message}")),
    }
}

/// Finds an order's run by its title among a forge's latest. A run that has lost that title could be any order's.
fn news_among(runs: &[Json], title_field: &str, order: &Order, news_of: impl Fn(&Json) -> News) -> News {
    let reference_of = |run: &Json| Some(run[title_field].as_str()?.strip_prefix(TITLE)?.split(' ').next()?.to_owned());
    match runs.iter().find(|run| reference_of(run).as_ref() == Some(&order.revert)) {
        Some(run) => news_of(run),
        None if runs.len() < PAGE_SIZE && runs.iter().all(|run| reference_of(run).is_some()) => News::NoRun,
        None => News::Unsure(format!("One of the latest runs may be its own. None is named {TITLE}{}.", order.revert)),
    }
}
