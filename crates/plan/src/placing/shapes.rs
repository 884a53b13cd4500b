//! The kinds of question that a payload's ID methods ask, and the keys under which CIs answer them.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smallvec::SmallVec;
use stratigraph_model::{Candidate, CiId, Digest, Direction, Edge, IdMethod, NameSet, Record, Value};
use xxhash_rust::xxh3::xxh3_128;

/// Names one list of CIs, such as "those whose serial is 7". It is a hash of that question; at 128
/// bits, two questions do not share one by chance. It goes into a stored topic, so it never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64, u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Compare {
    Exactly,
    IgnoringCase,
    NamesOnly,
}

/// A set of attributes that some ID method looks at together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Shape<'a> {
    compare: Compare,
    /// Sorted.
    names: SmallVec<[&'a str; 2]>,
}

/// Only these questions are indexed, so an attribute that identifies nothing costs nothing.
#[derive(Default)]
pub struct Shapes<'a> {
    by_any_name: HashMap<&'a str, Vec<Shape<'a>>>,
    /// The keys of `by_any_name`.
    names: NameSet<'a>,
    /// Each shape once, under its rarest name, so that a CI meets few shapes that it cannot fill.
    by_rarest_name: HashMap<&'a str, Vec<Shape<'a>>>,
    hops: HashSet<(&'a str, Direction)>,
    /// The attributes of which single items are sought.
    itemized: HashSet<&'a str>,
    /// Some method may find a CI for what it, or another CI, lacks.
    pub has_negation: bool,
}

impl<'a> Shapes<'a> {
    pub fn of(candidates: &'a [Candidate]) -> Self {
        let mut shapes = Self::default();
        let mut distinct = HashSet::default();
        for method in candidates.iter().map(|candidate| &candidate.id_method).dedup() {
            shapes.has_negation |= has_negation(method);
            method.for_each_leaf(&mut |leaf| {
                if let IdMethod::Related { predicate, direction, .. } = leaf {
                    shapes.hops.insert((predicate, *direction));
                }
                if let IdMethod::HasItem { name, .. } = leaf {
                    shapes.itemized.insert(name);
                }
                let mut names: SmallVec<[&str; 2]> = leaf.names().collect();
                names.sort_unstable();
                distinct.insert(Shape { compare: Compare::of(leaf), names });
            });
        }
        for shape in &distinct {
            for name in &shape.names {
                shapes.by_any_name.entry(name).or_default().push(shape.clone());
            }
        }
        shapes.names = shapes.by_any_name.keys().copied().collect();
        for shape in distinct {
            if let Some(name) = shape.names.iter().min_by_key(|name| shapes.by_any_name.get(*name).map(Vec::len)) {
                shapes.by_rarest_name.entry(name).or_default().push(shape);
            }
        }
        shapes
    }

    /// Equal for the payloads that ask the same kinds of question, and that can therefore share an index.
    pub fn digest(&self) -> u128 {
        let mut digest = Digest::default();
        let shapes = self.by_rarest_name.values().flatten().sorted_unstable();
        digest.list(shapes, |digest, shape| _ = digest.tag(shape.compare as u8).texts(&shape.names));
        let hops = self.hops.iter().sorted_unstable();
        digest.list(hops, |digest, (predicate, direction)| _ = digest.text(predicate).tag(*direction as u8));
        digest.texts(self.itemized.iter().sorted_unstable()).finish()
    }

    /// Whether some ID method follows relations with this predicate.
    pub fn follows(&self, predicate: &str) -> bool {
        Direction::each(None).any(|direction| self.hops.contains(&(predicate, direction)))
    }

    /// The keys of the lists in which a CI with these attributes stands.
    pub fn keys_of_record(&self, record: &Record, mut emit: impl FnMut(Key)) {
        let used: SmallVec<[_; 8]> = self.names.pick(record).collect();
        let get = |name: &str| used.binary_search_by_key(&name, |(each, _)| each).ok().map(|found| used[found].1);
        let shapes = used.iter().filter_map(|(name, _)| self.by_rarest_name.get(name)).flatten();
        shapes.filter_map(|shape| shape.key(get)).for_each(&mut emit);
        used.iter().flat_map(|(name, value)| self.item_keys(name, Some(*value))).for_each(emit);
    }

