//! Dates as people write them. One that can be read in two ways is refused.

use chrono::{Month, NaiveDate, NaiveTime, Weekday};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DateFault {
    #[error("it does not show which number is the day and which the month")]
    Ambiguous,
    #[error("expected a real date with a year of four digits, such as 2027-03-01, 1.3.2027 or 1 March 2027")]
    Unreadable,
}

/// A time of day after the date is left out.
pub fn parse_date(text: &str) -> Result<NaiveDate, DateFault> {
    let text = without_time(text.trim());
    let words = text.split(|letter: char| letter.is_whitespace() || "-/.,".contains(letter));
    let parts: Vec<&str> = words.filter(|word| !word.is_empty() && word.parse::<Weekday>().is_err()).take(4).collect();
    let [first, second, third] = parts[..] else { return Err(DateFault::Unreadable) };
    let is_year = |part: &str| year(part).is_some();
    let is_month_name = |part: &str| month_by_name(part).is_some();
    let date = if is_year(first) {
        date_of(first, second, third)
    } else if is_month_name(first) {
        date_of(third, first, second)
    } else if is_month_name(second) || text.contains('.') {
        date_of(third, second, first)
    } else {
        match (date_of(third, second, first), date_of(third, first, second)) {
            (Some(day_first), Some(month_first)) if day_first != month_first => return Err(DateFault::Ambiguous),
            (day_first, month_first) => day_first.or(month_first),
        }
    };
    date.ok_or(DateFault::Unreadable)
}

fn without_time(text: &str) -> &str {
    let Some(colon) = text.find(':') else { return text };
    let date = text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_time = NaiveTime::parse_and_remainder(&text[date.len()..], "%H:%M").is_ok();
    date.strip_suffix([' ', 'T']).filter(|_| is_time).unwrap_or(text)
}

fn date_of(year_text: &str, month: &str, day: &str) -> Option<NaiveDate> {
    let month = month_by_name(month).or_else(|| month.parse().ok())?;
    let day = ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
    NaiveDate::from_ymd_opt(year(year_text)?, month, day.parse().ok()?)
}

fn year(text: &str) -> Option<i32> {
    let has_four_digits = text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| has_four_digits)
}

fn month_by_name(text: &str) -> Option<u32> {
    let text = if text.eq_ignore_ascii_case("sept") { "sep" } else { text };
    text.parse::<Month>().ok().map(|month| month.number_from_month())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_only_if_it_has_one_meaning() {
        for text in [
            "2027-03-01",
            "2027/3/1",
            "1.3.2027",
            "01. 03. 2027",
            "1 March 2027",
            "01-MAR-2027",
            "Mar 1st, 2027",
            "Monday, March 1, 2027",
            "2027-03-01T23:30:00+01:00",
            "1.3.2027 8:30",
        ] {
            assert_eq!(parse_date(text).map(|date| date.to_string()).as_deref(), Ok("2027-03-01"), "{text}");
        }
        assert_eq!(parse_date("13/01/2027"), parse_date("1/13/2027"));
        assert_eq!(parse_date("03/03/2027").unwrap().to_string(), "2027-03-03");
        for text in ["03/01/2027", "3-1-2027"] {
            assert_eq!(parse_date(text), Err(DateFault::Ambiguous));
        }
        for text in ["", "46447", "1.3.27", "01-Mar-27", "2027-02-29", "2027-13-01", "2027-03-01 25:00", "é:é"] {
            assert_eq!(parse_date(text), Err(DateFault::Unreadable), "{text}");
        }
    }
}
