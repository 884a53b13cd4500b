//! Words for people, which keep apart the CIs and the settings that they mention.
//!
//! Those are worded only where the message leaves the server, or the client. So one message says `` `withContent` `` to
//! a program and `--with-content` on the command line, and names no CI to a caller who may not know it.

use std::fmt;

use crate::CiId;

/// Make one with [`message!`](crate::message!). It has no `Display`, with which a `format!` would lose its mentions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message(Vec<Part>);

/// In a message no text is empty, and none follows another. So messages that say the same are equal.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Ci(CiId),
    Setting(Setting),
}

/// Something that a caller can set: an argument or a parameter of the API, a flag, or a control of a form.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "camelCase")]
pub enum Setting {
    AllowEmpty,
    CachePrefix,
    Class,
    Column,
    Delimiter,
    Encoding,
    ExpireAfterDays,
    Format,
    IncludeLater,
    Items,
    Key,
    Match,
    MaxRemovalPercent,
    Name,
    Patch,
    Prefer,
    Scope,
    Sheet,
    Type,
    WithContent,
}

/// Joins texts, CIs, settings and other messages, as in `message!["there is no CI ", ci]`.
#[macro_export]
macro_rules! message {
    ($($part:expr),+ $(,)?) => {
        $crate::Message::default()$(.then($part))+
    };
}

impl Message {
    /// For a text that an importer has sent, in which any of our IDs counts as a mention.
    pub fn of_foreign_text(text: &str) -> Self {
        let ends_word = |letter: char| !letter.is_ascii_hexdigit() && letter != '-';
        let mut message = Self::default();
        let mut done = 0;
        let mut start = 0;
        for piece in text.split_inclusive(ends_word) {
            let word = piece.trim_end_matches(ends_word);
            if let Some(ci) = CiId::written_as(word) {
                message = message.then(&text[done..start]).then(ci);
                done = start + word.len();
            }
            start += piece.len();
        }
        message.then(&text[done..])
    }

    pub fn join(messages: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        let messages = messages.into_iter().map(Into::into);
        messages.reduce(|all, next| all.then(separator).then(next)).unwrap_or_default()
    }

    #[must_use]
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        for part in more.into().0 {
            match (self.0.last_mut(), part) {
                (Some(Part::Text(last)), Part::Text(text)) => last.push_str(&text),
                (_, part) => self.0.push(part),
            }
        }
        self
    }

    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    pub fn cis(&self) -> impl Iterator<Item = CiId> {
        self.0.iter().filter_map(|part| if let Part::Ci(ci) = part { Some(*ci) } else { None })
    }

    /// As the API words it.
    pub fn text(&self) -> String {
        self.0.iter().map(Part::to_string).collect()
    }

    /// Puts the words that `reword` gives in place of a part.
    #[must_use]
    pub fn reworded(&self, reword: impl Fn(&Part) -> Option<String>) -> Self {
        let parts = self.0.iter().map(|part| reword(part).map_or_else(|| part.clone(), Part::Text));
        parts.fold(Self::default(), Self::then)
    }

    /// At most so many bytes of it. A mention is kept whole, or not at all.
    #[must_use]
    pub fn truncated(&self, mut room: usize) -> Self {
        let mut kept = Self::default();
        for part in &self.0 {
            let words = part.to_string();
            if words.len() > room {
                let is_text = matches!(part, Part::Text(_));
                return kept.then(if is_text { &words[..words.floor_char_boundary(room)] } else { "" });
            }
            room -= words.len();
            kept = kept.then(part.clone());
        }
        kept
    }
}

impl Setting {
    /// Its name in the API.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Ci(ci) => ci.fmt(f),
            Self::Setting(setting) => write!(f, "`{}`", setting.name()),
        }
    }
}

impl From<Part> for Message {
    fn from(part: Part) -> Self {
        match part {
            Part::Text(text) if text.is_empty() => Self::default(),
            part => Self(vec![part]),
        }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Part::Text(text).into()
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<CiId> for Message {
    fn from(ci: CiId) -> Self {
        Part::Ci(ci).into()
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Part::Setting(setting).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CI: CiId = CiId(7 << 40);

    #[test]
    fn a_mention_is_worded_for_its_reader_and_text_stays_as_it_is() {
        let message = message!["\"`withContent`\" is not empty; ", Setting::WithContent, " deletes ", CI];
        assert_eq!(message.text(), format!("\"`withContent`\" is not empty; `withContent` deletes {CI}"));

        let reworded = message.reworded(|part| match part {
            Part::Setting(setting) => Some(setting.name().to_uppercase()),
            Part::Ci(_) => Some("it".to_owned()),
            Part::Text(_) => None,
        });
        assert_eq!(reworded, "\"`withContent`\" is not empty; WITHCONTENT deletes it".into());
    }

    #[test]
    fn our_ids_in_a_foreign_text_are_mentions() {
        let foreign = "018bcfe5-687b-7abc-b780-000000000000";
        let text = format!("{CI}, é{CI}é {foreign} {CI}0 {CI}");
        assert_eq!(Message::of_foreign_text(&text), message![CI, ", é", CI, format!("é {foreign} {CI}0 "), CI]);
    }

    #[test]
    fn cutting_leaves_no_piece_of_a_mention_or_of_a_letter() {
        let message = message!["é", CI, "é"];
        let cut = [1, 37, 39, 40].map(|bytes| message.truncated(bytes));
        assert_eq!(cut, [Message::default(), "é".into(), message!["é", CI], message.clone()]);
    }
}
