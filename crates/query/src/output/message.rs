//! A table as a message for a chat, such as `No owner: {name}` for each row.

use std::str::FromStr;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use stratigraph_model::{CiId, Error, Result, check_length, one_line};

use super::table::{Row, Table, text_of};

const MAX_TEMPLATE_BYTES: usize = 1000;
/// Google Chat shows no longer message, and the others part one.
const MAX_MESSAGE_CHARACTERS: usize = 3900;
const MAX_VALUE_CHARACTERS: usize = 300;
/// It has no width, and keeps a chat from seeing its own syntax in the characters on both sides.
const BREAK: char = '\u{200b}';

pub struct MessageTemplate(Vec<Piece>);

enum Piece {
    Text(String),
    Field(String),
}

/// `{{` and `}}` stand for the braces themselves.
impl FromStr for MessageTemplate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        check_length(text, MAX_TEMPLATE_BYTES)?;
        if text.trim().is_empty() {
            return Err(Error::invalid("it is empty"));
        }
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some(brace) = rest.find(['{', '}']) {
            let (before, from_brace) = rest.split_at(brace);
            pieces.push(Piece::Text(before.to_owned()));
            if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
                pieces.push(Piece::Text(from_brace[..1].to_owned()));
                rest = &from_brace[2..];
                continue;
            }
            let unpaired =
                || Error::invalid("a brace has no partner; write {name} for a field, and {{ or }} for a brace");
            let (field, after) = from_brace.strip_prefix('{').and_then(|it| it.split_once('}')).ok_or_else(unpaired)?;
            pieces.push(Piece::Field(field.trim().to_owned()));
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }
}

impl MessageTemplate {
    pub fn fields(&self) -> Vec<String> {
        let field = |piece: &Piece| if let Piece::Field(name) = piece { Some(name.clone()) } else { None };
        self.0.iter().filter_map(field).collect()
    }

    /// A line for each row, as far as they fit. `total` counts those that the table lacks too.
    pub fn write(&self, mut table: Table, total: usize) -> String {
        let mut lines = Vec::new();
        let mut characters = 0;
        while let Some(row) = table.rows.next() {
            let line = match self.line(&table, &row) {
                // A chat refuses an empty message, which would hold up all later ones.
                blank if blank.trim().is_empty() => table.cis.get(lines.len()).map(CiId::to_string).unwrap_or_default(),
                line => start_of(&line, MAX_MESSAGE_CHARACTERS - 2),
            };
            characters += line.chars().count() + 1;
            if characters > MAX_MESSAGE_CHARACTERS {
                break;
            }
            lines.push(line);
        }
        if lines.len() < total {
            lines.push(format!("… and {} more, {total} in all.", total - lines.len()));
        }
        lines.join("\n")
    }

    fn line(&self, table: &Table, row: &Row) -> String {
        let written = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Field(name) => as_text(&text_of(table.column(name).and_then(|column| row[column].clone()))),
        };
        self.0.iter().map(written).join("")
    }
}

/// Keeps Slack, Mattermost and Google Chat from reading a mention or a link into a value. Bare names and addresses stay
/// as they are, as people copy them.
fn as_text(value: &str) -> String {
    let line = one_line(&start_of(value, MAX_VALUE_CHARACTERS));
    let Ok([syntax, link]) = &*PATTERNS else { return String::new() };
    let mut text = syntax.replace_all(&line, format!("$0{BREAK}")).into_owned();
    if link.is_match(&line) {
        text = text.replace('.', &format!(".{BREAK}")).replace(":/", &format!(":{BREAK}/"));
    }
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// What begins a mention, a link's target or a block of code; and what a chat would take for a URL.
static PATTERNS: LazyLock<Result<[Regex; 2], regex::Error>> = LazyLock::new(|| {
    Ok([
        Regex::new(r"(?i)(?:^|[^a-z0-9])[@~]+|[\]`]|\b(?:mailto|tel|sms|callto|xmpp):")?,
        Regex::new(r"(?i):/|www\.|\w\.\p{L}{2,}[/?#:]")?,
    ])
});

fn start_of(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_makes_no_mention_and_no_link() {
        for (value, expected) in [
            ("<!channel> <users/all>", "&lt;!channel&gt; &lt;users/all&gt;"),
            ("@here,@all ~town-square", "@|here,@|all ~|town-square"),
            ("[a](b) https://evil.example", "[a]|(b) https:|//evil.|example"),
            ("www.evil.example", "www.|evil.|example"),
            ("1 evil.example/a", "1 evil.|example/a"),
            ("evil.example?a=1 tel:+1 ```", "evil.|example?a=1 tel:|+1 `|`|`|"),
            ("a\nb", "a\\nb"),
        ] {
            assert_eq!(as_text(value).replace(BREAK, "|"), expected);
        }
        for harmless in ["web-1.example.com", "ada@example.com", "10.0.0.0/8", "1:1.0~rc1.el8", "fe80::1"] {
            assert_eq!(as_text(harmless), harmless);
        }
    }

    #[test]
    fn braces_pair_up() {
        assert_eq!("{{{ a }}} {b.c}".parse::<MessageTemplate>().unwrap().fields(), ["a", "b.c"]);
        assert!(["{a", "a}", " "].iter().all(|text| text.parse::<MessageTemplate>().is_err()));
    }
}
