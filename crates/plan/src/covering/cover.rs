//! Decides what stays in a layer. Every write that can remove something goes through [`rewrite`].
//!
//! Say that the layer has `a1` and `a2` with the label `a`, `b1` with `b`, and the package `ssl` with none:
//!
//! ```text
//! a1 uses ssl    a2 uses ssl    b1 calls a2
//! ```
//!
//! An ingest of the scope `a` then sends `a1` alone. `a2` goes, with both of its relations. `a1 uses ssl` is
//! covered and was not sent, so it goes. That was the last relation of `ssl`, which goes too. `b1` stays.

use foldhash::HashSet;
use stratigraph_model::{CiId, Content, Coverage, Edge, Extent, Name, Record, Records, Scope};

use super::assertions::Assertions;
use super::children::unread_children;

pub struct Rewritten {
    /// What takes the place of `stored`.
    pub content: Content,
    /// The CIs that stay although they are nobody's target.
    pub unreported: HashSet<CiId>,
    /// The relations of the write that belong to another scope, by their positions in [`Assertions::edges`].
    pub skipped: Vec<usize>,
}

/// `stored` is the layer, or at least the part of it that [`Needs`](crate::Needs) names.
pub fn rewrite(stored: &Content, assertions: &Assertions, coverage: &Coverage) -> Rewritten {
    let rules = Rules::new(stored, assertions, coverage);
    let mut new = Rewritten {
        content: Content { records: assertions.records.clone(), edges: assertions.edges.clone() },
        unreported: HashSet::default(),
        skipped: Vec::new(),
    };
    rules.settle_records(&mut new);
    rules.settle_edges(&mut new);
    if let Some(scope) = coverage.scope() {
        rules.remove_unused(scope, &mut new);
    }
    new
}

/// The label of the scope that covers a relation: that of its start, or else that of its end.
pub fn owner<'a>(scope: &Scope, records: &'a Records, edge: &Edge) -> Option<&'a str> {
    let label = |ci: CiId| scope.label_of(records.get(&ci)?);
    label(edge.from).or_else(|| label(edge.to))
}

struct Rules<'a> {
    stored: &'a Content,
    assertions: &'a Assertions,
    extent: &'a Extent,
    kept_cis: HashSet<CiId>,
    kept_predicates: HashSet<&'a str>,
    /// They stay with their relations.
    unread_children: HashSet<CiId>,
}

impl<'a> Rules<'a> {
    fn new(stored: &'a Content, assertions: &'a Assertions, Coverage { extent, keep }: &'a Coverage) -> Self {
        let marks: HashSet<(&str, &str)> = (keep.cis.iter())
            .flat_map(|rule| rule.values.iter().map(|value| (rule.attribute.as_str(), value.as_str())))
            .collect();
        let is_marked =
            |record: &Record| record.iter().any(|(name, value)| value.items().any(|it| marks.contains(&(name, it))));
        let marked = stored.records.iter().filter(|(_, record)| !marks.is_empty() && is_marked(record));
        Self {
            stored,
            assertions,
            extent,
            kept_cis: marked.map(|(ci, _)| *ci).collect(),
            unread_children: unread_children(stored, assertions, extent),
            kept_predicates: keep.predicates.iter().map(Name::as_str).collect(),
        }
    }

    fn settle_records(&self, new: &mut Rewritten) {
        let records = &mut new.content.records;
        for (ci, old) in &self.stored.records {
            match records.get_mut(ci) {
                Some(sent) => self.add_what_stays(*ci, old, sent),
                None if self.removes(*ci, old) => {}
                None => {
                    records.insert(*ci, old.clone());
                    new.unreported.insert(*ci);
                }
            }
        }
        records.retain(|_, record| !record.is_empty());
    }

    /// Adds to a target's `record` those of its `old` attributes that stay.
    fn add_what_stays(&self, ci: CiId, old: &Record, record: &mut Record) {
        let is_kept = self.kept_cis.contains(&ci);
        let unknown = self.assertions.unknown.get(&ci);
        let replaces = match self.extent {
            Extent::Whole => true,
            Extent::Scope(scope) => scope.covers(record),
            Extent::Patch => false,
        };
        if replaces && !is_kept && unknown.is_none() {
            return;
        }
        let removed = self.assertions.removed_attributes.get(&ci);
        let goes = |name: &str| {
            let is_covered = replaces || removed.is_some_and(|names| names.contains(name));
            let is_protected = is_kept || unknown.is_some_and(|names| names.contains(name));
            is_covered && !is_protected
        };
        let staying = old.only(|name, _| !goes(name));
        *record = Record::overlay([&*record, &staying]);
    }

