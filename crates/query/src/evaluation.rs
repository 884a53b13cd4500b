//! All that a question is answered from, and the columns of its values.

use std::sync::Arc;

use chrono::SecondsFormat;
use itertools::Itertools;
use stratigraph_model::{Budget, Cause, Error, Result, Sightings, Time, ValueType};

use crate::column::Column;
use crate::compare::{TextOrder, ambiguity};
use crate::question::CompareAs;
use crate::{Graph, Position, Reading, Selector};

#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    pub graph: &'a Arc<Graph>,
    /// The CIs that the question is about, if the graph has only those and their neighbours.
    ///
    /// An answer that would depend on other CIs then fails with [`Cause::NeedsWholeView`].
    pub among: Option<&'a [Position]>,
    /// Those of each layer, if the question asks when CIs were seen.
    pub sightings: &'a [Sightings],
    pub budget: &'a Budget,
}

impl Evaluation<'_> {
    /// It has the values of at least these CIs.
    pub(crate) fn column(&self, selector: &Selector, cis: &[Position]) -> Result<Arc<Column>> {
        let mut texts = Vec::new();
        let kind = match &selector.reading {
            Reading::Stored(stored) => return self.graph.column(stored, selector.compare_as, self.budget),
            Reading::Count(path) => {
                let mut route = self.route(cis, path)?;
                for ci in cis {
                    self.budget.check()?;
                    texts.push((*ci, route.count(*ci).to_string()));
                }
                ValueType::Integer
            }
            Reading::LastSeen => {
                let text = |time: Time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
                texts.extend(cis.iter().filter_map(|ci| Some((*ci, text(self.last_seen(*ci)?)))));
                ValueType::DateTimeWithOffset
            }
            Reading::Id => {
                texts.extend(cis.iter().map(|ci| (*ci, self.graph.id(*ci).to_string())));
                ValueType::Text
            }
        };
        Ok(Arc::new(Column::computed(self.graph, kind, texts)))
    }

    /// How the column's text is ordered, as far as that matters for these CIs.
    ///
    /// It is what the values of all the selector's peers give, whichever CIs are asked about. The others are looked at
    /// only if they could change it.
    pub(crate) fn text_order(&self, selector: &Selector, column: &Column, cis: &[Position]) -> Result<TextOrder> {
        // Whether words come after typed numbers in a descending order depends on the other texts too.
        if self.among.is_some() && !column.kinds().map(|kind| CompareAs::of_type(kind).is_some()).all_equal() {
            return Err(needs_whole_view());
        }
        let Some(of_all) = column.text_order() else { return Ok(TextOrder::default()) };
        match (self.among, &selector.peers) {
            (Some(_), _) if column.text_order_among(cis).is_none() => Ok(TextOrder::default()),
            (Some(_), _) => Err(needs_whole_view()),
            (None, Some(peers)) if !of_all.is_pure() => {
                column.text_order_of(peers, || self.surely_passing(self.graph.positions().collect(), peers))
            }
            (None, _) => Ok(of_all),
        }
    }

    /// As [`Self::text_order`], for CIs that are to be sorted. A value with two meanings has no place among them.
    pub(crate) fn sorting_order(&self, selector: &Selector, column: &Column, cis: &[Position]) -> Result<TextOrder> {
        let order = self.text_order(selector, column, cis)?;
        if !order.has_ambiguous {
            return Ok(order);
        }
        let mut items = cis.iter().filter_map(|ci| column.value(*ci)?.items().next());
        items.find_map(|item| ambiguity(item, &selector.name)).map_or(Ok(order), Err)
    }

    /// When any layer last saw the CI.
    pub(crate) fn last_seen(&self, ci: Position) -> Option<Time> {
        let id = self.graph.id(ci);
        let layers = self.graph.layers().iter().map(|(_, layer)| layer).zip(self.sightings);
        let knowing = layers.filter(|(layer, _)| layer.describes(id));
        knowing.filter_map(|(layer, times)| times.last_seen(id, &layer.record(id).cloned().unwrap_or_default())).max()
    }
}

pub(crate) fn needs_whole_view() -> Error {
    Error::invalid("the answer depends on all CIs").because(Cause::NeedsWholeView)
}
