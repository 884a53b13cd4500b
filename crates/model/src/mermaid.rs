//! Text in Mermaid diagrams.

/// A quoted label in which no character is markup.
pub fn mermaid_label(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _-./,".contains(c);
    let escaped = text.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) });
    format!("\"{}\"", escaped.collect::<String>())
}
