//! Keeps one workspace's findings between checks, as the server's `ingest::updates` does in its store.

use std::collections::{BTreeMap, BTreeSet};

use anchorwatch_core::lifecycle::{Update, recurrence};
use anchorwatch_core::model::finding::{
    Finding, FindingId, FindingState, KnownFinding, Resolution, ResolvedFinding, Trail, Transition,
};
use anchorwatch_core::model::value::{Address, Digest};

#[derive(Default)]
pub struct Findings {
    by_id: BTreeMap<FindingId, Stored>,
}

struct Stored {
    finding: Finding,
    state: FindingState,
    resolution: Option<Resolution>,
    trail: Option<Trail>,
    pattern: BTreeSet<Digest>,
    has_recurred: bool,
}

pub struct Event {
    pub id: FindingId,
    pub address: Address,
    pub transition: Transition,
    pub resolution: Option<Resolution>,
}

impl Findings {
    /// The open ones, and the resolved ones that still have a trail.
    pub fn followed(&self) -> Vec<KnownFinding> {
        let follow = |(&id, stored): (&FindingId, &Stored)| {
            Some(KnownFinding {
                id,
                state: stored.state,
                finding: stored.finding.clone(),
                trail: stored.trail.clone()?,
            })
        };
        self.by_id.iter().filter_map(follow).collect()
    }

    /// Returns the news, if it is any.
    pub fn apply(&mut self, update: Update) -> Option<Event> {
        match update {
            Update::Open { trailing, finding, trail } => Some(self.open(trailing, finding, trail)),
            Update::Continue { id, finding, trail, has_grown, .. } => {
                let stored = self.stored(id);
                stored.finding = finding;
                stored.trail = Some(trail);
                if !has_grown {
                    return None;
                }
                if !stored.has_recurred {
                    stored.pattern.extend(recurrence::pattern_of(&stored.finding));
                }
                Some(self.event(id, Transition::Changed))
            }
            Update::Resolve { id, resolution, keep_trail } => {
                let stored = self.stored(id);
                stored.state = FindingState::Resolved;
                stored.resolution = Some(resolution);
                if !keep_trail {
                    stored.trail = None;
                }
                Some(self.event(id, Transition::Resolved))
            }
            Update::DropTrail { id } => {
                self.stored(id).trail = None;
                None
            }
        }
    }

    fn open(&mut self, trailing: Option<FindingId>, finding: Finding, trail: Trail) -> Event {
        if let Some(id) = trailing {
            self.stored(id).trail = None;
        }
        let mut earlier = Vec::new();
        for (&id, stored) in &self.by_id {
            let was_resolved_here = stored.state == FindingState::Resolved && stored.finding.address == finding.address;
            if was_resolved_here || trailing == Some(id) {
                let pattern = Some(stored.pattern.clone());
                earlier.push(ResolvedFinding { id, finding: stored.finding.clone(), pattern });
            }
        }
        let recurrence = recurrence::find(&finding, &earlier);
        let has_recurred = recurrence.is_some();
        let transition = if has_recurred { Transition::Recurring } else { Transition::New };
        let id = recurrence.as_ref().map_or(FindingId(self.by_id.len() as i64 + 1), |recurrence| recurrence.id);
        let pattern = recurrence.map_or_else(|| recurrence::pattern_of(&finding), |recurrence| recurrence.pattern);
        let stored =
            Stored { finding, state: FindingState::Open, resolution: None, trail: Some(trail), pattern, has_recurred };
        self.by_id.insert(id, stored);
        self.event(id, transition)
    }

    fn stored(&mut self, id: FindingId) -> &mut Stored {
        self.by_id.get_mut(&id).expect("an update names a followed finding")
    }

    fn event(&self, id: FindingId, transition: Transition) -> Event {
        let stored = &self.by_id[&id];
        Event { id, address: stored.finding.address.clone(), transition, resolution: stored.resolution }
    }
}
