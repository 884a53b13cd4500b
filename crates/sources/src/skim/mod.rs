//! Reads the long list of candidates in a JSON text on all cores, while the text is still arriving.
//!
//! The list is cut into blocks, and a block's text is let go once it is read. Where the list starts, and
//! where to cut it, are guesses. They are checked: a stand-in at the start must turn up as a candidate,
//! and a block must hold whole items and nothing else. From the first thing that is not one, the text is kept and
//! read in the ordinary way. So this changes no result and no message, except that the limit on nesting
//! counts from a skimmed item, and so allows it a few levels more.
//!
//! ```text
//! {"cis": [  {…},{…},{…},  {…},{…},{…},  {…}], "relations": […]}
//! head       block         block         rest
//! ```
//!
//! Each block is read on a thread of its own. At the end, the head, one stand-in and the rest are read as an ordinary
//! document, and the blocks' items take the place of the stand-in.

mod block;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::thread;

use serde::de::DeserializeOwned;
use stratigraph_model::{Candidate, Error, Result};
use stratigraph_text::decode;
use uuid::Uuid;

use self::block::{Advance, Block, after_space, read_item};
use crate::KnownItems;

const BLOCK_BYTES: usize = 2 << 20;
const MAX_GUESSES: usize = 5000;
/// Asked once, because the answer is read from files.
static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));

/// A document that has a list of `Item`s, each with a tempID, within at most three objects.
pub trait Document: Sized + 'static {
    type Item: Item;
    type Finished;

    fn parse(text: &str) -> Result<Self>;

    /// The shortest JSON of an item.
    fn stand_in(temp_id: &str) -> String;

    /// Puts `items` in place of that stand-in, if a list starts with it.
    fn put_back(self, temp_id: &str, items: Vec<Self::Item>) -> Option<Self>;

    /// Makes the checks that need all of it.
    fn finish(self) -> Result<Self::Finished>;
}

/// A candidate in one spelling.
pub trait Item: DeserializeOwned + From<Candidate> + Send + 'static {
    /// `None` if its text says more than its candidate does, and must therefore be read each time.
    fn as_candidate(&mut self) -> Option<&mut Candidate>;
}

pub struct Skimmer<D: Document> {
    /// `None` unless the items go straight to an ingest. Anything else may change a candidate after it is read.
    known: Option<KnownItems>,
    /// The text before the first item, once that is found.
    head: Vec<u8>,
    items: Vec<D::Item>,
    /// The room that `items` took in the text.
    gap: Advance,
    /// Those that are being read, oldest first.
    blocks: VecDeque<Block<D::Item>>,
    /// The text that is in no block yet.
    rest: Vec<u8>,
    /// The length of `rest` at which to skim next. `None` once it has given up.
    due: Option<usize>,
    block_bytes: usize,
}

/// Reads a text that is all there.
pub fn read<D: Document>(bytes: &[u8]) -> Result<D::Finished> {
    Skimmer::<D>::fed(bytes, BLOCK_BYTES, None).finish()
}

impl<D: Document> Skimmer<D> {
    pub fn new(known: KnownItems) -> Self {
        Self {
            known: Some(known),
            head: Vec::new(),
            items: Vec::new(),
            gap: Advance::default(),
            blocks: VecDeque::new(),
            rest: Vec::new(),
            due: Some(BLOCK_BYTES),
            block_bytes: BLOCK_BYTES,
        }
    }

    fn fed(bytes: &[u8], block_bytes: usize, known: Option<KnownItems>) -> Self {
        let mut skimmer = Self { known, due: Some(block_bytes), block_bytes, ..Self::new(KnownItems::default()) };
        for chunk in bytes.chunks(block_bytes) {
            if skimmer.push(chunk) {
                skimmer = skimmer.skim();
            }
        }
        skimmer
    }

    /// Tells whether it is time to [`Self::skim`].
    pub fn push(&mut self, chunk: &[u8]) -> bool {
        self.rest.extend_from_slice(chunk);
        self.due.is_some_and(|due| self.rest.len() >= due)
    }

    /// Starts to read a block. It waits while all cores are busy.
    pub fn skim(mut self) -> Self {
        // Where there is nothing to cut, ever fewer attempts are made.
        self.due = Some(self.rest.len() * 2);
        if self.head.is_empty() {
            let Some(first) = guess_item::<D::Item>(&self.rest, 0, '[') else { return self };
            if !opens_list::<D>(&self.rest[..first]) {
                return self.give_up();
            }
            self.head = self.rest.drain(..first).collect();
        }
        // The cut comes near the end, so that little is copied, but early enough for a whole item to follow it.
        let near_the_end = self.rest.len() / 16 * 15;
        let Some(cut) = guess_item::<D::Item>(&self.rest, near_the_end, ',') else { return self };
        let mut later = Vec::with_capacity(self.block_bytes * 2);
        later.extend(self.rest.drain(cut..));
        let text = std::mem::replace(&mut self.rest, later);
        self.blocks.push_back(Block::start(text.into(), self.known.clone()));
        self.due = Some(self.block_bytes);
        self.wait_until(2 * *CORES)
    }

