//! The rows of a CSV file.

use std::cmp::Reverse;

use csv::{Reader, ReaderBuilder};
use stratigraph_model::{Error, Result, without_formula_guard};

use super::header::{Header, Search, no_header};
use super::read_ahead::read_ahead;
use super::{Row, Rows, Table, column_letters};

const UNCLOSED: &str = "a quote is not closed. Close it";
/// A shorter file is not worth a second thread.
const LEAST_BYTES_TO_READ_AHEAD: usize = 1 << 20;

struct Lines<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    delimiter: u8,
    /// What ends a line: a line feed, or in old Macs' files a carriage return.
    line_end: u8,
    /// The line at the reader's position.
    line: u64,
}

/// Of the `delimiters`, the one counts that yields the first header, and then the widest.
pub(super) fn open<T>(
    text: &str,
    delimiters: &[u8],
    key: &[String],
    take: impl FnOnce(Table) -> Result<T>,
) -> Result<T> {
    let mut found = Vec::new();
    let mut fullest = Vec::new();
    let mut first_fault = None;
    for delimiter in delimiters {
        let mut lines = Lines::new(text, *delimiter);
        match Header::find(&mut lines, key) {
            Ok(Search::Found(header)) => found.push((header, lines)),
            Ok(Search::Missing(texts)) if texts.len() > fullest.len() => fullest = texts,
            Ok(Search::Missing(_)) => {}
            Err(fault) => first_fault = first_fault.or(Some(fault)),
        }
    }
    match found.into_iter().min_by_key(|(header, _)| (header.number, Reverse(header.width()))) {
        Some((header, lines)) if text.len() >= LEAST_BYTES_TO_READ_AHEAD => {
            read_ahead(lines, |rows| take(Table { header, sheet: None, rows }))
        }
        Some((header, mut lines)) => take(Table { header, sheet: None, rows: &mut lines }),
        None => Err(first_fault.filter(|_| fullest.len() < 2).unwrap_or_else(|| no_header(key, &fullest))),
    }
}

impl<'a> Lines<'a> {
    fn new(text: &'a str, delimiter: u8) -> Self {
        let reader =
            ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
        let line_end = if text.contains('\n') { b'\n' } else { b'\r' };
        Self { text, reader, delimiter, line_end, line: 1 }
    }

    fn count_lines(&mut self, text: &str) {
        self.line += memchr::memchr_iter(self.line_end, text.as_bytes()).count() as u64;
    }

    /// The library forgives any use of quotes. A stray one would swallow the rows after it, which would then be
    /// removed, so a row with quotes is checked here, and read anew: people type a space before an opening one.
    fn read_quoted(&self, written: &str, row: &mut Row) -> Result<()> {
        let delimiter = char::from(self.delimiter);
        let is_padding = |letter: char| letter == ' ' && letter != delimiter;
        let mut rest = Some(written.trim_end_matches(['\r', '\n']));
        row.cells.clear();
        let mut follows_quoted = false;
        while let Some(text) = rest {
            let (quoted, after) = match text.trim_start_matches(is_padding).strip_prefix('"') {
                Some(inner) => split_at_closing_quote(inner).ok_or_else(|| badly_quoted(row, UNCLOSED))?,
                None => ("", text),
            };
            let (plain, others) = after.split_once(delimiter).map_or((after, None), |(cell, rest)| (cell, Some(rest)));
            // A lone quote in two rows, as a ditto mark, makes one valid cell of all that is between them.
            let is_ditto = quoted.starts_with(['\r', '\n', delimiter])
                && quoted.ends_with(delimiter)
                && quoted.contains(['\r', '\n']);
            if is_ditto || plain.contains(['\r', '\n']) || quoted.contains(['\r', '\n']) && !plain.trim().is_empty() {
                return Err(badly_quoted(row, UNCLOSED));
            }
            let is_quoted = after.len() < text.len();
            // In `"Dell 24", black"`, the second quote was meant as text, and the third to close the cell.
            let closes_late = follows_quoted && plain.ends_with('"') && plain.matches('"').count() % 2 == 1;
            follows_quoted = is_quoted;
            if is_quoted && plain.contains('"') || closes_late {
                return Err(badly_quoted(row, "a quoted cell goes on behind its closing quote"));
            }
            if quoted.is_empty() {
                row.cells.push_field(plain);
            } else if plain.trim().is_empty() {
                row.cells.push_field(&quoted.replace("\"\"", "\"").replace("\r\n", "\n"));
            } else {
                // In `"Blue" rack`, the quotes are part of the value.
                row.cells.push_field(&text[..text.len() - after.len() + plain.len()]);
            }
            rest = others;
        }
        Ok(())
    }
}

impl Rows for Lines<'_> {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let start = self.reader.position().byte() as usize;
        if !self.reader.read_record(&mut row.cells).map_err(Error::invalid)? {
            return Ok(false);
        }
        let consumed = self.text.get(start..self.reader.position().byte() as usize).unwrap_or_default();
        let written = consumed.trim_start_matches(['\r', '\n']);
        self.count_lines(&consumed[..consumed.len() - written.len()]);
        row.number = self.line;
        self.count_lines(written);
        row.is_unterminated = !written.ends_with(['\r', '\n']);
        if written.contains('"') {
            self.read_quoted(written, row)?;
        }
        if written.contains('\'') {
            row.cells = row.cells.iter().map(without_formula_guard).collect();
        }
        Ok(true)
    }
}

/// Gives what is before and after the first quote that is not doubled.
fn split_at_closing_quote(text: &str) -> Option<(&str, &str)> {
    let mut searched = 0;
    loop {
        let quote = searched + text[searched..].find('"')?;
        if !text[quote + 1..].starts_with('"') {
            return Some((&text[..quote], &text[quote + 1..]));
        }
        searched = quote + 2;
    }
}

/// For the cell that would be the row's next.
fn badly_quoted(row: &Row, fault: &str) -> Error {
    let column = column_letters(row.cells.len());
    Error::invalid(format_args!("line {}, column {column}: {fault}; within quotes, write a quote twice", row.number))
}
