//! Small changes by hand.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::model::{CiId, Content, Delta, Edge, Error, Given, Name, Record, Result, Value, check_predicate, quoted};

#[derive(Default)]
pub struct Edit {
    pub set: Vec<(CiId, Name, Given)>,
    pub unset: Vec<(CiId, Name)>,
    pub relate: Vec<Edge>,
    pub unrelate: Vec<Edge>,
}

/// For each CI and name, the new value or none.
type Assignments<'a> = BTreeMap<CiId, BTreeMap<&'a str, Option<Value<'a>>>>;

impl Edit {
    /// The CIs that it names, with repeats.
    pub fn cis(&self) -> impl Iterator<Item = CiId> {
        let ends = self.relate.iter().chain(&self.unrelate).flat_map(|edge| [edge.from, edge.to]);
        self.set.iter().map(|(ci, ..)| *ci).chain(self.unset.iter().map(|(ci, _)| *ci)).chain(ends)
    }

    /// `stored` holds what the layer says about [`Self::cis`].
    pub fn plan(&self, stored: &Content) -> Result<Delta> {
        let mut new = stored.clone();
        for (ci, mut values) in self.assignments()? {
            for (name, value) in stored.records.get(&ci).into_iter().flat_map(Record::iter) {
                values.entry(name).or_insert(Some(value));
            }
            let record = Record::from_sorted(values.into_iter().filter_map(|(name, value)| Some((name, value?))));
            if record.is_empty() {
                new.records.remove(&ci)
            } else {
                new.records.insert(ci, record)
            };
        }

        let unrelated: HashSet<&Edge> = self.unrelate.iter().collect();
        for (list, edges) in [("relate", &self.relate), ("unrelate", &self.unrelate)] {
            for (i, edge) in edges.iter().enumerate() {
                check_predicate(&edge.predicate).map_err(|error| error.at(format_args!("{list}[{i}].predicate")))?;
            }
        }
        if let Some(i) = self.relate.iter().position(|edge| unrelated.contains(edge)) {
            return Err(Error::invalid(format_args!("relate[{i}]: the same relation is in unrelate")));
        }
        new.edges.retain(|edge| !unrelated.contains(edge));
        new.edges.extend(self.relate.iter().cloned());
        Ok(Delta::between(stored, &new))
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
                Given::Valid(record) => record.get(name),
                Given::Null => None,
            };
            if assignments.entry(*ci).or_default().insert(name, value).is_some_and(|earlier| earlier != value) {
                return Err(fault(&format!(": this edit already gives {} of that CI another value", quoted(name))));
            }
        }
        Ok(assignments)
    }
}
