//! The one error type that reaches clients.

use std::fmt::Display;

use crate::{Message, Part, Setting};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, in words that are safe to show to the caller. It prints as the API words it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", self.message().text())]
pub struct Error {
    pub code: Code,
    pub cause: Cause,
    /// Boxed, so that a `Result` stays small.
    words: Box<Words>,
}

#[derive(Clone, Debug, PartialEq)]
struct Words {
    /// From the outermost to the innermost.
    locations: Vec<Location>,
    fault: Message,
}

/// One step on the way to a fault in the input.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// By its name.
    File(String),
    Setting(Setting),
    /// Such as `cis[3].idMethod`, or `line 7`.
    Within(String),
}

/// The causes that our own code tells apart within one [`Code`], so that it need not read their words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// An ingest is older than one that has been applied to what it covers.
    Late,
    /// A variable or a file that an integration takes a value from is not there.
    MissingValue,
    /// A question was tried on a few CIs, and its answer depends on the others too.
    NeedsWholeView,
    /// A request's body is not JSON at all.
    NotJson,
    /// A write would do something other than its dry run has shown.
    OutdatedPreview,
    /// More follows the one JSON document that was expected.
    TextAfterJson,
    Other,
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
    pub fn new(code: Code, text: impl Display) -> Self {
        Self::saying(code, text.to_string().into())
    }

    /// For a message that mentions CIs or settings.
    pub fn saying(code: Code, fault: Message) -> Self {
        Self { code, cause: Cause::Other, words: Box::new(Words { locations: Vec::new(), fault }) }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Code::InvalidInput, message)
    }

    /// Logs the cause, and tells the caller only that there was one.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(Code::Internal, "internal error; the server's log has the cause")
    }

    #[must_use]
    pub fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// Says where in the input the failure is.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        self.inside(Location::Within(place.to_string()))
    }

    #[must_use]
    pub fn in_file(self, name: &str) -> Self {
        self.inside(Location::File(name.to_owned()))
    }

    #[must_use]
    pub fn in_setting(self, setting: Setting) -> Self {
        self.inside(Location::Setting(setting))
    }

    /// Puts `parent` in front of the error's path, so that `tempID` becomes `cis[3].tempID`. An error that has no
    /// path gets `parent` as its path.
    #[must_use]
    pub fn under(mut self, parent: impl Display) -> Self {
        let Some(Location::Within(path)) = self.words.locations.first_mut() else { return self.at(parent) };
        *path = format!("{parent}.{path}");
        self
    }

    /// Rewrites the text of the fault, as when a library's words would confuse a user. The locations stay, and so do
    /// the CIs and settings that it mentions.
    #[must_use]
    pub fn map_text(mut self, mend: impl Fn(&str) -> String) -> Self {
        let mend_text = |part: &Part| match part {
            Part::Text(text) => Some(mend(text)),
            _ => None,
        };
        self.words.fault = self.words.fault.reworded(mend_text);
        self
    }

    /// Adds to what is wrong, most often some advice.
    #[must_use]
    pub fn then(mut self, more: impl Into<Message>) -> Self {
        self.words.fault = self.words.fault.then(more);
        self
    }

    /// From the outermost to the innermost.
    pub fn locations(&self) -> &[Location] {
        &self.words.locations
    }

    /// What is wrong, without where.
    pub fn fault(&self) -> &Message {
        &self.words.fault
    }

    /// The locations, and then the fault.
    pub fn message(&self) -> Message {
        Message::join(self.locations().iter().map(Location::message).chain([self.fault().clone()]), ": ")
    }

    fn inside(mut self, location: Location) -> Self {
        self.words.locations.insert(0, location);
        self
    }
}

impl Location {
    fn message(&self) -> Message {
        match self {
            Self::File(name) => quoted(name).into(),
            Self::Setting(setting) => (*setting).into(),
            Self::Within(place) => place.as_str().into(),
        }
    }
}

/// Whether a terminal would do something on this character, and not just show it.
pub fn acts_on_terminal(letter: char) -> bool {
    let turns_direction = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    letter.is_control() || turns_direction
}

/// Escapes what a terminal would act on.
pub fn one_line(text: &str) -> String {
    text.chars().map(|c| if acts_on_terminal(c) { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// A user's text for a message: in quotes, with control characters escaped, and cut if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
