//! A look into the binary plan, for what `show -json` omits or is too slow for. The format is not promised, and an
//! encrypted plan cannot be opened, so nothing may depend on it succeeding.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anchorwatch_core::model::value::{Digest, MaskKey};
use anchorwatch_core::plan::MAX_PLAN_BYTES;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Clone, Copy)]
pub struct States {
    /// Of the state's lineage and serial, which every write changes.
    pub revision: Digest,
    /// Of the managed resources as stored and as refreshed, and of the results of `check` blocks.
    pub values: Digest,
}

#[derive(Deserialize)]
struct State<'a> {
    serial: u64,
    lineage: String,
    #[serde(borrow)]
    resources: Vec<&'a RawValue>,
    #[serde(borrow)]
    check_results: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Resource {
    mode: String,
}

pub fn revision_of(state: &[u8], key: &MaskKey) -> Option<Digest> {
    #[derive(Deserialize)]
    struct Header {
        serial: u64,
        lineage: String,
    }
    let Header { serial, lineage } = serde_json::from_slice(state).ok()?;
    Some(revision(lineage, serial, key))
}

fn revision(lineage: String, serial: u64, key: &MaskKey) -> Digest {
    key.of_parts([lineage, serial.to_string()])
}

pub fn read(path: &Path, key: &MaskKey) -> Option<States> {
    let mut archive = zip::ZipArchive::new(File::open(path).ok()?).ok()?;
    let mut digests = |name: &str| {
        let mut json = Vec::new();
        archive.by_name(name).ok()?.take(MAX_PLAN_BYTES as u64).read_to_end(&mut json).ok()?;
        let state: State = serde_json::from_slice(&json).ok()?;
        // A data source may answer differently on every run.
        let is_managed = |raw: &&RawValue| !serde_json::from_str(raw.get()).is_ok_and(|it: Resource| it.mode == "data");
        let parts = state.resources.into_iter().filter(is_managed).chain(state.check_results.unwrap_or_default());
        let mut parts: Vec<&str> = parts.map(RawValue::get).collect();
        parts.sort_unstable();
        Some((revision(state.lineage, state.serial, key), key.of_parts(parts)))
    };
    let ((revision, refreshed), (_, stored)) = (digests("tfstate")?, digests("tfstate-prev")?);
    Some(States { revision, values: key.of_parts([revision, refreshed, stored]) })
}
