//! A parent lists the rules, routes and attachments that standalone resources manage. This takes those out of its
//! collections, one by one, so that only what nobody accounts for is left to compare.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Context;
use super::estate::Pointer;
use crate::diff::spelling;
use crate::knowledge::{Echo, is_named_like_a_part};
use crate::model::facts::{Attribute, Case, Claim};
use crate::model::value::{Change, Digest, DigestKey, Value};

/// The standalone resources that could account for the members of one attribute.
pub struct Children<'a> {
    key: &'a DigestKey,
    case: &'a Case,
    name: &'a str,
    tables: Vec<&'a Echo>,
    candidates: Vec<(Pointer<'a>, Option<&'a Echo>)>,
    by_leaf: HashMap<Digest, Vec<usize>>,
}

impl<'a> Children<'a> {
    pub fn new(case: &'a Case, name: &'a str, pointers: &[Pointer<'a>], context: &Context<'a>) -> Self {
        let key = context.key;
        let tables = context.knowledge.echoes(&case.type_name, name);
        let candidate = |pointer: &Pointer<'a>| {
            let claim = pointer.claim;
            let holds = |(field, wanted): (&String, &String)| {
                claim.fields.get(field).is_some_and(|all| all.contains(&key.of_text(wanted)))
            };
            let fits = |echo: &&&Echo| {
                echo.child.matches(&claim.type_name) && echo.link.matches(pointer.field) && echo.when.iter().all(holds)
            };
            let is_part = is_named_like_a_part(&claim.type_name) || extends(claim, case);
            if tables.is_empty() {
                is_part.then_some((*pointer, None))
            } else {
                tables.iter().find(fits).map(|echo| (*pointer, Some(*echo)))
            }
        };
        let candidates: Vec<_> = pointers.iter().filter_map(candidate).collect();
        let mut by_leaf: HashMap<Digest, Vec<usize>> = HashMap::new();
        for (position, (pointer, _)) in candidates.iter().enumerate() {
            pointer.claim.fields.values().flatten().for_each(|leaf| by_leaf.entry(*leaf).or_default().push(position));
        }
        Self { key, case, name, tables, candidates, by_leaf }
    }

    /// Whether a table says that standalone resources can add members to this attribute.
    pub fn is_tabled(&self) -> bool {
        self.tables.iter().any(|echo| !echo.whole)
    }

