//! Recognizes an instruction that prevents deletions, however it is spelled.
//!
//! Several readers let unknown fields and parameters pass, as the protocols that they follow do. None may
//! let one of these pass: whoever wrote `dry_run` believes that nothing will be stored.

use super::quoted;

/// Those that speak of a whole request.
pub const REQUEST_GUARDS: &[&str] = &[
    "dryRun",
    "strict",
    "maxRemovalPercent",
    "keep",
    "keepAttributes",
    "keepRelations",
    "keepChildren",
    "scope",
    "scopeValue",
    "scopeAttribute",
    "syncMode",
    "partial",
    "patch",
    "observedAt",
    "partialDatasets",
    "previewID",
];

/// Those that cannot be somebody's own field of a candidate or of a stored definition, as `scope` can.
pub const UNMISTAKABLE_GUARDS: &[&str] =
    &["dryRun", "maxRemovalPercent", "keep", "keepAttributes", "keepRelations", "keepChildren"];

/// Words in their own right that are one letter from a guard's name.
const OTHER_WORDS: [&str; 2] = ["path", "score"];

/// A name in lower case and without `_` and `-`, so that `dryRun`, `DryRun` and `dry_run` are equal.
pub fn plain_name(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| !matches!(letter, '_' | '-')).map(|letter| letter.to_ascii_lowercase())
}

/// Fails if `name`, which would be ignored, is one of the `guards` or a slip of the hand away from one.
pub fn refuse_ignored_guard(name: &str, guards: &[&str]) -> Result<(), String> {
    let given: String = plain_name(name).take(100).collect();
    let resembles = |guard: &&&str| {
        let guard: String = plain_name(guard).collect();
        let slips = if guard.len() > 12 { 2 } else { 1 };
        // A slip is seldom in the first letter, and many other words differ only there.
        given.chars().next() == guard.chars().next() && strsim::osa_distance(&given, &guard) <= slips
    };
    match guards.iter().find(resembles).filter(|_| !OTHER_WORDS.contains(&given.as_str())) {
        Some(guard) => Err(format!(
            "{} has no meaning here. It reads as the safeguard {guard}, so it is refused rather than ignored",
            quoted(name)
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_is_known_through_case_separators_and_a_slip() {
        for name in ["dry_run", "DRY-RUN", "dryrnu", "kep", "Scpoe", "scopes", "maxRemovalPercnt", "keepAttribute"] {
            assert!(refuse_ignored_guard(name, REQUEST_GUARDS).is_err(), "{name}");
        }
        for name in ["generatedAt", "version", "path", "batch", "source", "key", "string", "deep", "observedBy"] {
            assert_eq!(refuse_ignored_guard(name, REQUEST_GUARDS), Ok(()));
        }
    }
}
