//! Reads the values by which the CIs at one end of a link find those at the other.

use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use stratigraph_model::{CiId, LayerKey, Name, Result, is_placeholder, key_spelling, names_nothing};
use xxhash_rust::xxh3::xxh3_128;

use super::{Link, Matching, Side};
use crate::compare::address;
use crate::{Evaluation, Field, Graph, Position};

pub(super) struct SideValues {
    /// The CIs that are of the side's kind, in order.
    members: Vec<CiId>,
    /// In order of member.
    pub values: Vec<LinkValue>,
    bytes: usize,
}

#[derive(Clone, PartialEq)]
pub(super) struct LinkValue {
    /// A place among the side's members.
    pub member: u32,
    /// A place among its fields.
    pub field: u16,
    pub layer: LayerKey,
    pub key: LinkKey,
    /// As it is written. Only the side that has the link keeps it.
    pub text: Name,
}

/// A value in the form in which it is compared, or why it cannot be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LinkKey {
    Text(TextDigest),
    /// An address is a network that has nothing else.
    Network(IpNet),
    Placeholder,
    NoAddress,
    Incomplete,
}

/// It has 128 bits, so no two texts of an inventory have the same.
pub(super) type TextDigest = [u8; 16];

/// Reads one side's values of a CI.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    graph: &'a Graph,
    link: &'a Link,
    side: &'a Side,
    is_own: bool,
}

impl SideValues {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The values of `cis`, which are the side's members. If `earlier` is given, only the `changed` CIs and the new ones
    /// are read, and the result is that very list unless something differs.
    pub fn read(
        evaluation: &Evaluation,
        reader: Reader,
        cis: &[Position],
        earlier: Option<&Arc<Self>>,
        changed: &[CiId],
    ) -> Result<Arc<Self>> {
        let members = cis.iter().map(|ci| reader.graph.id(*ci)).collect_vec();
        if let Some(earlier) =
            earlier.filter(|earlier| earlier.members == members && earlier.holds(reader, cis, changed))
        {
            return Ok(Arc::clone(earlier));
        }

        let (known_members, mut known_values) = earlier.map_or((&[][..], &[][..]), |it| (&it.members, &it.values));
        let mut known_members = (0..).zip(known_members).peekable();
        let mut changed = changed.iter().peekable();
        let mut values = Vec::with_capacity(known_values.len());
        let scratch = evaluation.budget.scratch();
        for (member, (ci, id)) in (0..).zip(cis.iter().zip(&members)) {
            known_members.peeking_take_while(|(_, known)| *known < id).for_each(drop);
            changed.peeking_take_while(|each| *each < id).for_each(drop);
            match known_members.next_if(|(_, known)| *known == id).filter(|_| changed.peek() != Some(&id)) {
                Some((was, _)) => {
                    let known = take_values_of(was, &mut known_values);
                    values.extend(known.iter().map(|value| LinkValue { member, ..value.clone() }));
                }
                None => {
                    let before = values.len();
                    reader.read(*ci, member, &mut values);
                    scratch.borrow(size_of_val(&values[before..]))?;
                    evaluation.budget.check()?;
                }
            }
        }
        let of_texts: usize = values.iter().filter(|it| it.text.is_heap_allocated()).map(|it| it.text.len()).sum();
        let bytes = size_of_val(&*members) + values.capacity() * size_of::<LinkValue>() + of_texts;
        Ok(Arc::new(Self { members, values, bytes }))
    }

    /// Whether the changed CIs still have the values that it has for them. `cis` are its members.
    fn holds(&self, reader: Reader, cis: &[Position], changed: &[CiId]) -> bool {
        let mut now = Vec::new();
        changed.iter().filter_map(|ci| self.members.binary_search(ci).ok()).all(|member| {
            now.clear();
            reader.read(cis[member], member as u32, &mut now);
            let mut rest = &self.values[self.values.partition_point(|value| (value.member as usize) < member)..];
            now == take_values_of(member as u32, &mut rest)
        })
    }
}

/// Takes a member's values, and those of earlier members, off the front of the list.
fn take_values_of<'a>(member: u32, values: &mut &'a [LinkValue]) -> &'a [LinkValue] {
    let start = values.iter().take_while(|value| value.member < member).count();
    let length = values[start..].iter().take_while(|value| value.member == member).count();
    let (own, later) = values[start..].split_at(length);
    *values = later;
    own
}

