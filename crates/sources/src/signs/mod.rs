//! Reads from a reply the signs that its list goes on, whether or not anyone declared them.
//!
//! A list of known names would never be complete, so a name is judged by its words ([`name`]). Only the headers and
//! the envelope are searched, which is all around the list. In `{"stats": {"hostCount": 9}, "hosts": [{"next": 1}]}`,
//! `hostCount` is a sign, and `next` is a record's own field.

mod findings;
mod holder;
mod name;
mod saved;
mod search;
mod value;

use jmespath::Rcvar;

pub use self::findings::Findings;
pub use self::saved::{Doubt, SavedReplies};
pub use self::search::{Search, lack_within};
pub use self::value::count;
pub(crate) use self::value::unwrapped;

/// A value, and the field or header in which it stands.
#[derive(Clone, Debug)]
pub struct Sign<T> {
    pub place: String,
    pub value: T,
}

#[derive(Default)]
pub struct Signs {
    pub next_url: Option<Sign<String>>,
    /// A cursor, and the parameter that usually takes it.
    pub cursor: Option<(&'static str, String)>,
    /// The place of something that says that there is a next page.
    pub more: Option<String>,
    /// The place of a flag that says so. It outweighs any sign of the end.
    pub more_flag: Option<String>,
    /// A flag says that this page is the last.
    pub is_last: bool,
    /// The place of something that says that there is a page before this one.
    pub earlier: Option<String>,
    /// The place of something that says that this page lacks items.
    pub cut: Option<String>,
    /// The largest that is stated under a name which can hardly mean anything else.
    pub total: Option<Sign<usize>>,
    /// The largest under any other name. It can show that a list is too short, but never that it is whole.
    pub doubtful_total: Option<Sign<usize>>,
    pub page_count: Option<Sign<usize>>,
    pub page_size: Option<Sign<usize>>,
    /// The list as the API sent it, before the `items` expression filtered or flattened it.
    list: Option<Rcvar>,
}

impl Signs {
    /// The length of the list as the API sent it.
    pub fn rows(&self) -> Option<usize> {
        Some(self.list.as_ref()?.as_array()?.len())
    }

    /// For a list of which no further page can be read: the place of something that says that it is not whole.
    fn lack(&self) -> Option<&str> {
        let rows = self.rows();
        let totals = self.total.iter().chain(&self.doubtful_total);
        let unmet_totals = totals.filter(|total| rows.is_some_and(|rows| rows < total.value));
        let unmet_pages = self.page_count.iter().filter(|count| count.value > 1);
        let unmet = unmet_totals.chain(unmet_pages).map(|sign| &sign.place);
        self.cut.iter().chain(&self.more).chain(unmet).next().map(String::as_str)
    }
}

/// Keeps the larger of two stated numbers.
pub fn raise(largest: &mut Option<Sign<usize>>, place: &str, number: Option<usize>) {
    if let Some(value) = number.filter(|number| largest.as_ref().is_none_or(|sign| *number > sign.value)) {
        *largest = Some(Sign { place: place.to_owned(), value });
    }
}
