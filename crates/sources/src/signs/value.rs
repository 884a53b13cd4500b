//! What the value of a sign says. Headers and XML have only text, and XML wraps each child in a list.

use jmespath::Variable;

use super::name::has_a_word_for_a_cut;

/// The item of a list of one, and otherwise the value itself.
pub fn unwrapped(value: &Variable) -> &Variable {
    match value.as_array().map(Vec::as_slice) {
        Some([only]) => only,
        _ => value,
    }
}

pub fn flag(value: &Variable) -> Option<bool> {
    match unwrapped(value) {
        Variable::Bool(flag) => Some(*flag),
        Variable::String(text) => text.to_ascii_lowercase().parse().ok(),
        _ => None,
    }
}

pub fn count(value: &Variable) -> Option<usize> {
    match unwrapped(value) {
        Variable::String(text) => text.replace(',', "").parse().ok(),
        Variable::Number(number) => number.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as usize),
        // Elasticsearch has `{"value": 12, "relation": "eq"}`.
        Variable::Object(fields) => count(fields.get("value")?),
        _ => None,
    }
}

/// The number in `1000+`, or in Elasticsearch's `{"value": 1000, "relation": "gte"}`.
pub fn lower_bound(value: &Variable) -> Option<usize> {
    match unwrapped(value) {
        Variable::String(text) => count(&Variable::String(text.strip_suffix('+')?.to_owned())),
        other => count(other).filter(|_| other.get_field("relation").as_string().is_some_and(|it| it == "gte")),
    }
}

/// For the value of `error`. Some APIs always have one, with the code 0.
pub fn is_an_error(value: &Variable) -> bool {
    match value {
        Variable::Array(errors) => !errors.is_empty(),
        Variable::Number(_) => false,
        _ => !says_none(value) && count(&value.get_field("code")) != Some(0),
    }
}

/// Whether some text in it says that something is missing, as in `["results truncated due to limit"]`.
pub fn mentions_a_cut(value: &Variable) -> bool {
    match value {
        Variable::String(text) => has_a_word_for_a_cut(text),
        Variable::Array(items) => items.iter().any(|item| mentions_a_cut(item)),
        Variable::Object(fields) => fields.values().any(|field| mentions_a_cut(field)),
        _ => false,
    }
}

/// Whether it is one of the ways in which APIs write that there is nothing.
pub fn says_none(value: &Variable) -> bool {
    match value {
        Variable::Null | Variable::Expref(_) => true,
        Variable::Bool(flag) => !flag,
        Variable::Number(number) => number.as_f64().is_none_or(|number| number <= 0.0),
        Variable::String(text) => {
            let text = text.trim().to_ascii_lowercase();
            ["", "0", "-1", "false", "no", "none", "null", "nil"].contains(&text.as_str())
                || text.starts_with("no_more")
        }
        Variable::Array(items) => items.iter().all(|item| says_none(item)),
        Variable::Object(fields) => fields.values().all(|field| says_none(field)),
    }
}
