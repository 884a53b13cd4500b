//! Small changes by hand. An edit is a patch whose CIs are named by their IDs.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{
    Attributes, CiId, Edge, Error, Flaw, Given, Name, Record, Result, Value, check_edge_name, quoted,
};

use super::assertions::Assertions;
use crate::Patch;

#[derive(Clone, Default)]
pub struct Edit {
    /// New CIs. Until the write has its keys, they have stand-ins below [`CiId::MIN`].
    pub create: Vec<CiId>,
    pub set: Vec<(CiId, Name, Given)>,
    pub unset: Vec<(CiId, Name)>,
    /// A null attribute is removed, and those that are not named stay.
    pub relate: Vec<(Edge, Attributes)>,
    pub unrelate: Vec<Edge>,
    pub hide: Vec<Edge>,
}

/// For each CI and name, the new value or none.
type Assignments<'a> = BTreeMap<CiId, BTreeMap<&'a str, Option<Value<'a>>>>;

impl Edit {
    /// The CIs that it names, with repeats.
    pub fn cis(&mut self) -> impl Iterator<Item = &mut CiId> {
        let edges = self.relate.iter_mut().map(|(edge, _)| edge).chain(&mut self.unrelate).chain(&mut self.hide);
        let attributes = self.set.iter_mut().map(|(ci, ..)| ci).chain(self.unset.iter_mut().map(|(ci, _)| ci));
        self.create.iter_mut().chain(attributes).chain(edges.flat_map(|edge| [&mut edge.from, &mut edge.to]))
    }

    pub fn to_patch(&self) -> Result<Patch> {
        let mut assertions = Assertions::default();
        for (ci, values) in self.assignments()? {
            let set = values.iter().filter_map(|(name, value)| Some((*name, (*value)?)));
            let unset = values.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| Name::from(*name));
            assertions.records.insert(ci, Record::from_sorted(set));
            assertions.removed_attributes.insert(ci, unset.collect());
        }

        self.check_relations()?;
        // A relation and its mask take each other's place.
        for (i, (edge, attributes)) in self.relate.iter().enumerate() {
            let record = relation_record(attributes).map_err(|error| error.under(format_args!("relate[{i}]")))?;
            if assertions.edges.insert(edge.clone(), record.clone()).is_some_and(|earlier| earlier != record) {
                let fault = "this edit already gives that relation other attributes";
                return Err(Error::invalid(fault).at(format_args!("relate[{i}]")));
            }
            assertions.removed_edge_attributes.entry(edge.clone()).or_default().extend(attributes.nulls.clone());
            assertions.removed_edges.insert(edge.mask());
        }
        assertions.edges.extend(self.hide.iter().map(|edge| (edge.mask(), Record::bare())));
        assertions.removed_edges.extend(self.hide.iter().chain(&self.unrelate).cloned());
        assertions.removed_edges.extend(self.unrelate.iter().map(Edge::mask));

        let described = assertions.records.iter().filter(|(_, record)| !record.is_empty()).map(|(ci, _)| *ci);
        let used: HashSet<CiId> =
            described.chain(assertions.edges.keys().flat_map(|edge| [edge.from, edge.to])).collect();
        match self.create.iter().position(|ci| !used.contains(ci)) {
            Some(i) => {
                Err(Error::invalid("the new CI gets no attribute and no relation").at(format_args!("create[{i}]")))
            }
            None => Ok(Patch { assertions, created: self.create.clone() }),
        }
    }

    fn check_relations(&self) -> Result<()> {
        let related = self.relate.iter().map(|(edge, _)| edge).collect_vec();
        let unrelated = self.unrelate.iter().collect_vec();
        let mut lists = HashMap::default();
        for (list, edges) in [("relate", related), ("unrelate", unrelated), ("hide", self.hide.iter().collect())] {
            for (i, edge) in edges.into_iter().enumerate() {
                let place = format!("{list}[{i}]");
                check_edge_name(edge.predicate(), edge.key()).map_err(|error| error.under(&place))?;
                if let Some(other) = lists.insert(edge, list).filter(|other| *other != list) {
                    return Err(Error::invalid(format_args!("the same relation is in {other}")).at(place));
                }
            }
        }
        Ok(())
    }

    fn assignments(&self) -> Result<Assignments<'_>> {
        let set = self.set.iter().enumerate().map(|(i, (ci, name, given))| ("set", i, ci, name, given));
        let unset = self.unset.iter().enumerate().map(|(i, (ci, name))| ("unset", i, ci, name, &Given::Null));
        let mut assignments = Assignments::new();
        for (list, i, ci, name, given) in set.chain(unset) {
            let fault = |text: &str| Error::invalid(format_args!("{list}[{i}]{text}"));
            let value = match given {
                _ if name.is_empty() => return Err(fault(".name: it is empty")),
                Given::Invalid(cause) => return Err(fault(&format!(".value: {cause}"))),
                Given::Valid(record) => record.check_size().map(|()| record.get(name))?,
                Given::Null => None,
            };
            if assignments.entry(*ci).or_default().insert(name, value).is_some_and(|earlier| earlier != value) {
                return Err(fault(&format!(": this edit already gives {} of that CI another value", quoted(name))));
            }
        }
        Ok(assignments)
    }
}

/// An ingest would report a flaw and go on. Whoever edits is there to mend it.
fn relation_record(attributes: &Attributes) -> Result<Record> {
    attributes.check()?;
    let fault = match attributes.flaws.first() {
        Some(Flaw::Repeated(name)) => format!("{} is given more than once", quoted(name)),
        Some(Flaw::Invalid { name, cause }) => format!("{}: {cause}", quoted(name)),
        Some(Flaw::Unnamed(_)) | None => return Ok(Record::of_relation(&attributes.valid)),
    };
    Err(Error::invalid(fault).at("attributes"))
}
