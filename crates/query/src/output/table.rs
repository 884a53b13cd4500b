//! The answer to a plan as a table, whose rows are made only as they are read.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Budget, CiId, Listing, Offset, OwnedValue, Page, Result, ValueType};

use crate::column::Column;
use crate::question::{Clause, Groups};
use crate::{Evaluation, Graph, Group, Plan, Position, Reading, Stored, Term, Unlinked};

pub type Row = Vec<Option<OwnedValue>>;

/// The second is for groups that have a key with the first name.
pub(crate) const COUNT_HEADINGS: [&str; 2] = ["count", "count()"];
/// As it is, as JSON values, and as their text.
const COPIES_OF_A_ROW: usize = 3;

pub struct Table {
    pub headings: Vec<String>,
    pub rows: Box<dyn ExactSizeIterator<Item = Row> + Send>,
    /// The CI of each row. Groups have none.
    pub cis: Vec<CiId>,
    /// The columns that hold a group's key. `None` if the rows are CIs.
    pub(super) keys: Option<std::ops::Range<usize>>,
    /// The number of rows, with those that were not wanted.
    pub total: usize,
    /// Why rows may be missing.
    pub unlinked: Vec<Unlinked>,
}

/// What the cells of one column are made from.
struct Cells {
    source: Source,
    /// `None` for a CI's own value.
    holders: Option<Arc<Holders>>,
}

enum Source {
    Id,
    /// It is read from the records, as a column of the graph would stay in memory for the sake of one export.
    Stored(Stored),
    Computed(Arc<Column>),
}

/// The CIs to which a path leads.
struct Holders {
    by_row: Vec<Vec<Position>>,
    all: Vec<Position>,
    /// The path can lead to several, so a cell is a list.
    are_many: bool,
}

impl Table {
    /// The table keeps the evaluation's graph, and so needs no database any more.
    pub fn new(plan: &Plan, evaluation: &Evaluation, page: Page<Offset>) -> Result<Self> {
        let table = match &plan.groups {
            Some(groups) => Self::of_groups(groups, evaluation.groups(&plan.search.filter, groups, page)?),
            None => Self::of_cis(&plan.columns, evaluation, page.of(evaluation.sorted(&plan.search)?.iter().copied())),
        }?;
        Ok(Self { unlinked: evaluation.unlinked_in(&plan.search.filter)?, ..table })
    }

    fn of_cis(
        terms: &[Term],
        evaluation: &Evaluation,
        Listing { items: cis, total }: Listing<Position>,
    ) -> Result<Self> {
        let mut by_path: HashMap<Vec<_>, Arc<Holders>> = HashMap::default();
        let mut columns = Vec::new();
        for term in terms {
            let path = term.path.iter().map(|related| related.path_name()).collect_vec();
            if !path.is_empty() && !by_path.contains_key(&path) {
                by_path.insert(path.clone(), Arc::new(Holders::new(term, evaluation, &cis)?));
            }
            columns.push(Cells::new(term, by_path.get(&path).cloned(), evaluation, &cis)?);
        }
        let graph = Arc::clone(evaluation.graph);
        let ids = cis.iter().map(|ci| graph.id(*ci)).collect_vec();
        let row = move |row: usize| columns.iter().map(|column| column.cell(&graph, row, cis[row])).collect();
        let headings = terms.iter().map(|term| term.selector.name.clone()).collect();
        Ok(Self {
            headings,
            rows: Box::new((0..ids.len()).map(row)),
            cis: ids,
            keys: None,
            total,
            unlinked: Vec::new(),
        })
    }

    fn of_groups(groups: &Groups<Term>, Listing { items, total }: Listing<Group>) -> Result<Self> {
        let mut headings = groups.by.iter().map(|term| term.selector.name.clone()).collect_vec();
        let is_taken = headings.iter().any(|heading| heading == COUNT_HEADINGS[0]);
        headings.push(COUNT_HEADINGS[usize::from(is_taken)].to_owned());
        headings.extend(groups.sums.iter().map(|term| sum_heading(&term.selector.name)));
        let rows: Vec<Row> = items.into_iter().map(group_row).try_collect()?;
        Ok(Self {
            headings,
            rows: Box::new(rows.into_iter()),
            cis: Vec::new(),
            keys: Some(0..groups.by.len()),
            total,
            unlinked: Vec::new(),
        })
    }

