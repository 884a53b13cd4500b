//! What each value type accepts, and the one spelling in which it is stored.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::NaiveDate;
use serde_json::value::RawValue;

use super::{ValueType, parse_date};

const MAX_JSON_DEPTH: usize = 100;

type Reason = Cow<'static, str>;

/// The canonical form of `text`, or why it is no value of that type.
pub fn canonical(kind: ValueType, text: &str) -> Result<Cow<'_, str>, Reason> {
    match kind {
        ValueType::Text | ValueType::MultilineText | ValueType::Mask => Ok(text.into()),
        ValueType::Integer => integer(text.trim()),
        ValueType::Double => double(text.trim()).map(Cow::Owned),
        ValueType::Boolean => boolean(text.trim()).map(Cow::Borrowed),
        ValueType::DateTimeWithOffset => time(text.trim()).map(Cow::Owned).ok_or_else(|| {
            "expected a real date and time with an offset, such as 2024-03-01T08:30:00+01:00 or …00Z".into()
        }),
        ValueType::Date => {
            parse_date(text).map(|date| date.to_string().into()).map_err(|fault| fault.to_string().into())
        }
        ValueType::Json => json(text).map(Cow::Owned),
        ValueType::Yaml => yaml(text).map(Cow::Borrowed),
        ValueType::Image => image(text.trim()),
    }
}

fn integer(text: &str) -> Result<Cow<'_, str>, Reason> {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    let number: i64 = digits.parse().map_err(|_| "expected a whole number that fits in 64 bits")?;
    let is_plain = digits.starts_with(|first| matches!(first, '1'..='9'));
    Ok(if is_plain { digits.into() } else { number.to_string().into() })
}

fn double(text: &str) -> Result<String, Reason> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number.to_string()),
        _ => Err("expected a finite number, with a point for its decimals".into()),
    }
}

fn boolean(text: &str) -> Result<&'static str, Reason> {
    ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word)).ok_or("expected true or false".into())
}

fn time(text: &str) -> Option<String> {
    let (moment, rest) = text.split_at_checked(19)?;
    if !fits(moment, "0000-00-00T00:00:00") && !fits(moment, "0000-00-00 00:00:00") {
        return None;
    }
    let number = |start: usize, end: usize| moment[start..end].parse::<u32>().ok();
    NaiveDate::from_ymd_opt(number(0, 4)?.cast_signed(), number(5, 7)?, number(8, 10)?)?.and_hms_opt(
        number(11, 13)?,
        number(14, 16)?,
        number(17, 19)?,
    )?;

    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    if !fraction.is_empty() && (fraction.len() < 2 || !fits(fraction, ".000000000".get(..fraction.len())?)) {
        return None;
    }
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    let [sign, hours, colon, minutes] = offset(zone)?;
    Some([&moment[..10], "T", &moment[11..], fraction, sign, hours, colon, minutes].concat())
}

/// The parts of an offset's canonical form.
fn offset(zone: &str) -> Option<[&str; 4]> {
    const UTC: [&str; 4] = ["Z", "", "", ""];
    let (sign, digits) = zone.split_at_checked(1)?;
    if sign == "Z" {
        return digits.is_empty().then_some(UTC);
    }
    if !fits(digits, "00:00") && !fits(digits, "0000") {
        return None;
    }
    match (&digits[..2], &digits[digits.len() - 2..]) {
        ("00", "00") => Some(UTC),
        (hours, minutes) => (hours < "24" && minutes < "60").then_some([sign, hours, ":", minutes]),
    }
}

/// Whether `text` is `pattern` with any digit in place of each 0.
fn fits(text: &str, pattern: &str) -> bool {
    let agree = |(given, wanted): (u8, u8)| if wanted == b'0' { given.is_ascii_digit() } else { given == wanted };
    text.len() == pattern.len() && text.bytes().zip(pattern.bytes()).all(agree)
}

fn json(text: &str) -> Result<String, Reason> {
    let mut compact = String::with_capacity(text.len());
    serde_json::from_str(text).and_then(|root| write_json(&mut compact, root, 0)).map_err(|error| error.to_string())?;
    Ok(compact)
}

