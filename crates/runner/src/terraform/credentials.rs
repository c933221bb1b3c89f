//! Short-lived credentials, from a command that runs before each check.

use std::collections::BTreeMap;

use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;
use tokio::process::Command;

use super::environment::{Environment, add_unmarked_secret};
use crate::cloud::aws::CREDENTIAL_FIELDS;
use crate::process::ProcessGroup;

/// Such values also stand in resources' own attributes, which masking them would hide.
const PLAIN_ENDINGS: [&str; 6] = ["REGION", "PROFILE", "PROJECT", "_ID", "EXPIRATION", "_URL"];

impl Environment {
    /// The workspace's environment, with what its `credentials_command` prints.
    pub async fn with_credentials(workspace: &Workspace, group: &ProcessGroup, secrets: &mut Secrets) -> Result<Self> {
        let mut environment = Self::of(workspace, secrets)?;
        let Some((program, arguments)) = workspace.credentials_command.split_first() else { return Ok(environment) };
        let (mut command, mut output) = (Command::new(program), Vec::new());
        command.args(arguments).env_clear().envs(&environment.variables).env("ANCHORWATCH_WORKSPACE", &workspace.name);
        let exit = group.run(command, false, |chunk| output.extend_from_slice(chunk)).await?;
        let variables = str::from_utf8(&output).ok().and_then(parse);
        for (name, value) in variables.iter().flatten() {
            if !PLAIN_ENDINGS.iter().any(|ending| name.ends_with(ending)) || name.ends_with("SECRET_ID") {
                add_unmarked_secret(value, secrets);
            }
        }
        ensure!(exit.status.success(), "the credentials_command failed ({}): {}", exit.status, exit.stderr.trim());
        let variables = variables
            .context("the credentials_command has to print NAME=VALUE lines, or a JSON object of texts, in UTF-8")?;
        // One that is left from other keys would spoil the new ones.
        if variables.contains_key("AWS_ACCESS_KEY_ID") {
            environment.variables.retain(|name, _| name != "AWS_SESSION_TOKEN");
        }
        variables.into_iter().for_each(|(name, value)| environment.set(&name, value));
        Ok(environment)
    }
}

fn parse(output: &str) -> Option<BTreeMap<String, String>> {
    let Ok(json @ Json::Object(_)) = serde_json::from_str(output) else {
        let words = shlex::split(&output.replace('\r', ""))?.into_iter().filter(|word| word != "export");
        return words.map(|word| word.split_once('=').map(|(name, value)| (name.into(), value.into()))).collect();
    };
    // As `credential_process` or `aws sts assume-role` prints them.
    let of_aws = json.get("Credentials").unwrap_or(&json);
    let fields =
        CREDENTIAL_FIELDS.iter().filter_map(|(field, name)| Some(((*name).into(), of_aws[field].as_str()?.into())));
    Some(fields.collect::<BTreeMap<_, _>>()).filter(|it| !it.is_empty()).or_else(|| serde_json::from_value(json).ok())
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
