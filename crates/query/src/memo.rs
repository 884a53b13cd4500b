//! What a graph keeps of its work: columns, and the answers whose later pages will be asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use stratigraph_model::Result;

use super::column::Column;
use super::{Graph, Position, Search, Selector, Stop};

const MAX_COLUMNS: usize = 256;
const MAX_ANSWERS: usize = 16;

/// The lock is never held during work. So two threads may make the same column, and neither waits for the other.
#[derive(Default)]
pub(super) struct Memo(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    columns: HashMap<Selector, Arc<Column>>,
    /// The one that was used last is first.
    answers: VecDeque<(Search, Arc<[Position]>)>,
}

impl Memo {
    pub fn answer(&self, search: &Search) -> Option<Arc<[Position]>> {
        let answers = &mut self.kept().answers;
        let used = answers.remove(answers.iter().position(|(question, _)| question == search)?)?;
        Some(Arc::clone(&answers.push_front_mut(used).1))
    }

    pub fn keep_answer(&self, search: &Search, answer: &Arc<[Position]>) {
        let answers = &mut self.kept().answers;
        answers.push_front((search.clone(), Arc::clone(answer)));
        answers.truncate(MAX_ANSWERS);
    }

    pub fn bytes(&self) -> usize {
        let kept = self.kept();
        let of_columns: usize = kept.columns.values().map(|column| column.bytes()).sum();
        of_columns + kept.answers.iter().map(|(_, answer)| size_of_val(&**answer)).sum::<usize>()
    }

    pub fn clear(&self) {
        *self.kept() = Kept::default();
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Graph {
    pub(super) fn column(&self, selector: &Selector, stop: &Stop) -> Result<Arc<Column>> {
        if let Some(column) = self.memo.kept().columns.get(selector) {
            return Ok(Arc::clone(column));
        }
        let column = Arc::new(Column::new(self, selector, stop)?);
        let columns = &mut self.memo.kept().columns;
        if columns.len() == MAX_COLUMNS {
            columns.clear();
        }
        columns.insert(selector.clone(), Arc::clone(&column));
        Ok(column)
    }
}
