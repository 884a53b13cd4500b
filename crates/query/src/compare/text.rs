//! The order of a column of text, which its values decide together.
//!
//! A few words such as `n/a` have no say. They would turn a column of decimals into text, in which 1.25 comes
//! after 1.5.

use stratigraph_model::Value;

use super::shape::{Shape, looks_like_a_version};
use crate::question::CompareAs;

/// By default as text in which runs of digits count as numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TextOrder {
    /// As numbers or as dates, with the words after them.
    pub way: Option<CompareAs>,
    /// With a way, whether the column has values besides those that compare so.
    pub has_words: bool,
    pub has_ambiguous: bool,
    /// Beside `1.9.2`, the value `1.10` is a version too, and not a number below 1.9.
    pub has_versions: bool,
}

impl TextOrder {
    /// How many sort differently.
    pub const COUNT: usize = 3;

    /// `None` if every order would do for these values, as they are all words.
    pub fn of<'a>(values: impl Iterator<Item = Value<'a>>) -> Option<Self> {
        let mut texts = values.filter(|value| CompareAs::of_type(value.kind).is_none()).flat_map(Value::items);
        let mut order = Self::default();
        let mut shared_unit: Option<String> = None;
        let (mut words, mut others) = (0, 0);
        while let Some(text) = texts.next() {
            let shape = Shape::of(text);
            match shape {
                Shape::Blank => continue,
                Shape::Word => {
                    words += 1;
                    continue;
                }
                _ => others += 1,
            }
            let fits_way = shape.way().is_some_and(|way| *order.way.get_or_insert(way) == way);
            let fits_unit = match &shape {
                Shape::Amount { unit, .. } => shared_unit.get_or_insert_with(|| unit.clone()) == unit,
                _ => true,
            };
            if !fits_way || !fits_unit {
                let is_version =
                    |text: &str| looks_like_a_version(text.trim()) && matches!(Shape::of(text), Shape::Version);
                return Some(Self { has_versions: is_version(text) || texts.any(is_version), ..Self::default() });
            }
            order.has_ambiguous |= matches!(shape, Shape::Ambiguous(_));
        }
        match others {
            0 => None,
            _ if words > others => Some(Self::default()),
            _ => Some(Self { has_words: words > 0, ..order }),
        }
    }

    /// Any part of such a column has the same order.
    pub fn is_pure(self) -> bool {
        self.way.is_some() && !self.has_words && !self.has_ambiguous
    }

    /// Less than [`Self::COUNT`].
    pub fn index(self) -> usize {
        match self.way {
            None => 0,
            Some(CompareAs::Number) => 1,
            Some(_) => 2,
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
