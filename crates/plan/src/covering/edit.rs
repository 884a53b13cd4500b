//! Small changes by hand. An edit is a patch whose CIs are named by their IDs.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Edge, Error, Given, Name, Record, Result, Value, check_predicate, quoted};

use super::assertions::Assertions;
use crate::Patch;

#[derive(Default)]
pub struct Edit {
    /// New CIs. Until the write has its keys, they have stand-ins below [`CiId::MIN`].
    pub create: Vec<CiId>,
    pub set: Vec<(CiId, Name, Given)>,
    pub unset: Vec<(CiId, Name)>,
    pub relate: Vec<Edge>,
    pub unrelate: Vec<Edge>,
    pub hide: Vec<Edge>,
}

/// For each CI and name, the new value or none.
type Assignments<'a> = BTreeMap<CiId, BTreeMap<&'a str, Option<Value<'a>>>>;

impl Edit {
    /// The CIs that it names, with repeats.
    pub fn cis(&mut self) -> impl Iterator<Item = &mut CiId> {
        let edges = self.relate.iter_mut().chain(&mut self.unrelate).chain(&mut self.hide);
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

        let mut lists = HashMap::default();
        for (list, edges) in [("relate", &self.relate), ("unrelate", &self.unrelate), ("hide", &self.hide)] {
            for (i, edge) in edges.iter().enumerate() {
                check_predicate(&edge.predicate).map_err(|error| error.at(format_args!("{list}[{i}].predicate")))?;
                if let Some(other) = lists.insert(edge, list).filter(|other| *other != list) {
                    return Err(
                        Error::invalid(format_args!("the same relation is in {other}")).at(format_args!("{list}[{i}]"))
                    );
                }
                // A relation and its mask take each other's place.
                assertions.removed_edges.extend([edge.clone(), edge.mask()]);
            }
        }
        assertions.edges.extend(self.relate.iter().cloned().chain(self.hide.iter().map(Edge::mask)));

        let described = assertions.records.iter().filter(|(_, record)| !record.is_empty()).map(|(ci, _)| *ci);
        let used: HashSet<CiId> =
            described.chain(assertions.edges.iter().flat_map(|edge| [edge.from, edge.to])).collect();
        match self.create.iter().position(|ci| !used.contains(ci)) {
            Some(i) => {
                Err(Error::invalid("the new CI gets no attribute and no relation").at(format_args!("create[{i}]")))
            }
            None => Ok(Patch { assertions, created: self.create.clone() }),
        }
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
