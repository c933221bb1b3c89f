//! Decides which removed element became which added one, in near-linear time.

use std::collections::{BTreeSet, HashMap};

use super::{label, spelling};
use crate::model::value::{Digest, DigestKey, Value};

/// A feature shared by more elements than this identifies none of them, and would make the search quadratic.
const MAX_SHARERS: usize = 16;
/// In hundredths of the features that two elements have.
const MIN_SIMILARITY: usize = 50;
const MIN_SIMILARITY_IF_RENAMED: usize = 75;
const SAME_NAME: usize = 1000;

pub struct Sides<'a> {
    pub key: &'a DigestKey,
    pub field: &'a str,
    pub left: &'a [Value],
    pub right: &'a [Value],
}

type Pair = (Option<usize>, Option<usize>);

impl Sides<'_> {
    /// Every given position once: paired, or alone. In an `ordered` list, the same position is reason enough.
    pub fn pair(&self, left_over: Vec<usize>, right_over: Vec<usize>, ordered: bool) -> Vec<Pair> {
        let mut candidates = self.candidates(&left_over, &right_over);
        candidates.sort_unstable_by_key(|&(score, from, to)| (std::cmp::Reverse(score), from.abs_diff(to), from, to));
        let (mut left_over, mut right_over) = (BTreeSet::from_iter(left_over), BTreeSet::from_iter(right_over));

        let same_place: Vec<_> = left_over.intersection(&right_over).filter(|_| ordered).map(|&at| (at, at)).collect();
        let mut pairs = Vec::new();
        for (from, to) in candidates.into_iter().map(|(_, from, to)| (from, to)).chain(same_place) {
            if left_over.contains(&from) && right_over.remove(&to) {
                left_over.remove(&from);
                pairs.push((Some(from), Some(to)));
            }
        }
        let only = |positions: &BTreeSet<usize>, side: &[Value]| {
            positions.first().copied().filter(|&at| positions.len() == 1 && !side[at].is_collection())
        };
        if let (Some(from), Some(to)) = (only(&left_over, self.left), only(&right_over, self.right)) {
            pairs.push((Some(from), Some(to)));
        } else {
            pairs.extend(left_over.into_iter().map(|from| (Some(from), None)));
            pairs.extend(right_over.into_iter().map(|to| (None, Some(to))));
        }
        pairs.sort_unstable_by_key(|&(from, to)| (to, from));
        pairs
    }

    fn candidates(&self, left_over: &[usize], right_over: &[usize]) -> Vec<(usize, usize, usize)> {
        if left_over.is_empty() || right_over.is_empty() {
            return Vec::new();
        }
        let left: HashMap<usize, Profile> = left_over.iter().map(|&at| (at, self.profile(&self.left[at]))).collect();
        let mut sharers: HashMap<Digest, Vec<usize>> = HashMap::new();
        for &at in left_over {
            left[&at].features.iter().for_each(|feature| sharers.entry(*feature).or_default().push(at));
        }
        let mut candidates = Vec::new();
        for &to in right_over {
            let new = self.profile(&self.right[to]);
            let telling =
                new.features.iter().filter_map(|feature| sharers.get(feature)).filter(|all| all.len() <= MAX_SHARERS);
            for from in telling.flatten().collect::<BTreeSet<_>>() {
                candidates.extend(left[from].score(&new).map(|score| (score, *from, to)));
            }
        }
        candidates
    }

    fn profile(&self, element: &Value) -> Profile {
        let mut features = BTreeSet::new();
        element.for_each_leaf(self.field, &mut |name, leaf| {
            if !leaf.is_zero() && *leaf != Value::Unknown {
                let spelled =
                    spelling::canonical(name, leaf).map_or_else(|| self.key.of(leaf), |text| self.key.of_text(&text));
                features.insert(self.key.of_parts([name.as_bytes(), spelled.as_ref()]));
            }
        });
        let scalars = element.entries().filter(|(_, field)| !field.is_collection() && !field.is_zero());
        let scalars: Vec<_> =
            scalars.map(|(name, field)| self.key.of_parts([name.as_bytes(), self.key.of(field).as_ref()])).collect();
        Profile { name: label::name_of(element), features, scalars }
    }
}

struct Profile {
    name: Option<String>,
    features: BTreeSet<Digest>,
    /// Its top-level scalars, which identify a rule however long its lists are.
    scalars: Vec<Digest>,
}

impl Profile {
    fn score(&self, other: &Self) -> Option<usize> {
        let shared = self.features.intersection(&other.features).count();
        let similarity = 200 * shared / (self.features.len() + other.features.len()).max(1);
        match (&self.name, &other.name) {
            (Some(mine), Some(theirs)) if mine == theirs => Some(SAME_NAME + similarity),
            (Some(_), Some(_)) => (similarity >= MIN_SIMILARITY_IF_RENAMED).then_some(similarity),
            _ if self.scalars.len() > 1 && self.scalars == other.scalars => Some(MIN_SIMILARITY + similarity),
            _ => (similarity >= MIN_SIMILARITY).then_some(similarity),
        }
    }
}
