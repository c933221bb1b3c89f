//! The command by which a person would undo the drift. It carries the workspace's variables, but no secret's value.

use anchorwatch_core::model::workspace::Setting;
use anchorwatch_core::patch::revert;

use crate::jobs::check::CheckRun;
use crate::terraform::{as_plain_text, relative};

pub fn for_targets(check: &CheckRun, target_flags: Vec<String>) -> revert::ApplyCommand {
    let workspace = &check.job.workspace;
    let mut flags = Vec::new();
    for file in &workspace.var_files {
        flags.push(format!("-var-file={}", relative(check.session.origin(), file).display()));
    }
    flags.extend(target_flags);

    let scrubber = check.secrets.scrubber();
    let feeding_secrets = check.session.code().variables_that_feed_secrets();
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
            flags.push(format!("-var={name}={text}"));
        }
    }

    revert::ApplyCommand {
        tool: workspace.tool,
        terraform_workspace: workspace.terraform_workspace.clone(),
        flags,
        secret_variables,
    }
}
