//! How every list is asked for, and how it comes back.

/// A request for up to `limit` items that follow the one with the cursor `after`.
///
/// The cursor of a stored list is a row's key. A list that is computed anew for each page has an [`Offset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Page<Cursor = i64> {
    pub after: Option<Cursor>,
    pub limit: usize,
}

/// A cursor that counts the items so far.
pub type Offset = u32;

/// The items of one page.
#[derive(Clone)]
pub struct Listing<T> {
    pub items: Vec<T>,
    /// The number of items on all pages.
    pub total: usize,
}

impl<Cursor> Page<Cursor> {
    pub const ALL: Self = Self::first(usize::MAX);

    pub const fn first(limit: usize) -> Self {
        Self { after: None, limit }
    }
}

impl Page<Offset> {
    /// How many items come before it.
    pub fn offset(&self) -> usize {
        self.after.unwrap_or(0) as usize
    }

    pub fn contains(&self, position: usize) -> bool {
        position.checked_sub(self.offset()).is_some_and(|within| within < self.limit)
    }

    /// Cuts this page out of a whole list.
    pub fn of<T>(&self, all: impl ExactSizeIterator<Item = T>) -> Listing<T> {
        let total = all.len();
        Listing { items: all.skip(self.offset()).take(self.limit).collect(), total }
    }
}

impl<T> Listing<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Listing<U> {
        Listing { items: self.items.into_iter().map(convert).collect(), total: self.total }
    }
}
