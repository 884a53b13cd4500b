//! Finds a table's header, and makes attribute names of its headings.

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Code, Error, Message, Result, Setting, message, quoted};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Row, Rows, column_letters};
use crate::records::listed;

/// What stands above a header is a title or a few notes.
const MAX_ROWS_SEARCHED: usize = 1000;
/// A value far to the right makes a row of many empty cells.
const MAX_CELLS_SEARCHED: usize = 50_000;
/// As in Excel.
const MAX_COLUMNS: usize = 16_384;

#[derive(Clone)]
pub struct Header {
    /// Its line or row.
    pub number: u64,
    /// With the empty ones at its end.
    pub(super) cell_count: usize,
    /// Up to the last one that is not empty.
    headings: Vec<String>,
    /// Each column's attribute. No two are the same.
    pub names: Vec<String>,
    /// The columns of the key.
    pub key: Vec<usize>,
}

/// The end of a search for a header.
pub(super) enum Search {
    Found(Header),
    /// No row has the key. These are the texts of the fullest one, which is most likely the header.
    Missing(Vec<String>),
}

impl Header {
    /// Reads up to the first row that has all the columns of `key`.
    pub(super) fn find(rows: &mut dyn Rows, key: &[String]) -> Result<Search> {
        let mut row = Row::default();
        let mut fullest = Vec::new();
        let mut cells = 0;
        for _ in 0..MAX_ROWS_SEARCHED {
            if cells > MAX_CELLS_SEARCHED || !rows.read(&mut row)? {
                break;
            }
            cells += row.cells.len();
            if row.cells.len() > MAX_COLUMNS {
                let message = format!("line {} has more than {MAX_COLUMNS} columns", row.number);
                return Err(Error::new(Code::LimitExceeded, message));
            }
            let mut header = Self::of(&row);
            if let Some(columns) = key.iter().map(|field| header.position(field)).collect()
                && header.width() > 0
            {
                header.key = columns;
                return Ok(Search::Found(header));
            }
            header.headings.retain(|heading| !heading.is_empty());
            if header.width() > fullest.len() {
                fullest = header.headings;
            }
        }
        Ok(Search::Missing(fullest))
    }

    fn of(row: &Row) -> Self {
        let width = (0..row.cells.len()).rfind(|column| !row.text(*column).is_empty()).map_or(0, |last| last + 1);
        let headings = (0..width).map(|column| row.text(column).to_owned()).collect_vec();
        Self {
            number: row.number,
            cell_count: row.cells.len(),
            names: unique_names(&headings),
            headings,
            key: Vec::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.headings.len()
    }

    /// The column with this heading or name.
    pub fn position(&self, field: &str) -> Option<usize> {
        let lower = field.trim().to_lowercase();
        let name = attribute_name(field);
        (self.headings.iter().position(|heading| heading == field.trim()))
            .or_else(|| self.headings.iter().position(|heading| heading.to_lowercase() == lower))
            .or_else(|| self.names.iter().position(|each| *each == name))
    }

    /// As [`Self::position`], for a column that must be there.
    pub fn column(&self, field: &str) -> Result<usize> {
        self.position(field).ok_or_else(|| {
            let headings = self.headings.iter().filter(|heading| !heading.is_empty()).map(|heading| quoted(heading));
            Error::invalid(format_args!("there is no column {}; the headings are {}", quoted(field), listed(headings)))
        })
    }

    /// `column C ("RAM")`
    pub fn describe(&self, column: usize) -> String {
        format!("column {} ({})", column_letters(column), quoted(&self.headings[column]))
    }

    /// The earlier column that has the name which this one would have had.
    pub fn namesake(&self, column: usize) -> Option<usize> {
        let wanted = attribute_name(&self.headings[column]);
        (wanted != self.names[column]).then(|| self.names.iter().position(|name| *name == wanted))?
    }

    pub(super) fn is_repeated_by(&self, row: &Row) -> bool {
        let is_same = |(column, heading): (usize, &String)| row.text(column).eq_ignore_ascii_case(heading);
        // In a header of two rows, the key's heading is merged over both.
        let has_key_headings = !self.key.is_empty() && self.key.iter().all(|it| row.text(*it) == self.headings[*it]);
        row.number == self.number + 1 && has_key_headings && row.cells.len() <= self.width() && self.width() > 1
            || self.headings.iter().enumerate().all(is_same)
                && (self.width()..row.cells.len()).all(|it| row.text(it).is_empty())
    }
}

/// The error for a table in which no row has the key.
pub(super) fn no_header(key: &[String], fullest: &[String]) -> Error {
    if fullest.is_empty() {
        return Error::invalid("it is empty, without even a header");
    }
    let key = key.iter().map(|field| quoted(field)).join(" and ");
    let headings = listed(fullest.iter().map(|heading| quoted(heading)));
    let advice = match fullest {
        [only] if only.contains('\0') => message![". It seems to need ", Setting::Encoding, " utf-16le"],
        [_] => message![". If those are several, name what parts them with ", Setting::Delimiter],
        _ => Message::default(),
    };
    Error::invalid(format_args!("no row has the key's column {key}; the headings seem to be {headings}")).then(advice)
}

/// `Serial No.` gives `serial_no`, and `CPU %` gives `cpu_percent`.
pub fn attribute_name(heading: &str) -> String {
    let lower = heading.to_lowercase().replace('%', " percent ");
    let lower = if lower.is_ascii() { lower } else { lower.nfc().collect() };
    let is_in_word = |letter: char| letter.is_alphanumeric() || is_combining_mark(letter);
    lower.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty()).join("_")
}

fn unique_names(headings: &[String]) -> Vec<String> {
    let wanted = |(column, heading): (usize, &String)| match attribute_name(heading) {
        name if name.is_empty() => format!("column_{}", column_letters(column).to_lowercase()),
        name => name,
    };
    let mut names = headings.iter().enumerate().map(wanted).collect_vec();
    // For each name that is taken, how many columns have asked for it.
    let mut uses: HashMap<String, usize> = names.iter().map(|name| (name.clone(), 0)).collect();
    for name in &mut names {
        let mut count = uses.get(name).map_or(1, |count| count + 1);
        while count > 1 && uses.contains_key(&format!("{name}_{count}")) {
            count += 1;
        }
        uses.insert(name.clone(), count);
        if count > 1 {
            *name = format!("{name}_{count}");
        }
    }
    names
}
