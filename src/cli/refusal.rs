//! Failures in the words of the command line, which names a flag where the API names a setting.

use serde::Deserialize;
use serde_json::Value;
use stratigraph_model::{Error, snake_case};

use crate::error_body::{ErrorDetails, PartBody};

/// The reason for a failure, with its code.
#[derive(Debug, thiserror::Error)]
#[error("{message} ({code})")]
pub struct Refusal {
    pub code: String,
    pub message: String,
}

impl Refusal {
    /// The error in a response, which a REST route writes as `{"error": {"code", "message"}}` and GraphQL as
    /// `{"errors": [{"message", "extensions": {"code"}}]}`.
    pub fn within(response: &Value) -> Option<Self> {
        let error = response.get("error").or_else(|| response.pointer("/errors/0"))?;
        let details = ErrorDetails::deserialize(error.get("extensions").unwrap_or(error)).ok()?;
        Some(Self::new(error["message"].as_str()?.to_owned(), details))
    }

    fn new(message: String, ErrorDetails { code, parts, .. }: ErrorDetails) -> Self {
        let word = |part: PartBody| part.setting.as_deref().map_or(part.text, flag_of);
        let message = if parts.is_empty() { message } else { parts.into_iter().map(word).collect() };
        Self { code, message }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(error.to_string(), ErrorDetails::from(&error))
    }
}

/// Words a failure of the command's own work with flags. Unlike a server's refusal, it is printed without its code.
pub fn in_flags(error: Error) -> anyhow::Error {
    anyhow::Error::msg(Refusal::from(error).message)
}

fn flag_of(setting: &str) -> String {
    format!("--{}", snake_case(setting).replace('_', "-"))
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};
    use stratigraph_model::Setting;
    use strum::VariantArray;

    use super::*;

    fn has_flag(command: &Command, flag: &str) -> bool {
        let is_own = command.get_arguments().any(|argument| argument.get_long() == flag.strip_prefix("--"));
        is_own || command.get_subcommands().any(|inner| has_flag(inner, flag))
    }

    #[test]
    fn each_setting_is_a_flag_of_some_command() {
        let program = crate::cli::Cli::command();
        for flag in Setting::VARIANTS.iter().map(|setting| flag_of(setting.name())) {
            assert!(has_flag(&program, &flag), "{flag}");
        }
    }
}
