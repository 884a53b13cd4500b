//! Splits a large file's rows into cells on a second core, while the first makes candidates of them.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use stratigraph_model::{Error, Result};

use super::{Row, Rows};

const ROWS_PER_BATCH: usize = 256;
/// They go round between the two threads, so that their rows keep their memory.
const BATCHES: usize = 4;

struct Batch {
    rows: Vec<Row>,
    /// How many of them have been read. Fewer than all mean that the file ends there, or has a fault.
    filled: usize,
    fault: Option<Error>,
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
                let is_last = batch.is_last();
                if to_taker.send(batch).is_err() || is_last {
                    break;
                }
            }
        };
        thread::Builder::new().spawn_scoped(scope, read).map_err(Error::internal)?;
        let used_up = Batch { filled: ROWS_PER_BATCH, ..Batch::new() };
        take(&mut ReadAhead { filled, emptied: to_reader, current: used_up, next: ROWS_PER_BATCH })
    })
}

impl Batch {
    fn new() -> Self {
        Self { rows: (0..ROWS_PER_BATCH).map(|_| Row::default()).collect(), filled: 0, fault: None }
    }

    fn fill(&mut self, source: &mut impl Rows) {
        self.filled = 0;
        for row in &mut self.rows {
            match source.read(row) {
                Ok(true) => self.filled += 1,
                Ok(false) => break,
                Err(fault) => {
                    self.fault = Some(fault);
                    break;
                }
            }
        }
    }

    fn is_last(&self) -> bool {
        self.filled < ROWS_PER_BATCH
    }
}

impl Rows for ReadAhead {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.next == ROWS_PER_BATCH {
            // A reader that has died must not look like the end of the file.
            let batch = self.filled.recv().map_err(Error::internal)?;
            self.emptied.send(std::mem::replace(&mut self.current, batch)).ok();
            self.next = 0;
        }
        if self.next == self.current.filled {
            return self.current.fault.clone().map_or(Ok(false), Err);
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
