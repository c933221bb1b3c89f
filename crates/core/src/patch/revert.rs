//! The command that puts the cloud back, and all that it would touch. Nothing here runs it.

use std::collections::BTreeSet;

use super::{Subject, adopt, advice};
use crate::diagnose::{Fate, list, verb};
use crate::model::facts::Action;
use crate::model::finding::{Fix, FixOutcome, Kind};
use crate::model::workspace::Tool;
use crate::plan::Plan;

pub struct Command {
    pub tool: Tool,
    pub terraform_workspace: Option<String>,
    pub flags: Vec<String>,
    /// The user has to set these, since the command must not show them.
    pub secret_variables: Vec<String>,
}

/// Terraform refuses a targeted plan that leaves out either end of a pending move.
pub fn target_flags(address: &str, plan: &Plan) -> Vec<String> {
    let moves = plan.resources.iter().filter_map(|it| Some([it.previous_address.as_deref()?, &it.label]));
    let others = moves.flatten().filter(|other| *other != address);
    std::iter::once(address).chain(others).map(|address| format!("-target={address}")).collect()
}

/// `targeted` is the plan of the command, if anything is planned for the resource.
pub fn offer(subject: &Subject, command: &Command, targeted: Option<&Plan>) -> Fix {
    let verdict = subject.verdict;
    if verdict.finding.kind == Kind::Perpetual {
        let notes = std::iter::once(verdict.finding.summary.clone()).chain(advice::for_cause(subject));
        return Fix::advice("An apply will not help: the same is planned again after it.".into(), notes.collect());
    }
    let is_silent = !verdict.drift.is_empty() && verdict.drift.iter().all(|drift| drift.fate == Fate::Silent);
    match targeted.filter(|_| !is_silent) {
        Some(targeted) => with_apply(subject, command, targeted),
        None => Fix::advice("An apply will not help.".into(), for_silent_drift(subject)),
    }
}

fn for_silent_drift(subject: &Subject) -> Vec<String> {
    let silent = subject.verdict.drift.iter().filter(|drift| drift.fate == Fate::Silent).map(|drift| &drift.change);
    let notes = silent.map(|change| match change.members.first() {
        Some(member) if member.before.is_empty() => format!(
            "No code manages {}, so an apply leaves it. Remove it in the cloud. Or adopt it and apply, then delete its code and apply again.",
            change.path
        ),
        _ => format!(
            "The code does not set {}, so an apply leaves it. Change it back in the cloud, or write its former value in the code and apply.",
            change.path
        ),
    });
    notes.collect()
}

fn with_apply(subject: &Subject, command: &Command, targeted: &Plan) -> Fix {
    let Subject { verdict, resource, .. } = subject;
    let pending = || targeted.resources.iter().filter(|it| it.action.is_pending() && it.action != Action::Read);
    let others = pending().filter(|other| other.label != resource.label);
    let mut notes: Vec<String> =
        others.map(|other| format!("It also {} {}.", verb(other.action), other.label)).collect();
    let imports = targeted.resources.iter().filter(|other| other.importing);
    notes.extend(imports.map(|other| format!("It also imports {}.", other.label)));
    let moves = targeted.resources.iter().filter_map(|it| Some((it.previous_address.as_ref()?, &it.label)));
    notes.extend(moves.map(|(from, to)| format!("It also moves {from} to {to} in the state.")));
    let reverted = adopt::differences(subject);
    let waiting = verdict.planned.iter().filter(|change| !reverted.contains(change));
    let waiting: BTreeSet<String> = waiting.map(|change| change.path.to_string()).collect();
    notes.extend(
        (!waiting.is_empty()).then(|| format!("It also applies the code's pending change to {}.", list(waiting))),
    );
    let reach = if notes.is_empty() { ", and touches nothing else" } else { "" };
    notes.extend(for_silent_drift(subject));
    if !verdict.finding.knock_ons.is_empty() {
        let followers = list(verdict.finding.knock_ons.iter().cloned().collect());
        notes.push(format!("{followers} will need an apply afterwards."));
    }
    notes.extend(
        advice::for_cause(subject)
            .into_iter()
            .filter(|_| matches!(verdict.finding.kind, Kind::Changed | Kind::KnockOn)),
    );
    notes.extend(
        command.secret_variables.iter().map(|name| format!("Set the secret variable {name} first, as TF_VAR_{name}.")),
    );

    let action = pending().find(|it| it.label == resource.label).map(|it| it.action);
    let is_whole = action.is_some() && verdict.drift.iter().all(|drift| drift.fate != Fate::Silent);
    let summary = match action {
        Some(action) => format!("This command {} {}{reach}.", verb(action), resource.label),
        None => format!("The plan of this command does not touch {}.", resource.label),
    };
    Fix {
        outcome: if is_whole { FixOutcome::Verified } else { FixOutcome::Unverified },
        command: Some(command.line()),
        ..Fix::advice(summary, notes)
    }
}

impl Command {
    fn line(&self) -> String {
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let selection = self.terraform_workspace.iter().map(|name| format!("TF_WORKSPACE={}", quoted(name)));
        let words = [self.tool.to_string(), "apply".into()].into_iter().chain(self.flags.iter().cloned());
        selection.chain(words.map(|word| quoted(&word))).collect::<Vec<_>>().join(" ")
    }
}