    pub fn finish(mut self) -> Result<D::Finished> {
        let is_skimming = !self.head.is_empty() && self.due.is_some();
        if is_skimming {
            self.blocks.push_back(Block::start(std::mem::take(&mut self.rest).into(), self.known.clone()));
        }
        let Self { head, items, gap, rest, .. } = self.wait_until(0);
        if head.is_empty() {
            return D::parse(&decode(&rest)?)?.finish();
        }
        let temp_id = Uuid::new_v4().to_string();
        match parse_joined::<D>(&head, &format!("{},", D::stand_in(&temp_id)), &rest) {
            Ok(document) => {
                let replaced = || Error::invalid("the list of candidates is given twice");
                document.put_back(&temp_id, items).ok_or_else(replaced)?.finish()
            }
            // With as many stand-ins, in as much room, the error names the right item, line and column.
            Err(error) => {
                let count = items.len();
                drop(items);
                let mut text = head;
                gap.fill(&mut text, &format!("{},", D::stand_in("")).repeat(count));
                text.extend(rest);
                Err(D::parse(&decode(&text)?).err().unwrap_or(error))
            }
        }
    }

    /// Takes the items of the oldest blocks, until so many are left.
    fn wait_until(mut self, left: usize) -> Self {
        while self.blocks.len() > left {
            let Some(mut read) = self.blocks.front_mut().and_then(Block::wait) else { return self.give_up() };
            self.items.append(&mut read.items);
            self.gap.extend(&read.advance);
            if self.blocks.pop_front_if(|block| block.text.is_empty()).is_none() {
                return self.give_up();
            }
        }
        self
    }

    /// Puts the blocks' text back, and skims no more. The items that were taken stay valid.
    fn give_up(mut self) -> Self {
        let mut rest = Vec::new();
        self.blocks.drain(..).for_each(|block| rest.extend_from_slice(&block.text));
        rest.extend_from_slice(&self.rest);
        Self { rest, due: None, ..self }
    }
}

/// Whether an item after this text is one of the document's list.
fn opens_list<D: Document>(head: &[u8]) -> bool {
    let temp_id = Uuid::new_v4().to_string();
    let closed = |end: &str| parse_joined::<D>(head, &D::stand_in(&temp_id), end.as_bytes()).ok();
    // The list may be within one, two or three objects.
    let document = ["]}", "]}}", "]}}}"].into_iter().find_map(closed);
    document.and_then(|document| document.put_back(&temp_id, Vec::new())).is_some()
}

fn parse_joined<D: Document>(head: &[u8], middle: &str, rest: &[u8]) -> Result<D> {
    D::parse(&decode(&[head, middle.as_bytes(), rest].concat())?)
}

/// The first place from `from` on where something that reads as an item follows `sign`.
fn guess_item<T: DeserializeOwned>(bytes: &[u8], from: usize, sign: char) -> Option<usize> {
    // `from` may be within a character, and the last character may not have arrived whole.
    let from = from + bytes[from..].iter().position(u8::is_ascii)?;
    let valid = &bytes[from..from + encoding_rs::Encoding::utf8_valid_up_to(&bytes[from..])];
    let text = str::from_utf8(valid).ok()?;
    let mut rest = text;
    for _ in 0..MAX_GUESSES {
        rest = rest.match_indices(sign).map(|(at, _)| after_space(&rest[at + 1..])).find(|it| it.starts_with('{'))?;
        let Err(error) = read_item::<T>(rest) else { return Some(from + text.len() - rest.len()) };
        // What a wrong guess has read is passed over, so that nothing is read twice.
        let lines: usize = rest.split_inclusive('\n').take(error.line().checked_sub(1)?).map(str::len).sum();
        rest = &rest[rest.floor_char_boundary(lines + error.column())..];
    }
    None
}

/// Reads `bytes` in blocks of many sizes and as a whole. Gives the most items that were skimmed.
#[cfg(any(test, feature = "testing"))]
pub fn assert_like_whole<D: Document, T: PartialEq + std::fmt::Debug>(
    bytes: &[u8],
    outline: impl Fn(D::Finished) -> T,
) -> usize {
    let whole = decode(bytes).and_then(|text| D::parse(&text)?.finish()).map(&outline);
    let skimmed = [7, 500, 1999, 2500, 4001].map(|block_bytes| {
        let skimmer = Skimmer::<D>::fed(bytes, block_bytes, None).wait_until(0);
        let count = skimmer.items.len();
        assert_eq!(skimmer.finish().map(&outline), whole, "{}", String::from_utf8_lossy(bytes));
        count
    });
    skimmed.into_iter().max().unwrap_or(0)
}

/// Reads `bytes` as an ingest's body, in blocks of this size.
#[cfg(any(test, feature = "testing"))]
pub fn read_in_blocks<D: Document>(bytes: &[u8], block_bytes: usize, known: KnownItems) -> Result<D::Finished> {
    Skimmer::<D>::fed(bytes, block_bytes, Some(known)).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_wrong_guess_has_read_is_not_guessed_at_again() {
        #[derive(serde::Deserialize)]
        struct Item {
            #[serde(rename = "id")]
            _id: u8,
        }
        let text = "[{\"é\":\n[0,{\"id\": 1}]}, {\"id\": 2}, {\"id\": 3}";

        assert_eq!(guess_item::<Item>(text.as_bytes(), 0, '['), None);
        assert_eq!(guess_item::<Item>(format!(",{}", &text[1..]).as_bytes(), 0, ','), text.find("{\"id\": 2"));
    }
}
