//! Looks up who else owns a cloud object, or a part of it, in this workspace and in the others.

use std::collections::{BTreeSet, HashMap};

use super::Context;
use crate::knowledge::PLACE_ATTRIBUTES;
use crate::model::facts::{Case, Claim, Inventory, Neighbour, Observation};
use crate::model::value::{Digest, DigestKey};

/// A resource that points at another by one of its fields.
#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    pub claim: &'a Claim,
    pub field: &'a str,
    /// Absent for the workspace's own.
    pub workspace: Option<&'a str>,
}

pub struct Estate<'a> {
    pointers: HashMap<Digest, Vec<Pointer<'a>>>,
    owners: HashMap<Digest, Vec<(Option<&'a str>, &'a str)>>,
}

pub fn describe(address: &str, workspace: Option<&str>) -> String {
    workspace.map_or_else(|| address.to_owned(), |workspace| format!("{address} in workspace {workspace}"))
}

impl Pointer<'_> {
    pub fn describe(&self) -> String {
        describe(&self.claim.address, self.workspace)
    }
}

impl<'a> Estate<'a> {
    pub fn new(observation: &'a Observation, context: &Context<'a>) -> Self {
        let mut estate = Self { pointers: HashMap::new(), owners: HashMap::new() };
        let own = &observation.inventory;
        estate.add(None, &observation.claims, own);
        for Neighbour { name, inventory } in
            context.neighbours.iter().filter(|neighbour| neighbour.name != context.workspace)
        {
            // Names repeat from one account to the next.
            let is_elsewhere = !own.accounts.is_empty()
                && !inventory.accounts.is_empty()
                && own.accounts.is_disjoint(&inventory.accounts);
            estate.add(Some(name), if is_elsewhere { &[] } else { &inventory.claims }, inventory);
        }
        estate
    }

    fn add(&mut self, workspace: Option<&'a str>, claims: &'a [Claim], inventory: &'a Inventory) {
        for (claim, (field, links)) in claims.iter().flat_map(|claim| claim.links.iter().map(move |link| (claim, link)))
        {
            links
                .iter()
                .for_each(|link| self.pointers.entry(*link).or_default().push(Pointer { claim, field, workspace }));
        }
        for identity in &inventory.identities {
            self.owners.entry(identity.digest).or_default().push((workspace, &identity.address));
        }
    }

    pub fn pointing_at(&self, case: &Case, key: &DigestKey) -> Vec<Pointer<'a>> {
        let in_same_place = |claim: &Claim| {
            PLACE_ATTRIBUTES.iter().all(|name| {
                case.cloud(name)
                    .zip(claim.fields.get(*name))
                    .is_none_or(|(mine, theirs)| theirs.contains(&key.of(mine)))
            })
        };
        let handles: BTreeSet<_> = case.handles.iter().collect();
        let all = handles.into_iter().filter_map(|handle| self.pointers.get(handle)).flatten();
        let is_other = |pointer: &&Pointer| pointer.workspace.is_some() || pointer.claim.address != case.address;
        // A replica is, by its nature, in another region.
        all.filter(is_other)
            .filter(|pointer| pointer.field.ends_with("arn") || in_same_place(pointer.claim))
            .copied()
            .collect()
    }

    /// Another resource that manages the same cloud object.
    pub fn other_owner(&self, case: &Case) -> Option<String> {
        let owners = self.owners.get(&case.identity?)?;
        let other = owners
            .iter()
            .find(|(workspace, address)| workspace.is_some() || (*address != case.address && !address.ends_with(')')));
        other.filter(|_| !case.deposed).map(|(workspace, address)| describe(address, *workspace))
    }
}
