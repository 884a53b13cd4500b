//! Splits a large file's rows into cells on a second core, while the first makes candidates of them.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use stratigraph_model::{Error, Result};

use super::{Row, Rows};

const ROWS_PER_BATCH: usize = 256;
/// A larger row ends its batch, and does not keep its memory for the next. So the batches stay small.
const LARGE_ROW_BYTES: usize = 8 << 10;
/// They go round between the two threads, so that their rows keep their memory.
const BATCHES: usize = 4;

struct Batch {
    rows: Vec<Row>,
    /// How many of them have been read.
    filled: usize,
    /// How the file ends after those, if it does.
    end: Option<Result<()>>,
}

struct ReadAhead {
    filled: Receiver<Batch>,
    emptied: Sender<Batch>,
    current: Batch,
    /// The place of the next row in `current`.
    next: usize,
}

/// `take` gets the same rows, and the same fault after them, as it would from `rows` itself.
pub(super) fn read_ahead<T>(mut rows: impl Rows + Send, take: impl FnOnce(&mut dyn Rows) -> Result<T>) -> Result<T> {
    let (to_reader, emptied) = channel();
    let (to_taker, filled) = channel();
    thread::scope(|scope| {
        // It ends with the file, or when the taker has gone.
        let read = move || {
            for mut batch in (1..BATCHES).map(|_| Batch::new()).chain(emptied) {
                batch.fill(&mut rows);
                let is_last = batch.end.is_some();
                if to_taker.send(batch).is_err() || is_last {
                    break;
                }
            }
        };
        thread::Builder::new().spawn_scoped(scope, read).map_err(Error::internal)?;
        take(&mut ReadAhead { filled, emptied: to_reader, current: Batch::new(), next: 0 })
    })
}

impl Batch {
    fn new() -> Self {
        Self { rows: (0..ROWS_PER_BATCH).map(|_| Row::default()).collect(), filled: 0, end: None }
    }

    fn fill(&mut self, source: &mut impl Rows) {
        self.rows.iter_mut().filter(|row| is_large(row)).for_each(|row| *row = Row::default());
        self.filled = 0;
        for row in &mut self.rows {
            match source.read(row) {
                Ok(true) => self.filled += 1,
                end => self.end = Some(end.map(drop)),
            }
            if self.end.is_some() || is_large(row) {
                break;
            }
        }
    }
}

fn is_large(row: &Row) -> bool {
    row.cells.as_slice().len() + row.cells.len() * size_of::<usize>() > LARGE_ROW_BYTES
}

impl Rows for ReadAhead {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        while self.next == self.current.filled {
            if let Some(end) = &self.current.end {
                return end.clone().map(|()| false);
            }
            // A reader that has died must not look like the end of the file.
            let batch = self.filled.recv().map_err(Error::internal)?;
            self.emptied.send(std::mem::replace(&mut self.current, batch)).ok();
            self.next = 0;
        }
        std::mem::swap(row, &mut self.current.rows[self.next]);
        self.next += 1;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Has so many rows, and then perhaps a fault.
    struct Counter(std::ops::Range<u64>, Option<Error>);

    impl Rows for Counter {
        fn read(&mut self, row: &mut Row) -> Result<bool> {
            let Some(number) = self.0.next() else { return self.1.take().map_or(Ok(false), Err) };
            row.number = number;
            row.cells = [" ".repeat(if number % 700 == 699 { LARGE_ROW_BYTES } else { 1 })].iter().collect();
            Ok(true)
        }
    }

    #[test]
    fn all_rows_come_in_order_and_then_the_end_or_the_fault() {
        for count in [0, 1, 255, 256, 257, 1024, 5000] {
            for fault in [None, Some(Error::invalid("broken"))] {
                let mut numbers = Vec::new();
                let end = read_ahead(Counter(0..count, fault.clone()), |rows| {
                    let mut row = Row::default();
                    while rows.read(&mut row)? {
                        numbers.push(row.number);
                    }
                    Ok(())
                });
                assert_eq!((numbers, end.err()), (Vec::from_iter(0..count), fault));
            }
        }
    }

    #[test]
    fn the_reader_stops_when_no_more_is_wanted() {
        assert_eq!(read_ahead(Counter(0..u64::MAX, None), |rows| rows.read(&mut Row::default())), Ok(true));
    }
}
