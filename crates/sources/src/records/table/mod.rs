//! Tables, from CSV or a workbook: a header, and under it rows of text.
//!
//! Both kinds of file yield plain [`Rows`]. All rules about headers and rows are here, so a workbook gives the same
//! table as its CSV twin.

mod cells;
mod delimited;
mod header;
mod measure;
mod measure_xls;
mod merged;
mod number_format;
mod ods_styles;
mod read_ahead;
mod workbook;

use std::cmp::Ordering;

use csv::StringRecord;
use stratigraph_model::{Budget, Error, Result, quoted};

pub use self::header::{Header, attribute_name};
use super::{Reading, Syntax};

/// A last row with one of these as its key sums up the others.
const TOTALS: [&str; 4] = ["total", "totals", "grand_total", "sum"];

pub struct Table<'a> {
    pub header: Header,
    pub sheet: Option<&'a str>,
    rows: &'a mut dyn Rows,
}

#[derive(Default)]
pub struct Row {
    /// The line or row where it starts, from 1.
    pub number: u64,
    cells: StringRecord,
    /// The columns in which a workbook has something else than text, in order.
    kinds: Vec<(usize, CellKind)>,
    /// The columns in which a workbook has a number with a format, each with the number alone, in order.
    bare_numbers: Vec<(usize, String)>,
    /// The file ends in this row, without a line end.
    is_unterminated: bool,
    /// It is the last row, and a total or a footer.
    is_total: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CellKind {
    Text,
    /// A number or a date, whose text we wrote ourselves.
    Number,
    /// Such as `#N/A`. Its value is unknown.
    Error,
}

trait Rows {
    /// Overwrites `row` with the next one, and tells whether there was one.
    fn read(&mut self, row: &mut Row) -> Result<bool>;
}

/// Finds the header that has all the `key` columns, and hands the table to `take`.
pub fn open<T>(
    bytes: &[u8],
    syntax: Syntax,
    reading: &Reading,
    key: &[String],
    budget: &Budget,
    take: impl FnOnce(Table) -> Result<T>,
) -> Result<T> {
    reading.check(syntax)?;
    match syntax {
        Syntax::Xlsx => workbook::open(bytes, reading.sheet.as_deref(), key, budget, take),
        _ => delimited::open(&reading.decode(bytes, syntax)?, &reading.delimiters()?, key, take),
    }
}

impl Table<'_> {
    /// What the user's program calls a row.
    pub fn unit(&self) -> &'static str {
        if self.sheet.is_some() { "row" } else { "line" }
    }

    /// The file and the sheet, for messages.
    pub fn name(&self, file: &str) -> String {
        match self.sheet {
            Some(sheet) => format!("{}, sheet {}", quoted(file), quoted(sheet)),
            None => quoted(file),
        }
    }

    /// Visits each row that has values and is no repeat of the header.
    pub fn for_each_row(&mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut row = Row::default();
        let mut next = Row::default();
        let mut has_short_rows = false;
        let mut lengths = Lengths::default();
        let mut has_row = self.read_record(&mut row)?;
        while has_row {
            has_row = self.read_record(&mut next)?;
            let is_short = row.cells.len() < self.header.width();
            if is_short && row.is_unterminated && !has_short_rows {
                return Err(Error::invalid(format_args!(
                    "line {} has {} of {} cells and no line end, so the file looks cut. If it is whole, end that line",
                    row.number,
                    row.cells.len(),
                    self.header.width()
                )));
            }
            has_short_rows |= is_short;
            if self.sheet.is_none() {
                lengths.check(&row, self.header.cell_count)?;
            }
            row.is_total = !has_row && self.header.key.iter().any(|column| is_total(row.text(*column)));
            visit(&row)?;
            std::mem::swap(&mut row, &mut next);
        }
        Ok(())
    }

    fn read_record(&mut self, row: &mut Row) -> Result<bool> {
        while self.rows.read(row)? {
            if row.is_blank() || self.header.is_repeated_by(row) {
                continue;
            }
            let beyond = (self.header.width()..row.cells.len()).find(|column| !row.text(*column).is_empty());
            let Some(column) = beyond else { return Ok(true) };
            let advice = match self.sheet {
                Some(_) => "Give that column a heading, or clear the cell",
                None => "Give that column a heading, or put a value that has the delimiter in quotes",
            };
            return Err(Error::invalid(format_args!(
                "{} {}, column {}: a value stands beyond the last heading of {} {}. {advice}",
                self.unit(),
                row.number,
                column_letters(column),
                self.unit(),
                self.header.number
            )));
        }
        Ok(false)
    }
}

