//! Finds the CIs that pass a filter. Each condition narrows a sorted list of positions.
//!
//! A condition can be undecided, as `ram>8` is for the value `n/a`. That is an error if the answer depends on it, and
//! only then. So the filter is tried with each such condition failing, and if there was one, again with each holding.
//! Whether there is an error thus depends neither on the order of the conditions nor on which other CIs are loaded.

use std::cell::OnceCell;

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{
    CLASS, Error, Record, Result, TYPE, Value, ValueType, fold_case, unmasked_values, visible_record,
};

use crate::compare::TextOrder;
use crate::evaluation::needs_whole_view;
use crate::matcher::Matcher;
use crate::question::Condition;
use crate::{Evaluation, Filter, Position, Related, ValueFilter};

/// One try of a filter.
#[derive(Clone, Copy)]
struct Trial<'a> {
    evaluation: &'a Evaluation<'a>,
    /// What an undecided condition is taken for.
    assumed: bool,
    /// About the first that there was.
    undecided: &'a OnceCell<Error>,
}

impl Evaluation<'_> {
    /// Those of the CIs in question that pass.
    pub fn passing(&self, filter: &Filter) -> Result<Vec<Position>> {
        self.narrow(self.among.map_or_else(|| self.graph.positions().collect(), <[Position]>::to_vec), filter)
    }

    /// Those of `cis` that pass.
    pub(crate) fn narrow(&self, cis: Vec<Position>, filter: &Filter) -> Result<Vec<Position>> {
        let (surely, undecided) = self.try_filter(cis.clone(), filter, false)?;
        let Some(first_error) = undecided else { return Ok(surely) };
        let (perhaps, _) = self.try_filter(without(&cis, &surely), filter, true)?;
        let Some(ci) = perhaps.first() else { return Ok(surely) };
        let (_, error_of_ci) = self.try_filter(vec![*ci], filter, true)?;
        Err(error_of_ci.unwrap_or(first_error).at("where"))
    }

    /// Those that pass whatever their undecided conditions would give.
    pub(crate) fn surely_passing(&self, cis: Vec<Position>, filter: &Filter) -> Result<Vec<Position>> {
        Ok(self.try_filter(cis, filter, false)?.0)
    }

    fn try_filter(&self, cis: Vec<Position>, filter: &Filter, assumed: bool) -> Result<(Vec<Position>, Option<Error>)> {
        let undecided = OnceCell::new();
        let passing = Trial { evaluation: self, assumed, undecided: &undecided }.narrow(cis, filter)?;
        Ok((passing, undecided.into_inner()))
    }
}

