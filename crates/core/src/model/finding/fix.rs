//! A way out of a finding, and how far it is proved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use utoipa::ToSchema;

use super::Finding;
use crate::model::revert::PlannedApply;
use crate::model::value::{Address, Digest};
use crate::model::workspace::Revision;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Strategy {
    /// Make the code say what the cloud says.
    Adopt,
    /// Have Terraform overlook the difference.
    Ignore,
    /// Make the cloud say what the code says.
    Revert,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Fix {
    pub outcome: FixOutcome,
    pub summary: String,
    /// For `git apply`, in `patch_folder`.
    pub patch: Option<String>,
    /// Absent without a patch, and from the patches of release 0.1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch_folder: Option<PatchFolder>,
    /// For a person to run in the workspace's folder.
    pub command: Option<String>,
    /// For a revert by an apply: what `anchorwatch guard` holds a fresh plan against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// What that apply does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub apply: Option<PlannedApply>,
    /// `[[ignore]]` tables for anchorwatch's configuration, where no patch can hide or adopt the difference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignore_rule: Option<String>,
    /// Side effects and advice.
    pub notes: Vec<String>,
    /// What the plan of the patched code still shows, or newly shows.
    pub remaining: Vec<Finding>,
    /// For a whole workspace: the findings that the patch ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adopted: Option<Vec<Finding>>,
    /// For a whole workspace: all its other findings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<Vec<LeftFinding>>,
    /// The commit that was planned, if the code was one.
    pub revision: Option<Revision>,
    /// Whole files, which may hold secrets, so they are never stored or shown.
    #[serde(skip)]
    pub files: Vec<PatchedFile>,
}

/// The folder that a patch's paths start at.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PatchFolder {
    /// The way there from the workspace's folder, such as `.` or `../..`.
    pub from_workspace: String,
    pub is_repository_top: bool,
    /// On the machine that planned. Absent for a `[[repository]]`, which is planned in a private checkout.
    pub path: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LeftFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// Why it was not adopted.
    pub reason: String,
    pub advice: Vec<String>,
    /// `[[ignore]]` tables that would set it aside.
    pub ignore_rule: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct MadeFix {
    pub fix: Fix,
    /// The [digest](super::Trail::digest) of the finding as the fix's own plan saw it.
    pub made_for: Digest,
    /// For a whole workspace: the same for each finding whose values the patch holds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub made_for_each: BTreeMap<Address, Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FixOutcome {
    /// A second plan shows that it works.
    Verified,
    Unverified,
    /// There is no patch or `apply`, only advice. That may have an ignore rule, or a command of the cloud's own.
    Advice,
    /// The finding has changed since, so the patch or command is withdrawn.
    Outdated,
}

#[derive(Clone)]
pub struct PatchedFile {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

impl std::fmt::Debug for PatchedFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(out)
    }
}

impl From<Fix> for MadeFix {
    fn from(fix: Fix) -> Self {
        Self { fix, made_for: Digest::default(), made_for_each: BTreeMap::new() }
    }
}

impl Fix {
    pub fn withdrawn(self) -> Self {
        let summary = "The finding has changed since this fix was made, so it is withdrawn. Ask for a new one.";
        Self { outcome: FixOutcome::Outdated, revision: self.revision, ..Self::advice(summary.into(), Vec::new()) }
    }

    pub fn advice(summary: String, notes: Vec<String>) -> Self {
        Self {
            outcome: FixOutcome::Advice,
            summary,
            patch: None,
            patch_folder: None,
            command: None,
            digest: None,
            apply: None,
            ignore_rule: None,
            notes,
            remaining: Vec::new(),
            adopted: None,
            left: None,
            revision: None,
            files: Vec::new(),
        }
    }
}
