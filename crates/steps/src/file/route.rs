//! Paths with places for a parent's values.

use jmespath::Rcvar;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Error, Result, quoted};

use crate::api::settings::Path;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A path under `baseUrl`, with any query. `{id}` stands for that value of the parent's raw data.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Route {
    /// Each value, after the text that leads up to it.
    places: Vec<(String, Path)>,
    end: String,
}

impl Route {
    /// The path, if it has no places.
    pub fn fixed(&self) -> Option<&str> {
        self.places.is_empty().then_some(&self.end)
    }

    pub fn fill(&self, parent: &Rcvar) -> Result<String> {
        let mut path = String::new();
        for (before, place) in &self.places {
            // Even when they are encoded, dots alone would name another path.
            let value = place.scalar_of(parent)?.filter(|value| value != "." && value != "..");
            let value =
                value.ok_or_else(|| Error::invalid(format_args!("the parent has no usable {{{}}}", place.text())))?;
            path.push_str(before);
            path.extend(utf8_percent_encode(&value, RESERVED));
        }
        Ok(path + &self.end)
    }
}

impl TryFrom<String> for Route {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if !text.starts_with('/') || text.contains("${") {
            return Err(Error::invalid(format_args!("{} must start with /, and have no ${{…}}", quoted(&text))));
        }
        let mut places = Vec::new();
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once('{') {
            let (place, after) =
                after.split_once('}').ok_or_else(|| Error::invalid("a { in the path is not closed"))?;
            places.push((before.to_owned(), place.to_owned().try_into()?));
            rest = after;
        }
        Ok(Self { places, end: rest.to_owned() })
    }
}

impl JsonSchema for Route {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Route".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = "A path under baseUrl, with any query. {id} stands for that value of the parent's raw data.";
        schemars::json_schema!({"type": "string", "pattern": "^/", "description": description})
    }
}