impl Trial<'_> {
    fn narrow(self, mut cis: Vec<Position>, filter: &Filter) -> Result<Vec<Position>> {
        let Evaluation { graph, budget, .. } = self.evaluation;
        budget.check()?;
        match filter {
            Filter::And(parts) => {
                parts.iter().sorted_by_cached_key(|part| cost(part)).try_fold(cis, |cis, it| self.narrow(cis, it))
            }
            Filter::Or(parts) if let [only] = parts.as_slice() => self.narrow(cis, only),
            Filter::Or(parts) => {
                let mut failing = cis.clone();
                for part in parts {
                    failing = without(&failing, &self.narrow(failing.clone(), part)?);
                }
                Ok(without(&cis, &failing))
            }
            Filter::Not(inner) => {
                let passing = Self { assumed: !self.assumed, ..self }.narrow(cis.clone(), inner)?;
                Ok(without(&cis, &passing))
            }
            Filter::Shared(inner) => self.narrow(cis, inner),
            Filter::Ids(ids) => {
                let named = ids.iter().filter_map(|ci| graph.position(*ci)).sorted_unstable().dedup();
                Ok(named.filter(|position| cis.binary_search(position).is_ok()).collect())
            }
            Filter::Value(filter) => self.with_value(cis, filter),
            Filter::Text(part) => self.retain(cis, |ci| self.has_text(ci, part)),
            Filter::Relation(related) => self.with_relation(cis, related),
            Filter::InLayer(position) => {
                let layer = graph.layers().get(*position);
                cis.retain(|ci| layer.is_some_and(|(_, layer)| layer.describes(graph.id(*ci))));
                Ok(cis)
            }
            Filter::NotSeenSince(time) => self.retain(cis, |ci| self.evaluation.last_seen(ci) < Some(*time)),
            Filter::ReachedBy(walk) => {
                let is_reached = graph.marks(&self.evaluation.reached_by(walk)?);
                self.retain(cis, |ci| is_reached[ci as usize])
            }
        }
    }

    fn with_value(self, cis: Vec<Position>, filter: &ValueFilter) -> Result<Vec<Position>> {
        let Evaluation { graph, among, budget, .. } = self.evaluation;
        let matcher = Matcher::new(filter).map_err(|error| error.at("where"))?;
        let column = self.evaluation.column(&filter.of, &cis)?;
        let has_bounds = filter.conditions.iter().any(Condition::is_bound);
        let order =
            if has_bounds { self.evaluation.text_order(&filter.of, &column, &cis)? } else { TextOrder::default() };
        // Where sources give an attribute several types, a bound is meant for the values of one, and the others fail.
        let suits_some = !has_bounds || column.kinds().any(|kind| matcher.suits(kind));
        if !suits_some && among.is_some() && column.distinct() > 0 {
            return Err(needs_whole_view());
        }
        let passes = |value: Value| match matcher.matches(value, order) {
            Ok(verdict) => verdict,
            Err(_) if suits_some && !matcher.suits(value.kind) => false,
            Err(misfit) => {
                self.undecided.get_or_init(|| misfit.into_error(&filter.of.name));
                self.assumed
            }
        };
        let of_all_layers = name_of_all_layers(filter);
        let passes_below = |ci: Position, name: &str| {
            let records = graph.records(ci);
            records.len() > 1 && unmasked_values(records, name).skip(1).any(passes)
        };

        let mut verdicts: Vec<Option<bool>> = vec![None; column.distinct()];
        let mut found = Vec::new();
        for ci in cis {
            let code = column.code(ci);
            let Some(verdict) = verdicts.get_mut(code as usize) else { continue };
            if verdict.is_none() {
                budget.check()?;
                *verdict = column.value_of_code(code).map(passes);
            }
            if *verdict == Some(true) || of_all_layers.is_some_and(|name| passes_below(ci, name)) {
                found.push(ci);
            }
        }
        Ok(found)
    }

    fn has_text(self, ci: Position, part: &str) -> bool {
        // One look at a whole packed record rules most CIs out.
        let may_have = |record: &Record| fold_case(record.as_packed()).contains(part);
        let records = self.evaluation.graph.records(ci);
        records.clone().any(may_have) && names_with_text(&visible_record(records), part).next().is_some()
    }

    fn with_relation(self, cis: Vec<Position>, related: &Related) -> Result<Vec<Position>> {
        let Related { leg, ways, other, .. } = related;
        let followed = self.evaluation.followed(ways)?;
        if *other == Filter::ALL {
            return self.retain(cis, |ci| followed.ends(ci, *leg).next().is_some());
        }
        let wanted = self.narrow(followed.ends_of_all(&cis, *leg), other)?;
        let is_wanted = followed.marks(&wanted, *leg);
        self.retain(cis, |ci| followed.ends(ci, *leg).any(|end| is_wanted[end as usize]))
    }

    fn retain(self, mut cis: Vec<Position>, passes: impl Fn(Position) -> bool) -> Result<Vec<Position>> {
        let budget = self.evaluation.budget;
        cis.retain(|ci| budget.check().is_ok() && passes(*ci));
        budget.check().map(|()| cis)
    }
}

/// A joined CI is of the type that each of its layers gives it. A group has only the one that it shows.
fn name_of_all_layers(filter: &ValueFilter) -> Option<&str> {
    let is_for_a_group = matches!(filter.conditions[..], [Condition::Exactly(_) | Condition::Anything]);
    filter.of.plain_attribute().filter(|name| [TYPE, CLASS].contains(name) && !is_for_a_group)
}

/// The attributes in which some item contains the folded text. The bytes of an image are no text to a reader.
pub(super) fn names_with_text<'a>(record: &'a Record, part: &str) -> impl Iterator<Item = &'a str> {
    let texts = record.iter().filter(|(_, value)| value.kind != ValueType::Image);
    let with_text = texts.filter(move |(_, value)| value.items().any(|item| fold_case(item).contains(part)));
    with_text.map(|(name, _)| name)
}

/// Cheap conditions that leave few CIs go first.
fn cost(filter: &Filter) -> u8 {
    match filter {
        Filter::Ids(_) => 0,
        Filter::Value(it) if !it.of.is_stored() => 4,
        Filter::Value(it) if it.conditions.iter().any(|each| matches!(each, Condition::OneOf(_))) => 1,
        Filter::Value(it) if it.conditions.is_empty() => 2,
        Filter::Value(_) => 3,
        Filter::And(_) | Filter::Or(_) | Filter::Not(_) | Filter::Shared(_) => {
            filter.inner().iter().map(cost).max().unwrap_or(0)
        }
        Filter::Relation(_) | Filter::InLayer(_) | Filter::NotSeenSince(_) | Filter::ReachedBy(_) => 4,
        Filter::Text(_) => 5,
    }
}

/// Both lists are sorted.
fn without(all: &[Position], some: &[Position]) -> Vec<Position> {
    all.iter().merge_join_by(some, |a, b| a.cmp(b)).filter_map(EitherOrBoth::just_left).copied().collect()
}
