//! A workbook's number as its sheet shows it.
//!
//! The same sheet saved as CSV has that text, and a key that differed between the two would make new CIs. But no digit
//! may be lost: a format can pad a number and put text around it, and never rounds or scales it.

use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;
use ssfmt::ast::{DigitPlaceholder, FormatPart};
use ssfmt::{FormatOptions, Section};
use stratigraph_model::{Code, Error, Result};

/// Excel's own limit for a format code.
const MAX_CODE_CHARACTERS: usize = 255;
/// In one workbook. Each is kept once it is read, so this bounds their memory.
const MAX_FORMATS: usize = 1000;
/// A spreadsheet keeps so many digits, and what has more is shown plainly.
const MAX_DIGITS: usize = 15;

pub struct NumberFormat {
    /// One, or one for each of its conditions.
    sections: Vec<Section>,
    negative: Negative,
    options: FormatOptions,
}

/// How a number below zero is shown.
enum Negative {
    AsOthers,
    /// By this section, which has the minus sign.
    Own(Section),
    /// Its section has brackets or a colour in place of the sign, and no program would read those.
    Bare,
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
        if code.chars().count() > MAX_CODE_CHARACTERS || code.eq_ignore_ascii_case("General") {
            return None;
        }
        let parsed = ssfmt::NumberFormat::parse(code).ok()?;
        let (sections, negative) = match parsed.sections() {
            all if parsed.has_condition() || all.len() < 2 => (all, Negative::AsOthers),
            // A third section would show zero as a dash.
            all => (&all[..1], simplified(&all[1]).filter(has_minus).map_or(Negative::Bare, Negative::Own)),
        };
        let sections: Vec<Section> = sections.iter().map(simplified).collect::<Option<_>>()?;
        let has_one_scale = sections.iter().map(Section::has_percent).all_equal();
        has_one_scale.then(|| Self { sections, negative, options: FormatOptions::default() })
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
        // A section of its own writes the minus sign itself, and so gets the number without it.
        let (sections, number) = match &self.negative {
            Negative::Bare if value < 0.0 => return bare,
            Negative::Own(section) if value < 0.0 => (std::slice::from_ref(section), -value),
            _ => (self.sections.as_slice(), value),
        };
        let most_decimals = sections.iter().map(decimals_of).fold(decimals, usize::max);
        if whole.len() + most_decimals > MAX_DIGITS || !value.is_finite() {
            return bare;
        }
        let sections = sections.iter().map(|section| with_decimals(section, decimals)).collect();
        let shown = ssfmt::NumberFormat::from_sections(sections).format(number, &self.options);
        // The format `#` shows nothing for zero, and one with conditions may drop the sign.
        let has_digits = shown.contains(|letter: char| letter.is_ascii_digit());
        let keeps_sign = value >= 0.0 || shown.contains('-');
        if has_digits && keeps_sign { shown.trim().to_owned() } else { bare }
    }
}

/// Spreadsheets show 15 digits, which hides that 0.1 + 0.2 is not quite 0.3.
pub fn plain(value: f64) -> String {
    if value.fract() == 0.0 {
        return value.to_string();
    }
    let rounded: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    rounded.to_string()
}

fn is_digit(part: &FormatPart) -> bool {
    matches!(part, FormatPart::Digit(_))
}

fn has_minus(section: &Section) -> bool {
    section
        .parts
        .iter()
        .any(|part| matches!(part, FormatPart::Literal(it) | FormatPart::EscapedLiteral(it) if it == "-"))
}

/// With only digits and text. `None` if it shows a number in another way, or in thousands, as `#,##0,"K"` does.
fn simplified(section: &Section) -> Option<Section> {
    use FormatPart as Part;
    let mut parts = Vec::new();
    for (position, part) in section.parts.iter().enumerate() {
        match part {
            Part::ThousandsSeparator if section.parts.get(position + 1).is_some_and(is_digit) => {}
            Part::Fill(_) | Part::Skip(_) => {}
            Part::GeneralNumber => parts.push(Part::Digit(DigitPlaceholder::Zero)),
            // A decimal that need not be there comes back if the number has it.
            Part::Digit(digit) if !digit.is_required() && parts.contains(&Part::DecimalPoint) => {}
            Part::Digit(_) | Part::DecimalPoint | Part::Percent => parts.push(part.clone()),
            Part::Literal(_) | Part::EscapedLiteral(_) | Part::Locale(_) => parts.push(part.clone()),
            _ => return None,
        }
    }
    let mut section = Section { parts, ..section.clone() };
    if decimals_of(&section) == 0 {
        section.parts.retain(|part| *part != Part::DecimalPoint);
    }
    section.parts.iter().any(is_digit).then_some(section)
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
            (5.0, "0.##", "5"),
            (-3.0, "+0;-0;0", "-3"),
            (8.0, r#"General" GB""#, "8 GB"),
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
            (1_500_000.0, r#"#,##0,"K""#, "1500000"),
            (1_500_000.0, r#"0.0,,"M""#, "1500000"),
            (-3.0, r#"0.0 "up";0.0 "down""#, "-3"),
            (0.5, "[>=1]0;0%", "0.5"),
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
