//! Puts back what an ingest must not remove although its payload lacks it.

use foldhash::HashSet;

use crate::model::{CiId, Content, Keep, Record};

/// Adds to `new` what `rules` keep of `stored`, and all about the CIs that are `spared`.
pub fn keep(new: &mut Content, stored: &Content, rules: &Keep, spared: impl Fn(CiId) -> bool) {
    let marks: HashSet<(&str, &str)> = (rules.cis.iter())
        .flat_map(|rule| rule.values.iter().map(|value| (rule.attribute.as_str(), value.as_str())))
        .collect();
    let is_marked = |record: &Record| {
        !marks.is_empty() && record.iter().any(|(name, value)| value.items().any(|item| marks.contains(&(name, item))))
    };
    let kept: HashSet<CiId> = stored.records.iter().filter(|(_, old)| is_marked(old)).map(|(ci, _)| *ci).collect();

    for (ci, old) in stored.records.iter().filter(|(ci, _)| kept.contains(ci) || spared(**ci)) {
        let record = new.records.get(ci).map_or_else(|| old.clone(), |placed| Record::overlay([placed, old]));
        new.records.insert(*ci, record);
    }

    let predicates: HashSet<&str> = rules.predicates.iter().map(|predicate| predicate.as_str()).collect();
    let is_emptied = |ci: &CiId| stored.records.contains_key(ci) && !new.records.contains_key(ci);
    let staying = stored.edges.iter().filter(|edge| {
        let ends = [edge.from, edge.to];
        (predicates.contains(edge.predicate.as_str()) && !ends.iter().any(is_emptied))
            || ends.iter().all(|ci| kept.contains(ci))
            || ends.into_iter().any(&spared)
    });
    new.edges.extend(staying.cloned());
}
