//! A workbook's cell as the text that a person would write.

use std::rc::Rc;

use calamine::{Data, ExcelDateTime};

use super::CellKind;
use super::number_format::{NumberFormat, plain};

/// A cell that has a value. Its row and column count from 0.
#[derive(Clone)]
pub(super) struct Cell {
    pub row: u32,
    pub column: usize,
    pub value: Data,
    pub format: Option<Rc<NumberFormat>>,
}

/// A number comes without its format.
pub fn text_of_cell(value: Data) -> (String, CellKind) {
    match value {
        Data::Empty => (String::new(), CellKind::Text),
        Data::String(text) if text.contains('\r') => (text.replace("\r\n", "\n"), CellKind::Text),
        Data::String(text) => (text, CellKind::Text),
        Data::DurationIso(text) => (text.trim_matches(['P', 'T', 'S']).replace(['H', 'M'], ":"), CellKind::Number),
        Data::Bool(flag) => (flag.to_string().to_uppercase(), CellKind::Text),
        Data::Int(whole) => (whole.to_string(), CellKind::Number),
        Data::Float(value) => (plain(value), CellKind::Number),
        Data::DateTime(time) => (date_or_time(&time), CellKind::Number),
        Data::DateTimeIso(text) => (text.trim_end_matches("T00:00:00").replace('T', " "), CellKind::Number),
        Data::Error(error) => (error.to_string(), CellKind::Error),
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
        None => plain(days),
    }
}
