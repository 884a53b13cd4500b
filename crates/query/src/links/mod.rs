//! Links: relations that a kind derives from values.
//!
//! Say that a service has `runsOn = "web-1, db-9"`, and that one host has the `hostname` `WEB-1`. The link
//! `{ from: runsOn, split: ",", to: hostname }` reads the values of both sides (`side.rs`), and seeks each of the
//! service's among the hosts' (`index.rs`). That gives one tie, and one miss for `db-9`.
//!
//! A link is derived when a question first follows it, and stays with the graph (`kept.rs`). The graph of the next
//! revision reads only the CIs that have changed.

mod index;
mod kept;
mod side;

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Direction, LayerKey, Result};

use self::index::{Hit, Index};
pub(crate) use self::kept::KeptLinks;
use self::kept::{Earlier, Outdated};
pub(crate) use self::side::network;
use self::side::{LinkKey, Reader, SideValues};
use crate::graph::{NamedTie, Tie, Ties};
use crate::{Evaluation, Field, Filter, Position};

/// A link whose names are bound to one view.
#[derive(Debug, PartialEq)]
pub struct Link {
    /// The kind that has it.
    pub kind: String,
    /// Its name there.
    pub relation: String,
    pub predicate: String,
    /// That of its relations, for the CI that has the value.
    pub direction: Direction,
    pub matching: Matching,
    /// The characters that part one of its own values into several.
    pub split: Vec<char>,
    pub own: Side,
    pub other: Side,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Matching {
    /// A value is sought in each of the other side's fields, until one has it.
    Any,
    /// An address is sought among the other side's networks.
    Within,
    /// The fields of both sides are equal, pair by pair.
    All,
}

/// The CIs at one end of a link, and the fields by which they find each other.
#[derive(Debug, PartialEq)]
pub struct Side {
    pub members: Arc<Filter>,
    pub fields: Vec<Arc<Field>>,
}

/// Why a relation is there, if a link gives it.
#[derive(Clone)]
pub struct Derivation {
    pub link: Arc<Link>,
    pub value: String,
    /// The layer of that value.
    pub layer: LayerKey,
}

/// What a link gives in one graph.
pub(crate) struct Derived {
    link: Arc<Link>,
    pub ties: Ties,
    /// For each tie, the place of its value in `own`.
    causes: Vec<u32>,
    /// In order of CI.
    misses: Vec<KeptMiss>,
    own: Arc<SideValues>,
    index: Arc<Index>,
}

/// A [`Miss`] without a copy of its value.
struct KeptMiss {
    ci: Position,
    /// The place of its value in [`Derived::own`].
    place: u32,
    cause: MissCause,
}

/// A value that makes no relation.
pub(crate) struct Miss<'a> {
    pub value: &'a str,
    pub layer: LayerKey,
    pub cause: MissCause,
}

#[derive(Clone, Copy)]
pub(crate) enum MissCause {
    NoCi,
    /// So many have it, in the other side's field at that place.
    SeveralCis {
        count: u32,
        field: usize,
    },
    Placeholder,
    NoAddress,
    /// Some of the fields of `all` have no value.
    Incomplete,
}

