//! A check's request and its answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Diagnostic, Digest, Memory, Neighbour, Observation, Revision, Strategy, Workspace};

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

#[derive(Default)]
pub struct Outcome {
    pub seen: Seen,
    /// Why the check failed.
    pub error: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub fingerprint: Option<Fingerprint>,
    pub effort: Effort,
    pub revision: Option<Revision>,
}

#[derive(Default)]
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

    pub fn facts(&self) -> Option<&Observation> {
        match &self.seen {
            Seen::Facts(facts) => Some(facts),
            Seen::Nothing | Seen::Unchanged => None,
        }
    }
}
