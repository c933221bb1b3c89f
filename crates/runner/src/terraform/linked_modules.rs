//! Keeps modules with an absolute path as their source inside the mirror. `init` installs such a module as a link, so
//! its `path.module` would lead to the user's own files.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use serde_json::Value as Json;

use super::mirror::Mirror;
use crate::host;

/// Copies such modules into the mirror, and points their links at the copies. Returns whether there were any.
pub fn bring_inside(root_module: &Path, mirror: &mut Mirror) -> Result<bool> {
    let modules = root_module.join(".terraform/modules");
    let mut has_any = false;
    for link in host::entries_in(&modules).map(|entry| entry.path()) {
        let Ok(target) = fs::canonicalize(&link) else { continue };
        if !target.starts_with(mirror.root()) {
            mirror.add(&target)?;
            fs::remove_file(&link)?;
            symlink(mirror.place_of(&target), &link)?;
            has_any = true;
        }
    }
    if has_any {
        bring_manifest_inside(&modules.join("modules.json"), mirror)?;
    }
    Ok(has_any)
}

/// Where a linked module calls further modules, `init` records those by their real paths, outside the mirror.
fn bring_manifest_inside(file: &Path, mirror: &mut Mirror) -> Result<()> {
    let mut manifest: Json = serde_json::from_slice(&fs::read(file)?)?;
    for module in manifest["Modules"].as_array_mut().into_iter().flatten() {
        let folder = Path::new(module["Dir"].as_str().unwrap_or_default());
        if folder.is_absolute() && !folder.starts_with(mirror.root()) {
            mirror.add(folder)?;
            module["Dir"] = mirror.place_of(folder).to_string_lossy().into();
        }
    }
    Ok(fs::write(file, manifest.to_string())?)
}
