//! Gets the providers' schemas for the diff when the relay is off, and caches them for each provider program.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anchorwatch_core::model::value::{Schemas, Shape};
use anchorwatch_core::plan::schema;
use anyhow::{Context, Result};
use serde_json::value::RawValue;
use tokio::process::Command;
use tokio::task::block_in_place;

use super::cache::Cache;
use super::engine::Engine;
use super::providers::InstalledProvider;
use crate::host;

/// The name under which these schemas are cached, apart from the relay's.
const FORMAT: &str = "shapes";

/// The schemas of these resource types. `print_schemas` runs only if the cache lacks one of the providers.
pub async fn of(
    types: &BTreeSet<&str>,
    providers: &[InstalledProvider],
    engine: &Engine,
    print_schemas: Command,
    cache: &Cache,
) -> Result<Schemas> {
    if let Some(schemas) = read_cached(types, providers, engine, cache) {
        return Ok(schemas);
    }

    let printed = engine.output(print_schemas).await?;
    let mut all = block_in_place(|| schema::parse(&printed)).context("cannot read the providers' schemas")?;
    let mut schemas = Schemas::new();
    for provider in providers {
        let mut shapes = all.remove(&provider.address).unwrap_or_default();
        let file = provider.schema_file(FORMAT, &engine.environment, cache);
        host::write_atomically(&file, &serde_json::to_vec(&shapes)?)?;
        shapes.retain(|name, _| types.contains(name.as_str()));
        schemas.insert(provider.address.clone(), shapes);
    }
    Ok(schemas)
}

/// Returns `None` unless the cache has every provider.
fn read_cached(
    types: &BTreeSet<&str>,
    providers: &[InstalledProvider],
    engine: &Engine,
    cache: &Cache,
) -> Option<Schemas> {
    let mut schemas = Schemas::new();
    for provider in providers {
        let json = fs::read(provider.schema_file(FORMAT, &engine.environment, cache)).ok()?;
        schemas.insert(provider.address.clone(), parse_only(types, &json)?);
    }
    Some(schemas)
}

/// A provider can have thousands of types, so only those that are asked for are parsed.
fn parse_only(types: &BTreeSet<&str>, json: &[u8]) -> Option<BTreeMap<String, Shape>> {
    let all: BTreeMap<String, &RawValue> = serde_json::from_slice(json).ok()?;
    let mut shapes = BTreeMap::new();
    for (name, shape) in all {
        if types.contains(name.as_str()) {
            shapes.insert(name, serde_json::from_str(shape.get()).ok()?);
        }
    }
    Some(shapes)
}
