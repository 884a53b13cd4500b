//! Text in an integration's file that takes values from outside it: from its inputs, the environment, or other files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Cause, Error, Result, quoted};
use stratigraph_text::decode;

/// Hiding a shorter text would garble messages, and such a secret is none.
const SHORTEST_SECRET: usize = 4;

/// Text in which `${NAME}` stands for an input or an environment variable, and `${file:PATH}` for the content of a
/// file. Either may end in `:-default`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Template(String);

/// What the templates of one run can use, besides the environment.
#[derive(Clone, Default)]
pub struct Values {
    /// Paths are relative to this.
    pub folder: PathBuf,
    pub inputs: BTreeMap<String, Input>,
}

#[derive(Clone, Default)]
pub struct Input {
    /// None if it was left out. Only a path can have several.
    pub values: Vec<String>,
    pub is_secret: bool,
}

#[derive(Default)]
pub struct Filled {
    pub text: String,
    /// The values in it that may be secrets.
    pub secrets: Vec<String>,
}

pub enum Piece<'a> {
    Text(&'a str),
    Place(Place<'a>),
}

pub struct Place<'a> {
    pub name: &'a str,
    default: Option<&'a str>,
    pub as_written: &'a str,
}

impl Template {
    pub fn fill(&self, values: &Values) -> Result<Filled> {
        let mut filled = Filled::default();
        for piece in self.pieces() {
            match piece {
                Piece::Text(text) if text.contains("${") => return Err(Error::invalid("a ${ is not closed")),
                Piece::Text(text) => filled.text.push_str(text),
                Piece::Place(place) => filled.push(place.fill(values)?),
            }
        }
        Ok(filled)
    }

    /// `None` if it uses an input that was left out.
    pub fn fill_if_given(&self, values: &Values) -> Result<Option<Filled>> {
        self.is_given(values).then(|| self.fill(values)).transpose()
    }

    /// Whether it can do without each input that was left out.
    pub fn is_given(&self, values: &Values) -> bool {
        let is_left_out = |place: Place| values.inputs.get(place.name).is_some_and(|input| input.values.is_empty());
        !self.places().filter(|place| place.default.is_none()).any(is_left_out)
    }

    /// The input that it is, if it is nothing else.
    pub fn only_input<'a>(&self, values: &'a Values) -> Option<&'a Input> {
        values.inputs.get(self.0.strip_prefix("${")?.strip_suffix('}')?)
    }

    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        let mut rest = self.0.as_str();
        while let Some(start) = rest.find("${")
            && let Some((inner, after)) = rest[start + 2..].split_once('}')
        {
            let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, it)| (name, Some(it)));
            let as_written = &rest[start..rest.len() - after.len()];
            pieces.extend([Piece::Text(&rest[..start]), Piece::Place(Place { name, default, as_written })]);
            rest = after;
        }
        pieces.push(Piece::Text(rest));
        pieces
    }

    pub fn places(&self) -> impl Iterator<Item = Place<'_>> {
        self.pieces().into_iter().filter_map(|piece| if let Piece::Place(place) = piece { Some(place) } else { None })
    }

    pub fn as_written(&self) -> &str {
        &self.0
    }
}

impl Place<'_> {
    pub fn fill(&self, values: &Values) -> Result<Filled> {
        match (values.look_up(self.name), self.default) {
            (Ok(filled), _) => Ok(filled),
            (Err(_), Some(default)) => Ok(Filled { text: default.to_owned(), secrets: Vec::new() }),
            (Err(error), None) => Err(error.because(Cause::MissingValue)),
        }
    }
}

impl Filled {
    pub fn push(&mut self, other: Self) {
        self.text.push_str(&other.text);
        self.secrets.extend(other.secrets);
    }

    fn secret(text: String) -> Self {
        Self { secrets: vec![text.clone()], text }
    }
}

impl Values {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, inputs: BTreeMap::new() }
    }

    /// For a request's path or body, which messages show.
    pub fn open_input(&self, name: &str) -> Result<&str> {
        let input = self.inputs.get(name).filter(|input| !input.is_secret);
        let fault = || Error::invalid(format_args!("${{{name}}} must be an input that is no secret"));
        input.ok_or_else(fault)?.only_value(name)
    }

    fn look_up(&self, name: &str) -> Result<Filled> {
        let Some(input) = self.inputs.get(name) else { return self.look_outside(name).map(Filled::secret) };
        let text = input.only_value(name)?.to_owned();
        Ok(if input.is_secret { Filled::secret(text) } else { Filled { text, secrets: Vec::new() } })
    }

    fn look_outside(&self, name: &str) -> Result<String> {
        let unless_empty = |value: &str| Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        let Some(path) = name.strip_prefix("file:") else {
            let value = std::env::var(name).ok().and_then(|value| unless_empty(&value));
            return value.ok_or_else(|| Error::invalid(format_args!("the environment variable {name} is not set")));
        };
        let fault = |cause: &dyn std::fmt::Display| Error::invalid(format_args!("the file {} {cause}", quoted(path)));
        let bytes = std::fs::read(self.folder.join(path));
        let bytes = bytes.map_err(|error| fault(&format_args!("cannot be read: {error}")))?;
        unless_empty(&decode(&bytes).map_err(|_| fault(&"is no text"))?).ok_or_else(|| fault(&"is empty"))
    }
}

impl Input {
    fn only_value(&self, name: &str) -> Result<&str> {
        match self.values.as_slice() {
            [only] => Ok(only),
            all => Err(Error::invalid(format_args!("the input {name} has {} values, and one is needed", all.len()))),
        }
    }
}

/// Puts `***` in place of each secret. An API or a program may repeat what it was given.
pub fn hide<'a>(text: &str, secrets: impl IntoIterator<Item = &'a String>) -> String {
    let secrets = secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}
