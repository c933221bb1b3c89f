//! The smallest parts in which two values differ, found beside the provider's schema where there is one.
//!
//! Elements are named and numbered by the cloud's side, so that the drift and the planned change of one attribute
//! use the same paths.

mod label;
mod pairing;
pub mod spelling;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use crate::model::value::{Change, Digest, DigestKey, Form, Member, Path, Shape, Step, Value};

/// State, then cloud.
pub fn drift(key: &DigestKey, name: &str, shape: Option<&Shape>, stored: &Value, cloud: &Value) -> Vec<Change> {
    Walk::run(key, name, shape, stored, cloud, false)
}

/// Cloud, then code.
pub fn planned(key: &DigestKey, name: &str, shape: Option<&Shape>, cloud: &Value, planned: &Value) -> Vec<Change> {
    Walk::run(key, name, shape, planned, cloud, true)
}

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Resource,
    Document,
    Policy,
}

struct Walk<'a> {
    key: &'a DigestKey,
    cloud_first: bool,
    inside: Inside,
    document_depth: Option<usize>,
    path: Vec<Step>,
    members: Vec<Arc<Member>>,
    changes: Vec<Change>,
}

impl<'a> Walk<'a> {
    fn run(
        key: &'a DigestKey,
        name: &str,
        shape: Option<&Shape>,
        other: &Value,
        cloud: &Value,
        cloud_first: bool,
    ) -> Vec<Change> {
        let path = vec![Step::Key(name.to_owned())];
        let mut walk = Self {
            key,
            cloud_first,
            inside: Inside::Resource,
            document_depth: None,
            path,
            members: Vec::new(),
            changes: Vec::new(),
        };
        walk.value(shape, other, cloud);
        walk.changes
    }

    fn digest(&self, value: &Value) -> Digest {
        if self.inside == Inside::Resource { self.key.of(value) } else { self.key.of_exact(value) }
    }

    fn oriented(&self, other: &Value, cloud: &Value) -> (Value, Value) {
        if self.cloud_first { (cloud.clone(), other.clone()) } else { (other.clone(), cloud.clone()) }
    }

    fn record(&mut self, other: &Value, cloud: &Value) {
        let (before, after) = self.oriented(other, cloud);
        self.changes.push(Change {
            path: Path(self.path.clone()),
            before,
            after,
            members: self.members.clone(),
            document_depth: self.document_depth,
        });
    }

    fn value(&mut self, shape: Option<&Shape>, other: &Value, cloud: &Value) {
        if other == cloud || self.digest(other) == self.digest(cloud) {
            return;
        }
        let opens = self.inside == Inside::Resource;
        match (other, cloud) {
            _ if other.is_secret_list() || cloud.is_secret_list() => self.record(other, cloud),
            (Value::Document(left), Value::Document(right)) => {
                let outer = (self.inside, self.document_depth);
                self.document_depth.get_or_insert(self.path.len());
                self.inside = if left.is_policy && right.is_policy { Inside::Policy } else { Inside::Document };
                self.value(None, &left.tree, &right.tree);
                (self.inside, self.document_depth) = outer;
            }
            (Value::Object(_), Value::Object(_)) => self.object(shape, other, cloud),
            (Value::Object(_), Value::Null) | (Value::Null, Value::Object(_)) if opens => {
                self.object(shape, other, cloud)
            }
            (Value::List(_), Value::List(_)) => self.collection(shape, other, cloud),
            (Value::List(_), Value::Null) | (Value::Null, Value::List(_)) if opens => {
                self.collection(shape, other, cloud)
            }
            _ => self.record(other, cloud),
        }
    }

    fn object(&mut self, shape: Option<&Shape>, other: &Value, cloud: &Value) {
        let has = |value: &Value, name: &str| value.fields().is_some_and(|fields| fields.contains_key(name));
        for name in other.entries().chain(cloud.entries()).map(|(name, _)| name).collect::<BTreeSet<_>>() {
            self.path.push(Step::Key(name.clone()));
            if self.inside != Inside::Resource && has(other, name) != has(cloud, name) {
                self.record(other.get(name), cloud.get(name));
            } else {
                self.value(shape.and_then(|shape| shape.field(name)), other.get(name), cloud.get(name));
            }
            self.path.pop();
        }
    }

    fn collection(&mut self, shape: Option<&Shape>, other: &Value, cloud: &Value) {
        let (left, right) = (other.items(), cloud.items());
        let form = shape.map(|shape| &shape.form);
        let is_set = self.inside == Inside::Policy || matches!(form, Some(Form::Set(_)));
        let is_list = matches!(form, Some(Form::List(_)));

        let (left_over, right_over, reordered) = self.cancel_equal(left, right);
        // Terraform prints a set in a fixed order, so without a schema another order still means a list.
        if reordered && !is_set {
            return self.record(other, cloud);
        }
        let field = Path(self.path.clone()).keys().next_back().unwrap_or_default().to_owned();
        let is_only_element = left.len() == 1 && right.len() == 1 && !is_set && self.inside == Inside::Resource;
        let sides = pairing::Sides { key: self.key, field: &field, left, right };
        for (from, to) in sides.pair(left_over, right_over, is_list || is_only_element) {
            let (old, new) = (from.map_or(&Value::Null, |at| &left[at]), to.map_or(&Value::Null, |at| &right[at]));
            let named = if to.is_some() { new } else { old };
            let step = match label::name_of(named) {
                _ if is_set => Step::Member(label::of(named)),
                Some(name) if !is_list => Step::Member(name),
                _ => Step::Index(to.or(from).unwrap_or_default()),
            };
            let (before, after) = self.oriented(old, new);
            self.members.push(Arc::new(Member { depth: self.path.len(), before, after }));
            self.path.push(step);
            if from.is_some() && to.is_some() {
                self.value(shape.and_then(Shape::element), old, new);
            } else {
                self.record(old, new);
            }
            self.path.pop();
            self.members.pop();
        }
    }

    /// The positions on each side without an equal on the other, and whether the rest changed order.
    fn cancel_equal(&self, left: &[Value], right: &[Value]) -> (Vec<usize>, Vec<usize>, bool) {
        let digests = |items: &[Value]| items.iter().map(|item| self.digest(item)).collect::<Vec<_>>();
        let (left, right) = (digests(left), digests(right));
        // Equal elements in equal places go first, or an edit among duplicates would look like a move.
        let moved = |at: &usize| left.len() != right.len() || left[*at] != right[*at];
        let mut unmatched: HashMap<Digest, VecDeque<usize>> = HashMap::new();
        for at in (0..left.len()).filter(moved) {
            unmatched.entry(left[at]).or_default().push_back(at);
        }
        let (mut matched, mut right_over) = (Vec::new(), Vec::new());
        for (at, digest) in right.iter().enumerate() {
            match if moved(&at) { unmatched.get_mut(digest).and_then(VecDeque::pop_front) } else { Some(at) } {
                Some(from) => matched.push(from),
                None => right_over.push(at),
            }
        }
        let mut left_over: Vec<usize> = unmatched.into_values().flatten().collect();
        left_over.sort_unstable();
        (left_over, right_over, !matched.is_sorted())
    }
}
