//! Values that firmware and tools write when they have nothing to say.

/// `docs/ingest.md` lists these too.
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
