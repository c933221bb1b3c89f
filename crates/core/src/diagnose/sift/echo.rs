//! A parent lists the rules, routes and attachments that standalone resources manage. This takes those out of its
//! collections, one by one, so that only what nobody accounts for is left to compare.
//!
//! `[[echo]]` rows say which children an attribute can have. For an attribute without a row, the names of types do.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::diagnose::Context;
use crate::diagnose::estate::Referrer;
use crate::diff::spelling;
use crate::knowledge::{Echo, is_named_like_a_part};
use crate::model::facts::{Attribute, Case, Claim};
use crate::model::value::{Change, Digest, DigestKey, Value};
use crate::providers;

/// A member is looked up by this many of its rarest leaves, and compared with at most so many children.
const MAX_LEAVES_LOOKED_UP: usize = 3;
const MAX_TRIES: usize = 1000;

/// The standalone resources that could account for the members of one attribute.
pub struct Children<'a> {
    key: &'a DigestKey,
    parent: &'a Case,
    attribute_name: &'a str,
    rows: Vec<&'a Echo>,
    candidates: Vec<Child<'a>>,
    /// For each digest of a scalar, the positions of the candidates that hold it.
    by_leaf: HashMap<Digest, Vec<usize>>,
}

struct Child<'a> {
    referrer: Referrer<'a>,
    /// Absent if only its type's name makes it a candidate.
    row: Option<&'a Echo>,
}

/// A scalar in a member of the parent's collection.
struct Leaf<'a> {
    field: &'a str,
    value: &'a Value,
    /// One digest for each spelling of the value.
    digests: Vec<Digest>,
}

impl<'a> Children<'a> {
    pub fn new(parent: &'a Case, attribute_name: &'a str, referrers: &[Referrer<'a>], context: &Context<'a>) -> Self {
        let key = context.key;
        let rows = context.knowledge.echoes(&parent.type_name, attribute_name);
        let mut candidates = Vec::new();
        for &referrer in referrers {
            if let Some(row) = rows.iter().find(|row| fits_row(&referrer, row, key)) {
                candidates.push(Child { referrer, row: Some(row) });
            } else if rows.is_empty()
                && (is_named_like_a_part(&referrer.claim.type_name) || extends(referrer.claim, parent))
            {
                candidates.push(Child { referrer, row: None });
            }
        }

        let mut by_leaf: HashMap<Digest, Vec<usize>> = HashMap::new();
        for (position, child) in candidates.iter().enumerate() {
            for digest in child.referrer.claim.fields.values().flatten() {
                by_leaf.entry(*digest).or_default().push(position);
            }
        }
        Self { key, parent, attribute_name, rows, candidates, by_leaf }
    }

    /// Whether a row says that standalone resources can add members to this attribute.
    pub fn is_tabled(&self) -> bool {
        self.rows.iter().any(|row| !row.whole)
    }

    /// The child that manages the attribute as a whole.
    pub fn sole_manager(&self, attribute: &Attribute) -> Option<Referrer<'a>> {
        if let Some(child) = self.candidates.iter().find(|child| child.row.is_some_and(|row| row.whole)) {
            return Some(child.referrer);
        }
        // Without a row, a type such as `x_bucket_logging` manages the single `logging` block of an `x_bucket`.
        let own_type = format!("{}_{}", self.parent.type_name, self.attribute_name);
        if attribute.cloud.items().len() > 1 || is_named_like_a_part(&own_type) {
            return None;
        }
        let is_named_after_it = |child: &&Child| child.row.is_none() && child.referrer.claim.type_name == own_type;
        self.candidates.iter().find(is_named_after_it).map(|child| child.referrer)
    }

    /// The collection without the members for which `remove` returns true.
    pub fn without(&self, collection: &Value, mut remove: impl FnMut(&Value) -> bool) -> Value {
        let Value::List(elements) = collection else { return collection.clone() };
        let merged_fields: BTreeSet<&String> = self.rows.iter().flat_map(|row| &row.merged).collect();
        Value::List(
            elements.iter().filter_map(|element| rest_of_element(element, &merged_fields, &mut remove)).collect(),
        )
    }

