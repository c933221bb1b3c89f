//! Keeps the result of an `init` for the next check, until something that it depends on changes.
//!
//! A check takes the saved folder by renaming it, so no two use it at once. The files that can hold credentials
//! (the backend's settings, and the modules' addresses) are encrypted under a key made from those very inputs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::Workspace;
use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Shelf};
use super::engine::Engine;
use super::init::Initialised;
use super::inputs::Inputs;
use super::providers::{LOCK_FILE, Provider};
use crate::host;

/// A module's branch, or a provider without a lock file, moves on without any input changing.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(24);
const SEALED: &str = "sealed";
const SEALED_FILES: [&str; 3] = [LOCK_FILE, ".terraform/terraform.tfstate", ".terraform/modules/modules.json"];

pub struct SavedInit {
    place: PathBuf,
    key: LessSafeKey,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    initialised: Initialised,
    files: BTreeMap<String, String>,
}

impl SavedInit {
    pub fn new(workspace: &Workspace, engine: &Engine, inputs: &Inputs, cache: &Cache) -> Result<Self> {
        let file = |path: &Path| host::read_code(path).unwrap_or_default();
        let environment = &engine.environment;
        let from_code = inputs.code.init_inputs();
        let mut words = from_code.words;
        words.extend([
            host::file_stamp(&engine.binary)?,
            inputs.terraform_workspace.clone(),
            inputs.lock_file.clone().unwrap_or_default(),
            file(&environment.data_folder.join("modules/modules.json")),
        ]);
        words.extend(inputs.backend_texts.iter().chain(&inputs.version_texts).cloned());
        let home = Path::new(environment.get("HOME").unwrap_or_default());
        let cli_configs = environment.get("TF_CLI_CONFIG_FILE").map(PathBuf::from).into_iter();
        words.extend(cli_configs.chain([home.join(".terraformrc"), home.join(".tofurc")]).map(|path| file(&path)));
        if from_code.uses_variables {
            words.extend(inputs.variable_texts.iter().cloned());
            words.extend(inputs.code.files.iter().map(|file| file.text.clone()));
        }
        let key = blake3::derive_key("anchorwatch saved init 1", &serde_json::to_vec(&words)?);
        let key = UnboundKey::new(&CHACHA20_POLY1305, &key).map_err(|_| anyhow!("the key has the wrong length"))?;
        // Each commit of a repository is checked out in another place.
        let place = workspace.repository.clone().unwrap_or_else(|| inputs.origin.to_string_lossy().into_owned());
        let identity = [workspace.name.clone(), engine.tool.to_string(), place];
        Ok(Self { place: cache.entry(Shelf::Inits, identity), key: LessSafeKey::new(key) })
    }

    /// Moves the saved result into the mirror, if it still holds.
    pub fn take(&self, folder: &Path) -> Option<Initialised> {
        let data = folder.join(".terraform");
        fs::rename(&self.place, &data).ok()?;
        let mut sealed = fs::read(data.join(SEALED)).ok()?;
        let (nonce, text) = sealed.split_first_chunk_mut::<NONCE_LEN>()?;
        let json = self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), text).ok()?;
        let Contents { initialised, files } = serde_json::from_slice(json).ok()?;
        let is_fresh = Timestamp::now().duration_since(initialised.at).abs() < MAX_AGE;
        if !is_fresh || !initialised.providers.iter().all(Provider::is_unchanged) {
            return None;
        }
        for (path, text) in files {
            let _ = fs::remove_file(folder.join(&path));
            fs::write(folder.join(path), text).ok()?;
        }
        Some(initialised)
    }

    pub fn put_back(&self, folder: &Path, initialised: Initialised) -> Result<()> {
        let data = folder.join(".terraform");
        let mut files = BTreeMap::new();
        for path in SEALED_FILES.into_iter().filter(|path| folder.join(path).exists()) {
            files.insert(path.to_owned(), fs::read_to_string(folder.join(path))?);
            fs::remove_file(folder.join(path))?;
        }
        // A clone remembers its address, with any token in it.
        for module in fs::read_dir(data.join("modules")).into_iter().flatten().flatten() {
            if module.file_type()?.is_dir() && module.path().join(".git").is_dir() {
                fs::remove_dir_all(module.path().join(".git"))?;
            }
        }
        let nonce = host::random_bytes();
        let mut text = serde_json::to_vec(&Contents { initialised, files })?;
        let sealed = self.key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut text);
        sealed.map_err(|_| anyhow!("cannot encrypt it"))?;
        fs::write(data.join(SEALED), [&nonce[..], &text].concat())?;
        Ok(fs::rename(data, &self.place)?)
    }
}
