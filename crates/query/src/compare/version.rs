//! The order of versions, which are written `[epoch:]version[-revision]`.
//!
//! It is rpm's, with the changes that keep an unpatched host from passing for a patched one. Each part is read as runs
//! of digits and of letters, and what stands between them only parts them. So these ascend:
//!
//! `2.0~dev`, `2.0-rc.1`, `2.0`, `2.0-1`, `2.0^git`, `2.0.el8`, `2.0+20270301`, `2.0.1`, `2.10`.

use super::text::push_number;

const MAX_BYTES: usize = 200;
/// After a hyphen, these come before the release, as in SemVer.
const PRE_RELEASES: [&str; 7] = ["alpha", "beta", "dev", "pre", "preview", "rc", "snapshot"];

/// What can stand at one place of a version, oldest first.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Token {
    Tilde = 1,
    End,
    Caret,
    Letters,
    /// In `1.2+20270301`, which Debian gives to a snapshot from before `1.2.1`.
    NumberAfterPlus,
    Number,
}

/// Its fields are keys, which sort as what they stand for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    epoch: String,
    rest: String,
}

impl Version {
    /// A version starts with a digit, or with `v` and one.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        if !text.starts_with(|first: char| first.is_ascii_digit()) || text.len() > MAX_BYTES {
            return None;
        }
        let (epoch, rest) = split_epoch(text).unwrap_or(("", text));
        let rest = with_tildes(rest);
        let (upstream, revision) = split_revision(&rest).unwrap_or((&rest, ""));
        let mut version = Self { epoch: String::new(), rest: String::new() };
        push_number(&mut version.epoch, epoch);
        push_part(&mut version.rest, upstream);
        push_part(&mut version.rest, revision);
        Some(version)
    }

    pub fn has_epoch(text: &str) -> bool {
        split_epoch(text.trim()).is_some()
    }

    /// It becomes the same as one that is written without an epoch.
    pub fn drop_epoch(&mut self) {
        self.epoch.clear();
        push_number(&mut self.epoch, "");
    }
}

fn split_epoch(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(epoch, _)| epoch.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A revision follows the last hyphen. But a kernel has its flavour there, as in `5.15.0-91-generic`, and would then
/// be newer than `5.15.0-100`.
fn split_revision(text: &str) -> Option<(&str, &str)> {
    let (upstream, last) = text.rsplit_once('-')?;
    if last.starts_with(|first: char| first.is_ascii_digit()) { Some((upstream, last)) } else { text.split_once('-') }
}

/// Writes `2.0-RC1` as `2.0~rc1`.
fn with_tildes(text: &str) -> String {
    let mut pieces = text.split('-');
    let mut written = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let word = leading_letters(piece);
        match PRE_RELEASES.iter().find(|known| known.eq_ignore_ascii_case(word)) {
            Some(known) => written.extend(["~", known, &piece[word.len()..]]),
            None => written.extend(["-", piece]),
        }
    }
    written
}

fn push_part(key: &mut String, part: &str) {
    let mut rest = part;
    while let Some(first) = rest.chars().next() {
        let before = &part[..part.len() - rest.len()];
        rest = match first {
            '0'..='9' => {
                let follows_a_number = |before: &str| before.ends_with(|last: char| last.is_ascii_digit());
                let is_added = before.strip_suffix('+').is_some_and(follows_a_number);
                key.push(if is_added { Token::NumberAfterPlus } else { Token::Number }.into());
                push_number(key, rest)
            }
            'a'..='z' | 'A'..='Z' => {
                // Every token sorts before every letter, so a shorter word is older.
                key.push(Token::Letters.into());
                key.push_str(leading_letters(rest));
                &rest[leading_letters(rest).len()..]
            }
            mark => {
                key.extend((mark == '~').then_some(char::from(Token::Tilde)));
                key.extend((mark == '^').then_some(char::from(Token::Caret)));
                &rest[mark.len_utf8()..]
            }
        };
    }
    key.push(Token::End.into());
}

fn leading_letters(text: &str) -> &str {
    &text[..text.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(text.len())]
}

impl From<Token> for char {
    fn from(token: Token) -> Self {
        (token as u8).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unpatched_version_is_older_than_its_patch() {
        for texts in [
            "1.0~~ < 1.0~rc1 < 1.0 < 1.0-1 < 1.0-1+b1 < 1.0a < 1.0+git < 1.0.0 < v1.2 < 5.9 < 5.10 < 5.10.0-28-amd64 < 1:0.1",
            "2.0~dev < 2.0-rc.1 < 2.0 < 2.0-1 < 2.0^git < 2.0.el8 < 2.0+20270301 < 2.0.1 < 2.10",
            "4.18.0-553.el8_10.x86_64 < 4.18.0-553.16.1.el8_10.x86_64 < 4.18.0-553.22.1.el8_10.x86_64",
            "1.0.0-alpha < 1.0.0-alpha.1 < 1.0.0-Beta.2 < 1.0.0-beta.11 < 1.0.0-RC1 < 1.0.0-rc1-2 < 1.0.0 < 1.0.0-rcx",
            "5.15.0-91-generic < 5.15.0-100 < 5.15.0-100-generic < 6.1.0-9-cloud-amd64 < 6.1.0-28",
            "1.1.1 < 1.1.1k < 1.1.1w < 1.1.1za < 3.0",
        ] {
            let keys: Vec<_> = texts.split(" < ").map(|text| (Version::read(text).expect(text), text)).collect();
            keys.windows(2).for_each(|pair| assert!(pair[0].0 < pair[1].0, "{} < {}", pair[0].1, pair[1].1));
        }
        assert_eq!((Version::read("0:1.01"), Version::read("stable")), (Version::read("1.1"), None));
    }
}
