//! Replaces secrets with their digests: first what is marked or named as one, then every copy of those.

use std::collections::HashSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;

use super::conceal::Concealer;
use super::credentials::{self, could_be_credential, is_credential_name};
use super::raw::Json;
use super::{Scrubber, Secrets};
use crate::model::value::{MaskKey, Value};

/// What is only taken for a secret is not looked for elsewhere if it is shorter, or a word such as "default" would go.
const MIN_DERIVED_LENGTH: usize = 12;

/// Masks the versions of one resource, and collects what it masked.
pub struct Masker<'a> {
    key: &'a MaskKey,
    secrets: &'a mut Secrets,
    short_secrets: HashSet<String>,
}

impl<'a> Masker<'a> {
    pub fn new(key: &'a MaskKey, secrets: &'a mut Secrets) -> Self {
        Self { key, secrets, short_secrets: HashSet::new() }
    }

    /// Applies one of Terraform's masks, which mirrors the value with `true` at the sensitive nodes.
    pub fn mask_marked(&mut self, value: &mut Value, marks: &Json) {
        match (value, marks) {
            (value, Json::Bool(true)) => self.seal(value, false),
            (Value::List(items), Json::Array(marks)) => {
                items.iter_mut().zip(marks).for_each(|(item, mark)| self.mask_marked(item, mark));
            }
            (Value::Object(fields), Json::Object(marks)) => {
                for (name, mark) in marks {
                    // `tags_all` copies `tags` without its marks.
                    for name in [name, &format!("{name}_all")] {
                        fields.get_mut(name).into_iter().for_each(|field| self.mask_marked(field, mark));
                    }
                }
            }
            _ => {}
        }
    }

    /// Masks what is named like a credential, and notes what is shaped like one.
    pub fn mask_named(&mut self, value: &mut Value, in_document: bool) {
        match value {
            Value::String(text) if is_kubernetes_secret_in_yaml(text) => self.seal(value, in_document),
            Value::String(text) => credentials::find_in(text).for_each(|found| self.secrets.add(found.as_str())),
            Value::List(items) => items.iter_mut().for_each(|item| self.mask_named(item, in_document)),
            Value::Document(document) if document.is_policy => {}
            Value::Document(document) => self.mask_named(&mut document.tree, true),
            Value::Object(fields) => {
                if fields.get("kind").and_then(Value::as_str) == Some("Secret") {
                    for (_, data) in fields
                        .iter_mut()
                        .filter(|(name, _)| ["data", "stringData", "binaryData"].contains(&name.as_str()))
                    {
                        self.seal_kubernetes_data(data, in_document);
                    }
                }
                let names_credential =
                    |field: &&str| fields.get(*field).and_then(Value::as_str).is_some_and(is_credential_name);
                let is_credential_pair = ["name", "Name", "key", "Key"].iter().any(names_credential);
                for (name, field) in fields {
                    let is_pair_value = is_credential_pair && name.eq_ignore_ascii_case("value");
                    if field.as_str().is_some_and(could_be_credential) && (is_pair_value || is_credential_name(name)) {
                        self.seal(field, in_document);
                    } else {
                        self.mask_named(field, in_document);
                    }
                }
            }
            _ => {}
        }
    }

    /// Masks copies of secrets that are too short to look for outside this resource.
    pub fn mask_short_copies(&self, value: &mut Value) {
        if !self.short_secrets.is_empty() {
            mask_copies(value, self.key, &|text| self.short_secrets.contains(text));
        }
    }

    /// The keys stay readable, and say which entry has changed.
    fn seal_kubernetes_data(&mut self, data: &mut Value, in_document: bool) {
        let Value::Object(entries) = data else { return self.seal(data, in_document) };
        for entry in entries.values_mut() {
            let decoded = entry.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
            if let Some(text) =
                decoded.and_then(|bytes| String::from_utf8(bytes).ok()).filter(|text| text.len() >= MIN_DERIVED_LENGTH)
            {
                self.secrets.add(&text);
            }
            self.seal(entry, in_document);
        }
    }

    fn seal(&mut self, value: &mut Value, in_document: bool) {
        if value.is_empty() || matches!(value, Value::Unknown | Value::Sensitive(_)) {
            return;
        }
        self.short_secrets.extend(self.secrets.add_value(value));
        match value {
            Value::List(items) if items.iter().all(|item| item.as_str().is_some_and(|text| !text.is_empty())) => {
                items.iter_mut().for_each(|item| *item = Value::Sensitive(self.key.of(item)));
            }
            _ if value.holds_unknown() => *value = Value::Unknown,
            _ => *value = Value::Sensitive(if in_document { self.key.of_exact(value) } else { self.key.of(value) }),
        }
    }
}

fn is_kubernetes_secret_in_yaml(text: &str) -> bool {
    static KIND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^[ -]*"?kind"?: *["']?Secret["']? *(#.*)?\r?$"#).expect("a valid pattern"));
    text.contains("Secret") && KIND.is_match(text) && text.to_lowercase().contains("data")
}

/// Masks the other side of each masked change, and notes it as a secret.
pub fn mask_other_sides(versions: &mut [&mut Value], key: &MaskKey, secrets: &mut Secrets) {
    let mut concealer = Concealer::new(key);
    for at in 0..versions.len() {
        if versions.len() > 1 && versions[at].holds_secret() {
            let masked = versions[at].clone();
            versions.iter_mut().for_each(|other| concealer.conceal(&masked, other));
        }
    }
    for text in concealer.taken.iter().filter_map(Value::as_str).filter(|text| text.len() >= MIN_DERIVED_LENGTH) {
        secrets.add(text);
    }
}

pub fn mask_known_copies(value: &mut Value, key: &MaskKey, scrubber: &Scrubber) {
    mask_copies(value, key, &|text| scrubber.holds_secret(text));
}

fn mask_copies(value: &mut Value, key: &MaskKey, is_secret: &impl Fn(&str) -> bool) {
    match value {
        Value::String(text) if !text.is_empty() && is_secret(text) => *value = Value::Sensitive(key.of_text(text)),
        Value::Number(number) if number.as_f64().is_some_and(|n| n >= 1e5) && is_secret(&number.to_string()) => {
            *value = Value::Sensitive(key.of(value));
        }
        Value::List(items) => items.iter_mut().for_each(|item| mask_copies(item, key, is_secret)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| mask_copies(field, key, is_secret));
            // A map's key can be a secret. Attribute names cannot, even if some secret equals one.
            let is_secret_key = |name: &String| {
                name.len() >= 12
                    && !name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_')
                    && is_secret(name)
            };
            for name in fields.keys().filter(|name| is_secret_key(name)).cloned().collect::<Vec<_>>() {
                let field = fields.remove(&name).unwrap_or_default();
                fields.insert(format!("(sensitive {:.8})", key.of_text(&name).to_string()), field);
            }
        }
        Value::Document(document) => {
            mask_copies(&mut document.tree, key, is_secret);
            if document.tree.holds_secret() || document.text.as_deref().is_some_and(is_secret) {
                document.text = None;
            }
        }
        _ => {}
    }
}
