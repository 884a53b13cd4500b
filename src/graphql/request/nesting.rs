//! Refuses queries on which the library's parser would overflow its stack or run for long.

use stratigraph_model::{Code, Error, Result};

pub const MAX_NESTING: usize = 48;
/// A name is copied into each error below it, and an unknown one is compared with all that are known.
pub const MAX_WORD_BYTES: usize = 512;
const MAX_QUERY_BYTES: usize = 1 << 20;

pub fn check(query: &str) -> Result<()> {
    if query.len() > MAX_QUERY_BYTES {
        return Err(Error::new(Code::LimitExceeded, "the query is longer than 1 MiB; pass data in variables"));
    }
    let mut rest = query.as_bytes();
    let mut depth = 0_usize;
    let mut name_bytes = 0;
    while let Some(byte) = rest.split_off_first() {
        name_bytes = if byte.is_ascii_alphanumeric() || *byte == b'_' { name_bytes + 1 } else { 0 };
        if name_bytes > MAX_WORD_BYTES {
            let message = format!("the query has a name of more than {MAX_WORD_BYTES} characters");
            return Err(Error::new(Code::LimitExceeded, message));
        }
        match byte {
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            b'#' => rest = &rest[rest.iter().position(|byte| b"\n\r".contains(byte)).unwrap_or(rest.len())..],
            b'"' => {
                let unclosed = || Error::invalid("the query does not parse: a string is not closed");
                rest = after_string(rest).ok_or_else(unclosed)?;
            }
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
    }
    Ok(())
}

pub fn too_deep() -> Error {
    Error::new(Code::LimitExceeded, format_args!("the query is nested more than {MAX_NESTING} deep"))
}

/// Skips the rest of a string whose first quote has been read.
fn after_string(text: &[u8]) -> Option<&[u8]> {
    const BLOCK_QUOTE: &[u8] = br#"""""#;
    let (mut rest, is_block) = text.strip_prefix(br#""""#).map_or((text, false), |rest| (rest, true));
    loop {
        if let Some(after) = rest.strip_prefix(if is_block { BLOCK_QUOTE } else { b"\"" }) {
            return Some(after);
        }
        let escaped = match rest.split_off_first()? {
            b'\\' if !is_block => 1,
            b'\\' if rest.starts_with(BLOCK_QUOTE) => BLOCK_QUOTE.len(),
            _ => 0,
        };
        rest = rest.get(escaped..)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_and_comments_neither_count_nor_hide_others() {
        let open = "[".repeat(MAX_NESTING + 1);
        let close = "]".repeat(MAX_NESTING + 1);
        for text in [r#""X""#, r#""\"X""#, r#""""X\"""X""""#, r#""\\" "X""#, "# \"X\n", "#X\r", r#""" "X""#] {
            assert_eq!(check(&text.replace('X', &open)), Ok(()), "{text}");
            let hiding = format!("{}{}{}", &open[..30], text.replace('X', &close), &open[..30]);
            assert_eq!(check(&hiding), Err(too_deep()), "{text}");
        }
    }
}
