//! A table as a message for a chat, such as `No owner: {name}` for each row.

use std::str::FromStr;

use ipnet::IpNet;
use itertools::Itertools;
use stratigraph_model::{Error, Result, check_length, one_line};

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
            let line = self.line(&table, &row);
            characters += line.chars().count() + 1;
            if characters > MAX_MESSAGE_CHARACTERS && !lines.is_empty() {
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

/// Keeps Slack, Mattermost and Google Chat from reading a mention or a link into a value. Names and addresses stay as
/// they are, as people copy them.
fn as_text(value: &str) -> String {
    let mut letters = value.chars();
    let start: String = letters.by_ref().take(MAX_VALUE_CHARACTERS).collect();
    let start = one_line(&start);
    let has_a_path = start.contains('/') && start.parse::<IpNet>().is_err();
    let could_be_a_link = has_a_path || start.to_ascii_lowercase().contains("www.");
    let mut text = String::new();
    let mut previous = ' ';
    for letter in start.chars() {
        let next_starts_a_mention = "@~".contains(letter) && !previous.is_ascii_alphanumeric();
        let next_starts_a_host = letter == '.' && could_be_a_link;
        if previous == ':' && letter == '/' || previous == ']' && "([:".contains(letter) {
            text.push(BREAK);
        }
        match letter {
            '&' => text.push_str("&amp;"),
            '<' => text.push_str("&lt;"),
            '>' => text.push_str("&gt;"),
            _ => text.push(letter),
        }
        text.extend((next_starts_a_mention || next_starts_a_host).then_some(BREAK));
        previous = letter;
    }
    text.extend(letters.next().map(|_| '…'));
    text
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
            ("a\nb", "a\\nb"),
        ] {
            assert_eq!(as_text(value).replace(BREAK, "|"), expected);
        }
        for harmless in ["web-1.example.com", "ada@example.com", "10.0.0.0/8", "1.0~rc1"] {
            assert_eq!(as_text(harmless), harmless);
        }
    }

    #[test]
    fn braces_pair_up() {
        assert_eq!("{{{ a }}} {b.c}".parse::<MessageTemplate>().unwrap().fields(), ["a", "b.c"]);
        assert!(["{a", "a}", " "].iter().all(|text| text.parse::<MessageTemplate>().is_err()));
    }
}
