//! The number formats and the merged cells of an `.ods` sheet, which the library does not give.
//!
//! A cell names a style, and that a data style. The data style is written here as the format code that Excel would
//! have, so that both kinds of workbook show a number alike. The elements are those of OpenDocument 1.3, section 16.29.

use std::io::{BufReader, Cursor};
use std::ops::Range;
use std::rc::Rc;

use calamine::Dimensions;
use foldhash::HashMap;
use itertools::Itertools;
use quick_xml::events::{BytesStart, Event};
use stratigraph_model::{Result, Scratch};
use zip::ZipArchive;

use super::measure::{count_in, for_each_event, is_ods_cell};
use super::number_format::{NumberFormat, NumberFormats};
use super::workbook::damaged;
use crate::xml::resolve;

/// How far a style may refer on to others.
const MAX_REFERENCES: usize = 8;
const MAX_PLACES: usize = 30;
const MAX_CASES: usize = 3;
const MAX_CODE_BYTES: usize = 1024;

#[derive(Default)]
pub struct OdsLayout {
    pub merged: Vec<Dimensions>,
    /// In order of row, and then of column.
    formatted: Vec<FormattedCells>,
}

struct FormattedCells {
    rows: Range<usize>,
    column: usize,
    format: Rc<NumberFormat>,
}

enum Style {
    Code(String),
    /// A cell's style names its data style, or else its parent.
    SeeAlso(String),
}

/// A data style as far as it has been read.
#[derive(Default)]
struct DataStyle {
    name: String,
    is_percentage: bool,
    code: String,
    /// Where in the code the whole digits of its number are.
    digits: Range<usize>,
    /// Where in the code the text goes that is being read.
    text_at: Option<usize>,
    /// The other data styles that it hands some numbers to.
    cases: Vec<Case>,
}

struct Case {
    /// Such as `>=0`.
    condition: String,
    style: String,
}

#[derive(Default)]
struct Reading {
    layout: OdsLayout,
    styles: HashMap<String, Style>,
    formats: NumberFormats,
    data_style: Option<DataStyle>,
    is_in_sheet: bool,
    /// For each run of columns, where it ends and its cells' default style.
    column_styles: Vec<(usize, Option<String>)>,
    rows: Range<usize>,
    row_style: Option<String>,
    column: usize,
}

impl OdsLayout {
    /// The archive has been measured.
    pub fn of(bytes: &[u8], sheet: &str, scratch: &Scratch) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let mut reading = Reading::default();
        for name in ["styles.xml", "content.xml"] {
            if let Ok(part) = archive.by_name(name) {
                for_each_event(&mut BufReader::new(part), |event| reading.take(event, sheet, scratch))?;
            }
        }
        Ok(reading.layout)
    }

    pub fn format_at(&self, row: usize, column: usize) -> Option<Rc<NumberFormat>> {
        let is_before = |it: &FormattedCells| it.rows.end <= row || it.rows.start <= row && it.column < column;
        let cells = self.formatted.get(self.formatted.partition_point(is_before))?;
        (cells.rows.contains(&row) && cells.column == column).then(|| Rc::clone(&cells.format))
    }
}

