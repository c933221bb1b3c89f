//! The digest of what a plan does. The service and a pipeline each work it out from a plan of their own.
//!
//! It has no key, so it must not cover a secret's value. A plan marks most secrets itself, and both ends mask those
//! alike. But the service knows further ones, and which values hold its own folder. Such an attribute is *loose*: the
//! digest leaves it out, and names it by a short hash, so that the pipeline leaves it out too.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::str::FromStr;

use serde_json::Value as Json;

use super::effects::{acts, attribute_names};
use crate::model::facts::Action;
use crate::model::value::{Digest, DigestKey, Document, MaskKey, Value};
use crate::plan::{self, Masking, Plan, PlanError, Resource, Scrubber, Secrets};

const KEY: DigestKey = DigestKey::PUBLIC;
const HASH_DIGITS: usize = 32;
const LOOSE_DIGITS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct PlanDigest {
    hash: String,
    loose: BTreeSet<String>,
}

/// A plan that is masked only by what it says itself, as `guard` has it.
pub struct BarePlan {
    pub plan: Plan,
    scrubber: Scrubber,
    /// The plan's copy of each resource's block, by its address without keys.
    blocks: HashMap<String, Json>,
}

impl BarePlan {
    /// Any key serves. No digest of a secret goes into the plan's.
    pub fn parse(json: &str, key: &MaskKey) -> Result<Self, PlanError> {
        let mut secrets = Secrets::default();
        let plan = plan::parse(json, Masking { key, secrets: &mut secrets, mirror: None })?;
        let mut blocks = HashMap::new();
        if let Some(root) = &plan.configuration {
            add_blocks(serde_json::from_str(root.get()).map_err(|_| PlanError::UnreadableValue)?, "", &mut blocks);
        }
        Ok(Self { plan, scrubber: secrets.scrubber(), blocks })
    }

    pub fn is_approved_by(&self, approved: &PlanDigest) -> bool {
        self.digest_without(approved.loose.clone()) == *approved
    }

    /// `known` is the same plan as the service has masked it. Also returns the attributes whose values the digest does
    /// not cover.
    pub fn digest(&self, known: &Plan) -> (PlanDigest, Vec<String>) {
        let mut loose = BTreeSet::new();
        let mut uncovered = Vec::new();
        // Both have come from one text, and so hold the same resources in the same order.
        for (bare, known) in self.plan.resources.iter().zip(&known.resources).filter(|(bare, _)| acts(bare)) {
            for name in &attribute_names(bare) | &known.mirrored.attributes {
                let effect = Effect::of(bare, &name);
                let is_loose = known.mirrored.attributes.contains(&name) || effect != Effect::of(known, &name);
                if is_loose {
                    loose.insert(loose_name(bare, &name));
                }
                if is_loose || effect.holds_secret {
                    uncovered.push(format!("{}.{name}", bare.address));
                }
            }
        }
        (self.digest_without(loose), uncovered)
    }

    pub fn runs_provisioners(&self, resource: &Resource) -> bool {
        let comes_or_goes = matches!(resource.action, Action::Create | Action::Replace | Action::Destroy);
        comes_or_goes && !self.block_of(resource)["provisioners"].is_null()
    }

    fn digest_without(&self, loose: BTreeSet<String>) -> PlanDigest {
        let mut parts = vec![KEY.of_parts(&loose), KEY.of_parts(&self.plan.invoked_actions)];
        let mut takes_unknown_values = false;
        for resource in self.plan.resources.iter().filter(|resource| acts(resource)) {
            parts.push(heading_of(resource));
            let block = self.block_of(resource);
            if self.runs_provisioners(resource) {
                parts.push(self.of_code(&block["provisioners"]));
            }
            for name in attribute_names(resource).iter().filter(|name| !loose.contains(&loose_name(resource, name))) {
                parts.extend(Effect::of(resource, name).parts);
                // Of a value that only the apply will know, all that can be covered is where it comes from.
                let is_unknown = resource.planned.as_ref().is_some_and(|planned| planned.get(name).holds_unknown());
                let references = references_in(&block["expressions"][name]);
                if is_unknown && !references.is_empty() {
                    takes_unknown_values = true;
                    parts.push(KEY.of_parts(references));
                }
            }
        }
        // A data source that waits for the apply may be where such a value comes from.
        let waiting = self.plan.resources.iter().filter(|it| it.action == Action::Read && takes_unknown_values);
        parts.extend(waiting.map(|data| self.of_code(&self.block_of(data)["expressions"])));
        PlanDigest { hash: KEY.of_parts(parts).to_string(), loose }
    }

    fn block_of(&self, resource: &Resource) -> &Json {
        let calls: String = resource.instance.modules.iter().map(|(name, _)| format!("module.{name}.")).collect();
        self.blocks.get(&(calls + &resource.instance.block_name())).unwrap_or(&Json::Null)
    }

    fn of_code(&self, code: &Json) -> Digest {
        KEY.of_text(&self.scrubber.scrub(&code.to_string()))
    }
}

fn add_blocks(mut module: Json, prefix: &str, blocks: &mut HashMap<String, Json>) {
    if let Some(Json::Array(resources)) = module.get_mut("resources").map(Json::take) {
        for block in resources {
            blocks.insert(format!("{prefix}{}", block["address"].as_str().unwrap_or_default()), block);
        }
    }
    if let Some(Json::Object(calls)) = module.get_mut("module_calls") {
        for (name, call) in calls {
            let called = call.get_mut("module").map(Json::take).unwrap_or_default();
            add_blocks(called, &format!("{prefix}module.{name}."), blocks);
        }
    }
}

