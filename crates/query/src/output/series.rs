//! The tables that one question gives at several times, as one table.

use chrono::SecondsFormat;
use itertools::Itertools;
use stratigraph_model::{Budget, Listing, Offset, Page, Result, Time, ValueType};

use super::table::{Row, Table, row_bytes, scalar};

/// The second is for groups that have a key with the first name.
pub(crate) const TIME_HEADINGS: [&str; 2] = ["time", "time()"];

/// The times are added from the last backwards.
#[derive(Default)]
pub struct SeriesTable {
    headings: Vec<String>,
    keys: usize,
    by_time: Vec<Vec<Row>>,
}

impl SeriesTable {
    /// `table` has groups.
    pub fn add_earlier(&mut self, time: Time, table: Table, budget: &Budget) -> Result<()> {
        let time = scalar(ValueType::DateTimeWithOffset, time.to_rfc3339_opts(SecondsFormat::AutoSi, true));
        let rows = self.by_time.push_mut(Vec::new());
        for mut row in table.rows {
            row.insert(0, Some(time.clone()));
            budget.spend(row_bytes(&row))?;
            rows.push(row);
        }
        self.keys = table.keys.map_or(0, |keys| keys.len());
        self.headings = table.headings;
        Ok(())
    }

    pub fn finish(mut self, is_descending: bool, page: Page<Offset>) -> Table {
        let is_taken = self.headings.iter().any(|heading| heading == TIME_HEADINGS[0]);
        self.headings.insert(0, TIME_HEADINGS[usize::from(is_taken)].to_owned());
        if !is_descending {
            self.by_time.reverse();
        }
        let Listing { items, total } = page.of(self.by_time.into_iter().flatten().collect_vec().into_iter());
        let keys = Some(1..1 + self.keys);
        Table {
            headings: self.headings,
            rows: Box::new(items.into_iter()),
            cis: Vec::new(),
            keys,
            total,
            unlinked: Vec::new(),
        }
    }
}
