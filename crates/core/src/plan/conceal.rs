//! Masks in one version of a value what is masked in another. What takes a secret's place is a secret too.

use std::collections::{HashMap, HashSet};

use crate::model::value::{Digest, MaskKey, Value};

const NAMING_FIELDS: [&str; 5] = ["name", "Name", "key", "Key", "Sid"];
/// Elements without names cannot be paired, so each is held against this many of the others.
const MAX_COUNTERPARTS: usize = 20;

pub struct Concealer<'a> {
    key: &'a MaskKey,
    /// The values that it has masked.
    pub taken: Vec<Value>,
}

impl<'a> Concealer<'a> {
    pub fn new(key: &'a MaskKey) -> Self {
        Self { key, taken: Vec::new() }
    }

    pub fn seal(&mut self, value: &mut Value) {
        if value.is_empty() || value.holds_unknown() || matches!(value, Value::Sensitive(_)) || value.is_secret_list() {
            return;
        }
        let sealed = Value::Sensitive(self.key.of(value));
        self.taken.push(std::mem::replace(value, sealed));
    }

    /// Masks the leaves that pass the test, which is also given the name of their field.
    pub fn seal_leaves(&mut self, field: &str, value: &mut Value, is_secret: &impl Fn(&str, &Value) -> bool) {
        match value {
            Value::List(items) => items.iter_mut().for_each(|item| self.seal_leaves(field, item, is_secret)),
            Value::Object(fields) => fields.iter_mut().for_each(|(name, it)| self.seal_leaves(name, it, is_secret)),
            leaf if is_secret(field, leaf) => self.seal(leaf),
            Value::Document(document) => {
                self.seal_leaves(field, &mut document.tree, is_secret);
                document.text.take_if(|_| document.tree.holds_secret());
            }
            _ => {}
        }
    }

    pub fn conceal(&mut self, masked: &Value, other: &mut Value) {
        if !masked.holds_secret() {
            return;
        }
        match (masked, other) {
            (Value::Object(fields), Value::Object(others)) => {
                for (name, field) in fields {
                    others.get_mut(name).into_iter().for_each(|other| self.conceal(field, other));
                }
            }
            (Value::List(items), Value::List(others)) => self.conceal_elements(items, others),
            (Value::Document(document), Value::Document(other)) => {
                self.conceal(&document.tree, &mut other.tree);
                other.text.take_if(|_| other.tree.holds_secret());
            }
            (_, other) => self.seal(other),
        }
    }

    /// An element that both sides have is no side of a change.
    fn conceal_elements(&mut self, items: &[Value], others: &mut [Value]) {
        let key = self.key;
        let digests = |all: &[Value]| all.iter().map(|item| key.of(item)).collect::<HashSet<Digest>>();
        let (here, there) = (digests(items), digests(others));
        let mut changed: HashMap<Option<&str>, Vec<&Value>> = HashMap::new();
        for item in items.iter().filter(|item| item.holds_secret() && !there.contains(&key.of(item))) {
            changed.entry(name_of(item)).or_default().push(item);
        }
        for other in others.iter_mut().filter(|other| !here.contains(&key.of(other))) {
            let counterparts = changed.get(&name_of(other)).cloned().unwrap_or_default();
            counterparts.into_iter().take(MAX_COUNTERPARTS).for_each(|item| self.conceal(item, other));
        }
    }
}

/// The secrets of a value in their places, with nothing else but the names of the elements that hold them.
pub fn only_secrets(value: &Value) -> Value {
    match value {
        Value::List(items) => Value::List(items.iter().filter(|item| item.holds_secret()).map(only_secrets).collect()),
        Value::Object(fields) => {
            let is_name = |name: &str, field: &Value| NAMING_FIELDS.contains(&name) && field.as_str().is_some();
            let kept = fields.iter().filter(|(name, field)| field.holds_secret() || is_name(name, field));
            Value::Object(kept.map(|(name, field)| (name.clone(), only_secrets(field))).collect())
        }
        Value::Document(document) => {
            let mut document = document.clone();
            document.tree = only_secrets(&document.tree);
            Value::Document(document)
        }
        leaf => leaf.clone(),
    }
}

fn name_of(element: &Value) -> Option<&str> {
    NAMING_FIELDS.iter().find_map(|field| element.get(field).as_str())
}
