//! Text in an integration's file that takes values from outside it: from the environment, or from other files.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Cause, Error, Result, quoted};
use stratigraph_text::decode;

/// Hiding a shorter text would garble messages, and such a secret is none.
const SHORTEST_SECRET: usize = 4;

/// Text in which `${NAME}` stands for an environment variable, and `${file:PATH}` for the content of a file. Either
/// may end in `:-default`.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct Template(String);

pub struct Filled {
    pub text: String,
    /// The values that came from outside, and so may be secrets.
    pub values: Vec<String>,
}

impl Template {
    /// Paths are relative to `folder`.
    pub fn fill(&self, folder: &Path) -> Result<Filled> {
        let mut text = String::new();
        let mut values = Vec::new();
        let mut rest = self.0.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            let (inner, after) = after.split_once('}').ok_or_else(|| Error::invalid("a ${ is not closed"))?;
            let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, it)| (name, Some(it)));
            text.push_str(before);
            match (look_up(name, folder), default) {
                (Ok(value), _) => text.push_str(values.push_mut(value).as_str()),
                (Err(_), Some(default)) => text.push_str(default),
                (Err(error), None) => return Err(error.because(Cause::MissingValue)),
            }
            rest = after;
        }
        Ok(Filled { text: text + rest, values })
    }

    pub fn as_written(&self) -> &str {
        &self.0
    }
}

/// Puts `***` in place of each secret. An API or a program may repeat what it was given.
pub fn hide<'a>(text: &str, secrets: impl IntoIterator<Item = &'a String>) -> String {
    let secrets = secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}

fn look_up(name: &str, folder: &Path) -> Result<String> {
    let unless_empty = |value: &str| Some(value.trim().to_owned()).filter(|value| !value.is_empty());
    let Some(path) = name.strip_prefix("file:") else {
        let value = std::env::var(name).ok().and_then(|value| unless_empty(&value));
        return value.ok_or_else(|| Error::invalid(format_args!("the environment variable {name} is not set")));
    };
    let fault = |cause: &dyn std::fmt::Display| Error::invalid(format_args!("the file {} {cause}", quoted(path)));
    let bytes = std::fs::read(folder.join(path)).map_err(|error| fault(&format_args!("cannot be read: {error}")))?;
    unless_empty(&decode(&bytes).map_err(|_| fault(&"is no text"))?).ok_or_else(|| fault(&"is empty"))
}
