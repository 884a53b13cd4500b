//! Paths with places for a parent's values, and for inputs.

use jmespath::Rcvar;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Error, Result, quoted};

use crate::api::settings::Path;
use crate::template::Values;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A path under `baseUrl`, with any query. `{id}` stands for that value of the parent's raw data, and `${name}` for an
/// input.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Route {
    pub as_written: String,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    OfParent(Box<Path>),
    Input(String),
}

impl Route {
    pub fn needs_parent(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::OfParent(_)))
    }

    pub fn fill(&self, values: &Values, parent: Option<&Rcvar>) -> Result<String> {
        let mut path = String::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => path.push_str(text),
                Piece::Input(name) => path.extend(utf8_percent_encode(values.open_input(name)?, RESERVED)),
                Piece::OfParent(place) => {
                    let value = parent.map(|parent| place.scalar_of(parent)).transpose()?.flatten();
                    // Even when they are encoded, dots alone would name another path.
                    let value = value.filter(|value| value != "." && value != "..");
                    let missing = || Error::invalid(format_args!("the parent has no usable {{{}}}", place.text()));
                    path.extend(utf8_percent_encode(&value.ok_or_else(missing)?, RESERVED));
                }
            }
        }
        Ok(path)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| if let Piece::Input(name) = piece { Some(name.as_str()) } else { None })
    }
}

impl TryFrom<String> for Route {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if !text.starts_with('/') {
            return Err(Error::invalid(format_args!("{} must start with /", quoted(&text))));
        }
        let mut pieces = Vec::new();
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once('{') {
            let (place, after) =
                after.split_once('}').ok_or_else(|| Error::invalid("a { in the path is not closed"))?;
            pieces.extend(match before.strip_suffix('$') {
                Some(before) => [Piece::Text(before.to_owned()), Piece::Input(place.to_owned())],
                None => [Piece::Text(before.to_owned()), Piece::OfParent(Box::new(place.to_owned().try_into()?))],
            });
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self { as_written: text, pieces })
    }
}

impl JsonSchema for Route {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Route".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = "A path under baseUrl, with any query. {id} stands for that value of the parent's raw data, \
                           and ${name} for an input.";
        schemars::json_schema!({"type": "string", "pattern": "^/", "description": description})
    }
}
