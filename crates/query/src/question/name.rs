//! Names in the table syntax, which are steps with dots between them.
//!
//! `owner.department` has two steps, and so has `labels."app.kubernetes.io/name"`: a step in quotes is a JSON string.
//! `owner.count(services.hosts)` has the step `owner`, and counts along two more.

use serde_json::Deserializer;

#[derive(Debug, PartialEq)]
pub struct Name {
    pub steps: Vec<String>,
    /// The steps within a `count(…)` that follows the others.
    pub counted: Option<Vec<String>>,
}

/// Within a step, it stands between a relation and one of its own fields, as in `groups@port`.
pub const OF_RELATION: char = '@';
const COUNT: &str = "count(";

impl Name {
    pub fn parse(text: &str) -> Self {
        let is_a_step = |(before, _): &(&str, &str)| before.is_empty() || before.ends_with('.');
        match text.strip_suffix(')').and_then(|open| open.rsplit_once(COUNT)).filter(is_a_step) {
            Some((before, within)) => {
                let steps = before.strip_suffix('.').map(steps_of).unwrap_or_default();
                Self { steps, counted: Some(steps_of(within.trim())) }
            }
            None => Self { steps: steps_of(text), counted: None },
        }
    }
}

pub fn steps_of(text: &str) -> Vec<String> {
    let mut steps = Vec::new();
    let mut rest = text;
    loop {
        let ends_the_step = |(_, after): &(String, &str)| after.is_empty() || after.starts_with('.');
        let (step, after) = leading_string(rest).filter(ends_the_step).unwrap_or_else(|| {
            let (step, after) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
            (step.to_owned(), after)
        });
        steps.push(step);
        match after.strip_prefix('.') {
            Some(next) => rest = next,
            None => return steps,
        }
    }
}

/// The JSON string with which the text starts, and what follows it.
pub(super) fn leading_string(text: &str) -> Option<(String, &str)> {
    if !text.starts_with('"') {
        return None;
    }
    let mut strings = Deserializer::from_str(text).into_iter::<String>();
    let string = strings.next()?.ok()?;
    Some((string, &text[strings.byte_offset()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_parted_at_dots_outside_quotes() {
        for (text, steps, counted) in [
            ("ram", &["ram"][..], None),
            (r#"labels."a.b/c".d"#, &["labels", "a.b/c", "d"], None),
            (r#""19" rack"#, &[r#""19" rack"#], None),
            ("count(pods.images)", &[], Some(&["pods", "images"][..])),
            ("owner.count(hosts)", &["owner"], Some(&["hosts"])),
            ("discount(net)", &["discount(net)"], None),
        ] {
            let owned = |steps: &[&str]| steps.iter().map(|step| step.to_string()).collect::<Vec<_>>();
            assert_eq!(Name::parse(text), Name { steps: owned(steps), counted: counted.map(owned) });
        }
    }
}
