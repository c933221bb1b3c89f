//! The apply that would undo the drift. Its command carries the workspace's variables, but no secret's value.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anchorwatch_core::model::revert::ApplySettings;
use anchorwatch_core::model::value::Address;
use anchorwatch_core::model::workspace::Setting;
use anchorwatch_core::patch::revert::ApplyCommand;
use anchorwatch_core::plan::Plan;
use anchorwatch_core::plan::conceal::Concealer;
use anchorwatch_core::revert::BarePlan;
use anyhow::Result;

use crate::jobs::Runner;
use crate::jobs::check::CheckRun;
use crate::terraform::{as_plain_text, relative};

/// A revert is an apply with `-target`, so a plan with the same flags shows all that it would do. `whole` is the plan
/// of the check, in which the neighbours' secrets are masked too.
pub async fn plan(
    runner: &Runner,
    check: &mut CheckRun<'_>,
    targets: &[Address],
    whole: &Plan,
) -> Result<(Plan, BarePlan)> {
    let (mut plan, bare) = check.plan_for_approval(targets).await?;
    let in_whole: BTreeMap<_, _> = whole.resources.iter().map(|resource| (&resource.address, resource)).collect();
    let mut concealer = Concealer::new(&runner.key);
    for resource in &mut plan.resources {
        let Some(known) = in_whole.get(&resource.address) else { continue };
        for version in resource.planned.iter_mut().chain([&mut resource.cloud]) {
            concealer.conceal(&known.cloud, version);
        }
    }
    Ok((plan, bare))
}

pub fn for_targets(check: &CheckRun, targets: Vec<Address>) -> ApplyCommand {
    let workspace = &check.job.workspace;
    let scrubber = check.secrets.scrubber();
    let feeding_secrets = check.session.code().variables_that_feed_secrets();
    let mut variables = Vec::new();
    let mut secret_variables = Vec::new();
    for (name, setting) in &workspace.variables {
        let Setting::Plain(value) = setting else {
            secret_variables.push(name.clone());
            continue;
        };
        let text = as_plain_text(value);
        if check.exposure().is_secret_variable(name) || feeding_secrets.contains(name) || scrubber.holds_secret(&text) {
            secret_variables.push(name.clone());
        } else {
            variables.push(format!("{name}={text}"));
        }
    }

    let from_folder = |files: &[PathBuf]| {
        files.iter().map(|file| relative(check.session.origin(), file).display().to_string()).collect()
    };
    let settings = ApplySettings {
        tool: workspace.tool,
        terraform_workspace: check.session.named_workspace(),
        targets,
        var_files: from_folder(&workspace.var_files),
        backend_config_files: from_folder(&workspace.backend_config_files),
    };
    ApplyCommand { settings, variables, secret_variables }
}
