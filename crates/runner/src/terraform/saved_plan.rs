//! Looks into the saved plan, a zip archive, for what `show -json` omits or is too slow for. The format is not
//! promised, and an encrypted plan cannot be opened, so nothing may depend on it succeeding.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anchorwatch_core::model::value::{Digest, MaskKey};
use anchorwatch_core::plan::MAX_PLAN_BYTES;
use serde::Deserialize;
use serde_json::value::RawValue;
use zip::ZipArchive;

/// Digests of the two states in a saved plan: the one that was stored, and the one that the plan has refreshed.
#[derive(Clone, Copy)]
pub struct StateDigests {
    /// The digest of the state's lineage and serial, which every write changes.
    pub revision: Digest,
    /// The digest of the managed resources as stored and as refreshed, and of the results of `check` blocks.
    pub values: Digest,
}

#[derive(Deserialize)]
struct StateFile<'a> {
    serial: u64,
    lineage: String,
    #[serde(borrow)]
    resources: Vec<&'a RawValue>,
    #[serde(borrow)]
    check_results: Option<Vec<&'a RawValue>>,
}

/// The fields of a state that are there even if OpenTofu has encrypted the rest.
#[derive(Deserialize)]
struct StateHeader {
    serial: u64,
    lineage: String,
}

#[derive(Deserialize)]
struct ResourceHeader {
    mode: String,
}

/// The [`StateDigests::revision`] of a state in JSON.
pub fn revision_of(state: &[u8], key: &MaskKey) -> Option<Digest> {
    let StateHeader { serial, lineage } = serde_json::from_slice(state).ok()?;
    Some(revision(lineage, serial, key))
}

fn revision(lineage: String, serial: u64, key: &MaskKey) -> Digest {
    key.of_parts([lineage, serial.to_string()])
}

pub fn read(plan_file: &Path, key: &MaskKey) -> Option<StateDigests> {
    let mut archive = ZipArchive::new(File::open(plan_file).ok()?).ok()?;
    let refreshed = read_state(&mut archive, "tfstate", key)?;
    let stored = read_state(&mut archive, "tfstate-prev", key)?;
    let values = key.of_parts([refreshed.revision, refreshed.values, stored.values]);
    Some(StateDigests { revision: refreshed.revision, values })
}

/// The digests of just one of the plan's states.
fn read_state(archive: &mut ZipArchive<File>, name: &str, key: &MaskKey) -> Option<StateDigests> {
    let mut json = Vec::new();
    archive.by_name(name).ok()?.take(MAX_PLAN_BYTES as u64).read_to_end(&mut json).ok()?;
    let state: StateFile = serde_json::from_slice(&json).ok()?;

    // A data source may answer differently on every run.
    let managed = state.resources.into_iter().filter(|resource| !is_data_source(resource));
    let mut parts: Vec<&str> = managed.chain(state.check_results.unwrap_or_default()).map(RawValue::get).collect();
    parts.sort_unstable();
    Some(StateDigests { revision: revision(state.lineage, state.serial, key), values: key.of_parts(parts) })
}

fn is_data_source(resource: &RawValue) -> bool {
    serde_json::from_str(resource.get()).is_ok_and(|header: ResourceHeader| header.mode == "data")
}
