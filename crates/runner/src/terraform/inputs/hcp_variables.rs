//! Gives a plan the variables that HCP Terraform would give a remote run, in the same order: they override the files
//! that Terraform loads unasked, and whatever is given here overrides them.

use std::collections::BTreeSet;

use anchorwatch_core::hcl::settings;
use anchorwatch_core::plan::{Secrets, is_credential_name};
use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value as Json};

use super::Inputs;
use crate::terraform::backend::hcp::Variable;
use crate::terraform::environment::Environment;
use crate::terraform::terragrunt::{FlagName, variable_flags};

/// These steer programs or name files, and are meant for HCP Terraform's machines.
const PREFIXES_OF_THE_MACHINE: [&str; 17] = [
    "TF_", "TFC_", "TFE_", "TG_", "GIT_", "SSH_", "SSL_", "LD_", "XDG_", "PLUGIN_", "MISE_", "TENV_", "BASH", "PYTHON",
    "NODE_", "PERL", "RUBY",
];
const ENDINGS_OF_THE_MACHINE: [&str; 7] = ["PATH", "HOME", "DIR", "_FILE", "_PROXY", "_PROFILE", "_CA_BUNDLE"];
const NAMES_OF_THE_MACHINE: [&str; 5] = ["PWD", "ENV", "SHELL", "KUBECONFIG", "GODEBUG"];
/// Each is one half of a credential, and must not be mixed with the other half of ours.
const HALVES_OF_CREDENTIALS: [&str; 2] = ["_KEY_ID", "_CLIENT_ID"];
const FLAG_VARIABLES: [&str; 2] = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"];

impl Inputs {
    pub fn add_hcp_variables(
        &mut self,
        variables: &[Variable],
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<()> {
        let in_category =
            |category: &'static str| variables.iter().filter(move |variable| variable.category == category);
        let (flags_before, assignments_before) = (self.variable_flags.len(), self.code.assignments.len());
        let has_flags = |variable: &&Variable| FLAG_VARIABLES.contains(&variable.key.as_str());
        let declared = Vec::from_iter(in_category("terraform").filter(|variable| self.declares(&variable.key)));

        self.add_values_of(&declared, environment)?;
        for variable in in_category("env").filter(has_flags) {
            self.add_flags_in(variable)?;
        }
        self.variable_flags.rotate_left(flags_before);
        let of_flags = &mut self.code.assignments[self.first_flag_assignment..];
        of_flags.rotate_left(assignments_before - self.first_flag_assignment);
        let given: BTreeSet<String> = of_flags.iter().map(|assignment| assignment.name.clone()).collect();

        let mut sensitive: BTreeSet<&str> =
            declared.iter().filter(|it| it.sensitive).map(|it| it.key.as_str()).collect();
        for variable in in_category("env") {
            match variable.key.strip_prefix("TF_VAR_") {
                Some(name) if variable.sensitive => sensitive.extend(self.declares(name).then_some(name)),
                _ => self.add_to_environment(variable, environment),
            }
        }
        environment.make_safe(secrets);

        self.sensitive_in_hcp = sensitive.iter().map(|name| name.to_string()).collect();
        for value in self.code.secret_values(|name| sensitive.contains(name)) {
            secrets.add_value(&value);
        }
        self.note_secret_variables(secrets);

        // A default in its place would read as drift.
        sensitive.retain(|name| !given.contains(*name) && environment.get(&format!("TF_VAR_{name}")).is_none());
        ensure!(
            sensitive.is_empty(),
            "HCP Terraform keeps these variables sensitive, so they cannot be read: {}. Give each in the workspace's `variables`, or as TF_VAR_name",
            Vec::from_iter(sensitive).join(", ")
        );
        Ok(())
    }

    fn declares(&self, name: &str) -> bool {
        self.code.root().and_then(|root| root.variable(name)).is_some()
    }

    /// A string goes by JSON, where nothing in it can be taken for a template.
    fn add_values_of(&mut self, variables: &[&Variable], environment: &Environment) -> Result<()> {
        let mut strings = Map::new();
        let mut evaluated = Map::new();
        let mut expressions = String::new();
        for Variable { key, value, hcl, sensitive, .. } in variables {
            let own = environment.get(&format!("TF_VAR_{key}"));
            let Some(text) = own.or(if *sensitive { None } else { Some(value.as_deref().unwrap_or_default()) }) else {
                continue;
            };
            let is_expression = if own.is_some() { self.code.takes_expression(key) } else { *hcl };
            if !is_expression {
                strings.insert(key.clone(), text.into());
                continue;
            }
            let line = format!("{key} = {text}\n");
            let parsed =
                settings::parse(&line).and_then(|mut all| (all.as_object()?.len() == 1).then(|| all[key].take()));
            evaluated.insert(
                key.clone(),
                parsed.with_context(|| format!("the variable {key} is not one expression in HCL. Correct it"))?,
            );
            expressions += &line;
        }

        evaluated.extend(strings.clone());
        self.code.add_variable_values(&Json::from(evaluated).to_string());
        for (name, text) in [("hcp.tfvars.json", Json::from(strings).to_string()), ("hcp.tfvars", expressions)] {
            self.variable_flags.push(format!("-var-file={}", self.write_private(name, &text)?));
            self.variable_texts.push(text);
        }
        Ok(())
    }

    /// Of the flags that HCP Terraform adds to a plan, only those that give variables are kept.
    fn add_flags_in(&mut self, variable: &Variable) -> Result<()> {
        let words = shlex::split(variable.value.as_deref().unwrap_or_default()).unwrap_or_default();
        for flag in variable_flags(&words) {
            if flag.name == FlagName::VarFile {
                self.add_variable_file(&self.origin.join(&flag.value))?;
            } else {
                self.add_variable_flag(&flag);
            }
        }
        Ok(())
    }

    /// It overrides what the process has inherited, such as a region, but none of our credentials.
    fn add_to_environment(&mut self, variable: &Variable, environment: &mut Environment) {
        let name = variable.key.as_str();
        let input = name.strip_prefix("TF_VAR_");
        let is_set = environment.get(name).is_some();
        let is_credential =
            is_credential_name(name) || HALVES_OF_CREDENTIALS.iter().any(|ending| name.ends_with(ending));
        if environment.own_names.contains(name) || (is_set && (is_credential || input.is_some())) {
            return;
        } else if variable.sensitive {
            return self.environment_left_in_hcp.extend((!is_set).then(|| name.to_owned()));
        } else if input.is_none() && is_of_the_machine(name) {
            return;
        }

        let value = variable.value.as_deref().unwrap_or_default();
        environment.set(name, value);
        self.variable_texts.push(format!("{name}={value}"));
        if let Some(input) = input {
            // The environment is the weakest source.
            let before = self.code.assignments.len();
            self.code.add_variable_values(&Json::from_iter([(input, value)]).to_string());
            self.code.assignments.rotate_left(before);
        }
    }
}

fn is_of_the_machine(name: &str) -> bool {
    let name = name.to_uppercase();
    PREFIXES_OF_THE_MACHINE.iter().any(|prefix| name.starts_with(prefix))
        || ENDINGS_OF_THE_MACHINE.iter().any(|ending| name.ends_with(ending))
        || NAMES_OF_THE_MACHINE.contains(&name.as_str())
}
