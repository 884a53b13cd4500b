//! Values that firmware and tools write when they have nothing to say.

/// `docs/reference/ingest.md` lists these too.
const WORDS: &[&str] = &[
    "na",
    "n/a",
    "none",
    "null",
    "unknown",
    "not specified",
    "not available",
    "not applicable",
    "default string",
    "to be filled by o.e.m.",
    "system serial number",
    "0123456789",
];

pub fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    text.bytes().all(|byte| b"0fx.:- ".contains(&byte.to_ascii_lowercase()))
        || WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether a value is a placeholder, or names no machine in particular.
pub fn is_meaningless(text: &str) -> bool {
    let first_label = text.trim().split('.').next().unwrap_or_default();
    is_placeholder(text)
        || ["localhost", "localhost4", "localhost6", "ip6-localhost", "(none)"]
            .iter()
            .any(|it| first_label.eq_ignore_ascii_case(it))
        || text.ends_with(".in-addr.arpa")
        || text.ends_with(".ip6.arpa")
}