/// A nested block has an expression for each of its arguments.
fn references_in(expression: &Json) -> Vec<&str> {
    match expression {
        Json::Array(blocks) => blocks.iter().flat_map(references_in).collect(),
        Json::Object(fields) => match fields.get("references") {
            Some(Json::Array(references)) => references.iter().filter_map(Json::as_str).collect(),
            _ => fields.values().flat_map(references_in).collect(),
        },
        _ => Vec::new(),
    }
}

fn loose_name(resource: &Resource, attribute: &str) -> String {
    KEY.of_parts([resource.address.as_str(), attribute]).to_string()[..LOOSE_DIGITS].to_owned()
}

fn heading_of(resource: &Resource) -> Digest {
    let action = match resource.action {
        Action::Create => "create",
        Action::Update => "update",
        Action::Replace if resource.is_created_first => "create, then destroy",
        Action::Replace => "destroy, then create",
        Action::Destroy => "destroy",
        Action::Forget => "forget",
        Action::Unplanned | Action::Nothing | Action::Read => "",
    };
    // Terraform and OpenTofu have the same provider under different hosts.
    let provider = resource.provider.split_once('/').map_or("", |(_, name)| name);
    let moved_from = resource.previous_address.as_deref().unwrap_or_default();
    KEY.of_parts([
        resource.address.as_str(),
        provider,
        action,
        moved_from,
        if resource.importing { "import" } else { "" },
    ])
}

/// What a plan does to one attribute.
#[derive(Default, PartialEq)]
struct Effect {
    parts: Vec<Digest>,
    holds_secret: bool,
}

impl Effect {
    fn of(resource: &Resource, name: &str) -> Self {
        let mut effect = Self::default();
        let place = KEY.of_text(name);
        let cloud = resource.cloud.get(name);
        if name == "id" {
            // The state may have come to hold another object under this address.
            effect.parts.push(KEY.of(&blanked(cloud)));
        }
        let Some(planned) = &resource.planned else { return effect };
        effect.compare(place, cloud, planned.get(name));
        if resource.action == Action::Replace {
            effect.compare(place, &Value::Null, planned.get(name));
        }
        effect
    }

    /// Notes the smallest parts that differ, so that what moves beside them does not count.
    fn compare(&mut self, place: Digest, before: &Value, after: &Value) {
        if KEY.of(before) == KEY.of(after) {
            return;
        }
        let inside = |step: &str| KEY.of_parts([place.as_ref(), step.as_bytes()]);
        match (before, after) {
            // The cloud's value says nothing about what is written over it, and may be the hash of a secret.
            (_, Value::Unknown) => self.parts.extend([place, KEY.of(after)]),
            (Value::Object(old), Value::Object(new)) if !old.keys().chain(new.keys()).any(|key| is_secret_key(key)) => {
                for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                    self.compare(inside(key), before.get(key), after.get(key));
                }
            }
            (Value::List(old), Value::List(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.compare(inside(&index.to_string()), old, new);
                }
            }
            _ => {
                self.holds_secret |= has_secret(before) || has_secret(after);
                self.parts.extend([place, KEY.of(&blanked(before)), KEY.of(&blanked(after))]);
            }
        }
    }
}

/// A map's key that is a secret has been replaced by a part of its keyed digest.
fn is_secret_key(key: &str) -> bool {
    key.starts_with("(sensitive ")
}

fn has_secret(value: &Value) -> bool {
    value.any(&|part| match part {
        Value::Sensitive(_) => true,
        Value::Document(document) => document.written().is_none(),
        _ => part.entries().any(|(key, _)| is_secret_key(key)),
    })
}

/// The value with the same mark in place of every secret.
fn blanked(value: &Value) -> Value {
    let mark = || Value::Sensitive(KEY.of_parts(["sensitive"]));
    match value {
        Value::Sensitive(_) => mark(),
        Value::List(_) if value.is_secret_list() => mark(),
        Value::List(items) => Value::List(items.iter().map(blanked).collect()),
        Value::Object(fields) => {
            let blank = |(key, field): (&String, &Value)| {
                if is_secret_key(key) { ("(sensitive)".to_owned(), mark()) } else { (key.clone(), blanked(field)) }
            };
            Value::Object(fields.iter().map(blank).collect())
        }
        Value::Document(document) if has_secret(value) => {
            Document { tree: blanked(&document.tree), text: None, is_policy: false, yaml: None, dialect: None }.into()
        }
        other => other.clone(),
    }
}

impl fmt::Display for PlanDigest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.hash)?;
        self.loose.iter().try_for_each(|name| write!(out, "-{name}"))
    }
}

impl FromStr for PlanDigest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let mut words = text.split('-').map(str::to_owned);
        let digest = Self { hash: words.next().unwrap_or_default(), loose: words.collect() };
        let is_hex =
            |word: &str, digits: usize| word.len() == digits && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hex(&digest.hash, HASH_DIGITS) && digest.loose.iter().all(|name| is_hex(name, LOOSE_DIGITS)) {
            Ok(digest)
        } else {
            Err(
                "this is not the digest of a revert. Pass the whole `digest` of the revert, or of `fix --strategy revert`",
            )
        }
    }
}
