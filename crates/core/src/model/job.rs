//! A check's request and its answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::facts::{Memory, Neighbour, Observation};
use crate::model::finding::{Attribution, Diagnostic, MadeFix, Question, Strategy};
use crate::model::value::Digest;
use crate::model::workspace::{Revision, Workspace};

/// What the scheduler asks for. It only names the workspace: whoever runs it takes all else from their own
/// configuration, since planning runs code.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub workspace: String,
    pub freshness: Freshness,
    pub task: Task,
}

/// How new a repository's code has to be.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Freshness {
    /// A person has asked, and may just have pushed.
    pub must_fetch: bool,
    /// The latest that the scheduler has seen.
    pub commit: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Check { previous: Option<Fingerprint>, memories: BTreeMap<String, Memory> },
    Fix { address: String, strategy: Strategy, memories: BTreeMap<String, Memory>, neighbours: Vec<Neighbour> },
    Lookup(Question),
}

/// All of it is masked.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Checked(Box<Outcome>),
    Fixed(Box<MadeFix>),
    LookedUp(Attribution),
    Failed(String),
}

impl Answer {
    /// For an answer that is not the result asked for.
    pub fn into_error(self) -> String {
        match self {
            Self::Failed(error) => error,
            _ => "the worker answered another question. Run the same version on the server and the workers".into(),
        }
    }
}

pub struct Job {
    pub workspace: Arc<Workspace>,
    /// Of the last snapshot. Without it the check goes straight to a normal plan.
    pub previous: Option<Fingerprint>,
    /// By the address of each open finding.
    pub memories: BTreeMap<String, Memory>,
}

pub struct FixJob {
    pub check: Job,
    pub address: String,
    pub strategy: Strategy,
    pub neighbours: Vec<Neighbour>,
}

/// Stays the same while the managed resources, the code, the variables and the provider versions do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub values: Digest,
    /// Of the saved plan's own bytes. A match spares the `show`.
    pub saved_plan: Option<Digest>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub seen: Seen,
    /// Why the check failed.
    pub error: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub fingerprint: Option<Fingerprint>,
    pub effort: Effort,
    pub revision: Option<Revision>,
    /// It ran into an apply, so it failed through no fault of the workspace, and says nothing about it.
    pub met_an_apply: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    #[default]
    Nothing,
    /// The same as in the last snapshot.
    Unchanged,
    /// Only a part of the workspace, if the check failed.
    Facts(Box<Observation>),
}

/// What a check ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Effort {
    pub inits: u32,
    pub refresh_only_plans: u32,
    pub normal_plans: u32,
    pub relay_fallbacks: u32,
}

impl Outcome {
    pub fn failed(error: String) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    /// Whether a cloud or a backend asked for fewer requests.
    pub fn was_throttled(&self) -> bool {
        const SIGNS: [&str; 7] = [
            "throttl",
            "ratelimit",
            "rateexceeded",
            "requestlimitexceeded",
            "toomanyrequests",
            "slowdown",
            "resource_exhausted",
        ];
        let said = self.error.as_deref().unwrap_or_default().to_lowercase().replace(' ', "");
        SIGNS.iter().any(|sign| said.contains(sign))
    }

    pub fn facts(&self) -> Option<&Observation> {
        match &self.seen {
            Seen::Facts(facts) => Some(facts),
            Seen::Nothing | Seen::Unchanged => None,
        }
    }
}
