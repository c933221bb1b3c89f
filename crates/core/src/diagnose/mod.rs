//! Gives each resource one verdict, from a check's facts, the open findings and the other workspaces.
//!
//! `sift` sorts a resource's differences into drift, planned changes and noise. `verdict` then asks the causes in
//! the order deleted, changed, perpetual, knock-on, unapplied.

mod copies;
mod echo;
mod estate;
mod history;
mod iam;
mod knock_on;
mod marks;
mod noise;
mod perpetual;
mod severity;
mod sift;
mod verdict;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

pub use copies::{Copies, PathSet};
use estate::Estate;
pub use severity::is_tag_attribute;
pub use sift::{Drift, Fate};
pub use wording::{list, verb};

use crate::knowledge::Knowledge;
use crate::model::facts::{Memory, Neighbour, Observation};
use crate::model::finding::{Finding, Noise, NoiseReason};
use crate::model::value::{Change, Digest, DigestKey};

pub struct Context<'a> {
    pub workspace: &'a str,
    pub key: &'a DigestKey,
    pub knowledge: &'a Knowledge,
    /// By the address of each open finding.
    pub memories: &'a BTreeMap<String, Memory>,
    pub neighbours: &'a [Neighbour],
}

#[derive(Default)]
pub struct Diagnosis {
    /// Worst first.
    pub verdicts: Vec<Verdict>,
    pub noise: Vec<Noise>,
}

pub struct Verdict {
    pub finding: Finding,
    /// The address of the open finding that this continues.
    pub known_as: Option<String>,
    /// One for each thing that is wrong. A mark that was not there before means that it drifted further.
    pub marks: BTreeSet<Digest>,
    /// The same for what the code plans, beside any drift. Absent without a normal plan.
    pub code_marks: Option<BTreeSet<Digest>>,
    /// Its marks depend on the masking key.
    pub holds_secret: bool,
    pub memory: Memory,
    pub drift: Vec<Drift>,
    /// Cloud, then code.
    pub planned: Vec<Change>,
    /// A member that nobody here accounts for could be a standalone resource of another workspace.
    pub may_be_a_neighbours: bool,
}

pub fn diagnose(observation: &Observation, context: &Context) -> Diagnosis {
    let estate = Estate::new(observation, context);
    let mut sifted: Vec<_> = observation.cases.iter().map(|case| sift::sift(case, &estate, context)).collect();
    let mut diagnosis = Diagnosis::default();
    let applied = history::whole_apply_may_have_run(observation, context);
    let stories = knock_on::Stories::new(&sifted);
    let mut set_aside = Vec::new();
    for (position, one) in sifted.iter().enumerate() {
        let facts =
            verdict::Facts { sifted: one, story: stories.of(position, &sifted), estate: &estate, observation, applied };
        match verdict::judge(&facts, context) {
            verdict::Outcome::Finding(verdict) => diagnosis.verdicts.push(*verdict),
            verdict::Outcome::Noise(reason, summary) => set_aside.push((position, reason, summary)),
            verdict::Outcome::Nothing => {}
        }
    }
    for (position, reason, summary) in set_aside {
        sifted[position].noise.entry((reason, summary)).or_default();
    }
    knock_on::list_on_roots(&mut diagnosis.verdicts);
    diagnosis.verdicts.sort_by_key(|verdict| (std::cmp::Reverse(verdict.finding.severity), verdict.finding.kind));

    for one in sifted {
        diagnosis.noise.extend(one.noise.into_iter().map(|((reason, summary), changes)| Noise {
            address: one.case.address.clone(),
            reason,
            summary,
            changes: changes.iter().map(Change::shown).collect(),
        }));
    }
    diagnosis.noise.extend(observation.changed_outputs.iter().map(|name| Noise {
        address: format!("output.{name}"),
        reason: NoiseReason::OutputOnly,
        summary: "An output changes, which touches nothing in the cloud.".into(),
        changes: Vec::new(),
    }));
    diagnosis
}
