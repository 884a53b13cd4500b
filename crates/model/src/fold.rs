//! Text without regard to letter case.

/// The text in lower case, with one letter for both of Greek's small sigmas. Which of them a capital
/// becomes depends on what follows it, so a part of a word would otherwise not be found in the word.
pub fn fold_case(text: &str) -> String {
    // Most text is ASCII, which need not be searched for a sigma.
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = text.to_lowercase();
    if lower.contains('ς') { lower.replace('ς', "σ") } else { lower }
}
