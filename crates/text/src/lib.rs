//! Bytes to text, and JSON or YAML text to types, with errors that name the place.

use std::borrow::Cow;

use encoding_rs::Encoding;
use serde::de::{DeserializeOwned, DeserializeSeed};
use stratigraph_model::{Cause, Code, Error, Message, Result, message};

/// Reads UTF-8, or what a byte order mark announces.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    decode_as(bytes, encoding_rs::UTF_8, || "save the file as UTF-8".into())
}

/// A byte order mark overrides `encoding`. An error ends in the `advice`.
pub fn decode_as<'a>(
    bytes: &'a [u8],
    encoding: &'static Encoding,
    advice: impl FnOnce() -> Message,
) -> Result<Cow<'a, str>> {
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    let line = text.chars().take_while(|c| *c != char::REPLACEMENT_CHARACTER).filter(|c| *c == '\n').count() + 1;
    let fault = format!("line {line} is not valid {}; ", encoding.name());
    Err(Error::saying(Code::InvalidInput, message![fault, advice()]))
}

/// Reads one JSON document. An error has its path, line and column.
pub fn read_json<'de, S: DeserializeSeed<'de> + Copy>(text: &'de str, seed: S) -> Result<S::Value> {
    let mut json = serde_json::Deserializer::from_str(text);
    let error = match seed.deserialize(&mut json) {
        Ok(value) => {
            return json.end().map(|()| value).map_err(|error| Error::invalid(error).because(Cause::TextAfterJson));
        }
        // The library tells this fault from others only by its words.
        Err(error) if error.to_string().starts_with("recursion limit") => {
            let message =
                format!("the JSON is nested more than 127 deep at line {} column {}", error.line(), error.column());
            return Err(Error::new(Code::LimitExceeded, message));
        }
        Err(error) => Error::invalid(error),
    };
    // Tracking the path is slow, so only input that has failed is read that way.
    let mut track = serde_path_to_error::Track::new();
    let mut json = serde_json::Deserializer::from_str(text);
    drop(seed.deserialize(serde_path_to_error::Deserializer::new(&mut json, &mut track)));
    let path = track.path().to_string();
    let path = path.trim_end_matches(['?', '.']);
    Err(if path.is_empty() { error } else { error.at(format_args!("{path:.300}")) })
}

/// Reads one YAML document. An error has its line and column, but none of the text, which may be secret.
pub fn read_yaml<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_saphyr::from_str_with_options(text, yaml_options()).map_err(|error| describe_yaml(&error, text))
}

/// As [`read_yaml`], for any number of documents.
pub fn read_yaml_documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    serde_saphyr::from_multiple_with_options(text, yaml_options()).map_err(|error| describe_yaml(&error, text))
}

fn yaml_options() -> serde_saphyr::Options {
    let budget = serde_saphyr::budget! {
        max_nodes: 5_000_000, max_events: 10_000_000, max_documents: 1_000_000, enforce_alias_anchor_ratio: false
    };
    serde_saphyr::options! { budget: budget, strict_booleans: true, with_snippet: false }
}

fn describe_yaml(error: &serde_saphyr::Error, text: &str) -> Error {
    let line = error.location().and_then(|place| text.lines().nth((place.line() as usize).checked_sub(1)?));
    let has_bare_braces =
        line.is_some_and(|line| line.contains(": ${") || line.contains("get: /") && line.contains("/{"));
    let hint = if has_bare_braces { "; within { }, text with braces needs quotes" } else { "" };
    Error::invalid(format_args!("{}{hint}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}
