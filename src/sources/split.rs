//! Reads the long list of candidates in a JSON text on all cores.
//!
//! Where the list starts, and where in it each core should start, are guesses. They are checked: each
//! piece must end exactly where the next begins, and a stand-in for the list must turn up in the right
//! place when the rest of the text is read. On any doubt or fault the text is read in the ordinary way,
//! so this changes no result and no message.

use std::num::NonZeroUsize;
use std::ops::Range;

use itertools::Itertools;
use serde::de::DeserializeOwned;

use crate::model::Result;

const MIN_PIECE_BYTES: usize = 1 << 20;
const MAX_GUESSES: usize = 500;

/// A document that has a list of `Item`s, each with a tempID.
pub trait Split: Sized {
    type Item: DeserializeOwned + Send;

    fn read_whole(text: &str) -> Result<Self>;

    /// An item's JSON.
    fn stand_in(temp_id: &str) -> String;

    /// The document with `items` in place of the list that has only that stand-in, if it has such a list.
    fn put_back(self, temp_id: &str, items: Vec<Self::Item>) -> Option<Self>;

    fn read(text: &str) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self::read_in(cores.min(text.len() / MIN_PIECE_BYTES), text).map_or_else(|| Self::read_whole(text), Ok)
    }

    fn read_in(pieces: usize, text: &str) -> Option<Self> {
        let (list, items) = (pieces > 1).then(|| read_list(text, pieces))??;
        let temp_id = uuid::Uuid::new_v4().to_string();
        let rest = [&text[..list.start], &Self::stand_in(&temp_id), &text[list.end..]].concat();
        Self::read_whole(&rest).ok()?.put_back(&temp_id, items)
    }
}

/// Gives the span of the items, without the brackets.
fn read_list<T: DeserializeOwned + Send>(text: &str, pieces: usize) -> Option<(Range<usize>, Vec<T>)> {
    let first = guess_item::<T>(text, 0, '[')?;
    let later =
        (1..pieces).filter_map(|piece| guess_item::<T>(text, first + (text.len() - first) / pieces * piece, ','));
    let starts = [first].into_iter().chain(later).dedup().collect_vec();
    let read: Vec<_> = std::thread::scope(|scope| {
        let spawn = |(i, start): (usize, &usize)| {
            let (start, next) = (*start, starts.get(i + 1).copied());
            std::thread::Builder::new()
                .stack_size(8 << 20)
                .spawn_scoped(scope, move || read_piece::<T>(text, start, next))
        };
        starts.iter().enumerate().map(spawn).collect_vec().into_iter().map(|thread| thread.ok()?.join().ok()?).collect()
    });
    let mut all = Vec::new();
    for piece in read {
        let (mut items, end) = piece?;
        all.append(&mut items);
        if let Some(end) = end {
            return Some((first..end, all));
        }
    }
    None
}

/// The first place from `from` on where something that reads as an item follows `sign`.
fn guess_item<T: DeserializeOwned>(text: &str, from: usize, sign: char) -> Option<usize> {
    let from = text.floor_char_boundary(from);
    let places = text[from..].match_indices(sign).map(|(at, _)| after_space(text, from + at + 1));
    places.filter(|at| text[*at..].starts_with('{')).take(MAX_GUESSES).find(|at| read_item::<T>(text, *at).is_some())
}

/// Reads items up to the start of the `next` piece, or else up to the end of the list, which it then gives too.
fn read_piece<T: DeserializeOwned>(text: &str, mut at: usize, next: Option<usize>) -> Option<(Vec<T>, Option<usize>)> {
    let mut items = Vec::new();
    while next.is_none_or(|next| at < next) {
        let (item, end) = read_item(text, at)?;
        items.push(item);
        match text.as_bytes().get(end)? {
            b',' => at = after_space(text, end + 1),
            b']' => return Some((items, Some(end))),
            _ => return None,
        }
    }
    (next == Some(at)).then_some((items, None))
}

fn read_item<T: DeserializeOwned>(text: &str, at: usize) -> Option<(T, usize)> {
    let mut items = serde_json::Deserializer::from_str(&text[at..]).into_iter();
    Some((items.next()?.ok()?, after_space(text, at + items.byte_offset())))
}

fn after_space(text: &str, at: usize) -> usize {
    at + text.as_bytes()[at..].iter().take_while(|byte| b" \t\r\n".contains(byte)).count()
}
