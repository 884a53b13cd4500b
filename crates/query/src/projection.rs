//! What a question needs of each record. A view that is too large for the cache is cut down to that as it is read.

use std::collections::BTreeSet;

use stratigraph_model::{CiState, visible_record};

use super::filter::names_with_text;
use super::{Filter, Selector};

#[derive(Clone, Default)]
pub struct Projection {
    pub names: BTreeSet<String>,
    /// The texts that are sought in all attributes.
    texts: Vec<String>,
}

impl Projection {
    pub fn of<'a>(filter: Option<&Filter>, selectors: impl IntoIterator<Item = &'a Selector>) -> Self {
        let mut projection = Self::default();
        projection.names.extend(selectors.into_iter().flat_map(Selector::attributes).map(str::to_owned));
        for part in filter.map(Filter::all).unwrap_or_default() {
            match part {
                Filter::Attribute(filter) => {
                    projection.names.extend(filter.of.attributes().into_iter().map(str::to_owned))
                }
                Filter::Text(text) => projection.texts.push(text.clone()),
                _ => {}
            }
        }
        projection
    }

    /// Every answer is the same for what this leaves. An attribute stays or goes in all layers together.
    pub fn cut_down(&self, state: &mut CiState) {
        let visible = visible_record(state.records());
        let mut others: Vec<&str> =
            self.texts.iter().filter_map(|text| names_with_text(&visible, text).next()).collect();
        if others.is_empty() && !visible.iter().any(|(name, _)| self.names.contains(name)) {
            // A CI must keep some attribute to stay in the view.
            let shortest = visible.iter().min_by_key(|(_, value)| value.items().map(str::len).sum::<usize>());
            others.extend(shortest.map(|(name, _)| name));
        }
        for (_, record) in &mut state.layers {
            *record = record.only(|name, _| self.names.contains(name) || others.contains(&name));
        }
    }
}
