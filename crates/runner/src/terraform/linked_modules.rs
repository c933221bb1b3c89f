//! `init` installs a module whose source is an absolute path as a link, so its `path.module` would lead out of the
//! mirror.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use serde_json::Value as Json;

use super::mirror::Mirror;

/// Leads such modules to a copy in the mirror. Returns whether there were any.
pub fn bring_inside(root_module: &Path, mirror: &mut Mirror) -> Result<bool> {
    let modules = root_module.join(".terraform/modules");
    let mut has_any = false;
    for link in fs::read_dir(&modules).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(target) = fs::canonicalize(&link) else { continue };
        if !target.starts_with(mirror.root()) {
            mirror.add(&target)?;
            fs::remove_file(&link)?;
            symlink(mirror.place_of(&target), &link)?;
            has_any = true;
        }
    }
    if !has_any {
        return Ok(false);
    }
    // The modules that those call are recorded by their real paths.
    let manifest_file = modules.join("modules.json");
    let mut manifest: Json = serde_json::from_slice(&fs::read(&manifest_file)?)?;
    for module in manifest["Modules"].as_array_mut().into_iter().flatten() {
        let folder = Path::new(module["Dir"].as_str().unwrap_or_default());
        if folder.is_absolute() && !folder.starts_with(mirror.root()) {
            mirror.add(folder)?;
            module["Dir"] = mirror.place_of(folder).to_string_lossy().into();
        }
    }
    fs::write(manifest_file, manifest.to_string())?;
    Ok(true)
}
