//! Lays out all that a plan reads: the files in the mirror, the variables and the backend's settings.

mod backend_config;
mod files;
mod hcp_variables;
mod originals;
mod variables;

use std::fs;
use std::path::PathBuf;

use anchorwatch_core::hcl::{Code, UnitSource};
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use anyhow::{Result, ensure};

pub use self::files::BaseMirror;
use super::backend::Backend;
use super::environment::Environment;
use super::mirror::{Mirror, relative};
use super::providers::LOCK_FILE;
use super::source;
use super::terragrunt::PreparedUnit;
use crate::host;

/// The fields that end in `_texts` hold what no command needs, but what tells whether an input has changed.
pub struct Inputs {
    /// The user's root module, with links resolved.
    pub origin: PathBuf,
    /// Where the plan runs, in the mirror.
    pub folder: PathBuf,
    pub mirror: Mirror,
    pub code: Code,
    /// The `-var` and `-var-file` flags.
    pub variable_flags: Vec<String>,
    /// The `-backend-config` flags for `init`.
    pub backend_flags: Vec<String>,
    /// The text of all variables that do not come from the files that Terraform loads unasked.
    pub variable_texts: Vec<String>,
    /// The text of all backend settings that do not stand in the code.
    pub backend_texts: Vec<String>,
    /// The text of the files that pick the tool's version.
    pub version_texts: Vec<String>,
    /// The text of the user's lock file.
    pub lock_file: Option<String>,
    /// The backend that the user's own `init` recorded, unless the settings give one.
    pub recorded_backend: Option<String>,
    pub backend: Backend,
    pub terraform_workspace: String,
    /// The variables that HCP Terraform keeps sensitive, and that are given here instead.
    pub sensitive_in_hcp: Vec<String>,
    /// The environment variables that it keeps sensitive, and that are not.
    pub environment_left_in_hcp: Vec<String>,
    /// Where those of the code's assignments begin that come from flags.
    first_flag_assignment: usize,
    unit_source: UnitSource,
    run_folder: PathBuf,
}

impl Inputs {
    /// `unit` is what Terragrunt has prepared, if the workspace is a unit. Its files are in the mirror already.
    pub fn gather(
        workspace: &Workspace,
        base: BaseMirror,
        unit: Option<&PreparedUnit>,
        environment: &Environment,
        secrets: &mut Secrets,
    ) -> Result<Self> {
        let folder = match unit {
            Some(unit) => unit.folder.clone(),
            None => base.mirror.place_of(&base.origin),
        };
        let code_folder = if unit.is_some() { &folder } else { &base.origin };
        ensure!(
            source::has_source_files(code_folder),
            "{} holds no .tf files. Name the folder of a root module",
            workspace.path.display()
        );
        let lock_file = host::read_code(&code_folder.join(LOCK_FILE)).ok();
        let mut inputs = Self {
            origin: base.origin,
            folder,
            mirror: base.mirror,
            code: Code::default(),
            variable_flags: Vec::new(),
            backend_flags: Vec::new(),
            variable_texts: Vec::new(),
            backend_texts: Vec::new(),
            version_texts: base.version_texts,
            lock_file,
            recorded_backend: None,
            backend: Backend::default(),
            terraform_workspace: terraform_workspace(workspace, environment),
            sensitive_in_hcp: Vec::new(),
            environment_left_in_hcp: Vec::new(),
            first_flag_assignment: 0,
            unit_source: UnitSource::Unknown,
            run_folder: base.run_folder,
        };

        // The variables come before the modules, since a module's `source` may use them.
        if unit.is_none() {
            inputs.mirror.add(&inputs.origin)?;
        }
        let unit_flags = unit.map(|unit| unit.flags.as_slice()).unwrap_or_default();
        inputs.add_variables(workspace, unit, environment, secrets)?;
        match unit {
            Some(unit) => {
                source::index(&mut inputs.code, &inputs.folder, unit.tool);
                inputs.mark_files_without_original();
            }
            None => inputs.copy_and_index_modules(workspace.tool)?,
        }
        inputs.note_secret_variables(secrets);
        note_logins_in_module_sources(&inputs.code, secrets);
        inputs.code.ensure_calls_end()?;

        inputs.add_backend(workspace, unit_flags, environment, secrets)?;
        if unit.is_none() {
            inputs.add_files_that_the_code_names()?;
        }
        Ok(inputs)
    }

    /// Puts values in a file of the run folder, since any user of the machine could read them on a command line.
    /// Returns the file's path from the root module.
    fn write_private(&self, name: &str, text: &str) -> Result<String> {
        let path = self.run_folder.join(name);
        fs::write(&path, text)?;
        Ok(relative(&self.folder, &path).to_string_lossy().into_owned())
    }
}

/// The one in the settings, or else in `TF_WORKSPACE`, or else the one that the user has selected in the folder.
fn terraform_workspace(workspace: &Workspace, environment: &Environment) -> String {
    let name = match workspace.terraform_workspace.as_ref().or(environment.selected_workspace.as_ref()) {
        Some(name) => name.clone(),
        None => host::read_code(&environment.data_folder.join("environment")).unwrap_or_default().trim().to_owned(),
    };
    if name.is_empty() { "default".into() } else { name }
}

/// A module's `source` may be a URL with a password in it, which `init` quotes when it fails.
fn note_logins_in_module_sources(code: &Code, secrets: &mut Secrets) {
    for source in code.module_sources() {
        secrets.add_login_of(source);
    }
}
