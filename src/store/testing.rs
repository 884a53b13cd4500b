//! Lets tests see how much the database is asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Store;

impl Store {
    /// Counts the statements of readers from now on.
    pub fn count_statements(&mut self) -> Arc<AtomicUsize> {
        let count = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&count);
        self.readers.set_metric_callback(move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
        count
    }
}
