//! A workbook's cell as the text that a person would write.

use calamine::{Data, ExcelDateTime};

use super::CellKind;

/// A cell that has a value. Its row and column count from 0.
#[derive(Clone)]
pub(super) struct Cell {
    pub row: u32,
    pub column: usize,
    pub value: Data,
    pub shown: Shown,
}

/// The part of a number format that changes what a value means to its reader.
#[derive(Clone, Copy, Default)]
pub enum Shown {
    #[default]
    Plain,
    /// With zeros in front, up to so many digits, as asset tags and postal codes are.
    Padded(usize),
    Percent,
}

impl Shown {
    pub fn of(format: &str) -> Self {
        if (2..=40).contains(&format.len()) && format.bytes().all(|byte| byte == b'0') {
            Self::Padded(format.len())
        } else if format.trim_end_matches('%').trim_end_matches([' ', '\\']).ends_with('0') && format.ends_with('%') {
            Self::Percent
        } else {
            Self::Plain
        }
    }
}

pub fn text_of_cell(value: Data, shown: Shown) -> (String, CellKind) {
    match value {
        Data::Empty => (String::new(), CellKind::Text),
        Data::String(text) if text.contains('\r') => (text.replace("\r\n", "\n"), CellKind::Text),
        Data::String(text) => (text, CellKind::Text),
        Data::DurationIso(text) => (text.trim_matches(['P', 'T', 'S']).replace(['H', 'M'], ":"), CellKind::Number),
        Data::Bool(flag) => (flag.to_string().to_uppercase(), CellKind::Text),
        Data::Int(whole) => (whole.to_string(), CellKind::Number),
        Data::Float(value) => (number(value, shown), CellKind::Number),
        Data::DateTime(time) => (date_or_time(&time), CellKind::Number),
        Data::DateTimeIso(text) => (text.trim_end_matches("T00:00:00").replace('T', " "), CellKind::Number),
        Data::Error(error) => (error.to_string(), CellKind::Error),
    }
}

fn number(value: f64, shown: Shown) -> String {
    match shown {
        Shown::Percent => format!("{}%", number(value * 100.0, Shown::Plain)),
        Shown::Padded(width) if value.fract() == 0.0 => format!("{value:0width$}"),
        _ if value.fract() == 0.0 => value.to_string(),
        // Spreadsheets show 15 digits, which hides that 0.1 + 0.2 is not quite 0.3.
        _ => format!("{value:.14e}").parse().unwrap_or(value).to_string(),
    }
}

fn date_or_time(time: &ExcelDateTime) -> String {
    const SECONDS_PER_DAY: f64 = 86_400.0;
    let days = time.as_f64();
    let seconds = (days * SECONDS_PER_DAY).round() as i64;
    if time.is_duration() || (0.0..1.0).contains(&days) {
        let sign = if seconds < 0 { "-" } else { "" };
        let seconds = seconds.unsigned_abs();
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match time.as_datetime().filter(|_| days > 0.0) {
        Some(moment) if moment.time() == chrono::NaiveTime::MIN => moment.date().to_string(),
        Some(moment) => moment.to_string(),
        None => number(days, Shown::Plain),
    }
}
