//! The answer to a question, whose rows are made only as they are read.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Budget, CiId, Listing, Offset, OwnedValue, Page, Result, ValueType, visible_value};

use super::names::Term;
use super::question::{Question, Shape};
use crate::{Evaluation, Graph, Group, GroupKey, Grouping, Position, Selector};

pub type Row = Vec<Option<OwnedValue>>;

/// As it is, as JSON values, and as their text.
const COPIES_OF_A_ROW: usize = 3;

pub struct Table {
    pub headings: Vec<String>,
    pub rows: Box<dyn ExactSizeIterator<Item = Row> + Send>,
    /// The CI of each row. Groups have none.
    pub cis: Vec<CiId>,
    /// The number of rows, with those that were not wanted.
    pub total: usize,
}

enum Column {
    Id,
    Own(Selector),
    /// With the CIs to which the relation leads, for each row.
    Related {
        selector: Selector,
        ends: Vec<Vec<Position>>,
        is_many: bool,
    },
}

impl Table {
    /// `graph` is the evaluation's. The table keeps it, and so needs no database any more.
    pub fn new(question: Question, evaluation: &Evaluation, graph: Arc<Graph>, page: Page<Offset>) -> Result<Self> {
        let Question { search, headings, shape } = question;
        match shape {
            Shape::Cis(terms) => {
                let Listing { items: cis, total } = page.of(evaluation.sorted(&search)?.iter().copied());
                let columns: Vec<Column> =
                    terms.into_iter().map(|term| Column::new(term, evaluation, &cis)).try_collect()?;
                let ids = cis.iter().map(|ci| graph.id(*ci)).collect_vec();
                let row = move |row: usize| columns.iter().map(|column| column.cell(&graph, row, cis[row])).collect();
                Ok(Self { headings, rows: Box::new((0..ids.len()).map(row)), cis: ids, total })
            }
            Shape::Groups { by, sums } => {
                let grouping = Grouping {
                    filter: search.filter,
                    by: by
                        .into_iter()
                        .map(|term| GroupKey { selector: term.selector, through: term.through })
                        .collect(),
                    of: sums.into_iter().map(|term| term.selector).collect(),
                    is_largest_first: false,
                };
                let Listing { items: groups, total } = evaluation.groups(&grouping, page)?;
                Ok(Self { headings, rows: Box::new(groups.into_iter().map(group_row)), cis: Vec::new(), total })
            }
        }
    }

    /// The next row, for a reader that holds all its rows in memory, in some form, until the request ends.
    pub fn keep_row(&mut self, budget: &Budget) -> Result<Option<Row>> {
        let row = self.rows.next();
        budget.borrow(row.as_ref().map_or(0, row_bytes) * COPIES_OF_A_ROW)?;
        Ok(row)
    }

    /// The position of a column that was asked for.
    pub(super) fn column(&self, heading: &str) -> Option<usize> {
        self.headings.iter().position(|each| each == heading)
    }
}

impl Column {
    fn new(term: Option<Term>, evaluation: &Evaluation, cis: &[Position]) -> Result<Self> {
        Ok(match term {
            None => Self::Id,
            Some(Term { selector, through: None, .. }) => Self::Own(selector),
            Some(Term { selector, through: Some(related), is_many, .. }) => {
                let ends = evaluation.ends(cis, &related)?;
                evaluation.budget.borrow(ends.iter().map(|ends| size_of_val(ends) + size_of_val(&**ends)).sum())?;
                Self::Related { selector, ends, is_many }
            }
        })
    }

    fn cell(&self, graph: &Graph, row: usize, ci: Position) -> Option<OwnedValue> {
        match self {
            Self::Id => Some(scalar(ValueType::Text, graph.id(ci))),
            Self::Own(selector) => value_of(graph, ci, selector),
            Self::Related { selector, ends, is_many: false } => value_of(graph, *ends[row].first()?, selector),
            Self::Related { selector, ends, is_many: true } => {
                let values = ends[row].iter().filter_map(|end| value_of(graph, *end, selector)).collect_vec();
                let kind = values.first()?.kind;
                Some(OwnedValue { kind, is_array: true, values: values.into_iter().flat_map(|it| it.values).collect() })
            }
        }
    }
}

/// It reads the records, as a column of the graph would stay in memory for the sake of one export.
fn value_of(graph: &Graph, ci: Position, selector: &Selector) -> Option<OwnedValue> {
    match &selector.field {
        Some(field) => field.read(field.winner(graph.layered_records(ci))?, |value| OwnedValue::from(value)).ok()?,
        None => visible_value(graph.records(ci), &selector.name).map(OwnedValue::from),
    }
}

pub fn row_bytes(row: &Row) -> usize {
    let texts = row.iter().flatten().flat_map(|cell| &cell.values);
    size_of_val(row.as_slice()) + texts.map(|text| size_of::<String>() + text.len()).sum::<usize>()
}

fn group_row(group: Group<OwnedValue>) -> Row {
    let sums = group
        .aggregates
        .iter()
        .map(|it| (it.numbers > 0 && it.sum.is_finite()).then(|| scalar(ValueType::Double, it.sum)));
    group.key.into_iter().chain([Some(scalar(ValueType::Integer, group.count))]).chain(sums).collect()
}

fn scalar(kind: ValueType, value: impl ToString) -> OwnedValue {
    OwnedValue { kind, is_array: false, values: vec![value.to_string()] }
}

/// A cell as one text. The items of a list are parted by commas.
pub(super) fn text_of(cell: Option<OwnedValue>) -> String {
    match cell.map(|value| value.values).unwrap_or_default() {
        mut only if only.len() == 1 => only.swap_remove(0),
        items => items.join(", "),
    }
}

/// The first item of a cell, unless it is empty.
pub(super) fn first_item(row: &Row, column: Option<usize>) -> Option<&str> {
    row[column?].as_ref()?.values.first().map(|item| item.trim()).filter(|item| !item.is_empty())
}
