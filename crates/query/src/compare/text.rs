//! The order of a column of text, which its values decide together.

use stratigraph_model::Value;

use super::SortKey;
use crate::question::CompareAs;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextOrder {
    Numbers,
    Dates,
    /// As text in which runs of digits count as numbers.
    Natural,
}

impl TextOrder {
    pub const COUNT: usize = 3;

    /// `None` if every order would do for these values.
    ///
    /// A word without any digit, such as `n/a`, has no say. So it does not turn a column of decimals into text, in
    /// which 1.25 would come after 1.5. More values can only make the order [`Self::Natural`].
    pub fn of<'a>(values: impl Iterator<Item = Value<'a>>) -> Option<Self> {
        let texts = values.filter(|value| CompareAs::of_type(value.kind).is_none()).flat_map(Value::items);
        let mut with_digits = texts.filter(|text| text.bytes().any(|byte| byte.is_ascii_digit()));
        let first = with_digits.next()?;
        let fits = |order: Self, text: &str| order.compare_as().and_then(|way| SortKey::read(text, way)).is_some();
        let of_first = [Self::Numbers, Self::Dates].into_iter().find(|order| fits(*order, first));
        Some(of_first.filter(|order| with_digits.all(|text| fits(*order, text))).unwrap_or(Self::Natural))
    }

    pub(super) fn compare_as(self) -> Option<CompareAs> {
        match self {
            Self::Numbers => Some(CompareAs::Number),
            Self::Dates => Some(CompareAs::Date),
            Self::Natural => None,
        }
    }
}

/// Adds the digits with which `text` starts to a key, so that they sort as a number: after their length. Gives the
/// rest of the text.
pub(super) fn push_number<'a>(key: &mut String, text: &'a str) -> &'a str {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let digits = text[..text.len() - rest.len()].trim_start_matches('0');
    key.push(u32::try_from(digits.len()).ok().and_then(char::from_u32).unwrap_or(char::MAX));
    key.push_str(digits);
    rest
}
