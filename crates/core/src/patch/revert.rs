//! The command that puts the cloud back, and all that it would touch. Nothing here runs it.

use std::collections::BTreeSet;

use super::{Subject, adopt, advice, cloud_command};
use crate::diagnose::{Drift, Fate, list, show, verb};
use crate::model::facts::Action;
use crate::model::finding::{Fix, FixOutcome, Kind};
use crate::model::revert::{ApplySettings, PlannedApply};
use crate::model::value::{Address, Change, Schemas};
use crate::plan::Plan;
use crate::revert::{BarePlan, planned_resources};

/// Nobody would read a longer command.
const MAX_LEFT_IN_PLACE: usize = 50;

/// The `apply` that a person can run.
pub struct ApplyCommand {
    pub settings: ApplySettings,
    /// Each as `NAME=VALUE`.
    pub variables: Vec<String>,
    /// The user has to set these, since the command must not show them.
    pub secret_variables: Vec<String>,
}

/// The plan of the command.
pub struct Targeted<'a> {
    pub plan: Plan,
    pub bare: BarePlan,
    pub schemas: &'a Schemas,
}

/// What aims a plan at one resource. Terraform refuses a targeted plan that leaves out either end of a pending move, so
/// those are targets too.
pub fn targets(address: &Address, plan: &Plan) -> Vec<Address> {
    let mut targets = vec![address];
    for resource in &plan.resources {
        if let Some(previous) = &resource.previous_address {
            targets.extend([previous, &resource.address].into_iter().filter(|end| *end != address));
        }
    }
    targets.into_iter().cloned().collect()
}

/// There is a `targeted` plan if anything is planned for the resource.
pub fn offer(subject: &Subject, command: &ApplyCommand, targeted: Option<&Targeted>) -> Fix {
    let verdict = subject.verdict;
    if verdict.finding.kind == Kind::Perpetual {
        let notes = std::iter::once(verdict.finding.summary.clone()).chain(advice::for_cause(subject));
        return Fix::advice("An apply will not help: the same is planned again after it.".into(), notes.collect());
    }
    let left = LeftInPlace::of(subject);
    let is_silent = !verdict.drift.is_empty() && verdict.drift.iter().all(|drift| drift.fate == Fate::Silent);
    match targeted {
        Some(targeted) if !is_silent => with_apply(subject, command, targeted, left),
        _ if left.commands.is_empty() => Fix::advice("An apply will not help.".into(), left.notes),
        _ => {
            let how_much = if left.is_all_undone { "it" } else { "a part of it" };
            let summary = format!("An apply will not help. This command undoes {how_much} in the cloud.");
            Fix { command: Some(left.commands.join(" && ")), ..Fix::advice(summary, left.notes) }
        }
    }
}

/// What to do about the drift that an apply leaves in place.
pub(super) struct LeftInPlace {
    /// The cloud's own commands.
    commands: Vec<String>,
    notes: Vec<String>,
    pub is_all_undone: bool,
}

impl LeftInPlace {
    pub fn of(subject: &Subject) -> Self {
        let mut left = Self { commands: Vec::new(), notes: Vec::new(), is_all_undone: true };
        let mut undone = BTreeSet::new();
        let mut drift = subject.verdict.drift.iter().filter(|drift| is_left_in_place(drift));
        for Drift { change, .. } in drift.by_ref().take(MAX_LEFT_IN_PLACE) {
            match cloud_command::undoing(subject, change) {
                Some(command) => {
                    undone.insert(change.path.attribute().to_owned());
                    if !left.commands.contains(&command) {
                        left.commands.push(command);
                    }
                }
                None => left.notes.push(by_hand(subject, change)),
            }
        }
        if drift.next().is_some() {
            left.notes.push(format!("Only the first {MAX_LEFT_IN_PLACE} differences are dealt with here."));
        }
        left.is_all_undone = left.notes.is_empty();
        if !undone.is_empty() {
            left.notes.push(format!(
                "An apply leaves the change to {} in place, so the cloud's own program undoes it. No plan can prove that. Run it signed in to this workspace's account, and check again.",
                list(undone)
            ));
        }
        left
    }
}

fn is_left_in_place(drift: &Drift) -> bool {
    drift.fate == Fate::Silent || drift.stays_beside_the_old
}

fn by_hand(subject: &Subject, change: &Change) -> String {
    let path = &change.path;
    if change.members.first().is_some_and(|member| member.before.is_empty()) {
        return format!("No code manages {path}, so an apply leaves it. Remove it in the cloud.");
    }
    let former = match &change.before {
        before if before.is_empty() => "Remove it in the cloud".into(),
        before => format!("Change it back to {} in the cloud", show(before)),
    };
    let is_own_block = subject.block().is_ok_and(|block| !subject.is_downloaded(block.span));
    let in_code = if is_own_block && !change.before.is_empty() { ", or write that in the code and apply" } else { "" };
    format!("The code does not set {path}, so an apply leaves it. {former}{in_code}.")
}

