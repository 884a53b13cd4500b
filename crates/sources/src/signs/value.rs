//! What the value of a sign says. Headers and XML have only text, and XML wraps each child in a list.

use jmespath::Variable;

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
        Variable::String(text) => text.parse().ok(),
        Variable::Number(number) => number.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as usize),
        // Elasticsearch has `{"value": 12, "relation": "eq"}`.
        Variable::Object(fields) => count(fields.get("value")?),
        _ => None,
    }
}

/// Whether it is a count such as `1000+`.
pub fn is_open_ended(value: &Variable) -> bool {
    let number = unwrapped(value).as_string().and_then(|text| text.strip_suffix('+'));
    number.is_some_and(|number| number.parse::<usize>().is_ok())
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