    pub fn member_digests(&self, collection: &Value) -> HashSet<Digest> {
        let mut digests = HashSet::new();
        self.without(collection, |member| {
            digests.insert(self.key.of(member));
            true
        });
        digests
    }

    /// The child that accounts for a member.
    pub fn manager_of(&self, member: &Value) -> Option<Referrer<'a>> {
        self.find_manager(member, |claim| !claim.former)
    }

    /// For a member that the state remembers, what a child had in the state counts too.
    pub fn is_or_was_managed(&self, member: &Value) -> bool {
        self.find_manager(member, |_| true).is_some()
    }

    fn find_manager(&self, member: &Value, counts: impl Fn(&Claim) -> bool) -> Option<Referrer<'a>> {
        let mut leaves = Vec::new();
        member.for_each_leaf(self.attribute_name, &mut |field, value| {
            leaves.push(Leaf { field, value, digests: spelling::digests(self.key, field, value) });
        });
        self.likely_children(&leaves)
            .find(|child| counts(child.referrer.claim) && self.accounts_for(child, member, &leaves))
            .map(|child| child.referrer)
    }

    /// The right child holds one of the member's rarest leaves. That keeps thousands of rules from being tried in
    /// pairs.
    fn likely_children(&self, leaves: &[Leaf]) -> impl Iterator<Item = &Child<'a>> {
        let mut holders_by_leaf: Vec<Vec<&Vec<usize>>> = Vec::new();
        for leaf in leaves.iter().filter(|leaf| !leaf.value.is_zero()) {
            let holders: Vec<&Vec<usize>> = leaf.digests.iter().filter_map(|digest| self.by_leaf.get(digest)).collect();
            if !holders.is_empty() {
                holders_by_leaf.push(holders);
            }
        }
        holders_by_leaf.sort_by_key(|holders| holders.iter().map(|positions| positions.len()).sum::<usize>());
        let positions = holders_by_leaf.into_iter().take(MAX_LEAVES_LOOKED_UP).flatten().flatten();
        positions.take(MAX_TRIES).map(|&position| &self.candidates[position])
    }

    fn accounts_for(&self, child: &Child, member: &Value, leaves: &[Leaf]) -> bool {
        let claim = child.referrer.claim;
        let has_same = |name: &str| {
            !member.get(name).is_empty() && leaves.iter().any(|leaf| leaf.field == name && leaf.is_in(claim, name))
        };
        if child.row.is_none() && (has_same("id") || has_same("name")) {
            return true;
        }

        let identifying_fields = match child.row {
            Some(row) if member.is_collection() => row.fields.as_slice(),
            _ => &[],
        };
        // A rule for all protocols has no ports, whatever its code says.
        let has_no_ports = spelling::canonical("protocol", member.get("protocol")).as_deref() == Some("all");
        let is_compared = |leaf: &&Leaf| {
            let identifies = identifying_fields.is_empty() || identifying_fields.iter().any(|name| name == leaf.field);
            identifies && !(has_no_ports && leaf.field.ends_with("_port"))
        };
        let compared = || leaves.iter().filter(is_compared);
        compared().any(|leaf| !leaf.value.is_zero()) && compared().all(|leaf| self.agrees(claim, leaf))
    }

    /// Whether a child's values bear out one leaf of a member.
    fn agrees(&self, claim: &Claim, leaf: &Leaf) -> bool {
        if leaf.is_in(claim, leaf.field) {
            true
        } else if *leaf.value == Value::Bool(true) {
            providers::is_flag_for_own_parent(leaf.field) && self.names_parent_twice(claim)
        } else if claim.fields.contains_key(leaf.field) {
            false
        } else {
            // The child may have another name for the field.
            leaf.value.is_zero() || claim.fields.keys().any(|other| leaf.is_in(claim, other))
        }
    }

    fn names_parent_twice(&self, claim: &Claim) -> bool {
        claim.fields.values().filter(|held| shares_any(held, &self.parent.handles)).count() > 1
    }

    /// The resource whose doing a changed setting is, where the parent's code leaves that setting alone.
    pub fn setter_of(&self, change: &Change, referrers: &[Referrer<'a>]) -> Option<Referrer<'a>> {
        let field = change.path.last_key()?;
        if !self.rows.is_empty() || change.after.is_collection() {
            return None;
        }
        let new = Leaf { field, value: &change.after, digests: spelling::digests(self.key, field, &change.after) };
        let is_text = !matches!(change.after, Value::Bool(_) | Value::Number(_)) && !change.after.is_empty();
        let fills_empty_attribute = is_text && change.before.is_empty() && change.path.0.len() == 1;

        let explains = |claim: &Claim| {
            let is_attachment = claim.type_name.ends_with("_attachment") || claim.type_name.ends_with("_association");
            let extends_parent = extends(claim, self.parent);
            // A text is telling in any field. A number or a flag is so only in a field of the same name.
            let has_value = if is_text {
                claim.fields.keys().any(|other| new.is_in(claim, other))
            } else {
                new.is_in(claim, field)
            };
            if has_value {
                fills_empty_attribute || is_attachment || extends_parent
            } else {
                fills_empty_attribute && is_attachment && extends_parent
            }
        };
        referrers.iter().find(|referrer| !referrer.claim.former && explains(referrer.claim)).copied()
    }
}

impl Leaf<'_> {
    /// Whether this field of the claim holds the leaf's value, in any spelling.
    fn is_in(&self, claim: &Claim, field: &str) -> bool {
        claim.fields.get(field).is_some_and(|held| shares_any(held, &self.digests))
    }
}

