//! What a workspace manages, in the form that other workspaces can be compared with.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::finding::Location;
use crate::model::value::{Digest, Value};

/// What other workspaces need to know about this one. Values are present only as digests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    pub identities: Vec<Identity>,
    /// Standalone rules, routes and attachments whose parent is managed elsewhere.
    pub claims: Vec<Claim>,
    /// The cloud accounts, subscriptions or projects that its resources lie in.
    pub accounts: BTreeSet<Digest>,
    /// The masked values of its resources, and the key that they were masked under.
    pub secrets: BTreeSet<Digest>,
    pub masked_under: Digest,
}

impl Inventory {
    /// Shares a key with each case that it has something to say about.
    pub fn object_keys(&self) -> BTreeSet<Digest> {
        let parents = self.claims.iter().flat_map(|claim| claim.links.values().flatten().copied());
        self.identities
            .iter()
            .map(|identity| identity.digest)
            .chain(parents)
            .chain(self.secrets.iter().copied())
            .collect()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Neighbour {
    pub name: String,
    pub inventory: Inventory,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub digest: Digest,
    pub address: String,
    /// The masked parts of its values, in their places.
    #[serde(default, skip_serializing_if = "Value::is_empty")]
    pub secrets: Value,
}

/// A resource that may account for a member of another resource's collection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub address: String,
    pub type_name: String,
    /// Its fields that may name a parent.
    pub links: BTreeMap<String, Vec<Digest>>,
    pub fields: BTreeMap<String, Vec<Digest>>,
    /// The fields that hold something masked.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub secret_fields: BTreeSet<String>,
    /// These were its values in the state; the cloud no longer has them.
    pub former: bool,
    pub source: Option<Location>,
}

impl Claim {
    pub fn holds_as_secret(&self, digest: Digest) -> bool {
        self.secret_fields.iter().filter_map(|field| self.fields.get(field)).any(|held| held.contains(&digest))
    }
}
