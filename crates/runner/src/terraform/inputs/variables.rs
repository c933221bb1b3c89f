//! Gathers the root module's variables: as flags for Terraform, as values for the index of the code, and as secrets.

use std::fs;
use std::path::Path;

use anchorwatch_core::hcl::Unit;
use anchorwatch_core::model::value::Value;
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::{Secrets, is_credential_name};
use anyhow::{Context, Result};

use super::Inputs;
use crate::git::repository_top;
use crate::host;
use crate::terraform::environment::{Environment, add_unmarked_secret, resolve_settings};
use crate::terraform::mirror::relative;
use crate::terraform::source;
use crate::terraform::terragrunt::{PreparedUnit, UNIT_FILES, UnitFlag};

impl Inputs {
    /// The sources come in Terraform's order, in which a later value overrides an earlier one.
    pub(super) fn add_variables(
        &mut self,
        workspace: &Workspace,
        unit: Option<&PreparedUnit>,
        environment: &Environment,
        secrets: &mut Secrets,
    ) -> Result<()> {
        self.add_variable_values(environment.terraform_variables_as_json());
        if let Some(unit) = unit {
            self.add_unit_inputs(unit);
        }
        source::add_default_variable_files(&mut self.code, &self.folder);
        self.first_flag_assignment = self.code.assignments.len();
        for flag in unit.iter().flat_map(|unit| &unit.flags).filter(|flag| flag.gives_variables()) {
            self.add_variable_flag(flag);
        }
        for file in &workspace.var_files {
            self.add_variable_file(file)?;
        }
        if !workspace.variables.is_empty() {
            let text = serde_json::to_string(&resolve_settings(&workspace.variables, secrets)?)?;
            let path = self.write_private("variables.tfvars.json", &text)?;
            self.variable_flags.push(format!("-var-file={path}"));
            self.add_variable_values(text);
        }
        Ok(())
    }

    /// Whether the tool evaluates variables as it loads the code, so that commands other than `plan` need them too.
    /// This is certain only once `init` has downloaded the modules.
    pub fn evaluates_variables_early(&self, environment: &Environment) -> bool {
        let encryption = environment.get("TF_ENCRYPTION").unwrap_or_default();
        self.code.init_inputs().uses_variables || encryption.contains("var.") || encryption.contains("local.")
    }

    /// The files are read in the mirror, where they may be patched.
    fn add_unit_inputs(&mut self, unit: &PreparedUnit) {
        let Some(file) = UNIT_FILES.iter().map(|name| self.origin.join(name)).find(|file| file.is_file()) else {
            return;
        };
        self.unit_source = self.code.add_unit_inputs(&Unit {
            file: &file,
            repository: repository_top(&self.origin),
            input_names: &unit.input_names,
            read: &|path| host::read_code(&self.mirror.place_of(path)).ok(),
        });
    }

    pub(super) fn add_variable_flag(&mut self, flag: &UnitFlag) {
        self.variable_flags.push(flag.to_argument());
        if let Some(json) = flag.variable_as_json() {
            return self.add_variable_values(json);
        }
        let text = host::read_code(&self.folder.join(&flag.value)).unwrap_or_default();
        // Terragrunt's functions give absolute paths into the mirror, which mean nothing to the user.
        let file = Path::new(&flag.value);
        let path = if file.starts_with(self.mirror.root()) {
            relative(&self.mirror.place_of(&self.origin), file).to_string_lossy().into_owned()
        } else {
            flag.value.clone()
        };
        self.add_variable_text(path, text);
    }

    /// Terraform and the index both read the mirror's copy, which may be a patched one.
    pub(super) fn add_variable_file(&mut self, file: &Path) -> Result<()> {
        let unreadable = || format!("cannot read the variable file {}", file.display());
        let original = fs::canonicalize(file).with_context(unreadable)?;
        self.mirror.add(&original)?;

        let copy = self.mirror.place_of(&original);
        let path = relative(&self.folder, &copy).to_string_lossy().into_owned();
        self.variable_flags.push(format!("-var-file={path}"));
        self.add_variable_text(path, host::read_code(&copy).with_context(unreadable)?);
        Ok(())
    }

    pub(super) fn add_variable_values(&mut self, json: String) {
        self.code.add_variable_values(&json);
        self.variable_texts.push(json);
    }

    fn add_variable_text(&mut self, path: String, text: String) {
        self.variable_texts.push(text.clone());
        self.code.add_variable_file(path, text);
    }

    /// The root module has to be indexed, since it says which variables are sensitive.
    pub(super) fn note_secret_variables(&self, secrets: &mut Secrets) {
        for value in self.code.secret_values(|name| self.code.is_sensitive_variable(name)) {
            secrets.add_value(&value);
        }
        for value in self.code.secret_values(is_credential_name).iter().filter_map(Value::as_str) {
            add_unmarked_secret(value, secrets);
        }
    }
}
