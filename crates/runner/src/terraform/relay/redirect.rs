//! Some providers write files while they read, at paths that may come from the state. Before such a call is passed
//! on, its absolute paths are led into the mirror.

use std::sync::{Arc, Mutex, PoisonError};

use anchorwatch_core::knowledge::Writes;
use anyhow::{Context, Result};
use bytes::Bytes;
use prost::encoding::bytes::encode as encode_field;
use rmpv::Value;
use tokio::task::block_in_place;

use super::outside::OutsidePaths;
use super::{grpc, wire};

// The requests that read a resource, a data source and an ephemeral resource all begin with these two fields.
const TYPE_NAME: u32 = 1;
const VALUES: u32 = 2;
/// In a `DynamicValue`.
const MESSAGE_PACK: u32 = 1;

#[derive(Clone)]
pub struct Redirect {
    rules: Vec<Writes>,
    paths: Arc<Mutex<OutsidePaths>>,
}

/// What a provider does with the paths in one attribute.
#[derive(Clone, Copy)]
struct PathUse<'a> {
    is_read: bool,
    written_by: Option<&'a Writes>,
}

impl Redirect {
    pub fn new(rules: Vec<Writes>, paths: Arc<Mutex<OutsidePaths>>) -> Self {
        Self { rules, paths }
    }

    pub fn for_provider(&self, name: &str) -> Self {
        let mut own = self.clone();
        own.rules.retain(|rule| rule.provider.as_deref().is_none_or(|provider| provider == name));
        own
    }

    pub fn rewrite(&self, body: Bytes, is_data_source: bool) -> Result<Bytes> {
        let request = grpc::unframe(&body)?;
        let type_name = wire::text(&request, TYPE_NAME);
        let mut packed = wire::bytes(wire::bytes(&request, VALUES), MESSAGE_PACK);
        let mut values = rmpv::decode::read_value(&mut packed).context("cannot read the values of a request")?;
        let Value::Map(attributes) = &mut values else { return Ok(body) };
        // To any other provider, text such as `/app/name` may well be no path.
        let works_on_files = self.rules.iter().any(|rule| rule.provider.is_some());
        let mut has_changed = false;
        for (name, value) in attributes {
            let name = name.as_str().unwrap_or_default();
            let written_by = self.rules.iter().find(|it| it.attribute.matches(name) && it.type_name.matches(type_name));
            let usage = PathUse { is_read: is_data_source && works_on_files, written_by };
            if usage.is_read || usage.written_by.is_some() {
                has_changed |= self.redirect(value, usage)?;
            }
        }
        if !has_changed {
            return Ok(body);
        }
        let mut repacked = Vec::new();
        rmpv::encode::write_value(&mut repacked, &values)?;
        let mut dynamic_value = Vec::new();
        encode_field(MESSAGE_PACK, &repacked, &mut dynamic_value);
        let others = wire::fields(&request).filter(|field| field.number != VALUES);
        let mut rewritten: Vec<u8> = others.flat_map(|field| field.encoded).copied().collect();
        encode_field(VALUES, &dynamic_value, &mut rewritten);
        Ok(grpc::frame(&rewritten))
    }

    /// Returns whether that changed anything.
    fn redirect(&self, value: &mut Value, usage: PathUse) -> Result<bool> {
        let parts: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Map(entries) => entries.iter_mut().map(|(_, field)| field).collect(),
            leaf => {
                let Some(text) = leaf.as_str() else { return Ok(false) };
                let redirected = self.redirected(text, usage)?;
                let has_changed = redirected != text;
                *leaf = redirected.into();
                return Ok(has_changed);
            }
        };
        let mut has_changed = false;
        for part in parts {
            has_changed |= self.redirect(part, usage)?;
        }
        Ok(has_changed)
    }

    fn redirected(&self, text: &str, usage: PathUse) -> Result<String> {
        let mut paths = self.paths.lock().unwrap_or_else(PoisonError::into_inner);
        let text = if usage.is_read { paths.for_reading(text) } else { text.to_owned() };
        match usage.written_by {
            Some(rule) if rule.anywhere => Ok(paths.for_writing_a_file(&text)),
            Some(_) => block_in_place(|| paths.for_writing_in_folders(&text)),
            None => Ok(text),
        }
    }
}
