//! The smallest parts in which two values differ, found beside the provider's schema where there is one.
//!
//! Elements are named and numbered by the cloud's side, so that the drift and the planned change of one attribute
//! use the same paths.

mod label;
mod pairing;
pub mod spelling;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::pairing::{ElementPair, Leftovers, Pairer};
use crate::model::value::{Change, Digest, DigestKey, Document, Form, Member, Path, Shape, Step, Value};

/// The changes in one attribute, from the state to the cloud.
pub fn drift(key: &DigestKey, name: &str, shape: Option<&Shape>, stored: &Value, cloud: &Value) -> Vec<Change> {
    let mut differ = Differ::new(key, name, DiffDirection::ToCloud);
    differ.compare(shape, stored, cloud);
    differ.changes
}

/// The changes in one attribute, from the cloud to the code.
pub fn planned(key: &DigestKey, name: &str, shape: Option<&Shape>, cloud: &Value, planned: &Value) -> Vec<Change> {
    let mut differ = Differ::new(key, name, DiffDirection::FromCloud);
    differ.compare(shape, planned, cloud);
    differ.changes
}

#[derive(Clone, Copy)]
enum DiffDirection {
    ToCloud,
    FromCloud,
}

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    /// Here null and empty mean the same.
    Resource,
    /// In a string that holds JSON, they do not.
    Document,
    /// A document in which every list is a set.
    Policy,
}

/// Walks the cloud's value beside another, which is the state's or the code's.
struct Differ<'a> {
    key: &'a DigestKey,
    direction: DiffDirection,
    inside: Inside,
    document_depth: Option<usize>,
    path: Path,
    members: Vec<Arc<Member>>,
    changes: Vec<Change>,
}

impl<'a> Differ<'a> {
    fn new(key: &'a DigestKey, attribute: &str, direction: DiffDirection) -> Self {
        Self {
            key,
            direction,
            inside: Inside::Resource,
            document_depth: None,
            path: Path(vec![Step::Key(attribute.to_owned())]),
            members: Vec::new(),
            changes: Vec::new(),
        }
    }

    fn compare(&mut self, shape: Option<&Shape>, other: &Value, cloud: &Value) {
        if other == cloud || self.digest(other) == self.digest(cloud) {
            return;
        }
        let null_is_empty = self.inside == Inside::Resource;
        match (other, cloud) {
            _ if other.is_secret_list() || cloud.is_secret_list() => self.record(other, cloud),
            (Value::Document(other), Value::Document(cloud)) => self.compare_documents(other, cloud),
            (Value::Object(_), Value::Object(_)) => self.compare_objects(shape, other, cloud),
            (Value::Object(_), Value::Null) | (Value::Null, Value::Object(_)) if null_is_empty => {
                self.compare_objects(shape, other, cloud)
            }
            (Value::List(_), Value::List(_)) => self.compare_collections(shape, other, cloud),
            (Value::List(_), Value::Null) | (Value::Null, Value::List(_)) if null_is_empty => {
                self.compare_collections(shape, other, cloud)
            }
            _ => self.record(other, cloud),
        }
    }

    fn compare_documents(&mut self, other: &Document, cloud: &Document) {
        let outer_inside = self.inside;
        let outer_depth = self.document_depth;
        self.inside = if other.is_policy && cloud.is_policy { Inside::Policy } else { Inside::Document };
        self.document_depth.get_or_insert(self.path.0.len());

        self.compare(None, &other.tree, &cloud.tree);

        self.inside = outer_inside;
        self.document_depth = outer_depth;
    }

    fn compare_objects(&mut self, shape: Option<&Shape>, other: &Value, cloud: &Value) {
        let has = |value: &Value, name: &str| value.fields().is_some_and(|fields| fields.contains_key(name));
        let names: BTreeSet<&String> = other.entries().chain(cloud.entries()).map(|(name, _)| name).collect();
        for name in names {
            self.path.0.push(Step::Key(name.clone()));
            if self.inside != Inside::Resource && has(other, name) != has(cloud, name) {
                self.record(other.get(name), cloud.get(name));
            } else {
                self.compare(shape.and_then(|shape| shape.field(name)), other.get(name), cloud.get(name));
            }
            self.path.0.pop();
        }
    }

    fn compare_collections(&mut self, shape: Option<&Shape>, other: &Value, cloud: &Value) {
        let left = other.items();
        let right = cloud.items();
        let form = shape.map(|shape| &shape.form);
        let is_set = self.inside == Inside::Policy || matches!(form, Some(Form::Set(_)));
        let is_list = matches!(form, Some(Form::List(_)));

        let leftovers = Leftovers::without_equal(&self.digests(left), &self.digests(right));
        // Terraform prints a set in a fixed order, so without a schema another order still means a list.
        if leftovers.rest_is_reordered && !is_set {
            return self.record(other, cloud);
        }

        let is_only_element = left.len() == 1 && right.len() == 1 && !is_set && self.inside == Inside::Resource;
        let pairer = Pairer { key: self.key, field: self.path.last_key().unwrap_or_default(), left, right };
        for ElementPair { from, to } in pairer.pair(&leftovers, is_list || is_only_element) {
            let other_element = from.map_or(&Value::Null, |position| &left[position]);
            let cloud_element = to.map_or(&Value::Null, |position| &right[position]);
            let naming_element = if to.is_some() { cloud_element } else { other_element };
            let step = match label::name_of(naming_element) {
                _ if is_set => Step::Member(label::of(naming_element)),
                Some(name) if !is_list => Step::Member(name),
                _ => Step::Index(to.or(from).unwrap_or_default()),
            };

            let (before, after) = self.before_and_after(other_element, cloud_element);
            self.members.push(Arc::new(Member { depth: self.path.0.len(), before, after }));
            self.path.0.push(step);
            if from.is_some() && to.is_some() {
                self.compare(shape.and_then(Shape::element), other_element, cloud_element);
            } else {
                self.record(other_element, cloud_element);
            }
            self.path.0.pop();
            self.members.pop();
        }
    }

    fn record(&mut self, other: &Value, cloud: &Value) {
        let (before, after) = self.before_and_after(other, cloud);
        self.changes.push(Change {
            path: self.path.clone(),
            before,
            after,
            members: self.members.clone(),
            document_depth: self.document_depth,
        });
    }

    fn before_and_after(&self, other: &Value, cloud: &Value) -> (Value, Value) {
        match self.direction {
            DiffDirection::ToCloud => (other.clone(), cloud.clone()),
            DiffDirection::FromCloud => (cloud.clone(), other.clone()),
        }
    }

    fn digest(&self, value: &Value) -> Digest {
        if self.inside == Inside::Resource { self.key.of(value) } else { self.key.of_exact(value) }
    }

    fn digests(&self, elements: &[Value]) -> Vec<Digest> {
        elements.iter().map(|element| self.digest(element)).collect()
    }
}
