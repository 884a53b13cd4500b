//! Numbers as people write them: with a comma for the decimals, or with their digits in groups.

use std::borrow::Cow;

/// What stands between groups of digits, besides a comma or a point.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What is known of a column's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum DecimalMark {
    Given(char),
    /// So `1.500` is one and a half, while `1,500` is ambiguous.
    LikelyPoint,
    /// Both of those are ambiguous.
    Unknown,
}

#[derive(Debug, PartialEq)]
pub struct Ambiguous;

/// The number with a point and without groups. Text that is no such number comes back as it is.
pub fn plain_number(text: &str, mark: DecimalMark) -> Result<Cow<'_, str>, Ambiguous> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(text.into());
    }
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let decimal = decimal_mark(unsigned, mark)?;
    let (whole, fraction) = unsigned.rsplit_once(decimal).unwrap_or((unsigned, ""));
    let groups: Vec<&str> = whole.split(GROUP_MARKS).flat_map(|part| part.split(other_mark(decimal))).collect();
    if groups.len() > 1 && !are_groups(&groups) {
        // With the comma as the given mark, `1.5` must not pass for a number after all.
        return if decimal == ',' && !text.contains(',') { Err(Ambiguous) } else { Ok(text.into()) };
    }
    let point = if fraction.is_empty() { "" } else { "." };
    Ok([sign, &groups.concat(), point, fraction].concat().into())
}

/// Whether its mark may stand for decimals or for thousands, as in `1.500`.
pub fn is_ambiguous_number(text: &str) -> bool {
    text.contains(['.', ',']) && plain_number(text, DecimalMark::Unknown).is_err()
}

fn decimal_mark(unsigned: &str, mark: DecimalMark) -> Result<char, Ambiguous> {
    if let DecimalMark::Given(given) = mark {
        return Ok(given);
    }
    let Some(last) = unsigned.chars().rfind(|letter| matches!(letter, ',' | '.')) else { return Ok('.') };
    let parts: Vec<&str> = unsigned.split(last).collect();
    match parts.len() {
        2 if !are_groups(&parts) => Ok(last),
        2 if last == '.' && mark == DecimalMark::LikelyPoint => Ok('.'),
        2 => Err(Ambiguous),
        // A mark that comes twice stands between groups.
        _ => Ok(other_mark(last)),
    }
}

fn other_mark(mark: char) -> char {
    if mark == ',' { '.' } else { ',' }
}

/// Whether these are the thousands of a number, or India's lakhs.
fn are_groups(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return false };
    groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| (2..=3).contains(&group.len()))
        && last.len() == 3
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::*;
    use super::*;

    #[test]
    fn marks_are_read_only_if_they_have_one_meaning() {
        for (text, mark, expected) in [
            ("1,5", Unknown, Some("1.5")),
            ("0,500", Unknown, Some("0.500")),
            ("1,234,567", Unknown, Some("1234567")),
            ("−1.234,5", Unknown, Some("-1234.5")),
            ("1\u{202f}234,567", Unknown, Some("1234.567")),
            ("12,34,567.5", Unknown, Some("1234567.5")),
            ("1.5e3", Unknown, Some("1.5e3")),
            ("1.500", LikelyPoint, Some("1.500")),
            ("1.500", Unknown, None),
            ("1,500", LikelyPoint, None),
            ("1,500", Given('.'), Some("1500")),
            ("1,500", Given(','), Some("1.500")),
            ("1.5", Given(','), None),
            ("8 16", Unknown, Some("8 16")),
            ("1,2,3", Unknown, Some("1,2,3")),
        ] {
            assert_eq!(plain_number(text, mark).ok().as_deref(), expected, "{text}");
        }
    }
}
