//! The code that a session plans: where it came from, whether it has changed, and the override files added to it.

use std::fs;
use std::path::{Path, PathBuf};

use anchorwatch_core::hcl::{Code, SourceFile};
use anchorwatch_core::model::value::{Digest, MaskKey};
use anchorwatch_core::model::workspace::Tool;
use anchorwatch_core::plan::MirrorPaths;
use anyhow::Result;

use super::Session;
use crate::git::repository_top;
use crate::terraform::Formatter;

/// Terraform applies override files in the order of their names, and ours has to be the last.
const OVERRIDE_FILE: &str = "zzz_anchorwatch_override.tf";

impl Session<'_> {
    pub fn code(&self) -> &Code {
        &self.inputs.code
    }

    /// The user's root module, with links resolved.
    pub fn origin(&self) -> &Path {
        &self.inputs.origin
    }

    /// The Terraform workspace, unless it is the default one and the settings do not say so.
    pub fn named_workspace(&self) -> Option<String> {
        let name = &self.inputs.terraform_workspace;
        (name != "default" || self.workspace.terraform_workspace.is_some()).then(|| name.clone())
    }

    pub fn variables_sensitive_in_hcp(&self) -> &[String] {
        &self.inputs.sensitive_in_hcp
    }

    /// What the mirror puts before the user's absolute paths.
    pub fn mirror_prefix(&self) -> String {
        self.inputs.mirror.root().to_string_lossy().into_owned()
    }

    /// The folders whose paths can turn up in a plan's values.
    pub fn mirror_paths(&self) -> MirrorPaths {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        MirrorPaths {
            mirror_prefix: self.mirror_prefix(),
            root_module: text(self.origin()),
            repository: repository_top(self.origin()).map(text),
        }
    }

    /// The user's file behind one of the code's, if there is exactly one.
    pub fn original_of(&self, file: &SourceFile) -> Option<PathBuf> {
        match self.workspace.tool {
            Tool::Terragrunt => self.inputs.original_in_unit(file),
            _ => fs::canonicalize(self.origin().join(&file.path)).ok(),
        }
    }

    pub fn formatter(&self) -> Formatter {
        Formatter {
            tool: self.engine.tool,
            binary: self.engine.binary.clone(),
            environment: self.engine.environment.clone(),
            // A unit of a stack may exist only in the mirror.
            root_module: self.origin().ancestors().find(|folder| folder.is_dir()).unwrap_or(self.origin()).to_owned(),
            cache: self.cache.clone(),
        }
    }

    /// Leaves the session without its code, so only [`close`](Self::close) may follow.
    pub fn take_code(&mut self) -> Code {
        std::mem::take(&mut self.inputs.code)
    }

    /// Takes modules' folders, each with the text of an override file, and writes those for the plans that follow.
    pub fn add_overrides<'f>(&mut self, files: impl Iterator<Item = (&'f str, String)>) -> Result<()> {
        for (folder, text) in files {
            let file = self.inputs.folder.join(folder).join(OVERRIDE_FILE);
            fs::write(&file, text)?;
            self.override_files.insert(file);
        }
        Ok(())
    }

    pub fn remove_overrides(&mut self) -> Result<()> {
        for file in std::mem::take(&mut self.override_files) {
            fs::remove_file(file)?;
        }
        Ok(())
    }

    /// A digest that changes with the code and the files beside it, the variables, the backend and the provider
    /// versions.
    pub fn inputs_digest(&self, key: &MaskKey) -> Digest {
        let inputs = &self.inputs;
        let mut texts: Vec<&String> = Vec::new();
        texts.extend(&inputs.variable_texts);
        texts.extend(&inputs.backend_texts);
        texts.push(&inputs.terraform_workspace);
        if let Some(initialised) = &self.initialised {
            for provider in &initialised.providers {
                texts.extend([&provider.address, &provider.version]);
            }
        }
        // Code that was downloaded or generated is not among the copied files.
        let is_unit = self.workspace.tool == Tool::Terragrunt;
        let may_be_missing = |file: &&SourceFile| !file.is_of_terragrunt && (is_unit || !file.is_users);
        texts.extend(inputs.code.files.iter().filter(may_be_missing).map(|file| &file.text));
        key.of_parts([key.of_parts(inputs.mirror.file_hashes(self.origin())), key.of_parts(texts)])
    }
}
