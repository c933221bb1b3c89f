//! How many jobs may be under way at once: here, in each pool and in each group.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anchorwatch_core::model::workspace::Workspace;
use jiff::{SignedDuration, Timestamp};

use super::LimitGroup;
use crate::server::store::Full;

/// After one of its checks was throttled, the rest of a group waits this long.
const REST: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Lane {
    Here,
    /// Workspaces whose last check failed may hang again, so they get only half of the slots.
    FailingHere,
    Pool(String),
    Group(String),
}

#[derive(Default)]
struct Use {
    jobs: HashMap<Lane, usize>,
    resting_until: HashMap<String, Timestamp>,
}

pub struct Lanes {
    here: usize,
    per_pool: usize,
    pub groups: BTreeMap<String, LimitGroup>,
    in_use: Mutex<Use>,
}

/// Held while a job is under way.
pub struct Slot(Arc<Lanes>, Vec<Lane>);

impl Lanes {
    pub fn new(here: usize, per_pool: usize, groups: BTreeMap<String, LimitGroup>) -> Arc<Self> {
        Arc::new(Self { here, per_pool, groups, in_use: Mutex::default() })
    }

    fn in_use(&self) -> MutexGuard<'_, Use> {
        self.in_use.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn full(&self, now: Timestamp) -> Full {
        let (in_use, mut full) = (self.in_use(), Full::default());
        for (lane, &jobs) in &in_use.jobs {
            match lane {
                Lane::Here if jobs >= self.here => full.pools.push(String::new()),
                Lane::FailingHere => full.for_failing = jobs >= self.here.div_ceil(2),
                Lane::Pool(name) if jobs >= self.per_pool => full.pools.push(name.clone()),
                Lane::Group(name) if self.groups[name].concurrency.is_some_and(|most| jobs >= most) => {
                    full.groups.push(name.clone())
                }
                _ => {}
            }
        }
        let is_closed = |(name, group): &(&String, &LimitGroup)| {
            let is_resting = in_use.resting_until.get(*name).is_some_and(|until| (now..=now + REST).contains(until));
            is_resting || group.hours.as_ref().is_some_and(|hours| hours.end(now).is_none())
        };
        Full { closed_groups: self.groups.iter().filter(is_closed).map(|(name, _)| name.clone()).collect(), ..full }
    }

    pub fn take(self: &Arc<Self>, workspace: &Workspace, is_failing: bool) -> Slot {
        let place = workspace.pool.clone().map_or(Lane::Here, Lane::Pool);
        let failing = (is_failing && place == Lane::Here).then_some(Lane::FailingHere);
        let lanes: Vec<Lane> =
            [Some(place), failing, workspace.group.clone().map(Lane::Group)].into_iter().flatten().collect();
        lanes.iter().for_each(|lane| *self.in_use().jobs.entry(lane.clone()).or_default() += 1);
        Slot(self.clone(), lanes)
    }

    pub fn note_throttling(&self, workspace: &Workspace, now: Timestamp) {
        self.in_use().resting_until.extend(workspace.group.clone().map(|group| (group, now + REST)));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut in_use = self.0.in_use();
        self.1.drain(..).for_each(|lane| *in_use.jobs.entry(lane).or_insert(1) -= 1);
    }
}
