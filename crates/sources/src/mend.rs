//! Mends what other programs write in JSON and YAML, and our reader would refuse or get wrong.

use std::borrow::Cow;

use granit_parser::{Event, Parser, ScalarStyle};
use memchr::memchr2;

/// Every integer with fewer digits fits in 64 bits.
const SAFE_DIGITS: usize = 19;

/// Replaces the escape of half a character, and puts an integer beyond 64 bits in quotes.
///
/// Python writes a byte that is not UTF-8 as `\udcc3`, which would make a whole document unreadable. A long
/// integer would be rounded, and two IDs could become one.
pub fn mend_json(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let mut mended = String::new();
    // The text before this is in `mended`.
    let mut copied = 0;
    let mut replace = |start: usize, end: usize, text: &str| {
        mended.extend([&json[copied..start], text]);
        copied = end;
    };
    let mut at = 0;
    let mut is_in_string = false;
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' if is_in_string => match (escaped_unit(json, start), escaped_unit(json, start + 6)) {
                (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at = start + 12,
                (Some(0xd800..0xe000), _) => replace(start, start + 6, r"\ufffd"),
                _ => at += 1,
            },
            b'-' | b'0'..=b'9' if !is_in_string => {
                at += bytes[at..].iter().take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte)).count();
                let number = &json[start..at];
                if is_long_integer(number) {
                    replace(start, at, &format!("\"{number}\""));
                }
            }
            _ => {}
        }
        if is_in_string {
            at = next_quote_or_escape(bytes, at);
        }
    }
    if copied == 0 { json.into() } else { (mended + &json[copied..]).into() }
}

/// Skips the plain part of a JSON string, from `start` on. Without either sign, it gives the end of the text.
pub fn next_quote_or_escape(json: &[u8], start: usize) -> usize {
    let distance = json.get(start..).and_then(|rest| memchr2(b'"', b'\\', rest));
    distance.map_or(json.len(), |distance| start + distance)
}

/// The number of the `\uXXXX` that starts there, if one does.
fn escaped_unit(json: &str, start: usize) -> Option<u16> {
    u16::from_str_radix(json.get(start..start + 6)?.strip_prefix(r"\u")?, 16).ok()
}

fn is_long_integer(number: &str) -> bool {
    let digits = number.strip_prefix('-').unwrap_or(number);
    let fits = || number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
    digits.len() >= SAFE_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit()) && !fits()
}

/// Puts quotes round each value that would pass for a number and then read differently, such as the serial numbers
/// `00123` and `1E5`, the version `1.10` and the phone number `+4912345`.
///
/// `visit` sees each event on the way, which spares it a parse of its own.
pub fn mend_yaml(yaml: &str, mut visit: impl FnMut(&Event)) -> String {
    let mut mended = String::new();
    let mut copied = 0;
    // A fault is left for the reader to report.
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        visit(&event);
        if let Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } = event
            && would_be_misread(&value)
            && let Some(place) = span.byte_range().filter(|place| yaml.get(place.clone()) == Some(&value))
        {
            mended.extend([&yaml[copied..place.start], "'", &value, "'"]);
            copied = place.end;
        }
    }
    mended + &yaml[copied..]
}

fn would_be_misread(text: &str) -> bool {
    let looks_numeric = text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-._".contains(letter));
    looks_numeric && !text.parse::<serde_json::Number>().is_ok_and(|number| number.to_string() == text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_characters_and_long_integers_change() {
        let sound =
            r#"["\ud83d\ude00", "\\udcc3", "é\"18446744073709551616", 18446744073709551615, 1.8446744073709551616e19]"#;
        assert!(matches!(mend_json(sound), Cow::Borrowed(_)));
        assert_eq!(mend_json(r#"{"caf\udcc3": "\ud83d\u0041\ud83d"}"#), r#"{"caf\ufffd": "\ufffd\u0041\ufffd"}"#);
        assert_eq!(
            mend_json("[18446744073709551617,-9223372036854775809]"),
            r#"["18446744073709551617","-9223372036854775809"]"#
        );
    }
}
