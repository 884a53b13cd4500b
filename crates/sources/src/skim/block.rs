//! Reads some items of a list on a thread of their own.

use std::any::type_name;
use std::iter::repeat_n;
use std::thread::{self, JoinHandle};

use bytes::Bytes;
use serde::de::{DeserializeOwned, IgnoredAny};
use stratigraph_model::{Candidate, TextHasher};

use super::Item;
use crate::KnownItems;
use crate::known::Recognizer;

const STACK_BYTES: usize = 8 << 20;

/// A text that starts with an item.
pub struct Block<T> {
    /// What has not been taken of it.
    pub text: Bytes,
    reader: Option<JoinHandle<Option<Read<T>>>>,
}

/// The items at the start of a block, as far as each is followed by a comma.
pub struct Read<T> {
    pub items: Vec<T>,
    pub advance: Advance,
    bytes: usize,
}

/// How far a text moves the line and column of what follows it.
#[derive(Default)]
pub struct Advance {
    line_breaks: usize,
    last_line_bytes: usize,
}

/// Reads only the items that are not known.
struct Reader<'a> {
    hasher: TextHasher,
    recognizer: Recognizer<'a>,
}

impl<T: Item> Block<T> {
    pub fn start(text: Bytes, known: Option<KnownItems>) -> Self {
        let bytes = text.clone();
        let read = move || {
            let text = str::from_utf8(&bytes).ok()?;
            let (items, rest) = match &known {
                Some(known) => {
                    let mut reader =
                        Reader { hasher: TextHasher::new(type_name::<T>()), recognizer: known.recognizer() };
                    read_all(text, |rest| reader.next(rest))
                }
                None => read_all(text, |rest| read_item(rest).ok()),
            };
            let taken = before(rest, text);
            Some(Read { items, advance: Advance::of(taken), bytes: taken.len() })
        };
        Self { text, reader: thread::Builder::new().stack_size(STACK_BYTES).spawn(read).ok() }
    }

    /// Takes the items out of its text.
    pub fn wait(&mut self) -> Option<Read<T>> {
        let read = self.reader.take()?.join().ok()??;
        self.text = self.text.slice(read.bytes..);
        Some(read)
    }
}

/// Gives the items, and the text from the first thing that is no item with a comma.
fn read_all<'t, T>(mut rest: &'t str, mut next: impl FnMut(&'t str) -> Option<(T, &'t str)>) -> (Vec<T>, &'t str) {
    let mut items = Vec::new();
    while let Some((item, after)) = next(rest)
        && let Some(after_comma) = after_space(after).strip_prefix(',')
    {
        items.push(item);
        rest = after_space(after_comma);
    }
    (items, rest)
}

impl<'a> Reader<'a> {
    /// The item at the start of `text`, and what follows it.
    fn next<'t, T: Item>(&mut self, text: &'t str) -> Option<(T, &'t str)> {
        if let Some((candidate, after)) = self.recognize(text) {
            return Some((candidate.clone().into(), after));
        }
        let (mut item, after) = read_item::<T>(text).ok()?;
        if let Some(candidate) = item.as_candidate() {
            let hash = self.hasher.hash(before(after, text));
            candidate.read_from = Some(hash);
            // If it is known after all, that says which item to expect next.
            self.recognizer.find(hash);
        }
        Some((item, after))
    }

    /// It does not try after an item that was new. Where all are, looking for their ends would only cost time.
    fn recognize<'t>(&mut self, text: &'t str) -> Option<(&'a Candidate, &'t str)> {
        let expected = self.recognizer.expected()?;
        if let Some((item, after)) = text.split_at_checked(expected.length())
            && self.hasher.hash(item.as_bytes()) == expected
        {
            return Some((self.recognizer.find(expected)?, after));
        }
        let (IgnoredAny, after) = read_item(text).ok()?;
        Some((self.recognizer.find(self.hasher.hash(before(after, text)))?, after))
    }
}

/// The part of `text` that comes before its `end`.
fn before<'t>(end: &str, text: &'t str) -> &'t [u8] {
    &text.as_bytes()[..text.len() - end.len()]
}

impl Advance {
    fn of(bytes: &[u8]) -> Self {
        let (lines, last) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        Self { line_breaks: memchr::memchr_iter(b'\n', lines).count(), last_line_bytes: last.len() }
    }

    pub fn extend(&mut self, next: &Self) {
        self.line_breaks += next.line_breaks;
        self.last_line_bytes = next.last_line_bytes + if next.line_breaks == 0 { self.last_line_bytes } else { 0 };
    }

    /// Appends `line`, padded to this extent.
    pub fn fill(&self, text: &mut Vec<u8>, line: &str) {
        let taken = if self.line_breaks == 0 { line.len() } else { 0 };
        text.extend(line.as_bytes());
        text.extend(repeat_n(b'\n', self.line_breaks));
        text.extend(repeat_n(b' ', self.last_line_bytes.saturating_sub(taken)));
    }
}

/// The item at the start of `text`, and what follows it.
pub fn read_item<T: DeserializeOwned>(text: &str) -> serde_json::Result<(T, &str)> {
    let mut items = serde_json::Deserializer::from_str(text).into_iter();
    let item = items.next().unwrap_or_else(|| Err(serde::de::Error::custom("no item")))?;
    Ok((item, &text[items.byte_offset()..]))
}

pub fn after_space(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\r', '\n'])
}
