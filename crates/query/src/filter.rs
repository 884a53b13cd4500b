//! Finds the CIs that pass a filter. Each condition narrows a sorted list of positions.

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{
    Budget, CLASS, Cause, Error, Record, Result, Sightings, TYPE, Time, fold_case, quoted, unmasked_values,
    visible_record,
};

use super::matcher::Matcher;
use super::{AttributeFilter, Condition, Filter, Follow, Graph, Position};

/// All that a question is answered from.
pub struct Evaluation<'a> {
    pub graph: &'a Graph,
    /// The CIs that the question is about, if not all. The others are in the graph only as their neighbours.
    pub among: Option<&'a [Position]>,
    /// The ID of each of the graph's layers.
    pub layer_ids: &'a [String],
    /// Those of each layer, if the question asks when CIs were seen.
    pub sightings: &'a [Sightings],
    pub budget: &'a Budget,
}

impl Evaluation<'_> {
    pub fn passing(&self, filter: Option<&Filter>) -> Result<Vec<Position>> {
        let all = self.among.map_or_else(|| self.graph.positions().collect(), <[Position]>::to_vec);
        match filter {
            Some(filter) => self.narrow(all, filter),
            None => Ok(all),
        }
    }

    /// Those of `cis` that pass.
    pub(super) fn narrow(&self, mut cis: Vec<Position>, filter: &Filter) -> Result<Vec<Position>> {
        self.budget.check()?;
        match filter {
            Filter::And(parts) => {
                parts.iter().sorted_by_key(|part| cost(part)).try_fold(cis, |cis, it| self.narrow(cis, it))
            }
            Filter::Or(parts) => {
                let mut failing = cis.clone();
                for part in parts {
                    failing = without(&failing, &self.narrow(failing.clone(), part)?);
                }
                Ok(without(&cis, &failing))
            }
            Filter::Not(inner) => Ok(without(&cis, &self.narrow(cis.clone(), inner)?)),
            Filter::Ids(ids) => {
                let named = ids.iter().filter_map(|ci| self.graph.position(*ci)).sorted_unstable().dedup();
                Ok(named.filter(|position| cis.binary_search(position).is_ok()).collect())
            }
            Filter::Attribute(filter) => self.with_attribute(&cis, filter),
            Filter::Text(part) => self.retain(cis, |ci| self.has_text(ci, part)),
            Filter::Relation { follow, other } => self.related(cis, follow, other.as_deref()),
            Filter::InLayer(id) => {
                let layer = self.layer_ids.iter().position(|each| each == id).map(|it| &self.graph.layers()[it].1);
                cis.retain(|ci| layer.is_some_and(|layer| layer.describes(self.graph.id(*ci))));
                Ok(cis)
            }
            Filter::NotSeenSince(time) => self.retain(cis, |ci| !self.is_seen_since(ci, *time)),
        }
    }

    fn with_attribute(&self, cis: &[Position], filter: &AttributeFilter) -> Result<Vec<Position>> {
        let matcher = Matcher::new(filter).map_err(|error| error.at("where"))?;
        let column = self.graph.column(&filter.of, self.budget)?;
        let is_of_all_layers = filter.of.plain_attribute().is_some_and(|name| name == TYPE || name == CLASS);
        let passes_below = |ci: Position| {
            let records = self.graph.records(ci);
            records.len() > 1 && unmasked_values(records, &filter.of.name).skip(1).any(|value| matcher.matches(value))
        };
        let mut verdicts: Vec<Option<bool>> = vec![None; column.distinct().len()];
        let mut found = Vec::new();
        for ci in cis {
            let code = column.code(*ci);
            let Some(verdict) = verdicts.get_mut(code as usize) else { continue };
            if verdict.is_none() {
                self.budget.check()?;
                *verdict = column.value_of_code(code).map(|value| matcher.matches(value));
            }
            found.extend((*verdict == Some(true) || is_of_all_layers && passes_below(*ci)).then_some(*ci));
        }

        // `gt: "8 GB"` on numbers finds nothing, which would pass for an answer.
        let has_bounds = filter.conditions.iter().any(|it| matches!(it, Condition::Above(_) | Condition::Below(_)));
        if found.is_empty() && has_bounds && verdicts.contains(&Some(false)) {
            let kinds = column.distinct().map(|value| value.kind).dedup().unique().collect_vec();
            if let Some(bound) = matcher.unfit_bound(&kinds) {
                let error = Error::invalid(format_args!(
                    "{} cannot be compared with any value of {}, as those are numbers or times and it is not",
                    quoted(bound),
                    quoted(&filter.of.name)
                ));
                return Err(error.because(Cause::IncomparableBound).at("where"));
            }
        }
        Ok(found)
    }

    fn has_text(&self, ci: Position, part: &str) -> bool {
        // One look at a whole packed record rules most CIs out.
        let may_have = |record: &Record| fold_case(record.as_packed()).contains(part);
        let records = self.graph.records(ci);
        records.clone().any(may_have) && names_with_text(&visible_record(records), part).next().is_some()
    }

    fn related(&self, cis: Vec<Position>, follow: &Follow, other: Option<&Filter>) -> Result<Vec<Position>> {
        let links = &self.graph.links;
        let followed = links.followed(std::slice::from_ref(follow));
        let mut is_wanted = vec![other.is_none(); self.graph.ids().len()];
        if let Some(other) = other {
            cis.iter().flat_map(|ci| links.of(*ci, &followed)).for_each(|(_, end)| is_wanted[end as usize] = true);
            let ends = self.graph.positions().filter(|end| is_wanted[*end as usize]).collect();
            is_wanted.fill(false);
            self.narrow(ends, other)?.into_iter().for_each(|end| is_wanted[end as usize] = true);
        }
        self.retain(cis, |ci| links.of(ci, &followed).any(|(_, end)| is_wanted[end as usize]))
    }

    fn is_seen_since(&self, ci: Position, time: Time) -> bool {
        let id = self.graph.id(ci);
        self.graph.layers().iter().zip(self.sightings).any(|((_, layer), sightings)| {
            layer.describes(id) && sightings.last_seen(id, &layer.record(id).cloned().unwrap_or_default()) >= Some(time)
        })
    }

    fn retain(&self, mut cis: Vec<Position>, passes: impl Fn(Position) -> bool) -> Result<Vec<Position>> {
        cis.retain(|ci| self.budget.check().is_ok() && passes(*ci));
        self.budget.check().map(|()| cis)
    }
}

/// The attributes in which some item contains the folded text.
pub(super) fn names_with_text<'a>(record: &'a Record, part: &str) -> impl Iterator<Item = &'a str> {
    let with_text = record.iter().filter(move |(_, value)| value.items().any(|item| fold_case(item).contains(part)));
    with_text.map(|(name, _)| name)
}

/// Cheap conditions that leave few CIs go first.
fn cost(filter: &Filter) -> u8 {
    match filter {
        Filter::Ids(_) => 0,
        Filter::Attribute(it) if it.conditions.iter().any(|each| matches!(each, Condition::OneOf(_))) => 1,
        Filter::Attribute(it) if it.conditions.is_empty() => 2,
        Filter::Attribute(_) => 3,
        Filter::And(_) | Filter::Or(_) | Filter::Not(_) => filter.inner().iter().map(cost).max().unwrap_or(0),
        Filter::Relation { .. } | Filter::InLayer(_) | Filter::NotSeenSince(_) => 4,
        Filter::Text(_) => 5,
    }
}

/// Both lists are sorted.
fn without(all: &[Position], some: &[Position]) -> Vec<Position> {
    all.iter().merge_join_by(some, |a, b| a.cmp(b)).filter_map(EitherOrBoth::just_left).copied().collect()
}
