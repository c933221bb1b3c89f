//! Short-lived credentials, from a command that runs before each check.

use std::collections::BTreeMap;

use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;
use tokio::process::Command;

use super::environment::{Environment, add_unmarked_secret};
use crate::cloud::aws;
use crate::process::{CommandOutput, ProcessGroup};

/// A variable whose name ends so holds no secret. Its value also stands in resources' own attributes, which masking it
/// would hide.
const PLAIN_ENDINGS: [&str; 6] = ["REGION", "PROFILE", "PROJECT", "_ID", "EXPIRATION", "_URL"];

impl Environment {
    /// The workspace's environment, with the variables that its `credentials_command` prints.
    pub async fn with_credentials(workspace: &Workspace, group: &ProcessGroup, secrets: &mut Secrets) -> Result<Self> {
        let mut environment = Self::of(workspace, secrets)?;
        let Some((program, arguments)) = workspace.credentials_command.split_first() else { return Ok(environment) };
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(&environment.variables).env("ANCHORWATCH_WORKSPACE", &workspace.name);
        let CommandOutput { exit, stdout } = group.output(command).await?;

        // The secrets are noted first, since the error of a command that then fails may quote them.
        let variables = str::from_utf8(&stdout).ok().and_then(parse);
        for (name, value) in variables.iter().flatten() {
            if may_hold_secret(name) {
                add_unmarked_secret(value, secrets);
            }
        }
        ensure!(exit.status.success(), "the credentials_command failed ({}): {}", exit.status, exit.stderr.trim());
        let variables = variables
            .context("the credentials_command has to print NAME=VALUE lines, or a JSON object of texts, in UTF-8")?;

        if let Some(name) = aws::credentials::variable_outdated_by(&variables) {
            environment.remove(name);
        }
        for (name, value) in variables {
            environment.set(&name, value);
            environment.own_names.insert(name);
        }
        Ok(environment)
    }
}

fn may_hold_secret(name: &str) -> bool {
    name.ends_with("SECRET_ID") || !PLAIN_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Reads AWS's JSON for credentials, a JSON object of variables, or a shell's assignments.
fn parse(output: &str) -> Option<BTreeMap<String, String>> {
    match serde_json::from_str(output) {
        Ok(json @ Json::Object(_)) => {
            aws::credentials::variables_in(&json).or_else(|| serde_json::from_value(json).ok())
        }
        _ => parse_assignments(output),
    }
}

fn parse_assignments(output: &str) -> Option<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    for word in shlex::split(&output.replace('\r', ""))? {
        if word != "export" {
            let (name, value) = word.split_once('=')?;
            variables.insert(name.to_owned(), value.to_owned());
        }
    }
    Some(variables)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_usual_form_gives_the_same_variables() {
        for output in [
            "AWS_ACCESS_KEY_ID=a\r\nAWS_SECRET_ACCESS_KEY=b=\r\n",
            "# from the vault\nexport AWS_ACCESS_KEY_ID='a'\nexport AWS_SECRET_ACCESS_KEY=\"b=\"\n",
            r#"{"Version": 1, "AccessKeyId": "a", "SecretAccessKey": "b="}"#,
            r#"{"Credentials": {"AccessKeyId": "a", "SecretAccessKey": "b="}}"#,
            r#"{"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b="}"#,
        ] {
            let parsed = format!("{:?}", super::parse(output).unwrap());
            assert_eq!(parsed, r#"{"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b="}"#, "{output}");
        }
        assert_eq!(super::parse("a-bare-token"), None);
    }
}
