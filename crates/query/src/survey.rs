//! Questions about a whole view. Each adds what it finds in one graph, as a large view may come in parts.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{
    Budget, CiId, Name, Result, Value, ValueType, fold_case, is_meaningless, is_own_attribute, visible_record,
    visible_stacks, visible_value,
};

use super::{Graph, Namesake};

#[derive(Default)]
pub struct NameUse {
    /// How many CIs show the attribute.
    pub count: usize,
    pub kinds: Vec<ValueType>,
}

impl Graph {
    pub fn count_names(&self, names: &mut HashMap<Name, NameUse>, budget: &Budget) -> Result<()> {
        for ci in self.positions() {
            budget.check()?;
            for (name, value) in visible_record(self.records(ci)).iter() {
                let NameUse { count, kinds } = names.entry(name.into()).or_default();
                *count += 1;
                if let Err(place) = kinds.binary_search_by_key(&(value.kind as u8), |kind| *kind as u8) {
                    kinds.insert(place, value.kind);
                }
            }
        }
        Ok(())
    }

    pub fn count_predicates(&self, predicates: &mut BTreeMap<Name, usize>) {
        let mut counts = vec![0; self.ties.predicates.len()];
        self.ties.all.iter().for_each(|tie| counts[tie.predicate as usize] += 1);
        for (predicate, count) in self.ties.predicates.iter().zip(counts).filter(|(_, count)| *count > 0) {
            *predicates.entry(predicate.clone()).or_default() += count;
        }
    }

    /// The visible attributes of `names` for which layers have different texts. Without names, all but our own: each
    /// layer has its own `_key`.
    pub fn find_disagreements(
        &self,
        names: Option<&HashSet<String>>,
        found: &mut Vec<(CiId, Name)>,
        budget: &Budget,
    ) -> Result<()> {
        let is_wanted = |name: &str| names.map_or(!is_own_attribute(name), |names| names.contains(name));
        let differ = |stack: &[Value]| {
            stack.iter().filter(|value| !value.is_mask()).tuple_windows().any(|(a, b)| a.items().ne(b.items()))
        };
        for ci in self.positions().filter(|ci| self.records(*ci).len() > 1) {
            budget.check()?;
            let stacks = visible_stacks(self.records(ci)).into_iter();
            let disputed = stacks.filter(|(name, stack)| is_wanted(name) && differ(stack));
            found.extend(disputed.map(|(name, _)| (self.id(ci), name.into())));
        }
        Ok(())
    }

    /// Files each CI under its values of all `names`, in lower case, unless one is missing or a placeholder.
    pub fn file_by_values(
        &self,
        names: &[String],
        groups: &mut HashMap<Vec<String>, Vec<Namesake>>,
        budget: &Budget,
    ) -> Result<()> {
        for ci in self.positions() {
            budget.check()?;
            let text = |name: &String| {
                let value = visible_value(self.records(ci), name)?;
                let is_usable = value.items().next().is_some() && !value.items().any(is_meaningless);
                is_usable.then(|| fold_case(&value.items().map(str::trim).join(", ")))
            };
            if let Some(texts) = names.iter().map(text).collect() {
                groups.entry(texts).or_default().push(Namesake::of(self, ci));
            }
        }
        Ok(())
    }
}
