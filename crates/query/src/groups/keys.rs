//! The distinct items of one key, each under a number.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{OwnedValue, Result};

use crate::column::{Column, NONE};
use crate::{Evaluation, Position, Selector};

/// Items are the same if their texts are. So the Integer 8 of one source and the text 8 of another are one key.
pub struct KeyColumn {
    column: Arc<Column>,
    /// For each code, where the numbers of its items are in `numbers`.
    spans: Vec<Range<u32>>,
    numbers: Vec<u32>,
    /// By number.
    items: Vec<Item>,
}

/// Where an item first came.
struct Item {
    code: u32,
    place: usize,
    rank: u32,
}

impl KeyColumn {
    /// For the values of these CIs.
    pub fn new(evaluation: &Evaluation, selector: &Selector, cis: &[Position]) -> Result<Self> {
        let column = evaluation.column(selector, cis)?;
        let order = evaluation.text_order(selector, &column, cis)?;
        let mut spans = vec![0..0; column.distinct()];
        let mut numbers = Vec::new();
        let mut items = Vec::new();
        let mut sort_keys = Vec::new();
        let mut by_text: HashMap<&str, u32> = HashMap::default();
        for code in cis.iter().map(|ci| column.code(*ci)) {
            let Some(span) = spans.get_mut(code as usize).filter(|span| Range::is_empty(span)) else { continue };
            let Some(value) = column.value_of_code(code) else { continue };
            evaluation.budget.check()?;
            span.start = numbers.len() as u32;
            for (place, text) in value.items().enumerate().filter(|(_, text)| !text.trim().is_empty()) {
                numbers.push(*by_text.entry(text).or_insert_with(|| {
                    items.push(Item { code, place, rank: NONE });
                    sort_keys.push(column.sort_key(value.kind, text, order));
                    items.len() as u32 - 1
                }));
            }
            span.end = numbers.len() as u32;
        }
        drop(by_text);

        // Items that compare as equal, such as `a` and `A`, stay in the order of their first CIs.
        let in_order = (0..items.len()).sorted_by_key(|number| (sort_keys[*number].is_none(), &sort_keys[*number]));
        (0..).zip(in_order).for_each(|(rank, number)| items[number].rank = rank);
        Ok(Self { column, spans, numbers, items })
    }

    /// The numbers of the CI's items.
    #[inline]
    pub fn items_of(&self, ci: Position) -> &[u32] {
        let span = self.spans.get(self.column.code(ci) as usize);
        span.map_or(&[], |span| &self.numbers[span.start as usize..span.end as usize])
    }

    pub fn rank(&self, number: u32) -> u32 {
        self.items.get(number as usize).map_or(NONE, |item| item.rank)
    }

    pub fn value(&self, number: u32) -> Option<OwnedValue> {
        let Item { code, place, .. } = self.items.get(number as usize)?;
        let value = self.column.value_of_code(*code)?;
        Some(OwnedValue { kind: value.kind, is_array: false, values: vec![value.items().nth(*place)?.to_owned()] })
    }
}
