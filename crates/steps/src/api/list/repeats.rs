//! Notices the pages and the items that have come before. It goes by their keys, as an item with a live field, such
//! as an uptime, is never the same twice.

use foldhash::HashSet;
use itertools::Itertools;
use jmespath::Rcvar;
use xxhash_rust::xxh3::xxh3_128;

use crate::api::settings::Path;

/// What tells a list's items apart.
#[derive(Clone, Copy, Default)]
pub struct Keys<'a> {
    /// An item's `id` counts beside them.
    pub paths: &'a [Path],
    /// No two items have the same key. Several that name one other entity do.
    pub are_unique: bool,
}

pub struct Repeats<'a> {
    keys: Keys<'a>,
    items: HashSet<u128>,
    /// The keys of each page, as one hash.
    pages: HashSet<u128>,
    /// How many items of earlier pages came again.
    pub count: usize,
}

impl<'a> Repeats<'a> {
    pub fn new(keys: Keys<'a>) -> Self {
        Self { keys, items: HashSet::default(), pages: HashSet::default(), count: 0 }
    }

    /// Takes note of a page, unless it has nothing new. Tells whether it has, or is empty.
    pub fn admit(&mut self, page: &[Rcvar]) -> bool {
        let whole = |item: &Rcvar| xxh3_128(item.to_string().as_bytes());
        let keys = page.iter().map(|item| self.key_of(item).unwrap_or_else(|| whole(item))).collect_vec();
        let items = if self.keys.are_unique { keys.clone() } else { page.iter().map(whole).collect() };
        let known = items.iter().filter(|item| self.items.contains(item)).count();
        let sorted_keys = keys.into_iter().sorted_unstable().flat_map(u128::to_le_bytes).collect_vec();
        if !page.is_empty() && (known == page.len() || !self.pages.insert(xxh3_128(&sorted_keys))) {
            return false;
        }
        self.items.extend(items);
        self.count += known;
        true
    }

    fn key_of(&self, item: &Rcvar) -> Option<u128> {
        let mut parts: Vec<Rcvar> = self.keys.paths.iter().map(|path| path.of(item).ok()).collect::<Option<_>>()?;
        // Two items with one key and different IDs are a fault of the key, and no repeat.
        parts.push(item.get_field("id"));
        parts.iter().any(|part| !part.is_null()).then(|| xxh3_128(parts.iter().join(",").as_bytes()))
    }
}
