//! A YAML file of kinds.

use granit_parser::{Event, Parser};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stratigraph_model::{Code, Error, Result};
use stratigraph_text::read_yaml;

use super::Kinds;
use super::spec::Specs;

const MAX_BYTES: usize = 4 << 20;

/// Kinds: typed ways to read the inventory.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Stratigraph kinds")]
struct Document {
    /// Each kind by its name, such as Host.
    kinds: Specs,
}

pub struct KindsFile<'a> {
    text: &'a str,
    pub specs: Specs,
}

/// A mapping or a list that is being read.
enum Open {
    /// With the key whose value comes next, if that does.
    Mapping(Option<String>),
    List,
}

impl<'a> KindsFile<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::new(Code::LimitExceeded, "a file of kinds may have 4 MiB"));
        }
        Ok(Self { text, specs: read_yaml::<Document>(text).map_err(in_plain_words)?.kinds })
    }

    /// Its kinds, with those of `saved` that it does not replace. An error names the line.
    pub fn compile_with(&self, saved: &Specs) -> Result<Kinds> {
        let mut all = saved.clone();
        all.retain(|name, _| !self.specs.contains_key(name));
        all.extend(self.specs.clone());
        super::size::check(&all)?;
        Kinds::compile(all).map_err(|fault| match self.line_of(&fault.place) {
            Some(line) => Error::from(fault).at(format_args!("line {line}")),
            None => fault.into(),
        })
    }

    /// The line of the last of these keys that the file has.
    fn line_of(&self, place: &[String]) -> Option<usize> {
        let mut open = Vec::new();
        let mut line = None;
        for (event, span) in Parser::new_from_str(self.text).map_while(Result::ok) {
            match (event, open.last_mut()) {
                (Event::MappingStart { .. }, _) => open.push(Open::Mapping(None)),
                (Event::SequenceStart { .. }, _) => open.push(Open::List),
                (Event::Scalar { value, .. }, Some(Open::Mapping(key @ None))) => {
                    *key = Some(value.into_owned());
                    let leads_there =
                        |(open, wanted): (&Open, &String)| matches!(open, Open::Mapping(Some(key)) if key == wanted);
                    if (2..=place.len() + 1).contains(&open.len()) && open[1..].iter().zip(place).all(leads_there) {
                        line = Some(span.start.line());
                    }
                }
                (Event::MappingEnd { .. } | Event::SequenceEnd { .. }, _) => {
                    open.pop();
                    end_value(&mut open);
                }
                (Event::Scalar { .. } | Event::Alias { .. }, _) => end_value(&mut open),
                _ => {}
            }
        }
        line
    }
}

/// The library speaks of enums where a condition has no key, or several.
fn in_plain_words(error: Error) -> Error {
    let advice = "a condition has exactly one key; `and: [ … ]` joins several, and `and: []` takes all CIs,";
    let causes = ["expected string key for externally tagged enum", "expected end of mapping after enum variant value"];
    causes.into_iter().fold(error, |error, cause| error.map_text(|text| text.replace(cause, advice)))
}

fn end_value(open: &mut [Open]) {
    if let Some(Open::Mapping(key)) = open.last_mut() {
        *key = None;
    }
}

/// A file with these kinds. Each field and relation has one line.
pub fn to_yaml(specs: &Specs) -> Result<String> {
    let mut lines = vec![if specs.is_empty() { "kinds: {}" } else { "kinds:" }.to_owned()];
    for (name, spec) in specs {
        lines.push(format!("  {}:", flow(name)?));
        let settings = [("description", &spec.description), ("plural", &spec.plural)];
        for (key, text) in settings.into_iter().filter_map(|(key, text)| Some((key, text.as_ref()?))) {
            lines.push(format!("    {key}: {}", flow(text)?));
        }
        lines.push(format!("    where: {}", flow(&spec.filter)?));
        lines.extend((!spec.fields.is_empty()).then(|| "    fields:".to_owned()));
        for (name, field) in &spec.fields {
            lines.push(format!("      {}: {}", flow(name)?, flow(field)?));
        }
        lines.extend((!spec.relations.is_empty()).then(|| "    relations:".to_owned()));
        for (name, relation) in &spec.relations {
            lines.push(format!("      {}: {}", flow(name)?, flow(relation)?));
        }
        lines.extend(spec.stale_after_days.map(|days| format!("    staleAfterDays: {days}")));
    }
    Ok(lines.join("\n"))
}

/// The value on one line. JSON is YAML too; this adds spaces, and leaves out the quotes that a plain word does not need.
fn flow(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value).map_err(Error::internal)?;
    let token = |found: &regex::Captures| {
        let word = found[0].trim_matches('"');
        let is_plain = word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter))
            && !["true", "false", "null"].contains(&word.to_ascii_lowercase().as_str());
        match &found[0] {
            "{" | "," | ":" => format!("{} ", &found[0]),
            "}" => " }".to_owned(),
            quoted => if is_plain && quoted.len() == word.len() + 2 { word } else { quoted }.to_owned(),
        }
    };
    Ok(TOKENS.as_ref().map_err(Error::internal)?.replace_all(&json, token).into_owned())
}

static TOKENS: std::sync::LazyLock<Result<regex::Regex, regex::Error>> =
    std::sync::LazyLock::new(|| regex::Regex::new(r#""(?:[^"\\]|\\.)*"|\{\}|[{},:]"#));

/// The text of `kinds.schema.json`.
pub fn json_schema() -> String {
    format!("{:#}", schemars::schema_for!(Document).as_value())
}