impl Reading {
    fn take(&mut self, event: Event, sheet: &str, scratch: &Scratch) -> Result<()> {
        match (event, &mut self.data_style) {
            (Event::End(tag), Some(style)) if is_data_style(tag.name().as_ref()) => {
                let code = style.whole_code(&self.styles);
                scratch.spend(size_of::<Style>() + style.name.len() + code.len())?;
                self.styles.insert(std::mem::take(&mut style.name), Style::Code(code));
                self.data_style = None;
            }
            (Event::Start(tag), Some(style)) => style.open(&tag),
            (Event::End(_), Some(style)) => style.text_at = None,
            (Event::Text(text), Some(style)) => style.add_text(&text.xml10_content()),
            (Event::GeneralRef(name), Some(style)) => style.add_text(&resolve(&name)?.to_string()),
            (Event::Start(tag), None) => self.open(&tag, sheet, scratch)?,
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, tag: &BytesStart, sheet: &str, scratch: &Scratch) -> Result<()> {
        let default_style = || attribute(tag, "table:default-cell-style-name");
        match tag.name().as_ref() {
            name if is_data_style(name) => {
                let is_percentage = name == "number:percentage-style";
                let name = attribute(tag, "style:name").unwrap_or_default();
                self.data_style = Some(DataStyle { name, is_percentage, ..DataStyle::default() });
            }
            "style:style" => {
                let other = attribute(tag, "style:data-style-name").or(attribute(tag, "style:parent-style-name"));
                scratch.spend(size_of::<Style>() + tag.len())?;
                self.styles.extend(attribute(tag, "style:name").zip(other.map(Style::SeeAlso)));
            }
            "table:table" => self.is_in_sheet = attribute(tag, "table:name").is_some_and(|name| name == sheet),
            _ if !self.is_in_sheet => {}
            "table:table-column" => {
                let start = self.column_styles.last().map_or(0, |(end, _)| *end);
                scratch.spend(tag.len())?;
                self.column_styles.push((start + count_in(tag, "table:number-columns-repeated"), default_style()));
            }
            "table:table-row" => {
                self.rows = self.rows.end..self.rows.end + count_in(tag, "table:number-rows-repeated");
                self.row_style = default_style();
                self.column = 0;
            }
            name if is_ods_cell(name) => self.add_cell(tag, scratch)?,
            _ => {}
        }
        Ok(())
    }

    fn add_cell(&mut self, tag: &BytesStart, scratch: &Scratch) -> Result<()> {
        let columns = self.column..self.column + count_in(tag, "table:number-columns-repeated");
        self.column = columns.end;
        let height = count_in(tag, "table:number-rows-spanned");
        if height > 1 {
            let start = (self.rows.start as u32, columns.start as u32);
            scratch.spend(size_of::<Dimensions>())?;
            self.layout.merged.push(Dimensions { start, end: (start.0.saturating_add(height as u32 - 1), start.1) });
        }
        if attribute(tag, "office:value").is_none() {
            return Ok(());
        }
        let own_style = attribute(tag, "table:style-name").or_else(|| self.row_style.clone());
        for column in columns {
            let run = self.column_styles.partition_point(|(end, _)| *end <= column);
            let style = own_style.as_ref().or_else(|| self.column_styles.get(run)?.1.as_ref());
            let Some(code) = style.and_then(|name| code_of(name, &self.styles)) else { continue };
            let Some(format) = self.formats.get(code)? else { continue };
            scratch.spend(size_of::<FormattedCells>())?;
            self.layout.formatted.push(FormattedCells { rows: self.rows.clone(), column, format });
        }
        Ok(())
    }
}

impl DataStyle {
    fn open(&mut self, tag: &BytesStart) {
        let count = |name| attribute(tag, name).and_then(|it| it.parse().ok()).map(|it: usize| it.min(MAX_PLACES));
        match tag.name().as_ref() {
            "number:number" => {
                let start = self.code.len();
                // Text may be embedded at any of its digits.
                let zeros = "0".repeat(count("number:min-integer-digits").unwrap_or(1));
                self.code.push_str(&format!("{zeros:#>16}"));
                self.digits = start..self.code.len();
                if let Some(decimals @ 1..) = count("number:min-decimal-places").or(count("number:decimal-places")) {
                    self.code.push_str(&format!(".{}", "0".repeat(decimals)));
                }
                if attribute(tag, "number:display-factor").is_some_and(|factor| factor != "1") {
                    self.code.push(',');
                }
            }
            "number:text" | "number:currency-symbol" => self.text_at = Some(self.code.len()),
            // Its position counts the digits to its right.
            "number:embedded-text" => {
                let whole = self.code.get(self.digits.clone()).unwrap_or_default();
                let is_digit =
                    |(at, letter): &(usize, char)| matches!(letter, '0' | '#') && !whole[..*at].ends_with('\\');
                let mut digits = whole.char_indices().rev().filter(is_digit).map(|(at, _)| at);
                let at =
                    count("number:position").and_then(|it| it.checked_sub(1)).map(|it| digits.nth(it).unwrap_or(0));
                self.text_at = Some(self.digits.start + at.unwrap_or(whole.len()));
            }
            "style:map" if self.cases.len() < MAX_CASES => {
                let condition = attribute(tag, "style:condition").map(|it| it.replace("value()", ""));
                let case = condition.zip(attribute(tag, "style:apply-style-name"));
                self.cases.extend(case.map(|(condition, style)| Case { condition, style }));
            }
            "number:scientific-number" | "number:fraction" => self.code.push_str("0E+0"),
            _ => {}
        }
    }

    /// Excel's sections stand for the signs of a number, unless they have other conditions.
    fn whole_code(&self, styles: &HashMap<String, Style>) -> String {
        let goes_by_sign = self.cases.iter().all(|case| [">0", ">=0", "<0", "=0"].contains(&case.condition.as_str()));
        let section = |Case { condition, style }: &Case| {
            let code = code_of(style, styles).filter(|code| code.len() <= MAX_CODE_BYTES).unwrap_or_default();
            if goes_by_sign { code.to_owned() } else { format!("[{condition}]{code}") }
        };
        self.cases.iter().map(section).chain([self.code.clone()]).join(";")
    }

    fn add_text(&mut self, text: &str) {
        // A longer code is no format anyway.
        let Some(at) = self.text_at.filter(|_| self.code.len() < MAX_CODE_BYTES) else { return };
        let literal = |letter| if letter == '%' && self.is_percentage { "%".to_owned() } else { format!("\\{letter}") };
        let code: String = text.chars().take(MAX_CODE_BYTES).map(literal).collect();
        self.code.insert_str(at, &code);
        self.digits.end += if at < self.digits.end { code.len() } else { 0 };
        self.text_at = Some(at + code.len());
    }
}

fn code_of<'a>(mut name: &'a str, styles: &'a HashMap<String, Style>) -> Option<&'a str> {
    for _ in 0..MAX_REFERENCES {
        match styles.get(name)? {
            Style::Code(code) => return Some(code),
            Style::SeeAlso(other) => name = other,
        }
    }
    None
}

fn is_data_style(name: &str) -> bool {
    matches!(name, "number:number-style" | "number:percentage-style" | "number:currency-style" | "number:text-style")
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found = tag.attributes().with_checks(false).flatten().find(|it| it.key.as_ref() == name)?;
    Some(quick_xml::escape::unescape(&found.value).ok()?.into_owned())
}
