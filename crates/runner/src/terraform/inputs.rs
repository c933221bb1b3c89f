//! Lays out all that a plan reads: the mirror, the variables and the backend's settings.

use std::fs;
use std::path::{Path, PathBuf};

use anchorwatch_core::hcl::Code;
use anchorwatch_core::model::finding::PatchedFile;
use anchorwatch_core::model::value::Value;
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::{Secrets, is_credential_name};
use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use super::backend::{self, Backend};
use super::environment::{self, Environment};
use super::mirror::{Mirror, relative};
use super::providers::LOCK_FILE;
use super::source;
use super::terragrunt::Prepared;
use super::version::VERSION_FILES;
use crate::host;

pub struct Inputs {
    /// The user's root module, with links resolved.
    pub origin: PathBuf,
    /// Where the plan runs, in the mirror.
    pub folder: PathBuf,
    pub mirror: Mirror,
    pub code: Code,
    pub variable_flags: Vec<String>,
    pub backend_flags: Vec<String>,
    /// The text of all variables that do not come from the mirror's default files.
    pub variable_texts: Vec<String>,
    pub backend_texts: Vec<String>,
    pub version_texts: Vec<String>,
    pub lock_file: Option<String>,
    /// The backend that the user's own `init` recorded, unless the settings give one.
    pub recorded_backend: Option<String>,
    pub backend: Backend,
    pub terraform_workspace: String,
    private: PathBuf,
}

/// A mirror that holds nothing but what the settings add, and the files that pick the tool's version.
pub struct Site {
    pub origin: PathBuf,
    pub mirror: Mirror,
    version_texts: Vec<String>,
    private: PathBuf,
}

impl Site {
    pub fn new(workspace: &Workspace, patched: &[PatchedFile], private: &Path, cache: &Path) -> Result<Self> {
        let path = workspace.path.display();
        let origin = fs::canonicalize(&workspace.path).with_context(|| format!("cannot open the folder {path}"))?;
        let mut mirror =
            Mirror::new(private.join("mirror"), workspace.exclude.iter().cloned().chain([cache.to_owned()]));
        mirror.patched = patched.to_vec();
        workspace.include.iter().try_for_each(|path| mirror.add(path))?;
        let mut version_texts = Vec::new();
        for file in origin.ancestors().flat_map(|folder| VERSION_FILES.map(|name| folder.join(name))) {
            if let Ok(text) = host::read_code(&file) {
                mirror.add(&file)?;
                version_texts.push(text);
            }
        }
        Ok(Self { origin, mirror, version_texts, private: private.to_owned() })
    }
}