/// Works on raw text, so that no digit of a number is lost.
fn write_json(compact: &mut String, node: &RawValue, depth: usize) -> serde_json::Result<()> {
    let text = node.get();
    if depth > MAX_JSON_DEPTH {
        return Err(serde::de::Error::custom(format_args!("it is nested more than {MAX_JSON_DEPTH} deep")));
    }
    if text.starts_with('{') {
        compact.push('{');
        for (position, (key, member)) in serde_json::from_str::<BTreeMap<String, _>>(text)?.into_iter().enumerate() {
            compact.push_str(if position == 0 { "" } else { "," });
            compact.push_str(&serde_json::to_string(&key)?);
            compact.push(':');
            write_json(compact, member, depth + 1)?;
        }
        compact.push('}');
    } else if text.starts_with('[') {
        compact.push('[');
        for (position, item) in serde_json::from_str::<Vec<_>>(text)?.into_iter().enumerate() {
            compact.push_str(if position == 0 { "" } else { "," });
            write_json(compact, item, depth + 1)?;
        }
        compact.push(']');
    } else if text.starts_with('"') && text.contains('\\') {
        compact.push_str(&serde_json::to_string(&serde_json::from_str::<String>(text)?)?);
    } else {
        compact.push_str(text);
    }
    Ok(())
}

fn yaml(text: &str) -> Result<&str, Reason> {
    match granit_parser::Parser::new_from_str(text).find_map(Result::err) {
        Some(error) => Err(error.to_string().into()),
        None => Ok(text),
    }
}

fn image(text: &str) -> Result<Cow<'_, str>, Reason> {
    let decode = |encoded: &str| BASE64_STANDARD.decode(encoded).map_err(|error| format!("bad base64: {error}"));
    if let Some((subtype, encoded)) = text.strip_prefix("data:image/").and_then(|rest| rest.split_once(";base64,")) {
        let is_token = subtype.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte));
        if subtype.is_empty() || !is_token || decode(encoded)?.is_empty() {
            return Err("expected data:image/<type>;base64,<data>".into());
        }
        return Ok(text.into());
    }
    let subtype = match decode(text)?.as_slice() {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpeg",
        [b'G', b'I', b'F', b'8', ..] => "gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
        _ => return Err("expected a data:image/ URI, or base64 of a PNG, JPEG, GIF or WebP".into()),
    };
    Ok(format!("data:image/{subtype};base64,{text}").into())
}

#[cfg(test)]
mod tests {
    use super::ValueType::*;
    use super::*;

    #[test]
    fn other_spellings_become_the_canonical_one() {
        for (kind, given, stored) in [
            (Text, " a\0 ", " a\0 "),
            (Integer, " +007 ", "7"),
            (Integer, "8.0", "8"),
            (Integer, "-0", "0"),
            (Integer, "-9223372036854775808", "-9223372036854775808"),
            (Double, "8.0", "8"),
            (Double, "1E-1", "0.1"),
            (Double, "1e21", "1000000000000000000000"),
            (Boolean, " True", "true"),
            (DateTimeWithOffset, "2024-02-29 08:30:00.500-0130", "2024-02-29T08:30:00.5-01:30"),
            (DateTimeWithOffset, "2024-03-01T08:30:10.000-00:00", "2024-03-01T08:30:10Z"),
            (Date, "1 Mar 2027", "2027-03-01"),
            (Json, r#" {"b": [1.50, "\u00e9\n"], "a": 1e400} "#, r#"{"a":1e400,"b":[1.50,"é\n"]}"#),
            (Yaml, "a: &x !vault b\nc: *x\n", "a: &x !vault b\nc: *x\n"),
            (Image, "R0lGODlh", "data:image/gif;base64,R0lGODlh"),
            (Image, "data:image/svg+xml;base64,PHN2Zy8+", "data:image/svg+xml;base64,PHN2Zy8+"),
        ] {
            assert_eq!(canonical(kind, given).as_deref(), Ok(stored));
            assert_eq!(canonical(kind, stored).as_deref(), Ok(stored));
        }
    }

    #[test]
    fn anything_else_is_invalid() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        for (kind, given) in [
            (Integer, "9223372036854775808"),
            (Integer, "1.5"),
            (Integer, ""),
            (Double, "1,5"),
            (Double, "NaN"),
            (Double, "inf"),
            (Double, "1e999"),
            (Boolean, "1"),
            (DateTimeWithOffset, "2024-03-01T08:30:00"),
            (DateTimeWithOffset, "2023-02-29T08:30:00Z"),
            (DateTimeWithOffset, "2024-03-01T08:30:00.Z"),
            (DateTimeWithOffset, "2024-03-01T08:30:00.1234567890Z"),
            (DateTimeWithOffset, "2024-03-01T08:30:00+24:00"),
            (DateTimeWithOffset, "2024-03-01T08:30:0é+01:00"),
            (Json, "{'a': 1}"),
            (Json, &deep),
            (Yaml, "a: [1"),
            (Yaml, &deep[..100_000]),
            (Image, "aGVsbG8="),
            (Image, "data:image/\"><x;base64,aGVsbG8="),
        ] {
            assert!(canonical(kind, given).is_err(), "{kind:?} {given:.40}");
        }
    }
}
