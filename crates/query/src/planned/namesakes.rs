//! Finds the CIs that would have to share a value with another, after a planned write, although it is now theirs alone.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{CiId, Delta, Result, Value, fold_case, is_meaningless, visible_value};

use crate::{Evaluation, Focus, Needs, Task};

pub struct Namesakes {
    /// For each attribute, the values that the write gives.
    given: BTreeMap<String, HashSet<String>>,
}

/// One of those values, and the only CI that has it now.
pub struct TakenValue {
    pub attribute: String,
    pub value: String,
    pub holder: CiId,
}

impl Namesakes {
    /// `None` if the delta gives no value to an attribute that `counts`.
    pub fn new(delta: &Delta, counts: impl Fn(&str) -> bool) -> Option<Self> {
        let mut given: BTreeMap<String, HashSet<String>> = BTreeMap::new();
        for change in delta.records.iter().flat_map(|record| record.changes()) {
            if let Some(value) = change.after.filter(|value| !value.is_mask() && counts(change.name)) {
                given.entry(change.name.to_owned()).or_default().extend(comparable_items(value));
            }
        }
        (!given.is_empty()).then_some(Self { given })
    }

    /// In order of attribute and value.
    pub fn taken(&self, evaluation: &Evaluation) -> Result<Vec<TakenValue>> {
        let graph = evaluation.graph;
        let mut taken = Vec::new();
        for (attribute, values) in &self.given {
            let mut holders: HashMap<String, Vec<CiId>> = HashMap::default();
            for ci in graph.positions() {
                evaluation.budget.check()?;
                let items = visible_value(graph.records(ci), attribute).into_iter().flat_map(comparable_items);
                for item in items.filter(|item| values.contains(item)) {
                    holders.entry(item).or_default().push(graph.id(ci));
                }
            }
            for (value, cis) in holders.into_iter().sorted_unstable() {
                if let Ok(holder) = cis.into_iter().all_equal_value() {
                    taken.push(TakenValue { attribute: attribute.clone(), value, holder });
                }
            }
        }
        Ok(taken)
    }
}

impl Task for Namesakes {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs::default();
        needs.attributes.extend(self.given.keys().cloned());
        needs
    }
}

fn comparable_items(value: Value<'_>) -> impl Iterator<Item = String> {
    value.items().filter(|item| !is_meaningless(item)).map(|item| fold_case(item.trim()))
}