impl Inputs {
    pub fn gather(
        workspace: &Workspace,
        Site { origin, mirror, version_texts, private }: Site,
        unit: Option<&Prepared>,
        environment: &Environment,
        secrets: &mut Secrets,
    ) -> Result<Self> {
        let chosen = workspace.terraform_workspace.clone().or_else(|| environment.selected_workspace.clone());
        let selected =
            || host::read_code(&environment.data_folder.join("environment")).ok().map(|name| name.trim().to_owned());
        let folder = unit.map_or_else(|| mirror.place_of(&origin), |unit| unit.folder.clone());
        let code_folder = if unit.is_some() { &folder } else { &origin };
        ensure!(
            source::has_source_files(code_folder),
            "{} holds no .tf files. Name the folder of a root module",
            workspace.path.display()
        );
        let mut inputs = Self {
            lock_file: host::read_code(&code_folder.join(LOCK_FILE)).ok(),
            folder,
            origin,
            mirror,
            code: Code::default(),
            variable_flags: Vec::new(),
            backend_flags: Vec::new(),
            variable_texts: Vec::new(),
            backend_texts: Vec::new(),
            version_texts,
            recorded_backend: None,
            backend: Backend::default(),
            terraform_workspace: chosen
                .or_else(selected)
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| "default".into()),
            private,
        };
        let flags = unit.map_or(&[][..], |unit| &unit.flags);
        match unit {
            Some(unit) => source::index(&mut inputs.code, &inputs.folder, unit.tool, |_| {}),
            None => inputs.add_code(workspace)?,
        }
        let calls =
            inputs.code.modules.iter().flat_map(|module| module.blocks.values()).filter(|block| block.kind == "module");
        calls.filter_map(|call| call.value("source")?.as_str()).for_each(|source| secrets.add_login_of(source));
        inputs.add_variables(workspace, flags, environment, secrets)?;
        inputs.add_backend(workspace, flags, environment, secrets)?;
        if unit.is_none() {
            inputs.add_files_that_the_code_names()?;
        }
        Ok(inputs)
    }

    /// For commands other than `plan`. Older versions know neither these flags nor the code that needs them.
    pub fn early_variable_flags(&self) -> &[String] {
        if self.code.init_inputs().uses_variables { &self.variable_flags } else { &[] }
    }

    fn add_code(&mut self, workspace: &Workspace) -> Result<()> {
        let mut copied = Ok(());
        source::index(&mut self.code, &self.folder, workspace.tool, |path| {
            if copied.is_ok() {
                copied = self.mirror.add(&self.origin.join(path));
            }
        });
        copied
    }

    fn add_variables(
        &mut self,
        workspace: &Workspace,
        flags: &[(String, String)],
        environment: &Environment,
        secrets: &mut Secrets,
    ) -> Result<()> {
        self.add_variable_text("environment.json".into(), environment.terraform_variables_as_json());
        source::add_default_variable_files(&mut self.code, &self.folder);
        for (flag, value) in flags.iter().filter(|(flag, _)| flag.starts_with("-var")) {
            self.variable_flags.push(format!("{flag}={value}"));
            match value.split_once('=').filter(|_| flag == "-var") {
                Some((name, value)) => self.add_variable_text("flags.json".into(), json!({name: value}).to_string()),
                None => {
                    self.add_variable_text(value.clone(), host::read_code(&self.folder.join(value)).unwrap_or_default())
                }
            }
        }
        for file in &workspace.var_files {
            let unreadable = || format!("cannot read the variable file {}", file.display());
            let file = fs::canonicalize(file).with_context(unreadable)?;
            self.mirror.add(&file)?;
            let path = relative(&self.folder, &self.mirror.place_of(&file)).to_string_lossy().into_owned();
            self.variable_flags.push(format!("-var-file={path}"));
            self.add_variable_text(path, host::read_code(&self.mirror.place_of(&file)).with_context(unreadable)?);
        }
        if !workspace.variables.is_empty() {
            let text = serde_json::to_string(&environment::resolve(&workspace.variables, secrets)?)?;
            self.variable_flags.push(format!("-var-file={}", self.write_private("variables.tfvars.json", &text)?));
            self.add_variable_text("variables.json".into(), text);
        }
        for value in self.code.secret_values(|name| self.code.is_sensitive_variable(name)) {
            secrets.add_value(&value);
        }
        for value in self.code.secret_values(is_credential_name).iter().filter_map(Value::as_str) {
            environment::add_unmarked_secret(value, secrets);
        }
        Ok(())
    }

    fn add_variable_text(&mut self, path: String, text: String) {
        self.variable_texts.push(text.clone());
        self.code.add_variable_file(path, text);
    }

    fn add_backend(
        &mut self,
        workspace: &Workspace,
        flags: &[(String, String)],
        environment: &Environment,
        secrets: &mut Secrets,
    ) -> Result<()> {
        let mut layers = Vec::new();
        let mut files = Vec::new();
        for (flag, value) in flags.iter().filter(|(flag, _)| flag == "-backend-config") {
            if value.contains('=') {
                // Only the engine knows whether the text is a string or a table.
                self.backend_flags.push(format!("{flag}={value}"));
                self.backend_texts.push(value.clone());
                layers.push(backend::layer_of_flag(value, &self.folder)?);
            } else {
                files.push(self.folder.join(value));
            }
        }
        for file in files.iter().chain(&workspace.backend_config_files) {
            let (text, layer) = backend::read_layer(file)?;
            self.add_backend_file(text)?;
            layers.push(layer);
        }
        if !workspace.backend_config.is_empty() {
            let layer = json!(environment::resolve(&workspace.backend_config, secrets)?);
            self.add_backend_file(layer.to_string())?;
            layers.push(layer);
        }
        self.backend = Backend::of(&self.code, &[]);
        // With a record, `init` does not ask whether the selected workspace has the block's tags, and adds them.
        if self.backend_flags.is_empty() && self.backend.kind != "cloud" {
            layers.extend(self.use_recorded_backend(environment));
        }
        if self.recorded_backend.is_none() {
            self.backend_flags
                .extend(self.backend.forced_settings().iter().map(|name| format!("-backend-config={name}=true")));
        }
        let written = std::mem::replace(&mut self.backend, Backend::of(&self.code, &layers)).settings;
        for (name, value) in layers.iter().chain([&written]).filter_map(Json::as_object).flatten() {
            match (name.as_str(), value.as_str()) {
                ("path" | "workspace_dir", Some(path))
                    if self.backend.is_local() && !Path::new(path).starts_with(self.mirror.root()) =>
                {
                    self.mirror.add(&self.origin.join(path))?
                }
                (name, Some(value)) if is_credential_name(name) => environment::add_unmarked_secret(value, secrets),
                _ => {}
            }
        }
        // `init` would offer to upload a forgotten local state.
        if !self.backend.is_local() {
            let _ = fs::remove_file(self.folder.join("terraform.tfstate"));
            let _ = fs::remove_dir_all(self.folder.join("terraform.tfstate.d"));
        }
        Ok(())
    }

    fn add_backend_file(&mut self, text: String) -> Result<()> {
        let extension = if text.trim_start().starts_with('{') { "json" } else { "hcl" };
        let name = format!("backend-{}.{extension}", self.backend_flags.len());
        self.backend_flags.push(format!("-backend-config={}", self.write_private(&name, &text)?));
        self.backend_texts.push(text);
        Ok(())
    }

    /// Returns the settings that the user's own `init` was given, if there was one.
    fn use_recorded_backend(&mut self, environment: &Environment) -> Option<Json> {
        let text = host::read_code(&environment.data_folder.join("terraform.tfstate")).ok()?;
        let mut record: Json = serde_json::from_str(&text).ok()?;
        let settings = record.pointer_mut("/backend/config")?.as_object_mut()?;
        settings.extend(self.backend.forced_settings().iter().map(|name| (name.to_string(), json!(true))));
        let layer = json!(settings);
        self.backend_texts.push(text);
        self.recorded_backend = Some(record.to_string());
        Some(layer)
    }

    pub fn add_files_that_the_code_names(&mut self) -> Result<()> {
        for path in self.code.outside_paths().iter().map(|path| self.origin.join(path)) {
            self.mirror.add(&path)?;
            // A script reads its neighbours, and a file that is not there yet needs its folder.
            let folder = path.parent().filter(|_| !path.is_dir()).and_then(|folder| fs::canonicalize(folder).ok());
            if let Some(folder) = folder.filter(|folder| !self.origin.starts_with(folder)) {
                self.mirror.add(&folder)?;
            }
        }
        Ok(())
    }

    /// Keeps values off the command line, where any user could read them. Returns the path from the root module.
    fn write_private(&self, name: &str, text: &str) -> Result<String> {
        let path = self.private.join(name);
        fs::write(&path, text)?;
        Ok(relative(&self.folder, &path).to_string_lossy().into_owned())
    }
}
