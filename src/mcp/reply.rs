//! A tool's answer: short lines and compact tables, which never outgrow an assistant's context.

use itertools::Itertools;
use stratigraph_model::{OwnedValue, ValueType, one_line};

const MAX_BYTES: usize = 25_000;
/// Tables leave so much for the lines that say what is missing.
const SPARE_BYTES: usize = 2500;
const MAX_CELL_CHARACTERS: usize = 300;
const MAX_ITEMS: usize = 20;

#[derive(Default)]
pub struct Reply(String);

/// Some rows of a list that may be longer.
pub struct Rows<'a> {
    /// What they are, such as `Hosts`.
    pub title: &'a str,
    pub headings: &'a [&'a str],
    pub rows: Vec<Vec<String>>,
    pub total: usize,
    /// How to get the others, or fewer.
    pub advice: &'a str,
}

impl Reply {
    pub fn of_failure(error: &anyhow::Error) -> String {
        Self(format!("{error:#}")).finish()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.0.push_str(&one_line(text.as_ref()));
        self.0.push('\n');
    }

    /// A table that has all its rows, and is left out if there is none.
    pub fn all(&mut self, title: &str, headings: &[&str], rows: Vec<Vec<String>>) {
        if !rows.is_empty() {
            self.table(Rows { title, headings, total: rows.len(), rows, advice: "" });
        }
    }

    /// It takes as many rows as fit.
    pub fn table(&mut self, Rows { title, headings, rows, total, advice }: Rows) {
        let mut table = row(headings);
        let mut shown = 0;
        for line in rows.iter().map(|cells| row(cells)) {
            if self.0.len() + table.len() + line.len() > MAX_BYTES - SPARE_BYTES {
                break;
            }
            table.push_str(&line);
            shown += 1;
        }
        self.0.push_str(if self.0.is_empty() { "" } else { "\n" });
        if shown == total {
            self.line(format!("{title}: {total}"));
        } else {
            self.line(format!("{title}: {total}, of which {shown} are shown. {advice}"));
        }
        self.0.push_str(if shown > 0 { &table } else { "" });
    }

    pub fn finish(mut self) -> String {
        if self.0.len() > MAX_BYTES {
            self.0.truncate(self.0.floor_char_boundary(MAX_BYTES - '…'.len_utf8()));
            self.0.push('…');
        }
        self.0
    }
}

/// No value can pass for another cell or another row.
fn row(cells: &[impl AsRef<str>]) -> String {
    let cell = |text: &str| match text.char_indices().nth(MAX_CELL_CHARACTERS) {
        Some((end, _)) => format!("{}… (cut)", one_line(&text[..end])),
        None => one_line(text),
    };
    cells.iter().map(|text| cell(text.as_ref()).replace('|', "\\|")).join(" | ") + "\n"
}

/// A missing value is empty.
pub fn text_of(value: Option<&OwnedValue>) -> String {
    match value {
        None => String::new(),
        Some(value) if value.kind == ValueType::Image => "(an image)".to_owned(),
        Some(value) if value.kind == ValueType::Mask => "(masked)".to_owned(),
        Some(OwnedValue { values, .. }) if values.len() > MAX_ITEMS => {
            format!("{} items: {}, …", values.len(), values[..MAX_ITEMS].join(", "))
        }
        Some(OwnedValue { values, .. }) => values.join(", "),
    }
}

/// To the minute, from the API's form.
pub fn minute_of(time: &str) -> String {
    format!("{}Z", time.get(.."2026-01-31T12:00".len()).unwrap_or(time))
}
