//! What a runner is asked to do, and what it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::knowledge::Knowledge;
use crate::model::event::{Handle, Poll, Polled};
use crate::model::facts::{Acceptance, Memory, Neighbour, Observation};
use crate::model::finding::{Attribution, Diagnostic, MadeFix, Question, Strategy};
use crate::model::listing::{ListedAs, Listing, Scope};
use crate::model::value::{Address, Digest};
use crate::model::workspace::{Revision, Workspace};

/// What the scheduler asks for. It only names the workspace: whoever runs it takes all else from their own
/// configuration, since planning runs code.
#[derive(Serialize, Deserialize)]
pub struct JobRequest {
    pub workspace: String,
    pub freshness: Freshness,
    /// The server's own knowledge tables and ignore rules, so that both ends go by the same.
    pub tables: Knowledge,
    /// The job's share of its group's budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reads_per_second: Option<f64>,
    pub task: Task,
}

/// How new a repository's code has to be.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Freshness {
    /// A person has asked, and may just have pushed.
    pub must_fetch: bool,
    /// The latest commit that the scheduler has seen.
    pub commit: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Check {
        previous: Option<Fingerprint>,
        memories: BTreeMap<Address, Memory>,
        #[serde(default, skip_serializing_if = "Focus::is_whole")]
        focus: Focus,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        wants_handles: bool,
    },
    Fix {
        /// Without one, all findings are adopted that can be.
        address: Option<Address>,
        strategy: Strategy,
        memories: BTreeMap<Address, Memory>,
        neighbours: Vec<Neighbour>,
        accepted: Vec<Acceptance>,
    },
    Lookup(Question),
    /// Asks for the names of a root's branches: a stack's units, or a backend's Terraform workspaces.
    Explore,
    List {
        /// The scopes that other workspaces list.
        taken: BTreeSet<Scope>,
        /// The objects with an open finding. If a list lacks one, the provider is asked for it by its id.
        expected: Vec<ListedAs>,
        /// Without it, all of the workspace's types are listed.
        only_types: Option<BTreeSet<String>>,
    },
    /// It is about an event source, and so its request names no workspace.
    Poll(Poll),
    Import {
        objects: Vec<ToImport>,
        memories: BTreeMap<Address, Memory>,
        neighbours: Vec<Neighbour>,
        accepted: Vec<Acceptance>,
    },
}

/// What a runner answers. All of it is masked.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobResult {
    Checked(Box<CheckOutcome>),
    Fixed(Box<MadeFix>),
    LookedUp(Attribution),
    Listed(Box<Listing>),
    Polled(Polled),
    Explored(Vec<String>),
    Failed(String),
}

impl JobResult {
    /// The error to report when this is not the kind of result that was asked for.
    pub fn into_error(self) -> String {
        match self {
            Self::Failed(error) => error,
            _ => "the worker answered another question. Run the same version on the server and the workers".into(),
        }
    }
}

pub struct CheckJob {
    pub workspace: Arc<Workspace>,
    pub knowledge: Arc<Knowledge>,
    /// The fingerprint of the last snapshot. Without it the check goes straight to a normal plan.
    pub previous: Option<Fingerprint>,
    /// What earlier checks saw, by the address of each open finding.
    pub memories: BTreeMap<Address, Memory>,
    /// A person has asked, and may just have pushed to a module's branch.
    pub must_fetch_modules: bool,
    pub focus: Focus,
    /// The service has event sources.
    pub wants_handles: bool,
    pub reads_per_second: Option<f64>,
}

/// What a partial check reads. By default, a check reads everything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Focus {
    /// Terraform also reads what these depend on.
    pub targets: BTreeSet<Address>,
    /// The events show that no apply made the change, so none is waited for.
    pub is_no_apply: bool,
}

impl Focus {
    pub fn is_whole(&self) -> bool {
        self.targets.is_empty()
    }
}

impl CheckJob {
    /// A whole check that knows nothing of earlier ones.
    pub fn new(workspace: Arc<Workspace>, knowledge: Arc<Knowledge>, must_fetch_modules: bool) -> Self {
        Self {
            workspace,
            knowledge,
            previous: None,
            memories: BTreeMap::new(),
            must_fetch_modules,
            focus: Focus::default(),
            wants_handles: false,
            reads_per_second: None,
        }
    }
}

pub struct ListJob {
    pub check: CheckJob,
    pub taken: BTreeSet<Scope>,
    pub expected: Vec<ListedAs>,
    pub only_types: Option<BTreeSet<String>>,
}

/// An unmanaged object to write the code for.
#[derive(Clone, Serialize, Deserialize)]
pub struct ToImport {
    pub address: Address,
    /// Without this, the object is looked for in every scope that the workspace reaches.
    pub listed_as: Option<ListedAs>,
}

impl ToImport {
    /// More than this in one patch is more than anybody reviews.
    pub const MAX_AT_ONCE: usize = 100;
}

pub struct FixJob {
    pub check: CheckJob,
    pub neighbours: Vec<Neighbour>,
    pub accepted: Vec<Acceptance>,
}

/// Stays the same while the managed resources, the code, the variables, the provider versions and the knowledge
/// tables do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub values: Digest,
    /// The digest of the saved plan's own bytes. When it matches, `terraform show` need not run.
    pub saved_plan: Option<Digest>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckOutcome {
    pub seen: Seen,
    pub failure: Option<Failure>,
    pub diagnostics: Vec<Diagnostic>,
    pub fingerprint: Option<Fingerprint>,
    pub effort: Effort,
    pub revision: Option<Revision>,
    /// If it failed after `init`: the names of the providers that its code and its state need.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub providers: Option<BTreeSet<String>>,
    /// Present if they were asked for, and a whole check has new facts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handles: Option<Vec<Handle>>,
}

/// Why a check failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// For people, and masked. No code reads it.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Init,
    Plan,
    /// A cloud or a backend asked for fewer requests.
    Throttled,
    /// It ran into an apply, which is no fault of the workspace and says nothing about it.
    MetAnApply,
    Other,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    #[default]
    Nothing,
    /// The check saw the same as the last snapshot holds.
    Unchanged,
    /// If the check failed, these cover only a part of the workspace.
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
    /// The reads of resources and data sources that went to a provider. Without the relay, none is counted.
    pub reads: u32,
    /// The further reads that were answered from memory.
    pub remembered_reads: u32,
}

impl CheckOutcome {
    pub fn failed(message: String) -> Self {
        Self { failure: Some(Failure { kind: FailureKind::Other, message }), ..Self::default() }
    }

    pub fn has_succeeded(&self) -> bool {
        self.failure.is_none()
    }

    pub fn failure_kind(&self) -> Option<FailureKind> {
        self.failure.as_ref().map(|failure| failure.kind)
    }

    pub fn error(&self) -> Option<&str> {
        self.failure.as_ref().map(|failure| failure.message.as_str())
    }

    pub fn facts(&self) -> Option<&Observation> {
        match &self.seen {
            Seen::Facts(facts) => Some(facts),
            Seen::Nothing | Seen::Unchanged => None,
        }
    }
}