    /// Whether a CI that is nobody's target leaves the layer.
    fn removes(&self, ci: CiId, old: &Record) -> bool {
        let is_covered = match self.extent {
            Extent::Whole => true,
            Extent::Scope(scope) => scope.covers(old),
            Extent::Patch => self.assertions.removed_cis.contains(&ci),
        };
        is_covered
            && !self.kept_cis.contains(&ci)
            && !self.unread_children.contains(&ci)
            && !self.may_be_the_unidentified(ci)
    }

    /// Whether it may be the CI of the candidate that could not be identified.
    fn may_be_the_unidentified(&self, ci: CiId) -> bool {
        self.assertions.has_unidentified && *self.extent != Extent::Patch && !self.assertions.records.contains_key(&ci)
    }

    fn settle_edges(&self, new: &mut Rewritten) {
        let Content { records, edges } = &mut new.content;
        if let Extent::Scope(scope) = self.extent {
            let is_foreign = |edge: &Edge| owner(scope, records, edge).is_some_and(|label| !scope.contains(label));
            new.skipped = (0..edges.len()).filter(|position| is_foreign(&edges[*position])).collect();
            edges.retain(|edge| !is_foreign(edge));
        }
        for edge in &self.stored.edges {
            if !self.covers(edge, records) || self.keeps(edge, records) {
                edges.insert(edge.clone());
                let unreported =
                    [edge.from, edge.to].into_iter().filter(|ci| !self.assertions.records.contains_key(ci));
                new.unreported.extend(unreported);
            }
        }
    }

    /// `records` are the new ones: labels count as they are after the write.
    fn covers(&self, edge: &Edge, records: &Records) -> bool {
        let mut ends = [edge.from, edge.to].into_iter();
        match self.extent {
            Extent::Whole => true,
            Extent::Scope(scope) => {
                let is_removed = |ci: CiId| self.is_emptied(ci, records) && !self.assertions.records.contains_key(&ci);
                ends.any(is_removed) || owner(scope, records, edge).is_some_and(|label| scope.contains(label))
            }
            Extent::Patch => {
                let is_removed = |ci: CiId| self.assertions.removed_cis.contains(&ci) && !self.kept_cis.contains(&ci);
                ends.any(is_removed) || self.assertions.removed_edges.contains(edge)
            }
        }
    }

    fn keeps(&self, edge: &Edge, records: &Records) -> bool {
        let ends = [edge.from, edge.to];
        let is_unread_at = |ci: &CiId| {
            let unknown = &self.assertions.unknown_relations;
            self.unread_children.contains(ci)
                || !unknown.is_empty() && unknown.contains(&(*ci, edge.plain_predicate().into()))
        };
        let is_unread = self.kept_predicates.contains(edge.plain_predicate()) || ends.iter().any(is_unread_at);
        let has_both_ends = || !ends.iter().any(|ci| self.is_emptied(*ci, records));
        let among_kept_cis = ends.iter().all(|ci| self.kept_cis.contains(ci));
        is_unread && has_both_ends() || among_kept_cis || ends.iter().any(|ci| self.may_be_the_unidentified(*ci))
    }

    fn is_emptied(&self, ci: CiId, records: &Records) -> bool {
        self.stored.records.contains_key(&ci) && !records.contains_key(&ci)
    }

    /// No scope covers a CI without a label, so it would stay for ever. It goes with its last relation.
    fn remove_unused(&self, scope: &Scope, new: &mut Rewritten) {
        let Content { records, edges } = &mut new.content;
        let mut unused: HashSet<CiId> =
            self.stored.edges.difference(edges).flat_map(|edge| [edge.from, edge.to]).collect();
        for edge in edges.iter() {
            unused.remove(&edge.from);
            unused.remove(&edge.to);
        }
        for ci in unused {
            let has_label = records.get(&ci).is_some_and(|record| scope.label_of(record).is_some());
            if !has_label && !self.assertions.records.contains_key(&ci) && !self.kept_cis.contains(&ci) {
                records.swap_remove(&ci);
                new.unreported.remove(&ci);
            }
        }
    }
}
