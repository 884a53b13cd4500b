//! The one error type that reaches clients.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, in words that are safe to show to the caller.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

/// What kind of failure it is. Programs branch on this.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidInput,
    UnknownLayer,
    NotFound,
    SameTargetCi,
    DuplicateRelation,
    RemovalLimit,
    Strict,
    Conflict,
    Pruned,
    JobNotAwaitingUploads,
    Unauthenticated,
    Forbidden,
    LimitExceeded,
    Unavailable,
    Internal,
}

impl Error {
    pub fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Code::InvalidInput, message)
    }

    /// Logs the cause, and tells the caller only that there was one.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(Code::Internal, "internal error; the server's log has the cause")
    }

    /// Says where in the input the failure is.
    pub fn at(self, place: impl Display) -> Self {
        Self::new(self.code, format_args!("{place}: {}", self.message))
    }
}

/// Escapes what a terminal would act on.
pub fn one_line(text: &str) -> String {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if acts(c) { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// A user's text for a message: in quotes, with control characters escaped, and cut if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
