//! A provider's schema in its wire format: fetched once per program, cut down for each workspace, and read for the
//! diff. Protocols 5 and 6 number these fields alike.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anchorwatch_core::model::value::{Form, Shape};
use anchorwatch_core::plan::schema::{collection, form_of_type};
use anyhow::{Result, ensure};
use bytes::Bytes;
use prost::Message;

use super::grpc::Code;
use super::plugin::{Launcher, Plugin};
use super::wire;
use crate::host;

const RESOURCES: u32 = 2;
const DIAGNOSTICS: u32 = 4;
const CAPABILITIES: u32 = 6;
/// Resources, data sources, ephemeral resources, lists and actions.
const MAPS_BY_TYPE: [u32; 5] = [RESOURCES, 3, 8, 9, 11];
const IDENTITIES: u32 = 1;
const MAP_KEY: u32 = 1;
const MAP_VALUE: u32 = 2;

/// As cached.
#[derive(Message)]
pub struct Schema {
    #[prost(uint32, tag = 1)]
    pub protocol: u32,
    #[prost(bytes = "bytes", tag = 2)]
    answer: Bytes,
    /// Older providers do not know the call.
    #[prost(bytes = "bytes", optional, tag = 3)]
    identities: Option<Bytes>,
}

#[derive(Default)]
pub struct Trimmed {
    pub answer: Vec<u8>,
    pub identities: Option<Vec<u8>>,
    pub left_out: HashSet<String>,
}

impl Schema {
    /// From the cache, or else from the provider, whose process is then returned for further use.
    pub async fn load(place: &Path, launcher: &Launcher) -> Result<(Self, Option<Plugin>)> {
        let cached = std::fs::read(place).ok().and_then(|bytes| Self::decode(Bytes::from(bytes)).ok());
        if let Some(schema) = cached.filter(|schema| !schema.answer.is_empty() && wire::is_whole(&schema.answer)) {
            return Ok((schema, None));
        }
        let plugin = launcher.launch().await?;
        let answer = plugin.ask_for_schema().await?.into_message()?;
        let has_error = wire::all(&answer, DIAGNOSTICS).any(|diagnostic| wire::integer(diagnostic, 1) == 1);
        ensure!(!has_error, "the provider reports an error in its schema");
        let identities = Some(plugin.ask_for_identity_schemas().await?).filter(|reply| !reply.has(Code::Unimplemented));
        let identities = identities.map(|reply| reply.into_message()).transpose()?;
        let schema = Self { protocol: plugin.protocol.into(), answer, identities };
        host::write_atomically(place, &schema.encode_to_vec())?;
        Ok((schema, Some(plugin)))
    }

    pub fn trimmed(&self, types: Option<&BTreeSet<String>>) -> Result<Trimmed> {
        let mut left_out = HashSet::new();
        let mut trim = |message: &[u8], maps: &[u32]| {
            ensure!(wire::is_whole(message), "the provider's schema is malformed");
            let mut kept = Vec::new();
            for field in wire::fields(message) {
                let name = maps.contains(&field.number).then(|| wire::text(field.bytes, MAP_KEY));
                match name.zip(types) {
                    Some((name, types)) if !types.contains(name) => drop(left_out.insert(name.to_owned())),
                    _ => kept.extend_from_slice(field.encoded),
                }
            }
            Ok(kept)
        };
        let answer = trim(&self.answer, &MAPS_BY_TYPE)?;
        let identities = self.identities.as_ref().map(|message| trim(message, &[IDENTITIES])).transpose()?;
        Ok(Trimmed { answer, identities, left_out })
    }
}

impl Trimmed {
    /// Whether a process works without having been asked for its schema.
    pub fn is_optional(&self) -> bool {
        wire::integer(wire::bytes(&self.answer, CAPABILITIES), 2) == 1
    }

    pub fn shapes(&self, types: &BTreeSet<&str>) -> BTreeMap<String, Shape> {
        let resources =
            wire::all(&self.answer, RESOURCES).map(|entry| (wire::text(entry, MAP_KEY), wire::bytes(entry, MAP_VALUE)));
        let wanted = resources.filter(|(name, _)| types.contains(name));
        wanted.map(|(name, schema)| (name.to_owned(), block(wire::bytes(schema, 2)).into())).collect()
    }
}

/// `Block { attributes = 2, block_types = 3 }`, where `NestedBlock { type_name = 1, block = 2 }`.
fn block(message: &[u8]) -> Form {
    let nested = wire::all(message, 3).map(|inner| {
        let form = nest(inner, block(wire::bytes(inner, 2)));
        (wire::text(inner, 1).to_owned(), Shape { block: true, ..form.into() })
    });
    Form::Object(wire::all(message, 2).map(attribute).chain(nested).collect())
}

/// `Attribute { name = 1, type = 2, optional = 5, computed = 6, nested_type = 10 }`. The last is protocol 6 only.
fn attribute(message: &[u8]) -> (String, Shape) {
    let form = match wire::bytes(message, 10) {
        [] => form_of_type(&serde_json::from_slice(wire::bytes(message, 2)).unwrap_or_default()),
        object => nest(object, Form::Object(wire::all(object, 1).map(attribute).collect())),
    };
    let (optional, computed) = (wire::integer(message, 5) == 1, wire::integer(message, 6) == 1);
    (wire::text(message, 1).to_owned(), Shape { form, computed, read_only: computed && !optional, block: false })
}

fn nest(message: &[u8], element: Form) -> Form {
    let nesting = ["invalid", "single", "list", "set", "map"].get(wire::integer(message, 3) as usize);
    collection(nesting.unwrap_or(&"group"), element)
}