    /// The keys that a CI may have gained with the attribute `name`.
    pub fn keys_with<'v>(
        &self,
        name: &str,
        get: impl Fn(&str) -> Option<Value<'v>> + Copy,
    ) -> impl Iterator<Item = Key> {
        let whole = self.by_any_name.get(name).into_iter().flatten().filter_map(move |shape| shape.key(get));
        whole.chain(self.item_keys(name, get(name)))
    }

    fn item_keys(&self, name: &str, value: Option<Value>) -> Vec<Key> {
        let items = value.filter(|_| self.itemized.contains(name)).into_iter().flat_map(Value::items);
        items.map(|item| Key::of_item(name, item)).collect()
    }

    /// The lists in which a relation puts its ends.
    pub fn entries_of_edge(&self, edge: &Edge) -> impl Iterator<Item = (Key, CiId)> {
        let directions = [Direction::Outgoing, Direction::Incoming].into_iter();
        let is_hop = |direction: &Direction| !edge.is_mask() && self.hops.contains(&(edge.predicate(), *direction));
        directions.filter(is_hop).map(|direction| {
            let (ci, other) = edge.ends(direction);
            (Key::of_relation(edge.predicate(), direction, other), ci)
        })
    }
}

fn has_negation(method: &IdMethod) -> bool {
    let is_one = matches!(method, IdMethod::Except(_) | IdMethod::OnlyIfUnique(_) | IdMethod::InOtherLayers(_));
    is_one || method.inner().into_iter().flatten().any(has_negation)
}

impl Shape<'_> {
    fn key<'v>(&self, get: impl Fn(&str) -> Option<Value<'v>>) -> Option<Key> {
        let visible = |name| get(name).filter(|value| !value.is_mask());
        let values: Option<SmallVec<[_; 2]>> = self.names.iter().map(|name| Some((*name, visible(name)?))).collect();
        Some(Key::of_attributes(self.compare, values?.iter().map(|(name, value)| (*name, Some(*value)))))
    }
}

impl Compare {
    pub fn of(leaf: &IdMethod) -> Self {
        match leaf {
            IdMethod::Attribute(_, how) | IdMethod::Data(_, how) if how.case_insensitive => Self::IgnoringCase,
            IdMethod::Attribute(..) | IdMethod::Data(..) => Self::Exactly,
            _ => Self::NamesOnly,
        }
    }
}

impl Key {
    pub fn add_to(self, digest: &mut Digest) {
        digest.number(self.0).number(self.1);
    }

    /// The CIs that have these attributes, which are in order of name. Types play no part.
    pub fn of_attributes<'v>(compare: Compare, attributes: impl Iterator<Item = (&'v str, Option<Value<'v>>)>) -> Self {
        let mut question = Question::new(compare as u8);
        for (name, value) in attributes {
            question.add(b'n', name.as_bytes());
            let Some(value) = value.filter(|_| compare != Compare::NamesOnly) else { continue };
            for item in value.items() {
                let tag = if value.is_array { b'a' } else { b's' };
                match compare {
                    Compare::IgnoringCase => question.add(tag, item.to_lowercase().as_bytes()),
                    _ => question.add(tag, item.as_bytes()),
                }
            }
        }
        question.key()
    }

    /// The CIs whose attribute is this text, or an array that has it.
    pub fn of_item(name: &str, item: &str) -> Self {
        let mut question = Question::new(b'i');
        question.add(b'n', name.as_bytes());
        question.add(b's', item.as_bytes());
        question.key()
    }

    /// The CIs that have such a relation to or from `other`.
    pub fn of_relation(predicate: &str, direction: Direction, other: CiId) -> Self {
        let mut question = Question::new(b'r');
        question.add(direction as u8, predicate.as_bytes());
        question.add(b'c', &other.0.to_le_bytes());
        question.key()
    }
}

/// Tagged parts with their lengths, so that no two questions have the same bytes.
struct Question(SmallVec<[u8; 128]>);

impl Question {
    fn new(kind: u8) -> Self {
        Self(SmallVec::from_slice(&[kind]))
    }

    fn add(&mut self, tag: u8, part: &[u8]) {
        self.0.push(tag);
        self.0.extend_from_slice(&(part.len() as u64).to_le_bytes());
        self.0.extend_from_slice(part);
    }

    fn key(&self) -> Key {
        let hash = xxh3_128(&self.0);
        Key((hash >> 64) as u64, hash as u64)
    }
}
