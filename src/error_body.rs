//! An error as both APIs write it, and as the commands read it.

use serde::{Deserialize, Serialize};
use stratigraph_model::{Error, Location, Part};

/// What stands beside an error's message: in GraphQL's `extensions`, or in the `error` of a REST route.
#[derive(Serialize, Deserialize)]
pub struct ErrorDetails {
    pub code: String,
    /// The way to the fault in the input, from the outermost step to the innermost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub place: Vec<String>,
    /// The message in pieces, if it mentions a CI or a setting. A client may word those in its own way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<PartBody>,
}

#[derive(Serialize, Deserialize)]
pub struct PartBody {
    /// As the message has it.
    pub text: String,
    #[serde(rename = "ciID", skip_serializing_if = "Option::is_none")]
    pub ci: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setting: Option<String>,
}

impl From<&Error> for ErrorDetails {
    fn from(error: &Error) -> Self {
        let step = |location: &Location| match location {
            Location::File(text) | Location::Within(text) => text.clone(),
            Location::Setting(setting) => setting.name().to_owned(),
        };
        let message = error.message();
        let has_mention = message.parts().iter().any(|part| !matches!(part, Part::Text(_)));
        Self {
            code: <&str>::from(error.code).to_owned(),
            place: error.locations().iter().map(step).collect(),
            parts: if has_mention { message.parts().iter().map(PartBody::from).collect() } else { Vec::new() },
        }
    }
}

impl From<&Part> for PartBody {
    fn from(part: &Part) -> Self {
        let plain = Self { text: part.to_string(), ci: None, setting: None };
        match part {
            Part::Text(_) => plain,
            Part::Ci(ci) => Self { ci: Some(ci.to_string()), ..plain },
            Part::Setting(setting) => Self { setting: Some(setting.name().to_owned()), ..plain },
        }
    }
}
