//! Writes a table in pieces, so that a long one takes no more memory than a short one.

use std::iter::once;

use console::{Alignment, measure_text_width, pad_str};
use itertools::Itertools;
use stratigraph_model::{Budget, Error, OwnedValue, Result, one_line, with_formula_guard};

use super::table::{Row, Table, text_of};
use super::workbook;

const CHUNK_BYTES: usize = 256 << 10;
/// The columns of a table for people are as wide as these first rows need, up to [`MAX_WIDTH`].
const MEASURED_ROWS: usize = 1000;
const MAX_WIDTH: usize = 80;

pub type Chunks = Box<dyn Iterator<Item = Result<Vec<u8>>> + Send>;

#[derive(Clone, Copy, PartialEq, strum::VariantNames, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    Table,
    Csv,
    Xlsx,
    Json,
    Jsonl,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Table => "text/plain; charset=utf-8",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Self::Json => "application/json",
            Self::Jsonl => "application/jsonl",
        }
    }

    /// With `is_raw`, a CSV has no apostrophes that keep text from being run as a formula.
    pub fn write(self, table: Table, is_raw: bool, budget: Budget) -> Chunks {
        match self {
            Self::Table => in_chunks(aligned_lines(table)),
            Self::Csv => in_chunks(csv_lines(table, is_raw)),
            Self::Xlsx => Box::new(std::iter::once_with(move || workbook::write(table, &budget))),
            Self::Jsonl => in_chunks(objects(table).map(|object| object + "\n")),
            Self::Json => {
                let items = objects(table)
                    .enumerate()
                    .map(|(row, object)| format!("{}\n{object}", if row > 0 { "," } else { "" }));
                in_chunks(once("[".to_owned()).chain(items).chain(once("\n]\n".to_owned())))
            }
        }
    }
}

pub(super) fn in_chunks(pieces: impl Iterator<Item = String> + Send + 'static) -> Chunks {
    Box::new(pieces.batching(|pieces| {
        let mut chunk = pieces.next()?;
        while let Some(piece) = (chunk.len() < CHUNK_BYTES).then(|| pieces.next()).flatten() {
            chunk.push_str(&piece);
        }
        Some(Ok::<_, Error>(chunk.into_bytes()))
    }))
}

/// Each row as a JSON object, whose fields are in the order of the columns.
fn objects(Table { headings, rows, .. }: Table) -> impl Iterator<Item = String> {
    let keys = headings.into_iter().map(serde_json::Value::from).collect_vec();
    rows.map(move |row| {
        let values = row.iter().map(|cell| cell.as_ref().map(OwnedValue::json).unwrap_or_default());
        format!(
            "{{{}}}",
            keys.iter().zip(values).format_with(",", |(key, value), write| write(&format_args!("{key}:{value}")))
        )
    })
}

fn csv_lines(Table { headings, rows, .. }: Table, is_raw: bool) -> impl Iterator<Item = String> {
    let cell = move |text: String| {
        let text = if is_raw { text } else { with_formula_guard(text) };
        // Some spreadsheets part cells at a semicolon or a tab, and would see a formula behind it.
        if text.contains([',', '"', '\n', '\r', ';', '\t']) {
            format!("\"{}\"", text.replace('"', "\"\""))
        } else {
            text
        }
    };
    let texts = once(headings).chain(rows.map(|row: Row| row.into_iter().map(text_of).collect()));
    texts.map(move |texts: Vec<String>| match texts.into_iter().map(cell).join(",") {
        // Readers skip an empty line.
        line if line.is_empty() => "\"\"\n".to_owned(),
        line => line + "\n",
    })
}

fn aligned_lines(Table { headings, rows, .. }: Table) -> impl Iterator<Item = String> {
    let texts = once(headings).chain(rows.map(|row: Row| row.into_iter().map(text_of).collect()));
    let mut texts = texts.map(|texts: Vec<String>| texts.iter().map(|text| one_line(text)).collect_vec());
    let first = texts.by_ref().take(MEASURED_ROWS).collect_vec();
    let width =
        |column: usize| first.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0).min(MAX_WIDTH);
    let widths = (0..first.first().map_or(0, Vec::len)).map(width).collect_vec();
    first.into_iter().chain(texts).map(move |row| {
        let line = row.iter().zip(&widths).map(|(text, width)| pad_str(text, *width, Alignment::Left, None)).join("  ");
        format!("{}\n", line.trim_end())
    })
}
