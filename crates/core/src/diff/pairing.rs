//! Decides which removed element became which added one, in near-linear time. Equal elements cancel out by their
//! digests, and the rest are paired by how many leaves they share.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};

use super::{label, spelling};
use crate::model::value::{Digest, DigestKey, Value};

/// A feature shared by more elements than this identifies none of them, and would make the search quadratic.
const MAX_SHARERS: usize = 16;
/// Similarity is the percentage of two elements' features that they share.
const MIN_SIMILARITY: usize = 50;
const MIN_SIMILARITY_IF_RENAMED: usize = 75;
/// Having the same name outweighs any similarity.
const SAME_NAME_BONUS: usize = 1000;

/// The positions on each side whose element has no equal on the other.
pub struct Leftovers {
    left: Vec<usize>,
    right: Vec<usize>,
    /// The elements that both sides have stand in another order.
    pub rest_is_reordered: bool,
}

/// The position of one element on the left and on the right. One is absent if it was added or removed.
pub struct ElementPair {
    pub from: Option<usize>,
    pub to: Option<usize>,
}

pub struct Pairer<'a> {
    pub key: &'a DigestKey,
    /// The name of the field that holds the collection.
    pub field: &'a str,
    pub left: &'a [Value],
    pub right: &'a [Value],
}

/// Two elements that are similar enough to be one.
struct ScoredPair {
    score: usize,
    from: usize,
    to: usize,
}

/// What an element is compared by.
struct Profile {
    name: Option<String>,
    /// One digest for each leaf that is set, together with the name of its field.
    features: BTreeSet<Digest>,
    /// Its top-level scalars, which identify a rule however long its lists are.
    scalars: Vec<Digest>,
}

impl Leftovers {
    pub fn without_equal(left: &[Digest], right: &[Digest]) -> Self {
        // Equal elements in equal places go first, or an edit among duplicates would look like a move.
        let is_in_place = |position: usize| left.len() == right.len() && left[position] == right[position];
        let mut unmatched: HashMap<Digest, VecDeque<usize>> = HashMap::new();
        for (from, digest) in left.iter().enumerate() {
            if !is_in_place(from) {
                unmatched.entry(*digest).or_default().push_back(from);
            }
        }

        let mut matched = Vec::new();
        let mut right_over = Vec::new();
        for (to, digest) in right.iter().enumerate() {
            if is_in_place(to) {
                matched.push(to);
            } else if let Some(from) = unmatched.get_mut(digest).and_then(VecDeque::pop_front) {
                matched.push(from);
            } else {
                right_over.push(to);
            }
        }

        let mut left_over: Vec<usize> = unmatched.into_values().flatten().collect();
        left_over.sort_unstable();
        Self { left: left_over, right: right_over, rest_is_reordered: !matched.is_sorted() }
    }
}

impl Pairer<'_> {
    /// Returns every leftover once, paired or alone. In an ordered list, the same position is reason enough to pair.
    pub fn pair(&self, leftovers: &Leftovers, is_ordered: bool) -> Vec<ElementPair> {
        let mut left_over: BTreeSet<usize> = leftovers.left.iter().copied().collect();
        let mut right_over: BTreeSet<usize> = leftovers.right.iter().copied().collect();

        let mut candidates = self.similar_pairs(leftovers);
        candidates.sort_unstable_by_key(|pair| (Reverse(pair.score), pair.from.abs_diff(pair.to), pair.from, pair.to));
        if is_ordered {
            let same_places = left_over.intersection(&right_over);
            candidates.extend(same_places.map(|&position| ScoredPair { score: 0, from: position, to: position }));
        }

        let mut pairs = Vec::new();
        for ScoredPair { from, to, .. } in candidates {
            if left_over.contains(&from) && right_over.contains(&to) {
                left_over.remove(&from);
                right_over.remove(&to);
                pairs.push(ElementPair { from: Some(from), to: Some(to) });
            }
        }

        // Scalars share no features. If just one is left on each side, the one became the other.
        if let (Some(from), Some(to)) = (only_scalar(&left_over, self.left), only_scalar(&right_over, self.right)) {
            pairs.push(ElementPair { from: Some(from), to: Some(to) });
        } else {
            pairs.extend(left_over.into_iter().map(|from| ElementPair { from: Some(from), to: None }));
            pairs.extend(right_over.into_iter().map(|to| ElementPair { from: None, to: Some(to) }));
        }
        pairs.sort_unstable_by_key(|pair| (pair.to, pair.from));
        pairs
    }

    fn similar_pairs(&self, leftovers: &Leftovers) -> Vec<ScoredPair> {
        if leftovers.left.is_empty() || leftovers.right.is_empty() {
            return Vec::new();
        }
        let mut left_profiles: HashMap<usize, Profile> = HashMap::new();
        let mut sharers: HashMap<Digest, Vec<usize>> = HashMap::new();
        for &from in &leftovers.left {
            let profile = self.profile(&self.left[from]);
            for feature in &profile.features {
                sharers.entry(*feature).or_default().push(from);
            }
            left_profiles.insert(from, profile);
        }

        let mut pairs = Vec::new();
        for &to in &leftovers.right {
            let profile = self.profile(&self.right[to]);
            let groups = profile.features.iter().filter_map(|feature| sharers.get(feature));
            let related: BTreeSet<usize> =
                groups.filter(|group| group.len() <= MAX_SHARERS).flatten().copied().collect();
            for from in related {
                if let Some(score) = left_profiles[&from].score(&profile) {
                    pairs.push(ScoredPair { score, from, to });
                }
            }
        }
        pairs
    }

    fn profile(&self, element: &Value) -> Profile {
        let with_name = |name: &str, digest: Digest| self.key.of_parts([name.as_bytes(), digest.as_ref()]);
        let mut features = BTreeSet::new();
        element.for_each_leaf(self.field, &mut |name, leaf| {
            if !leaf.is_zero() && *leaf != Value::Unknown {
                let digest = match spelling::canonical(name, leaf) {
                    Some(text) => self.key.of_text(&text),
                    None => self.key.of(leaf),
                };
                features.insert(with_name(name, digest));
            }
        });
        let scalars = element.entries().filter(|(_, field)| !field.is_collection() && !field.is_zero());
        let scalars = scalars.map(|(name, field)| with_name(name, self.key.of(field))).collect();
        Profile { name: label::name_of(element), features, scalars }
    }
}

fn only_scalar(positions: &BTreeSet<usize>, elements: &[Value]) -> Option<usize> {
    let first = *positions.first()?;
    if positions.len() == 1 && !elements[first].is_collection() { Some(first) } else { None }
}

impl Profile {
    /// How likely the two are one element. There is no score if they are too different.
    fn score(&self, other: &Self) -> Option<usize> {
        let shared = self.features.intersection(&other.features).count();
        let similarity = 200 * shared / (self.features.len() + other.features.len()).max(1);
        let needed = match (&self.name, &other.name) {
            (Some(mine), Some(theirs)) if mine == theirs => return Some(SAME_NAME_BONUS + similarity),
            (Some(_), Some(_)) => MIN_SIMILARITY_IF_RENAMED,
            _ if self.scalars.len() > 1 && self.scalars == other.scalars => return Some(MIN_SIMILARITY + similarity),
            _ => MIN_SIMILARITY,
        };
        if similarity >= needed { Some(similarity) } else { None }
    }
}
