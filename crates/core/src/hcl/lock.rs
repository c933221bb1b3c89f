//! Reads and writes `.terraform.lock.hcl`.

use std::collections::BTreeSet;

use super::native;
use super::syntax::{Block, Expr};

/// One provider's entry in the lock file.
#[derive(Clone, Debug, PartialEq)]
pub struct Locked {
    pub address: String,
    pub version: String,
    pub hashes: BTreeSet<String>,
}

/// Returns `None` for a file that Terraform will reject itself.
pub fn parse(text: &str) -> Option<Vec<Locked>> {
    let locked = |block: &Block| {
        let hashes = block.value("hashes").into_iter().flat_map(Expr::children).filter_map(Expr::as_str);
        Some(Locked {
            address: block.labels.first()?.clone(),
            version: block.value("version")?.as_str()?.to_owned(),
            hashes: hashes.map(str::to_owned).collect(),
        })
    };
    native::parse_file(text, 0).ok()?.blocks_of("provider").map(locked).collect()
}

/// Leaves out the version constraints, which only inform a reader.
pub fn write(providers: &[Locked]) -> String {
    let block = |Locked { address, version, hashes }: &Locked| {
        format!("provider {address:?} {{\n  version = {version:?}\n  hashes = {:?}\n}}\n", Vec::from_iter(hashes))
    };
    providers.iter().map(block).collect()
}
