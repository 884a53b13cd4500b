//! One condition in the table syntax, such as `packages.version<3`.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use stratigraph_model::{Error, Result, quoted};
use strum::VariantArray;

use super::name::leading_string;

#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub name: String,
    pub operator: Operator,
    /// `None` asks whether there is a value, as `owner=` and `owner==null` do.
    pub value: Option<String>,
}

/// Longer ones come first, so that `<=` is not taken for `<`.
#[derive(Clone, Copy, Debug, PartialEq, VariantArray, strum::IntoStaticStr)]
pub enum Operator {
    /// Its value is a JSON string or `null`, and is taken as it stands. It is how a group's key is asked for.
    #[strum(serialize = "==")]
    Exactly,
    #[strum(serialize = "!=")]
    IsNot,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">=")]
    AtLeast,
    #[strum(serialize = "=")]
    Is,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = ">")]
    More,
    #[strum(serialize = "~")]
    Contains,
}

const USUAL_OPERATORS: &str = "= != < <= > >= ~";

impl Clause {
    /// The one that finds the CIs which have this key in a group.
    pub fn for_key(name: &str, key: Option<&str>) -> Self {
        let plain = Self { name: name.to_owned(), operator: Operator::Exactly, value: key.map(str::to_owned) };
        match plain.to_string().parse() == Ok(plain.clone()) {
            true => plain,
            false => Self { name: serde_json::Value::from(name).to_string(), ..plain },
        }
    }
}

impl FromStr for Clause {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: String| Error::invalid(format_args!("{} {cause}", quoted(text)));
        let Some((name, operator, rest)) = split_at_operator(text.trim_start()) else {
            return Err(refuse(format!("has none of {USUAL_OPERATORS}; in a shell, put it in quotes")));
        };
        let two_operators = || {
            refuse(format!(
                "has two operators; use one of {USUAL_OPERATORS}, and a space before a value that starts like one"
            ))
        };
        let unquoted =
            |_| refuse("has two operators; use =, as == takes only null or a text in double quotes".to_owned());
        let value = match operator {
            Operator::Exactly => serde_json::from_str(rest).map_err(unquoted)?,
            Operator::Contains if name.ends_with('!') => {
                return Err(refuse(
                    "has two operators; use ~ in a condition that must not hold, as with --not".to_owned(),
                ));
            }
            _ if rest.starts_with(['=', '~', '<', '>']) => return Err(two_operators()),
            _ if !rest.trim().is_empty() => Some(rest.trim().to_owned()),
            Operator::Is | Operator::IsNot => None,
            _ => return Err(Error::invalid("it has no value").at(quoted(text))),
        };
        Ok(Self { name: name.trim().to_owned(), operator, value })
    }
}

/// At the first one that is not in a quoted step of the name.
fn split_at_operator(text: &str) -> Option<(&str, Operator, &str)> {
    let mut rest = text;
    loop {
        let before = &text[..text.len() - rest.len()];
        let starts_it = |operator: &Operator| Some((*operator, rest.strip_prefix(<&str>::from(operator))?));
        if let Some((operator, after)) = Operator::VARIANTS.iter().find_map(starts_it) {
            return Some((before, operator, after));
        }
        let starts_a_step = before.is_empty() || before.ends_with('.');
        rest = match starts_a_step.then(|| leading_string(rest)).flatten() {
            Some((_, after)) => after,
            None => &rest[rest.chars().next()?.len_utf8()..],
        };
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match self.operator {
            Operator::Exactly => serde_json::Value::from(self.value.clone()).to_string(),
            _ => self.value.iter().join(""),
        };
        write!(f, "{}{}{value}", self.name, <&str>::from(self.operator))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clause_is_parted_at_its_first_operator() {
        for (text, name, operator, value) in [
            ("ram <= 8 ", "ram", Operator::AtMost, Some("8")),
            ("owner=", "owner", Operator::Is, None),
            ("note~ <none>", "note", Operator::Contains, Some("<none>")),
            (r#"tags."a=b"!=c=d"#, r#"tags."a=b""#, Operator::IsNot, Some("c=d")),
            (r#"os==" a\n""#, "os", Operator::Exactly, Some(" a\n")),
            ("os==null", "os", Operator::Exactly, None),
        ] {
            assert_eq!(text.parse(), Ok(Clause { name: name.into(), operator, value: value.map(Into::into) }));
        }
    }

    #[test]
    fn a_key_is_asked_for_by_a_name_that_reads_back() {
        assert_eq!(Clause::for_key("os", Some("a ")).to_string(), r#"os=="a ""#);
        assert_eq!(Clause::for_key("RAM > 8", None).to_string(), r#""RAM > 8"==null"#);
    }
}
