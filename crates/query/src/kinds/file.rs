//! A YAML file of kinds and saved questions.

use std::sync::Arc;

use granit_parser::{Event, Parser};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stratigraph_model::{Code, Error, Result};
use stratigraph_text::read_yaml;

use super::Kinds;
use super::compile::check_filter;
use super::questions::{MAX_QUESTIONS, Questions, check_saved};
use super::spec::Specs;

const MAX_BYTES: usize = 4 << 20;

/// Kinds: typed ways to read the inventory.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Stratigraph kinds")]
struct Document {
    /// Each kind by its name, such as Host.
    #[serde(default)]
    kinds: Specs,
    /// Each saved question by its name, such as unowned.
    #[serde(default)]
    questions: Questions,
}

pub struct KindsFile<'a> {
    text: &'a str,
    pub specs: Specs,
    pub questions: Questions,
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
        let Document { kinds, questions } = read_yaml(text).map_err(in_plain_words)?;
        Ok(Self { text, specs: kinds, questions })
    }

    /// Its kinds and questions, with those of `saved` that it does not replace. An error names the line.
    pub fn compile_with(&self, saved: &Kinds) -> Result<Arc<Kinds>> {
        let mut specs = saved.specs.clone();
        specs.retain(|name, _| !self.specs.contains_key(name));
        specs.extend(self.specs.clone());
        super::size::check(&specs)?;
        let mut questions = saved.questions.clone();
        questions.extend(self.questions.clone());
        if questions.len() > MAX_QUESTIONS {
            return Err(Error::new(
                Code::LimitExceeded,
                format_args!("there may be at most {MAX_QUESTIONS} questions"),
            ));
        }

        let filters = self.specs.iter().try_for_each(|(name, spec)| check_filter(name, &spec.filter));
        let kinds = Arc::new(filters.and_then(|()| Kinds::compile(specs, questions)).map_err(|fault| {
            let place = [&["kinds".to_owned()], fault.place.as_slice()].concat();
            self.with_line(fault.into(), &place)
        })?);
        for (name, request) in &kinds.questions {
            check_saved(&kinds, name, request).map_err(|error| match self.questions.contains_key(name) {
                true => self.with_line(error.at(format_args!("questions.{name}")), &["questions".into(), name.clone()]),
                false => error.at(format_args!("it would break the saved question {name}")),
            })?;
        }
        Ok(kinds)
    }

    fn with_line(&self, error: Error, place: &[String]) -> Error {
        self.line_of(place).into_iter().fold(error, |error, line| error.at(format_args!("line {line}")))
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
                    if (2..=place.len()).contains(&open.len()) && open.iter().zip(place).all(leads_there) {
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

/// A file with these kinds and questions. Each field, relation and question has one line.
pub fn to_yaml(specs: &Specs, questions: &Questions) -> Result<String> {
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
    lines.extend((!questions.is_empty()).then(|| "questions:".to_owned()));
    for (name, request) in questions {
        lines.push(format!("  {}: {}", flow(name)?, flow(request)?));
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