fn with_apply(subject: &Subject, command: &ApplyCommand, targeted: &Targeted, left: LeftInPlace) -> Fix {
    let Subject { verdict, resource, .. } = subject;
    let address = &resource.address;
    let mut notes = side_effects(subject, targeted);
    let only_undoes_drift = notes.is_empty() && matches!(verdict.finding.kind, Kind::Changed | Kind::Deleted);
    let reach = match (left.commands.is_empty(), notes.is_empty()) {
        (false, _) => ", after it has undone in the cloud what an apply would leave",
        (true, true) => ", and touches nothing else",
        (true, false) => "",
    };

    notes.extend(left.notes);
    if !verdict.finding.knock_ons.is_empty() {
        let knock_ons = list(verdict.finding.knock_ons.iter().map(Address::to_string).collect());
        notes.push(format!("{knock_ons} will need an apply afterwards."));
    }
    if matches!(verdict.finding.kind, Kind::Changed | Kind::KnockOn) {
        notes.extend(advice::for_cause(subject));
    }
    for name in &command.secret_variables {
        notes.push(format!("Set the secret variable {name} first, as TF_VAR_{name}."));
    }

    let planned =
        targeted.plan.resources.iter().find(|planned| planned.address == *address && touches_cloud(planned.action));
    let summary = match planned {
        Some(planned) => format!("This command {} {address}{reach}.", verb(planned.action)),
        None => format!("The plan of this command does not touch {address}."),
    };
    let reverts_all = planned.is_some() && !verdict.drift.iter().any(is_left_in_place);
    let mut fix = Fix {
        outcome: if reverts_all { FixOutcome::Verified } else { FixOutcome::Unverified },
        command: Some([left.commands, vec![command.line()]].concat().join(" && ")),
        ..Fix::advice(summary, notes)
    };
    if planned.is_some() {
        let (digest, uncovered) = targeted.bare.digest(&targeted.plan);
        let resources = planned_resources(&targeted.plan, targeted.schemas);
        fix.digest = Some(digest.to_string());
        fix.apply = Some(PlannedApply { resources, uncovered, only_undoes_drift, settings: command.settings.clone() });
    }
    fix
}

/// One note for each thing that the command does besides reverting the finding.
fn side_effects(subject: &Subject, Targeted { plan: targeted, bare, .. }: &Targeted) -> Vec<String> {
    let mut notes = Vec::new();
    for other in &targeted.resources {
        if touches_cloud(other.action) && other.address != subject.resource.address {
            notes.push(format!("It also {} {}.", verb(other.action), other.address));
        }
    }
    for resource in targeted.resources.iter().filter(|resource| bare.runs_provisioners(resource)) {
        notes.push(format!("It also runs the provisioners of {}.", resource.address));
    }
    for forgotten in targeted.resources.iter().filter(|resource| resource.action == Action::Forget) {
        notes.push(format!("It also removes {} from the state.", forgotten.address));
    }
    for imported in targeted.resources.iter().filter(|resource| resource.importing) {
        notes.push(format!("It also imports {}.", imported.address));
    }
    for resource in &targeted.resources {
        if let Some(previous) = &resource.previous_address {
            notes.push(format!("It also moves {previous} to {} in the state.", resource.address));
        }
    }
    for action in &targeted.invoked_actions {
        notes.push(format!("It also invokes {action}."));
    }

    let reverted = adopt::differences(subject);
    let waiting = subject.verdict.planned.iter().filter(|change| !reverted.contains(change));
    let waiting: BTreeSet<String> = waiting.map(|change| change.path.to_string()).collect();
    if !waiting.is_empty() {
        notes.push(format!("It also applies the code's pending change to {}.", list(waiting)));
    }
    notes
}

fn touches_cloud(action: Action) -> bool {
    action.is_pending() && action != Action::Read
}

impl ApplyCommand {
    fn line(&self) -> String {
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let ApplySettings { tool, terraform_workspace, targets, var_files, .. } = &self.settings;
        let mut words = Vec::new();
        if let Some(name) = terraform_workspace {
            words.push(format!("TF_WORKSPACE={}", quoted(name)));
        }
        words.extend([tool.to_string(), "apply".into()]);
        words.extend(var_files.iter().map(|file| quoted(&format!("-var-file={file}"))));
        words.extend(targets.iter().map(|target| quoted(&format!("-target={target}"))));
        words.extend(self.variables.iter().map(|variable| quoted(&format!("-var={variable}"))));
        words.join(" ")
    }
}