    /// The child that manages the attribute as a whole.
    pub fn sole_manager(&self, attribute: &Attribute) -> Option<Pointer<'a>> {
        let own_type = format!("{}_{}", self.case.type_name, self.name);
        let mut named_after_it =
            self.candidates.iter().filter(|(pointer, echo)| echo.is_none() && pointer.claim.type_name == own_type);
        let by_name =
            named_after_it.next().filter(|_| attribute.cloud.items().len() <= 1 && !is_named_like_a_part(&own_type));
        let by_table = self.candidates.iter().find(|(_, echo)| echo.is_some_and(|echo| echo.whole));
        by_table.or(by_name).map(|(pointer, _)| *pointer)
    }

    /// The collection without the members that `remove` accepts. Where the cloud merges several rules into one
    /// element, each is asked about alone.
    pub fn without(&self, collection: &Value, mut remove: impl FnMut(&Value) -> bool) -> Value {
        let Value::List(elements) = collection else { return collection.clone() };
        let merged: BTreeSet<&String> = self.tables.iter().flat_map(|echo| &echo.merged).collect();
        let mut keep_part = |element: &Value| {
            let sources: Vec<_> =
                element.entries().filter(|(name, value)| merged.contains(name) && !value.is_zero()).collect();
            let Some(mut kept) = element.fields().filter(|_| !sources.is_empty()).cloned() else {
                return (!remove(element)).then(|| element.clone());
            };
            let mut base = kept.clone();
            base.retain(|name, _| !merged.contains(name));
            let mut keeps = |name: &String, source: Value| {
                !remove(&Value::Object(base.clone().into_iter().chain([(name.clone(), source)]).collect()))
            };
            for (name, value) in sources {
                let rest = match value {
                    Value::List(all) => Value::List(
                        all.iter().filter(|one| keeps(name, Value::List(vec![(*one).clone()]))).cloned().collect(),
                    ),
                    single if keeps(name, single.clone()) => single.clone(),
                    _ => Value::Bool(false),
                };
                kept.insert(name.clone(), rest);
            }
            merged
                .iter()
                .any(|name| kept.get(*name).is_some_and(|value| !value.is_zero()))
                .then_some(Value::Object(kept))
        };
        Value::List(elements.iter().filter_map(&mut keep_part).collect())
    }

    pub fn member_digests(&self, collection: &Value) -> HashSet<Digest> {
        let mut digests = HashSet::new();
        self.without(collection, |member| digests.insert(self.key.of(member)));
        digests
    }

    /// The child that accounts for a member. Its former values count only for what the state remembers.
    pub fn manager_of(&self, member: &Value, or_former: bool) -> Option<Pointer<'a>> {
        let mut leaves = Vec::new();
        member.for_each_leaf(self.name, &mut |field, leaf| {
            leaves.push((field, leaf, spelling::digests(self.key, field, leaf)))
        });
        let holders =
            |digests: &Vec<Digest>| digests.iter().filter_map(|digest| self.by_leaf.get(digest)).collect::<Vec<_>>();
        let mut by_rarity: Vec<_> =
            leaves.iter().filter(|(_, leaf, _)| !leaf.is_zero()).map(|(.., digests)| holders(digests)).collect();
        by_rarity.retain(|holders| !holders.is_empty());
        by_rarity.sort_by_key(|holders| holders.iter().map(|list| list.len()).sum::<usize>());
        // The right child holds one of the rarest leaves, which keeps thousands of rules from being tried in pairs.
        let likely = by_rarity
            .into_iter()
            .take(3)
            .flatten()
            .flatten()
            .take(MAX_TRIES)
            .map(|&position| &self.candidates[position]);
        let mut current = likely.filter(|(pointer, _)| or_former || !pointer.claim.former);
        current
            .find(|(pointer, echo)| self.accounts_for(pointer.claim, *echo, member, &leaves))
            .map(|(pointer, _)| *pointer)
    }

    fn accounts_for(&self, claim: &Claim, echo: Option<&Echo>, member: &Value, leaves: &[Leaf]) -> bool {
        let in_field = |field: &str, digests: &[Digest]| {
            claim.fields.get(field).map(|held| digests.iter().any(|digest| held.contains(digest)))
        };
        let has_same = |name: &str| {
            leaves.iter().any(|(field, _, digests)| *field == name && in_field(field, digests) == Some(true))
        };
        if echo.is_none()
            && (!member.get("id").is_empty() && has_same("id") || !member.get("name").is_empty() && has_same("name"))
        {
            return true;
        }
        let identifying = echo.map(|echo| &echo.fields).filter(|fields| !fields.is_empty() && member.is_collection());
        // A rule for all protocols has no ports, whatever its code says.
        let has_no_ports = spelling::canonical("protocol", member.get("protocol")).as_deref() == Some("all");
        let compared = || {
            leaves.iter().filter(|(field, ..)| {
                identifying.is_none_or(|fields| fields.iter().any(|name| name == field))
                    && !(has_no_ports && field.ends_with("_port"))
            })
        };
        let matches = |(field, leaf, digests): &Leaf| match (in_field(field, digests), leaf) {
            (Some(true), _) => true,
            (_, Value::Bool(true)) => *field == "self" && self.names_parent_twice(claim),
            (Some(false), _) => false,
            (None, leaf) => leaf.is_zero() || claim.fields.keys().any(|other| in_field(other, digests) == Some(true)),
        };
        compared().any(|(_, leaf, _)| !leaf.is_zero()) && compared().all(matches)
    }

    fn names_parent_twice(&self, claim: &Claim) -> bool {
        claim.fields.values().filter(|held| self.case.handles.iter().any(|handle| held.contains(handle))).count() > 1
    }

    /// The resource whose doing a changed setting is, where the parent's code leaves that setting alone.
    pub fn setter_of(&self, change: &Change, pointers: &[Pointer<'a>]) -> Option<Pointer<'a>> {
        let field = change.path.keys().next_back()?;
        if !self.tables.is_empty() || change.after.is_collection() {
            return None;
        }
        let digests = spelling::digests(self.key, field, &change.after);
        let holds = |held: &Vec<Digest>| digests.iter().any(|digest| held.contains(digest));
        let is_text = !matches!(change.after, Value::Bool(_) | Value::Number(_)) && !change.after.is_empty();
        let fills_in = is_text && change.before.is_empty() && change.path.0.len() == 1;
        let explains = |claim: &Claim| {
            let attaches = claim.type_name.ends_with("_attachment") || claim.type_name.ends_with("_association");
            let may_set = fills_in || attaches || extends(claim, self.case);
            let has_value =
                if is_text { claim.fields.values().any(holds) } else { claim.fields.get(field).is_some_and(holds) };
            (may_set && has_value) || (fills_in && attaches && extends(claim, self.case))
        };
        pointers.iter().find(|pointer| !pointer.claim.former && explains(pointer.claim)).copied()
    }
}

const MAX_TRIES: usize = 1000;

type Leaf<'a> = (&'a str, &'a Value, Vec<Digest>);

/// `aws_sqs_queue_policy` extends `aws_sqs_queue`.
fn extends(claim: &Claim, parent: &Case) -> bool {
    claim.type_name.strip_prefix(&parent.type_name).is_some_and(|rest| rest.starts_with('_'))
}
