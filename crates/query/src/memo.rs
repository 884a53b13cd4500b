//! What a graph keeps of its work: columns, and the answers whose later pages will be asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use stratigraph_model::{Budget, Result};

use super::column::Column;
use super::{Graph, Position, Search, Stored};
use crate::question::CompareAs;

const MAX_COLUMNS: usize = 256;
const MAX_COLUMN_BYTES: usize = 256 << 20;
const MAX_ANSWERS: usize = 16;
/// What a larger question has made is not kept. It would push views out of the cache, and is seldom asked again.
const MAX_QUESTION_BYTES: usize = 256 << 10;

/// The lock is never held during work. So two threads may make the same column, and neither waits for the other.
#[derive(Default)]
pub(super) struct Memo(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    columns: HashMap<ColumnKey, Arc<Column>>,
    /// The one that was used last is first.
    answers: VecDeque<Answer>,
    /// Of the columns with their keys.
    column_bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct ColumnKey {
    stored: Stored,
    compare_as: Option<CompareAs>,
}

struct Answer {
    question: Search,
    cis: Arc<[Position]>,
    /// Of both.
    bytes: usize,
}

impl Memo {
    pub fn answer(&self, search: &Search) -> Option<Arc<[Position]>> {
        let answers = &mut self.kept().answers;
        let used = answers.remove(answers.iter().position(|answer| answer.question == *search)?)?;
        Some(Arc::clone(&answers.push_front_mut(used).cis))
    }

    pub fn keep_answer(&self, search: &Search, answer: &Arc<[Position]>) {
        let question_bytes = search.bytes();
        if question_bytes > MAX_QUESTION_BYTES {
            return;
        }
        let bytes = question_bytes + size_of_val(&**answer);
        let answers = &mut self.kept().answers;
        answers.push_front(Answer { question: search.clone(), cis: Arc::clone(answer), bytes });
        answers.truncate(MAX_ANSWERS);
    }

    fn keep_column(&self, key: ColumnKey, column: &Arc<Column>) {
        let bytes = key.stored.bytes() + column.bytes();
        let mut kept = self.kept();
        // Many paths can each make a copy of one large attribute.
        if kept.columns.len() == MAX_COLUMNS || kept.column_bytes > MAX_COLUMN_BYTES {
            kept.columns.clear();
            kept.column_bytes = 0;
        }
        if kept.columns.insert(key, Arc::clone(column)).is_none() {
            kept.column_bytes += bytes;
        }
    }

    pub fn bytes(&self) -> usize {
        let kept = self.kept();
        kept.column_bytes + kept.answers.iter().map(|answer| answer.bytes).sum::<usize>()
    }

    pub fn clear(&self) {
        *self.kept() = Kept::default();
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Graph {
    pub(super) fn column(
        &self,
        stored: &Stored,
        compare_as: Option<CompareAs>,
        budget: &Budget,
    ) -> Result<Arc<Column>> {
        let key = ColumnKey { stored: stored.clone(), compare_as };
        if let Some(column) = self.memo.kept().columns.get(&key) {
            return Ok(Arc::clone(column));
        }
        let column = Arc::new(Column::stored(self, stored, compare_as, budget)?);
        if stored.bytes() <= MAX_QUESTION_BYTES {
            self.memo.keep_column(key, &column);
        }
        Ok(column)
    }
}
