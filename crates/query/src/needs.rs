//! What a piece of work needs of a view. Whoever loads the view asks this, and need not understand the work.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashSet;
use stratigraph_model::{CiId, CiState, visible_record};

use crate::filter::names_with_text;
use crate::{Field, Filter, Follow, Leg, Origin, Plan, Reading, Related, Selector, Term, Walk, Ways};

/// Work for the evaluator.
pub trait Task: Send + Sync + 'static {
    fn focus(&self) -> Focus<'_>;

    fn needs(&self) -> Needs;
}

/// The CIs that a task is about. If they are few, no others need be loaded but their neighbours.
pub enum Focus<'a> {
    All,
    Passing(&'a Filter),
    /// These, and those that are up to `hops` of such relations away.
    Around {
        cis: &'a [CiId],
        follow: &'a [Follow],
        hops: usize,
        /// It need not look further once it has come here.
        goal: Option<CiId>,
    },
}

#[derive(Clone, Default)]
pub struct Needs {
    pub attributes: BTreeSet<String>,
    /// The texts that are sought in all attributes.
    texts: Vec<String>,
    /// How many relations beyond the CIs in focus it looks.
    pub hops: usize,
    /// Any CI of the view may matter, as one that has a value which a link seeks.
    pub has_no_bounds: bool,
    /// Last-seen times are stored apart, and change without a changeset.
    pub asks_when_seen: bool,
    /// The address of each shared filter that has been looked at, with its distance from the focus.
    shared: HashSet<(usize, usize)>,
}

impl Filter {
    /// Whether a CI's relations can decide if it passes.
    pub fn follows_relations(&self) -> bool {
        Needs::of(self).hops > 0
    }
}

impl Task for Plan {
    fn focus(&self) -> Focus<'_> {
        Focus::Passing(&self.search.filter)
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs::of(&self.search.filter);
        let of_order = self.search.order.iter().map(|order| &order.by);
        let of_groups = self.groups.iter().flat_map(|groups| [&groups.by, &groups.sums, &groups.extremes]).flatten();
        for Term { path, selector } in self.columns.iter().chain(of_order).chain(of_groups) {
            let distance = needs.add_path(path, 0);
            needs.add_selector(selector, distance);
        }
        needs
    }
}

/// `distance` is how many relations away from the focus the CIs are to which a part applies.
impl Needs {
    pub(crate) fn of(filter: &Filter) -> Self {
        let mut needs = Self::default();
        needs.add_filter(filter, 0);
        needs
    }

    pub(crate) fn of_links(ways: &Ways) -> Self {
        let mut needs = Self::default();
        needs.add_links(ways);
        needs
    }

    /// Whether more can change its answer than the values of [`Self::attributes`].
    pub(crate) fn is_beyond_attributes(&self) -> bool {
        self.hops > 0 || !self.texts.is_empty()
    }

    pub(crate) fn add_walk(&mut self, Walk { ways, impact, .. }: &Walk) {
        self.add_links(ways);
        self.has_no_bounds |= impact.is_some();
        for declared in impact.iter().flat_map(|impact| &impact.declared) {
            self.add_shared(&declared.start, 0);
            self.add_shared(&declared.end, 0);
        }
    }

    pub(crate) fn add_filter(&mut self, filter: &Filter, distance: usize) {
        match filter {
            Filter::And(_) | Filter::Or(_) | Filter::Not(_) => {
                filter.inner().iter().for_each(|inner| self.add_filter(inner, distance));
            }
            Filter::Shared(shared) => self.add_shared(shared, distance),
            Filter::Ids(_) => {}
            Filter::Value(filter) => self.add_selector(&filter.of, distance),
            Filter::Text(text) => self.texts.push(text.clone()),
            Filter::Relation(related) => self.add_related(related, distance),
            Filter::InLayer(_) => self.add_relations(distance),
            Filter::NotSeenSince(_) => self.add_sightings(distance),
            Filter::ReachedBy(walk) => self.add_walk(walk),
        }
    }

    fn add_selector(&mut self, selector: &Selector, distance: usize) {
        selector.peers.iter().for_each(|peers| self.add_shared(peers, distance));
        match &selector.reading {
            Reading::Stored(stored) => match &stored.origin {
                Origin::Attribute(name) => _ = self.attributes.insert(name.clone()),
                Origin::Field(field) => self.add_field(field),
                // A relation is always loaded with all its attributes.
                Origin::FieldOfRelation(_) => {}
            },
            Reading::Count(path) => _ = self.add_path(path, distance),
            Reading::LastSeen => self.add_sightings(distance),
            Reading::Id => {}
        }
    }

    pub(crate) fn add_field(&mut self, field: &Field) {
        self.attributes.extend(field.sources.iter().map(|source| source.name.clone()));
    }

    pub(crate) fn add_related(&mut self, related: &Related, distance: usize) {
        self.add_path(std::slice::from_ref(&related), distance);
    }

    /// Gives the distance at its end.
    fn add_path(&mut self, path: &[impl Deref<Target = Related>], mut distance: usize) -> usize {
        for related in path {
            if related.leg != Leg::ToEnd {
                self.add_relations(distance);
                distance += 1;
            }
            self.add_links(&related.ways);
            self.add_filter(&related.other, distance);
        }
        distance
    }

    fn add_links(&mut self, ways: &Ways) {
        for side in ways.links.iter().flat_map(|link| [&link.own, &link.other]) {
            self.has_no_bounds = true;
            self.add_shared(&side.members, 0);
            side.fields.iter().for_each(|field| self.add_field(field));
        }
    }

    fn add_shared(&mut self, filter: &Arc<Filter>, distance: usize) {
        if self.shared.insert((Arc::as_ptr(filter).addr(), distance)) {
            self.add_filter(filter, distance);
        }
    }

    fn add_relations(&mut self, distance: usize) {
        self.hops = self.hops.max(distance + 1);
    }

    /// A layer may know a CI by its relations alone.
    fn add_sightings(&mut self, distance: usize) {
        self.asks_when_seen = true;
        self.add_relations(distance);
    }

    /// Drops what is not needed, for a view that is too large for the cache. Every answer is the same for what this
    /// leaves. An attribute stays or goes in all layers together.
    pub fn cut_down(&self, state: &mut CiState) {
        let visible = visible_record(state.records());
        let mut others: Vec<&str> =
            self.texts.iter().filter_map(|text| names_with_text(&visible, text).next()).collect();
        if others.is_empty() && !visible.iter().any(|(name, _)| self.attributes.contains(name)) {
            // A CI must keep some attribute to stay in the view.
            let shortest = visible.iter().min_by_key(|(_, value)| value.items().map(str::len).sum::<usize>());
            others.extend(shortest.map(|(name, _)| name));
        }
        for (_, record) in &mut state.layers {
            *record = record.only(|name, _| self.attributes.contains(name) || others.contains(&name));
        }
    }
}
