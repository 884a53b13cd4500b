//! The type that a user gives a field, and the ways in which people write its values.

use std::borrow::Cow;
use std::str::FromStr;

use chrono::NaiveDate;
use chrono::format::StrftimeItems;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::numbers::{Ambiguous, DecimalMark, plain_number};
use crate::{DateFault, Error, Result, ValueType, canonical, parse_date, parse_variant, quoted, text_of};

/// A value type, and in brackets how its values are written: `Integer`, `Double(,)` or `Date(%m/%d/%Y)`.
#[derive(Clone, Debug, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Notation {
    pub kind: ValueType,
    decimal_mark: DecimalMark,
    date_format: Option<String>,
}

#[derive(Clone, Debug)]
pub struct TypedValue {
    pub kind: ValueType,
    pub is_array: bool,
    pub items: Vec<String>,
}

impl Notation {
    pub fn plain(kind: ValueType) -> Self {
        // An Integer has no decimals, so `1.000` is more likely a thousand than one.
        let decimal_mark = if kind == ValueType::Double { DecimalMark::LikelyPoint } else { DecimalMark::Unknown };
        Self { kind, decimal_mark, date_format: None }
    }

    /// For text that may be from a table. In half of the world, `1.500` is 1500 there.
    pub fn as_people_write(mut self) -> Self {
        if self.decimal_mark == DecimalMark::LikelyPoint {
            self.decimal_mark = DecimalMark::Unknown;
        }
        self
    }

    /// For a workbook's number, which is written with a point whatever the user sees.
    pub fn for_stored_number(&self) -> Self {
        Self { decimal_mark: DecimalMark::Given('.'), date_format: None, ..*self }
    }

    /// The canonical text of a value, or why it has none.
    pub fn convert(&self, text: &str) -> Result<String, String> {
        let plain = match self.kind {
            ValueType::Integer | ValueType::Double => self.number(text.trim()),
            ValueType::Date => self.date(text.trim()),
            ValueType::Boolean => Ok(boolean(text.trim()).into()),
            ValueType::DateTimeWithOffset => Ok(with_offset_minutes(text.trim())),
            _ => Ok(text.into()),
        };
        let converted = plain.and_then(|plain| canonical(self.kind, &plain).map(Cow::into_owned).map_err(Into::into));
        converted.map_err(|cause| format!("{} is no {}: {cause}", quoted(text), <&str>::from(self.kind)))
    }

    /// A list of one item is that item, as XML has no other way to give it. Null and empty text are no value.
    pub fn convert_json(&self, value: &Value) -> Result<Option<TypedValue>, String> {
        let given = match value {
            Value::Array(items) if self.kind != ValueType::Json => items.as_slice(),
            _ => std::slice::from_ref(value),
        };
        let convert = |item: &Value| match item {
            Value::Number(_) => self.for_stored_number().convert(&text_of(item)),
            _ => self.convert(&text_of(item)),
        };
        let present = given.iter().filter(|item| !item.is_null() && *item != "");
        let items: Vec<String> = present.map(convert).try_collect()?;
        Ok((!items.is_empty()).then_some(TypedValue { kind: self.kind, is_array: items.len() > 1, items }))
    }

    fn number<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, String> {
        let kind = <&str>::from(self.kind);
        let plain = plain_number(text, self.decimal_mark).map_err(|Ambiguous| {
            format!(
                "its mark may stand for decimals or for thousands; give the decimal mark as :{kind}(.) or :{kind}(,)"
            )
        })?;
        Ok(match plain.split_once('.') {
            Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole.to_owned().into(),
            _ => plain,
        })
    }

    fn date(&self, text: &str) -> Result<Cow<'static, str>, String> {
        let date = match &self.date_format {
            // A workbook's real dates come in ISO form, also where other cells of their column are text.
            Some(format) => NaiveDate::parse_from_str(text, format)
                .ok()
                .filter(|date| date.to_string().as_str() >= "1000")
                .or_else(|| text.parse().ok().filter(|_| text.len() == "2027-03-01".len()))
                .ok_or_else(|| format!("it does not fit the format {format}"))?,
            None => parse_date(text).map_err(|fault| match fault {
                DateFault::Ambiguous => format!("{fault}; say which with :Date(%m/%d/%Y) or :Date(%d/%m/%Y)"),
                DateFault::Unreadable => format!("{fault}; or give its format, as in :Date(%d.%m.%y)"),
            })?,
        };
        Ok(date.to_string().into())
    }
}

fn boolean(text: &str) -> &str {
    match text.to_ascii_lowercase().as_str() {
        "t" | "yes" | "y" | "on" | "1" => "true",
        "f" | "no" | "n" | "off" | "0" => "false",
        _ => text,
    }
}

/// PostgreSQL writes an offset of whole hours as `+01`.
fn with_offset_minutes(text: &str) -> Cow<'_, str> {
    match text.as_bytes() {
        [.., b'+' | b'-', _, _] => format!("{text}:00").into(),
        _ => text.into(),
    }
}

impl FromStr for Notation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let with_brackets = text.trim().strip_suffix(')').and_then(|open| open.split_once('('));
        let (name, detail) = with_brackets.map_or((text, None), |(name, detail)| (name, Some(detail)));
        let kind = parse_variant::<ValueType>(name.trim()).map_err(Error::invalid)?;
        let plain = Self::plain(kind);
        let is_number = matches!(kind, ValueType::Integer | ValueType::Double);
        match detail {
            None if kind == ValueType::Mask => Err(Error::invalid("a field cannot be a Mask")),
            None => Ok(plain),
            Some(".") if is_number => Ok(Self { decimal_mark: DecimalMark::Given('.'), ..plain }),
            Some(",") if is_number => Ok(Self { decimal_mark: DecimalMark::Given(','), ..plain }),
            Some(format)
                if kind == ValueType::Date && format.contains('%') && StrftimeItems::new(format).parse().is_ok() =>
            {
                Ok(Self { date_format: Some(format.to_owned()), ..plain })
            }
            Some(_) => Err(Error::invalid(
                "in brackets, a Date takes a format such as %m/%d/%Y, and a number its decimal mark",
            )),
        }
    }
}

impl TryFrom<String> for Notation {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
