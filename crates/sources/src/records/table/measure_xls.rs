//! Measures an `.xls` file before the library opens it, which gives each cell its own copy of a shared text.
//!
//! The file's stream is a row of records, each of a kind, a length and a body. [MS-XLS] describes them.

use std::io::{Cursor, Read};

use itertools::Itertools;
use stratigraph_model::{Result, Scratch};

use super::workbook::damaged;

const SHEET: u16 = 0x85;
const END_OF_SHEET: u16 = 0x0a;
const START_OF_SHEET: u16 = 0x809;
const SHARED_TEXTS: u16 = 0xfc;
const CONTINUATION: u16 = 0x3c;
const CELL_WITH_SHARED_TEXT: u16 = 0xfd;
/// A cell takes 40 bytes of memory, and as little as six of the file.
const GROWTH: usize = 8;

/// The shared texts, which go on over several records. A text that is cut says anew how wide its characters are.
struct SharedTexts<'a> {
    rest: &'a [u8],
    later: std::vec::IntoIter<&'a [u8]>,
}

/// What is no such file is refused when it is opened.
pub fn measure(bytes: &[u8], scratch: &Scratch) -> Result<()> {
    let Ok(mut file) = cfb::CompoundFile::open(Cursor::new(bytes)) else { return Ok(()) };
    let Ok(stream) = file.open_stream("Workbook").or_else(|_| file.open_stream("Book")) else { return Ok(()) };
    let mut content = Vec::new();
    stream.take(bytes.len() as u64).read_to_end(&mut content).map_err(damaged)?;

    let lengths = lengths_of_shared_texts(&content);
    // Several sheets can begin at the same place, so each is walked by itself.
    let sheets = records(&content).filter(|(kind, _)| *kind == SHEET).filter_map(|(_, body)| number::<4>(body));
    for start in sheets {
        let mut depth = 0;
        for (kind, body) in records(content.get(start..).unwrap_or_default()) {
            let shared = body.get(6..).and_then(number::<4>).filter(|_| kind == CELL_WITH_SHARED_TEXT);
            let text_bytes = shared.and_then(|position| lengths.get(position)).copied().unwrap_or(0);
            // The sheet is copied once more when it is read.
            scratch.spend(body.len().max(1) * GROWTH + 2 * text_bytes)?;
            depth += i32::from(kind == START_OF_SHEET) - i32::from(kind == END_OF_SHEET);
            if kind == END_OF_SHEET && depth <= 0 {
                break;
            }
        }
    }
    Ok(())
}

fn records(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let kind = number::<2>(rest.split_off(..2)?)?;
        let length = number::<2>(rest.split_off(..2)?)?;
        Some((kind as u16, rest.split_off(..length)?))
    })
}

/// The first `N` bytes, lowest first.
fn number<const N: usize>(bytes: &[u8]) -> Option<usize> {
    Some(bytes.get(..N)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

fn lengths_of_shared_texts(content: &[u8]) -> Vec<usize> {
    let mut from_texts = records(content).skip_while(|(kind, _)| *kind != SHARED_TEXTS);
    // They start with two counts.
    let first = from_texts.next().and_then(|(_, body)| body.get(8..)).unwrap_or_default();
    let later = from_texts.take_while(|(kind, _)| *kind == CONTINUATION).map(|(_, body)| body).collect_vec();
    let mut texts = SharedTexts { rest: first, later: later.into_iter() };
    std::iter::from_fn(|| texts.next_length()).collect()
}

impl SharedTexts<'_> {
    /// In UTF-8, at most.
    fn next_length(&mut self) -> Option<usize> {
        const IS_WIDE: usize = 1;
        const HAS_EXTRA: usize = 4;
        const HAS_RUNS: usize = 8;
        if self.rest.is_empty() {
            self.rest = self.later.next()?;
        }
        let characters = self.take::<2>()?;
        let mut flags = self.take::<1>()?;
        let runs = if flags & HAS_RUNS != 0 { self.take::<2>()? } else { 0 };
        let extra = if flags & HAS_EXTRA != 0 { self.take::<4>()? } else { 0 };
        let mut left = characters;
        loop {
            let width = if flags & IS_WIDE != 0 { 2 } else { 1 };
            let here = left.min(self.rest.len() / width);
            self.rest = &self.rest[here * width..];
            left -= here;
            if left == 0 {
                break;
            }
            self.rest = self.later.next()?;
            flags = self.take::<1>()?;
        }
        self.skip(runs * 4 + extra)?;
        Some(characters * 3)
    }

    fn take<const N: usize>(&mut self) -> Option<usize> {
        number::<N>(self.rest.split_off(..N)?)
    }

    fn skip(&mut self, mut bytes: usize) -> Option<()> {
        while bytes > self.rest.len() {
            bytes -= self.rest.len();
            self.rest = self.later.next()?;
        }
        self.rest = &self.rest[bytes..];
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use stratigraph_model::Budget;

    use super::*;

    fn record(kind: u16, body: &[u8]) -> Vec<u8> {
        [&kind.to_le_bytes(), &(body.len() as u16).to_le_bytes(), body].concat()
    }

    #[test]
    fn each_cell_counts_with_the_text_that_it_shares() {
        // "a", and 9,000 characters of which the last 1,000 are wide and in a record of their own.
        let texts = [&[0; 8][..], &[1, 0, 0, b'a'], &9000_u16.to_le_bytes(), &[0], &[b'x'; 8000]].concat();
        let rest = [&[1][..], &[b'y'; 2000]].concat();
        let memory_with = |text: u8| {
            let cells = record(CELL_WITH_SHARED_TEXT, &[0, 0, 0, 0, 0, 0, text, 0, 0, 0]).repeat(1000);
            let content = [record(SHEET, &[0; 4]), record(SHARED_TEXTS, &texts), record(CONTINUATION, &rest), cells];
            let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
            file.create_stream("Workbook").unwrap().write_all(&content.concat()).unwrap();
            measure(file.into_inner().get_ref(), &Budget::of(1 << 20).scratch())
        };
        assert!(memory_with(0).is_ok());
        assert!(memory_with(1).is_err());
    }
}
