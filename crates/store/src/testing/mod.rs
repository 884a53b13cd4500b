//! Databases for tests, and a count of how much they are asked.

#![allow(clippy::unwrap_used, reason = "a test that cannot set up its database has failed")]

mod database;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use self::database::{TestDatabase, execute};
use crate::Store;

impl Store {
    /// Counts the statements of readers from now on.
    pub fn count_statements(&mut self) -> Arc<AtomicUsize> {
        let count = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&count);
        self.readers.set_metric_callback(move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
        count
    }
}