impl Evaluation<'_> {
    pub(crate) fn derive(&self, link: &Arc<Link>) -> Result<Arc<Derived>> {
        let earlier = match self.graph.links.get(link) {
            Some(Earlier { derived, outdated: None }) => return Ok(derived),
            Some(Earlier { derived, outdated: Some(outdated) }) => Some((derived, outdated)),
            None => None,
        };
        let earlier = earlier.as_ref().map(|(derived, outdated)| (derived, &**outdated));
        let derived = self
            .derive_from(link, earlier)
            .map_err(|error| error.at(format_args!("{}.{}", link.kind, link.relation)))?;
        self.graph.links.keep(link, &derived);
        Ok(derived)
    }

    /// `earlier` is what the link gave for other revisions.
    fn derive_from(&self, link: &Arc<Link>, earlier: Option<(&Arc<Derived>, &Outdated)>) -> Result<Arc<Derived>> {
        let changed = earlier.map_or(&[][..], |(_, outdated)| &outdated.cis);
        let earlier_derived = earlier.map(|(derived, _)| derived);
        let members_of = |side: &Side| self.narrow(self.graph.positions().collect(), &side.members);
        let own_cis = members_of(&link.own)?;
        let other_cis = members_of(&link.other)?;

        let earlier_own = earlier_derived.map(|derived| &derived.own);
        let own = SideValues::read(self, Reader::of_own(self.graph, link), &own_cis, earlier_own, changed)?;
        let earlier_other = earlier_derived.map(|derived| &derived.index.values);
        let other = SideValues::read(self, Reader::of_other(self.graph, link), &other_cis, earlier_other, changed)?;
        let index = match earlier_derived.filter(|derived| Arc::ptr_eq(&derived.index.values, &other)) {
            Some(derived) => Arc::clone(&derived.index),
            None => Arc::new(Index::new(other, link.other.fields.len())),
        };
        if let Some((derived, Outdated { has_same_shape: true, .. })) = earlier
            && Arc::ptr_eq(&derived.own, &own)
            && Arc::ptr_eq(&derived.index, &index)
        {
            return Ok(Arc::clone(derived));
        }

        let mut found = Vec::with_capacity(own.values.len());
        let mut misses = Vec::new();
        let has_masks = self.graph.may_have_masks();
        for (place, value) in (0..).zip(&own.values) {
            self.budget.check()?;
            let ci = own_cis[value.member as usize];
            match seek(&index, value.key, |member| other_cis[member as usize] == ci) {
                Ok(member) => {
                    let other = other_cis[member as usize];
                    let (from, to) = if link.direction == Direction::Outgoing { (ci, other) } else { (other, ci) };
                    if !has_masks
                        || !self.graph.is_masked_in(value.layer, NamedTie { from, predicate: &link.predicate, to })
                    {
                        found.push((Tie { from, predicate: 0, to }, place));
                    }
                }
                Err(cause) => misses.push(KeptMiss { ci, place, cause }),
            }
        }
        found.sort();
        let (ties, causes) = found.into_iter().dedup_by(|a, b| a.0 == b.0).unzip();
        let ties = Ties::of_sorted(vec![link.predicate.as_str().into()], ties, self.graph.ids().len());
        Ok(Arc::new(Derived { link: Arc::clone(link), ties, causes, misses, own, index }))
    }
}

/// The one member of the other side that a value finds.
fn seek(index: &Index, key: LinkKey, is_itself: impl Fn(u32) -> bool) -> Result<u32, MissCause> {
    let hit = match key {
        LinkKey::Text(digest) => index.with_text(digest),
        // A network that is sought among networks is not within itself.
        LinkKey::Network(network) => index.around(network).find(|hit| hit.count > 1 || !is_itself(hit.member)),
        LinkKey::Placeholder => return Err(MissCause::Placeholder),
        LinkKey::NoAddress => return Err(MissCause::NoAddress),
        LinkKey::Incomplete => return Err(MissCause::Incomplete),
    };
    match hit.ok_or(MissCause::NoCi)? {
        Hit { member, count: 1, .. } => Ok(member),
        Hit { count, field, .. } => Err(MissCause::SeveralCis { count, field: field.into() }),
    }
}

impl Derived {
    /// `None` unless it gives this tie.
    pub fn derivation(&self, tie: NamedTie) -> Option<Derivation> {
        let value = &self.own.values[self.causes[self.ties.find(tie)? as usize] as usize];
        Some(Derivation { link: Arc::clone(&self.link), value: value.text.to_string(), layer: value.layer })
    }

    pub fn misses_of(&self, ci: Position) -> impl Iterator<Item = Miss<'_>> {
        let from_it_on = &self.misses[self.misses.partition_point(|miss| miss.ci < ci)..];
        from_it_on.iter().take_while(move |miss| miss.ci == ci).map(|KeptMiss { place, cause, .. }| {
            let value = &self.own.values[*place as usize];
            Miss { value: &value.text, layer: value.layer, cause: *cause }
        })
    }

    pub fn link(&self) -> &Arc<Link> {
        &self.link
    }

    pub fn miss_count(&self) -> usize {
        self.misses.len()
    }

    fn bytes(&self) -> usize {
        let own = size_of_val(&*self.causes) + size_of_val(&*self.misses);
        own + self.ties.bytes() + self.own.bytes() + self.index.bytes()
    }
}
