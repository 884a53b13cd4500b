//! The apostrophe that keeps a spreadsheet from running a CSV's text as a formula.

/// A text that looks guarded already gets one more, so that [`without_formula_guard`] gives back every text.
pub fn with_formula_guard(text: String) -> String {
    if could_be_formula(text.trim_start_matches('\'')) { format!("'{text}") } else { text }
}

pub fn without_formula_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| could_be_formula(rest.trim_start_matches('\''))).unwrap_or(cell)
}

fn could_be_formula(text: &str) -> bool {
    let is_negative_number = text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite);
    let has_sign = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    has_sign && !is_negative_number || text.starts_with(['\t', '\r'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_text_comes_back() {
        for text in ["=A1", "+44 20", "-Xmx2g", "-5", "'=A1", "''@x", "'s-Hertogenbosch", "'-5", "'", ""] {
            assert_eq!(without_formula_guard(&with_formula_guard(text.to_owned())), text);
        }
        assert_eq!(with_formula_guard("=A1".to_owned()), "'=A1");
    }
}
