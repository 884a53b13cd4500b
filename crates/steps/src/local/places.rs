//! Puts a parent's values into a path or an argument.

use jmespath::Rcvar;
use stratigraph_model::{Error, Result};
use stratigraph_sources::expression::{Expression, scalar_text};

use crate::file::endpoint::is_plain_place;

/// Replaces each `{field}` with what `admit` makes of that value of the parent.
///
/// Other braces stay, as `jq`, `docker` and `kubectl` have uses of their own for them. So does `${NAME}`.
pub fn fill(template: &str, parent: Option<&Rcvar>, admit: impl Fn(&str) -> Result<String>) -> Result<String> {
    let Some(parent) = parent else { return Ok(template.to_owned()) };
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('{') {
        filled.push_str(before);
        let is_foreign = template[..template.len() - after.len() - 1].ends_with(['$', '{']);
        match after.split_once('}').filter(|(place, _)| is_plain_place(place) && !is_foreign) {
            Some((place, after)) => {
                let value = scalar_text(&*Expression::new(place)?.evaluate(parent)?)?;
                let missing = || Error::invalid(format_args!("the parent has no usable {{{place}}}"));
                filled.push_str(&admit(&value.ok_or_else(missing)?)?);
                rest = after;
            }
            None => {
                filled.push('{');
                rest = after;
            }
        }
    }
    Ok(filled + rest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use stratigraph_sources::expression::searchable;

    use super::*;

    #[test]
    fn only_plain_fields_are_replaced_and_only_once() {
        let parent = searchable(&json!({"id": "{a.b}", "a": {"b": 7}})).unwrap();
        let filled = fill("{id}/{a.b} {.items} {{id}} ${id} {x: .y} {", Some(&parent), |it| Ok(it.to_owned()));
        assert_eq!(filled.unwrap(), "{a.b}/7 {.items} {{id}} ${id} {x: .y} {");
    }
}
