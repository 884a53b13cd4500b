//! A table as a workbook, with typed cells and never a formula.

use chrono::{DateTime, Datelike, NaiveDate};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};
use stratigraph_model::{Budget, Code, Error, OwnedValue, Result, ValueType, quoted};

use super::table::{Table, text_of};

/// A sheet has one more, for the headings.
const MAX_ROWS: usize = (1 << 20) - 1;
/// Excel keeps 15 digits of a number, so a longer whole one is written as text.
const MAX_DIGITS: usize = 15;
/// Excel has no days before 1900, and counts those at its start wrongly.
const YEARS: std::ops::RangeInclusive<i32> = 1901..=9999;

struct Styles {
    date: Format,
    time: Format,
}

pub fn write(Table { headings, rows, .. }: Table, budget: &Budget) -> Result<Vec<u8>> {
    if rows.len() > MAX_ROWS {
        return Err(Error::new(Code::LimitExceeded, format_args!("a sheet has at most {MAX_ROWS} rows; use CSV")));
    }
    let styles = Styles {
        date: Format::new().set_num_format("yyyy-mm-dd"),
        time: Format::new().set_num_format("yyyy-mm-dd hh:mm:ss"),
    };
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet_with_constant_memory().map_err(Error::internal)?;
    write_headings(sheet, &headings).map_err(Error::invalid)?;
    for (row, cells) in (1..).zip(rows) {
        budget.check()?;
        for ((column, heading), value) in (0..).zip(&headings).zip(cells) {
            let refuse =
                |cause| Error::invalid(format_args!("row {}, column {}: {cause} Use CSV", row + 1, quoted(heading)));
            value.map(|value| write_cell(sheet, row, column, value, &styles)).transpose().map_err(refuse)?;
        }
    }
    workbook.save_to_buffer().map_err(Error::internal)
}

fn write_headings(sheet: &mut Worksheet, headings: &[String]) -> Result<(), XlsxError> {
    for (column, heading) in (0..).zip(headings) {
        sheet.write_string_with_format(0, column, heading, &Format::new().set_bold())?;
        sheet.set_column_width(column, 20)?;
    }
    sheet.set_freeze_panes(1, 0).map(drop)
}

fn write_cell(
    sheet: &mut Worksheet,
    row: u32,
    column: u16,
    value: OwnedValue,
    styles: &Styles,
) -> Result<(), XlsxError> {
    let kind = if value.is_array { ValueType::Text } else { value.kind };
    let text = text_of(Some(value));
    let is_exact = kind == ValueType::Double || text.trim_start_matches('-').len() <= MAX_DIGITS;
    let written = match kind {
        ValueType::Integer | ValueType::Double if is_exact && let Ok(number) = text.parse::<f64>() => {
            sheet.write_number(row, column, number)
        }
        ValueType::Boolean => sheet.write_boolean(row, column, text == "true"),
        ValueType::Date
            if let Ok(day) = text.parse::<NaiveDate>()
                && YEARS.contains(&day.year()) =>
        {
            sheet.write_datetime_with_format(row, column, day, &styles.date)
        }
        ValueType::DateTimeWithOffset
            if let Ok(time) = DateTime::parse_from_rfc3339(&text)
                && YEARS.contains(&time.year()) =>
        {
            sheet.write_datetime_with_format(row, column, time.naive_utc(), &styles.time)
        }
        _ => sheet.write_string(row, column, text),
    };
    written.map(drop)
}