fn shares_any(held: &[Digest], wanted: &[Digest]) -> bool {
    wanted.iter().any(|digest| held.contains(digest))
}

fn fits_row(referrer: &Referrer, row: &Echo, key: &DigestKey) -> bool {
    let claim = referrer.claim;
    let has_value = |field: &String, wanted: &String| {
        claim.fields.get(field).is_some_and(|held| held.contains(&key.of_text(wanted)))
    };
    row.child.matches(&claim.type_name)
        && row.link.matches(referrer.field)
        && row.when.iter().all(|(field, wanted)| has_value(field, wanted))
}

/// Whether the child's type begins with the parent's, as `x_queue_policy` does with `x_queue`.
fn extends(claim: &Claim, parent: &Case) -> bool {
    claim.type_name.strip_prefix(&parent.type_name).is_some_and(|rest| rest.starts_with('_'))
}

/// What is left of an element once the members that `remove` accepts are out of it.
///
/// A cloud may merge rules that differ only in their source into one element, which lists all sources in its merged
/// fields. Each source is then a member of its own: the element with only that source.
fn rest_of_element(
    element: &Value,
    merged_fields: &BTreeSet<&String>,
    remove: &mut impl FnMut(&Value) -> bool,
) -> Option<Value> {
    let sources: Vec<(&String, &Value)> =
        element.entries().filter(|(name, value)| merged_fields.contains(name) && !value.is_zero()).collect();
    if sources.is_empty() {
        return if remove(element) { None } else { Some(element.clone()) };
    }

    let mut rest = element.fields()?.clone();
    let mut common = rest.clone();
    common.retain(|name, _| !merged_fields.contains(name));
    let mut keeps = |name: &String, source: Value| {
        let mut member = common.clone();
        member.insert(name.clone(), source);
        !remove(&Value::Object(member))
    };

    let mut has_source_left = false;
    for (name, value) in sources {
        let kept = match value {
            Value::List(items) => {
                let kept_items = items.iter().filter(|item| keeps(name, Value::List(vec![(*item).clone()])));
                Value::List(kept_items.cloned().collect())
            }
            flag if keeps(name, flag.clone()) => flag.clone(),
            _ => Value::Bool(false),
        };
        has_source_left |= !kept.is_zero();
        rest.insert(name.clone(), kept);
    }
    if has_source_left { Some(Value::Object(rest)) } else { None }
}
