//! Providers' schemas for the diff where the relay is off, cached per provider program.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anchorwatch_core::model::value::{Schemas, Shape};
use anchorwatch_core::plan::schema;
use anyhow::{Context, Result};
use serde_json::value::RawValue;
use tokio::process::Command;

use super::cache::{Cache, Shelf};
use super::engine::Engine;
use super::providers::Provider;
use crate::host;

/// `print_schemas` runs only if the cache lacks one of the providers.
pub async fn of(
    types: &BTreeSet<&str>,
    providers: &[Provider],
    engine: &Engine,
    print_schemas: Command,
    cache: &Cache,
) -> Result<Schemas> {
    let place =
        |provider: &Provider| cache.entry(Shelf::Schemas, provider.schema_identity("shapes", &engine.environment));
    let cached = |provider: &Provider| Some((provider.address.clone(), pick(&fs::read(place(provider)).ok()?, types)?));
    if let Some(schemas) = providers.iter().map(cached).collect() {
        return Ok(schemas);
    }
    let printed = engine.output(print_schemas).await?;
    let mut all =
        tokio::task::block_in_place(|| schema::parse(&printed)).context("cannot read the providers' schemas")?;
    let mut schemas = Schemas::new();
    for provider in providers {
        let mut shapes = all.remove(&provider.address).unwrap_or_default();
        host::write_atomically(&place(provider), &serde_json::to_vec(&shapes)?)?;
        shapes.retain(|name, _| types.contains(name.as_str()));
        schemas.insert(provider.address.clone(), shapes);
    }
    Ok(schemas)
}

fn pick(json: &[u8], types: &BTreeSet<&str>) -> Option<BTreeMap<String, Shape>> {
    let all: BTreeMap<String, &RawValue> = serde_json::from_slice(json).ok()?;
    let wanted = all.into_iter().filter(|(name, _)| types.contains(name.as_str()));
    wanted.map(|(name, shape)| Some((name, serde_json::from_str(shape.get()).ok()?))).collect()
}
