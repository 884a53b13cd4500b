//! Finds the relations that links would no longer derive after a planned write.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Delta, LayerKey, Result};

use super::After;
use crate::graph::NamedTie;
use crate::{Evaluation, Focus, Needs, Task, Ways};

/// Seeks the derived relations that a write would end although it changes neither of their ends.
///
/// That happens when it gives a third CI the value by which a link finds its end.
pub struct Severing {
    ways: Ways,
    /// Sorted.
    changed: Vec<CiId>,
}

impl Severing {
    /// `None` if no link reads what the delta changes. That spares most writes a look at the whole view.
    pub fn by_write(mut ways: Ways, layer: LayerKey, delta: &Delta) -> Option<After<Self>> {
        let names = delta.records.iter().flat_map(|record| record.changes()).map(|change| change.name);
        let names = names.unique().collect_vec();
        ways.links.retain(|link| {
            let needs = Needs::of_links(&Ways { follow: Vec::new(), links: vec![Arc::clone(link)] });
            needs.is_beyond_attributes() || names.iter().any(|name| needs.attributes.contains(*name))
        });
        let changed = delta.subjects().sorted_unstable().dedup().collect();
        (!ways.links.is_empty()).then(|| After::new(Self { ways, changed }, layer, delta))
    }

    /// The CIs at which those relations start, in order.
    pub fn starts(planned: &After<Self>, before: &Evaluation) -> Result<Vec<CiId>> {
        planned.run(before, |severing, after| severing.compare(before, after))
    }

    fn compare(&self, before: &Evaluation, after: &Evaluation) -> Result<Vec<CiId>> {
        let is_changed = |ci| self.changed.binary_search(&ci).is_ok();
        let mut starts = Vec::new();
        for link in &self.ways.links {
            let remaining = after.derive(link)?;
            for tie in before.derive(link)?.ties.iter() {
                let [start, end] = [tie.from, tie.to].map(|position| before.graph.id(position));
                let ends = after.graph.position(start).zip(after.graph.position(end));
                let remains =
                    ends.is_some_and(|(from, to)| remaining.ties.find(NamedTie { from, to, ..tie }).is_some());
                if !remains && !is_changed(start) && !is_changed(end) {
                    starts.push(start);
                }
            }
        }
        Ok(starts.into_iter().sorted_unstable().dedup().collect())
    }
}

impl Task for Severing {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        Needs::of_links(&self.ways)
    }
}