impl<'a> Reader<'a> {
    /// For the CIs that have the link.
    pub fn of_own(graph: &'a Graph, link: &'a Link) -> Self {
        Self { graph, link, side: &link.own, is_own: true }
    }

    /// For the CIs to which it may lead.
    pub fn of_other(graph: &'a Graph, link: &'a Link) -> Self {
        Self { graph, link, side: &link.other, is_own: false }
    }

    fn read(self, ci: Position, member: u32, values: &mut Vec<LinkValue>) {
        let mut add = |field: u16, layer: LayerKey, key: LinkKey, text: &str| {
            let text = if self.is_own { text.into() } else { Name::default() };
            values.push(LinkValue { member, field, layer, key, text });
        };
        if self.link.matching == Matching::All {
            self.read_together(ci).inspect(|(layer, key, text)| add(0, *layer, *key, text));
            return;
        }
        let split = if self.is_own { self.link.split.as_slice() } else { &[] };
        for (place, field) in (0..).zip(&self.side.fields) {
            self.for_each_item(ci, field, |layer, item| {
                // `n/a` is not `n` and `a`.
                let split = if split.is_empty() || is_placeholder(item) { &[] } else { split };
                let parts = item.split(split).map(str::trim).filter(|part| !part.is_empty());
                parts.for_each(|part| add(place, layer, self.key_of(part), part));
            });
        }
    }

    /// One value for all fields, unless none has any. It counts as a value of the highest of their layers.
    fn read_together(self, ci: Position) -> Option<(LayerKey, LinkKey, String)> {
        let mut items: Vec<(LayerKey, Name)> = Vec::new();
        for field in &self.side.fields {
            self.for_each_item(ci, field, |layer, item| items.push((layer, item.trim().into())));
        }
        let mut layers = self.graph.layers().iter().map(|(key, _)| *key);
        let layer = layers.find(|key| items.iter().any(|(layer, _)| layer == key))?;
        let texts = || items.iter().map(|(_, text)| text);
        let spellings = texts().map(|text| key_spelling(text)).collect_vec();
        let key = if items.len() < self.side.fields.len() {
            LinkKey::Incomplete
        } else if spellings.iter().any(|spelling| names_nothing(spelling)) {
            LinkKey::Placeholder
        } else {
            // No spelling has a line break.
            text_key(&spellings.join("\n"))
        };
        Some((layer, key, if self.is_own { texts().join(", ") } else { String::new() }))
    }

    /// A value that does not fit its field has none.
    fn for_each_item(self, ci: Position, field: &Field, mut visit: impl FnMut(LayerKey, &str)) {
        if let Some(statement) = field.winner(self.graph.layered_records(ci)) {
            field.read(statement, |value| value.items().for_each(|item| visit(statement.layer, item))).ok();
        }
    }

    fn key_of(self, text: &str) -> LinkKey {
        if self.link.matching == Matching::Within {
            let network = if self.is_own { sought_network(text) } else { network(text).as_ref().map(IpNet::trunc) };
            return network.map_or(LinkKey::NoAddress, LinkKey::Network);
        }
        match key_spelling(text) {
            spelling if names_nothing(&spelling) => LinkKey::Placeholder,
            spelling => text_key(&spelling),
        }
    }
}

fn text_key(spelling: &str) -> LinkKey {
    LinkKey::Text(xxh3_128(spelling.as_bytes()).to_le_bytes())
}

/// `10.0.0.0/24` is a network, and `10.0.0.5/24` is an address as an interface has it.
fn sought_network(text: &str) -> Option<IpNet> {
    network(text).filter(|network| *network == network.trunc()).or_else(|| address(text).map(IpNet::from))
}

/// With a prefix length, as in `10.0.1.0/24`, or with a netmask in its place.
pub fn network(text: &str) -> Option<IpNet> {
    let (start, size) = text.split_once('/')?;
    let (start, size) = (start.trim().parse().ok()?, size.trim());
    match size.parse() {
        Ok(length) => IpNet::new(start, length).ok(),
        Err(_) => IpNet::with_netmask(start, size.parse().ok()?).ok(),
    }
}