/// A delimiter too many moves the cells behind it, which shows in nothing else if the last of them is empty. Some
/// programs end every line but the header with a delimiter, so long lines are a fault only beside exact ones.
#[derive(Default)]
struct Lengths {
    first_long: Option<u64>,
    first_exact: Option<u64>,
}

impl Lengths {
    fn check(&mut self, row: &Row, of_header: usize) -> Result<()> {
        match row.cells.len().cmp(&of_header) {
            Ordering::Greater => _ = self.first_long.get_or_insert(row.number),
            Ordering::Equal => _ = self.first_exact.get_or_insert(row.number),
            Ordering::Less => {}
        }
        let Some((long, exact)) = self.first_long.zip(self.first_exact) else { return Ok(()) };
        Err(Error::invalid(format_args!(
            "line {long} has more cells than the header and line {exact}, so some may have moved. Put a value that has \
             the delimiter in quotes, or take the delimiter off the line's end"
        )))
    }
}

impl Row {
    /// A cell's text, trimmed. A short row ends in empty cells.
    pub fn text(&self, column: usize) -> &str {
        let is_invisible = |letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}');
        self.cells.get(column).unwrap_or_default().trim_matches(is_invisible)
    }

    /// As [`Self::text`], but without what a number's format has added.
    pub fn bare_text(&self, column: usize) -> &str {
        let found = self.bare_numbers.binary_search_by_key(&column, |(each, _)| *each);
        found.map_or_else(|_| self.text(column), |position| &self.bare_numbers[position].1)
    }

    pub fn kind(&self, column: usize) -> CellKind {
        let found = self.kinds.binary_search_by_key(&column, |(each, _)| *each);
        found.map_or(CellKind::Text, |position| self.kinds[position].1)
    }

    pub fn is_total(&self) -> bool {
        self.is_total
    }

    /// Overwrites `bytes` with all that its cells hold. Two rows have the same bytes only if they have the same cells.
    pub fn write_content(&self, bytes: &mut Vec<u8>) {
        // UTF-8 has none of these bytes.
        const CELL_END: u8 = 0xff;
        const KIND: u8 = 0xfe;
        const BARE_NUMBER: u8 = 0xfd;
        bytes.clear();
        for cell in self.cells.as_byte_record() {
            bytes.extend_from_slice(cell);
            bytes.push(CELL_END);
        }
        for (column, kind) in &self.kinds {
            bytes.extend([KIND, *kind as u8]);
            bytes.extend(column.to_le_bytes());
        }
        for (column, number) in &self.bare_numbers {
            bytes.push(BARE_NUMBER);
            bytes.extend(column.to_le_bytes());
            bytes.extend_from_slice(number.as_bytes());
        }
    }

    fn is_blank(&self) -> bool {
        (0..self.cells.len()).all(|column| self.text(column).is_empty())
    }
}

fn is_total(key: &str) -> bool {
    let is_psqls_count = key.starts_with('(') && (key.ends_with(" rows)") || key == "(1 row)");
    is_psqls_count || key == "```" || TOTALS.contains(&attribute_name(key).as_str())
}

/// `A` for 0, and `AA` for 26.
pub fn column_letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    match column / 26 {
        0 => last.to_string(),
        before => format!("{}{last}", column_letters(before - 1)),
    }
}