    /// The next row, for a reader that holds all its rows in memory, in some form, until the request ends.
    pub fn keep_row(&mut self, budget: &Budget) -> Result<Option<Row>> {
        let row = self.rows.next();
        budget.borrow(row.as_ref().map_or(0, row_bytes) * COPIES_OF_A_ROW)?;
        Ok(row)
    }

    /// For a row that is a group, the conditions that leave exactly its CIs.
    pub fn conditions_of(&self, row: &Row) -> Option<Vec<String>> {
        let condition = |column: usize| {
            let key = row[column].as_ref().and_then(|key| key.values.first());
            Clause::for_key(&self.headings[column], key.map(String::as_str)).to_string()
        };
        Some(self.keys.clone()?.map(condition).collect())
    }

    /// The position of a column that was asked for.
    pub(super) fn column(&self, heading: &str) -> Option<usize> {
        self.headings.iter().position(|each| each == heading)
    }
}

impl Holders {
    fn new(term: &Term, evaluation: &Evaluation, cis: &[Position]) -> Result<Self> {
        let mut route = evaluation.route(cis, &term.path)?;
        let mut by_row = Vec::with_capacity(cis.len());
        for ci in cis {
            let holders = by_row.push_mut(route.holders(*ci));
            evaluation.budget.borrow(size_of_val(holders) + holders.capacity() * size_of::<Position>())?;
        }
        let are_many = term.path.iter().any(|related| !related.is_one);
        Ok(Self { by_row, all: route.reached(cis).to_vec(), are_many })
    }
}

impl Cells {
    fn new(term: &Term, holders: Option<Arc<Holders>>, evaluation: &Evaluation, cis: &[Position]) -> Result<Self> {
        let source = match &term.selector.reading {
            Reading::Id => Source::Id,
            Reading::Stored(stored) => Source::Stored(stored.clone()),
            Reading::Count(_) | Reading::LastSeen => {
                let column = evaluation.column(&term.selector, holders.as_ref().map_or(cis, |it| &it.all))?;
                evaluation.budget.borrow(column.bytes())?;
                Source::Computed(column)
            }
        };
        Ok(Self { source, holders })
    }

    fn cell(&self, graph: &Graph, row: usize, ci: Position) -> Option<OwnedValue> {
        let Some(holders) = &self.holders else { return self.source.value(graph, ci) };
        let mut values = holders.by_row[row].iter().filter_map(|holder| self.source.value(graph, *holder));
        let mut cell = values.next()?;
        for OwnedValue { kind, values, .. } in values {
            // Parts of JSON may differ in type.
            cell.kind = if kind == cell.kind { kind } else { ValueType::Text };
            cell.values.extend(values);
        }
        cell.is_array |= holders.are_many;
        Some(cell)
    }
}

impl Source {
    fn value(&self, graph: &Graph, ci: Position) -> Option<OwnedValue> {
        match self {
            Self::Id => Some(scalar(ValueType::Text, graph.id(ci))),
            Self::Stored(stored) => stored.value(graph, ci),
            Self::Computed(column) => column.value(ci).map(OwnedValue::from),
        }
    }
}

pub(crate) fn sum_heading(name: &str) -> String {
    format!("sum({name})")
}

pub fn row_bytes(row: &Row) -> usize {
    let texts = row.iter().flatten().flat_map(|cell| &cell.values);
    size_of_val(row.as_slice()) + texts.map(|text| size_of::<String>() + text.len()).sum::<usize>()
}

fn group_row(Group { key: mut row, count, sums, .. }: Group) -> Result<Row> {
    row.push(Some(scalar(ValueType::Integer, count)));
    for sum in sums {
        row.push(sum?.value());
    }
    Ok(row)
}

pub(super) fn scalar(kind: ValueType, value: impl ToString) -> OwnedValue {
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
