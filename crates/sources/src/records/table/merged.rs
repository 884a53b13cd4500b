//! A cell that is merged over several rows has its value in each of them, as a reader of the sheet sees it.

use std::collections::BTreeMap;
use std::ops::Range;

use calamine::Dimensions;
use foldhash::HashMap;

use super::cells::Cell;

pub(super) struct MergedCells {
    /// For the row and column of each merged cell, its last row.
    last_rows: HashMap<(u32, usize), u32>,
    /// For each column, the latest merged cell that has a value, and its last row.
    open: BTreeMap<usize, (Cell, u32)>,
}

impl MergedCells {
    pub fn new(ranges: Vec<Dimensions>) -> Self {
        let last_rows = ranges.into_iter().map(|Dimensions { start, end }| ((start.0, start.1 as usize), end.0));
        Self { last_rows: last_rows.collect(), open: BTreeMap::new() }
    }

    pub fn note(&mut self, cell: &Cell) {
        if let Some(last_row) = self.last_rows.get(&(cell.row, cell.column)) {
            self.open.insert(cell.column, (cell.clone(), *last_row));
        }
    }

    /// The cells from above that reach into this row, in these columns.
    pub fn reaching(&mut self, row: u32, columns: Range<usize>) -> Vec<Cell> {
        if columns.is_empty() {
            return Vec::new();
        }
        self.open.extract_if(columns.clone(), |_, (_, last_row)| *last_row < row).for_each(drop);
        self.open.range(columns).map(|(_, (cell, _))| cell.clone()).collect()
    }
}
