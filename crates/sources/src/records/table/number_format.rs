//! A workbook's number as its sheet shows it.
//!
//! The same sheet saved as CSV has that text, and a key that differed between the two would make new CIs. But no digit
//! may be lost: a format can pad a number and put text around it, and never rounds or scales it.

use std::rc::Rc;

use foldhash::HashMap;
use ssfmt::ast::{DigitPlaceholder, FormatPart};
use ssfmt::{FormatOptions, Section};
use stratigraph_model::{Code, Error, Result};

/// Excel allows no more of either.
const MAX_CODE_CHARACTERS: usize = 255;
const MAX_FORMATS: usize = 1000;
/// A spreadsheet keeps so many digits, and what has more is shown plainly.
const MAX_DIGITS: usize = 15;

pub struct NumberFormat {
    /// One, or one for each of its conditions.
    sections: Vec<Section>,
    options: FormatOptions,
}

/// Reads each format code once.
#[derive(Default)]
pub struct NumberFormats(HashMap<String, Option<Rc<NumberFormat>>>);

impl NumberFormats {
    /// `None` for a code that shows no plain digits, as those for dates, fractions and exponents do.
    pub fn get(&mut self, code: &str) -> Result<Option<Rc<NumberFormat>>> {
        if let Some(known) = self.0.get(code) {
            return Ok(known.clone());
        }
        if self.0.len() == MAX_FORMATS {
            return Err(Error::new(Code::LimitExceeded, format_args!("it has more than {MAX_FORMATS} number formats")));
        }
        Ok(self.0.entry(code.to_owned()).or_insert(NumberFormat::parse(code).map(Rc::new)).clone())
    }
}

impl NumberFormat {
    fn parse(code: &str) -> Option<Self> {
        if code.chars().count() > MAX_CODE_CHARACTERS {
            return None;
        }
        let parsed = ssfmt::NumberFormat::parse(code).ok()?;
        // Further sections show a negative number in brackets, or zero as a dash, and no program would read those.
        let wanted = if parsed.has_condition() { parsed.sections() } else { parsed.sections().get(..1)? };
        let mut sections = wanted.to_vec();
        for section in &mut sections {
            let is_layout = |part: &FormatPart| {
                matches!(part, FormatPart::ThousandsSeparator | FormatPart::Fill(_) | FormatPart::Skip(_))
            };
            section.parts.retain(|part| !is_layout(part));
        }
        sections.iter().all(shows_plain_digits).then(|| Self { sections, options: FormatOptions::default() })
    }

    /// The number without the format's padding and text, which is what a column's type converts.
    pub fn bare(&self, value: f64) -> String {
        match self.sections.iter().any(Section::has_percent) {
            true => format!("{}%", plain(value * 100.0)),
            false => plain(value),
        }
    }

    pub fn show(&self, value: f64) -> String {
        let bare = self.bare(value);
        let digits = bare.trim_start_matches('-').trim_end_matches('%');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let decimals = fraction.len();
        let most_decimals = self.sections.iter().map(decimals_of).fold(decimals, usize::max);
        if whole.len() + most_decimals > MAX_DIGITS || !value.is_finite() {
            return bare;
        }
        let sections = self.sections.iter().map(|section| with_decimals(section, decimals)).collect();
        let shown = ssfmt::NumberFormat::from_sections(sections).format(value, &self.options);
        // The format `#` shows nothing for zero, and one with conditions may drop the sign.
        let is_whole = shown.contains(|letter: char| letter.is_ascii_digit()) && (value >= 0.0 || shown.contains('-'));
        if is_whole { shown.trim().to_owned() } else { bare }
    }
}

/// Spreadsheets show 15 digits, which hides that 0.1 + 0.2 is not quite 0.3.
pub fn plain(value: f64) -> String {
    if value.fract() == 0.0 { value } else { format!("{value:.14e}").parse().unwrap_or(value) }.to_string()
}

fn is_digit(part: &FormatPart) -> bool {
    matches!(part, FormatPart::Digit(_))
}

fn shows_plain_digits(section: &Section) -> bool {
    let is_plain = |part: &FormatPart| {
        use FormatPart::{DecimalPoint, Digit, EscapedLiteral, Literal, Locale, Percent};
        matches!(part, Digit(_) | DecimalPoint | Percent | Literal(_) | EscapedLiteral(_) | Locale(_))
    };
    section.parts.iter().any(is_digit) && section.parts.iter().all(is_plain)
}

fn decimals_of(section: &Section) -> usize {
    section.parts.iter().skip_while(|part| **part != FormatPart::DecimalPoint).filter(|part| is_digit(part)).count()
}

/// The same with room for at least so many decimals.
fn with_decimals(section: &Section, decimals: usize) -> Section {
    let present = decimals_of(section);
    let mut section = section.clone();
    let parts = &mut section.parts;
    let point = parts.iter().position(|part| *part == FormatPart::DecimalPoint);
    if present < decimals {
        let last = parts.iter().rposition(is_digit).max(point).unwrap_or_default();
        let new_point = point.is_none().then_some(FormatPart::DecimalPoint);
        let new_digits = std::iter::repeat_n(FormatPart::Digit(DigitPlaceholder::Zero), decimals - present);
        parts.splice(last + 1..last + 1, new_point.into_iter().chain(new_digits));
    }
    section
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn shown(value: f64, code: &str) -> String {
        NumberFormat::parse(code).map_or_else(|| plain(value), |format| format.show(value))
    }

    #[test]
    fn a_format_pads_and_adds_text() {
        for (value, code, expected) in [
            (117.0, "00000", "00117"),
            (117.0, r#""AT-"00000"#, "AT-00117"),
            (21_345_678.0, "00000-0000", "02134-5678"),
            (2134.0, "[<=99999]00000;00000-0000", "02134"),
            (22.1, "0.00", "22.10"),
            (14.0, r"0\%", "14%"),
            (0.14, "0%", "14%"),
            (1234.5, r#"#,##0.00 "€""#, "1234.50 €"),
        ] {
            assert_eq!(shown(value, code), expected, "{code}");
        }
    }

    #[test]
    fn a_format_hides_nothing_of_a_number() {
        for (value, code, expected) in [
            (22.125, "0.00", "22.125"),
            (2.5, r#"0 "GB""#, "2.5 GB"),
            (0.1425, "0%", "14.25%"),
            (1_500_000.0, "#,##0,", "1500000"),
            (-5.0, "0;(0);-", "-5"),
            (0.0, "0;(0);-", "0"),
            (0.0, "#", "0"),
            (7.0, ";;;", "7"),
            (12_345.0, "0.0E+00", "12345"),
            (0.5, "# ?/?", "0.5"),
            (8.0, "General", "8"),
        ] {
            assert_eq!(shown(value, code), expected, "{code}");
        }
    }

    #[test]
    fn any_number_reads_back_from_its_padded_text() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..20_000 {
            let digits =
                random.random_range(-10_i64.pow(15) + 1..10_i64.pow(15)) / 10_i64.pow(random.random_range(0..15));
            let value: f64 = format!("{digits}e-{}", random.random_range(0..8)).parse().unwrap();
            let code = ["0", "0.00", "#,##0.000", "000000"].choose(&mut random).unwrap();
            assert_eq!(shown(value, code).parse(), Ok(value), "{code}");
        }
    }
}
