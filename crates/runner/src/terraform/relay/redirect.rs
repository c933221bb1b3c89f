//! Some providers write files while they read, at paths that may come from the state. Before such a call is passed
//! on, its absolute paths are led into the mirror.

use anchorwatch_core::knowledge::Writes;
use anyhow::{Context, Result};
use bytes::Bytes;
use prost::encoding::bytes::encode as encode_field;
use rmpv::Value;

use super::{grpc, wire};

// The requests that read a resource, a data source and an ephemeral resource all begin with these two fields.
const TYPE_NAME: u32 = 1;
const VALUES: u32 = 2;
/// In a `DynamicValue`.
const MESSAGE_PACK: u32 = 1;

#[derive(Clone)]
pub struct Redirect {
    pub rules: Vec<Writes>,
    pub mirror_prefix: String,
    /// The user's folders that the mirror holds a copy of.
    pub folders: Vec<String>,
}

impl Redirect {
    pub fn for_provider(&self, name: &str) -> Self {
        let mut own = self.clone();
        own.rules.retain(|rule| rule.provider.as_deref().is_none_or(|provider| provider == name));
        own
    }

    pub fn rewrite(&self, body: Bytes) -> Result<Bytes> {
        let request = grpc::unframe(&body)?;
        let type_name = wire::text(&request, TYPE_NAME);
        let mut packed = wire::bytes(wire::bytes(&request, VALUES), MESSAGE_PACK);
        let mut values = rmpv::decode::read_value(&mut packed).context("cannot read the values of a request")?;
        let Value::Map(attributes) = &mut values else { return Ok(body) };
        let mut has_changed = false;
        for (name, value) in attributes {
            let name = name.as_str().unwrap_or_default();
            for rule in self.rules.iter().filter(|it| it.attribute.matches(name) && it.type_name.matches(type_name)) {
                has_changed |= self.redirect(value, rule);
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

    /// Whether that changed anything.
    fn redirect(&self, value: &mut Value, rule: &Writes) -> bool {
        let parts: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Map(entries) => entries.iter_mut().map(|(_, field)| field).collect(),
            leaf => {
                let Some(text) = leaf.as_str() else { return false };
                let redirected = self.redirected(text, rule);
                let has_changed = redirected != text;
                *leaf = redirected.into();
                return has_changed;
            }
        };
        parts.into_iter().fold(false, |has_changed, part| self.redirect(part, rule) | has_changed)
    }

    fn redirected(&self, text: &str, rule: &Writes) -> String {
        if rule.anywhere && text.starts_with('/') && !text.starts_with(&self.mirror_prefix) {
            return format!("{}{text}", self.mirror_prefix);
        }
        let is_in_a_name = |it: char| it.is_alphanumeric() || "._-".contains(it);
        let names_a_folder = |rest: &str| {
            let mut after_folder = self.folders.iter().filter_map(|folder| rest.strip_prefix(folder));
            !rest.starts_with(&self.mirror_prefix) && after_folder.any(|after| !after.starts_with(is_in_a_name))
        };
        let mut redirected = String::new();
        for (at, character) in text.char_indices() {
            if character == '/' && !text[..at].ends_with(is_in_a_name) && names_a_folder(&text[at..]) {
                redirected.push_str(&self.mirror_prefix);
            }
            redirected.push(character);
        }
        redirected
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_redirected_where_a_path_begins_with_it() {
        let redirect = Redirect { rules: Vec::new(), mirror_prefix: "/app/m".into(), folders: vec!["/app".into()] };
        let rule: Writes = toml::from_str("attribute = 'query'").unwrap();
        for (text, expected) in [
            ("/app", "/app/m/app"),
            (r#"{"cwd":"/app/src","out":"/app/m/app/x"}"#, r#"{"cwd":"/app/m/app/src","out":"/app/m/app/x"}"#),
            ("/apple /usr/app ./app /tmp/x", "/apple /usr/app ./app /tmp/x"),
        ] {
            assert_eq!(redirect.redirected(text, &rule), expected);
        }
        assert_eq!(redirect.redirected("/tmp/x", &Writes { anywhere: true, ..rule }), "/app/m/tmp/x");
    }
}
