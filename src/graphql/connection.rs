//! Pages of long lists, in the Relay convention.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use async_graphql::{Context, Object, OutputType, SimpleObject, TypeName};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, ready};
use stratigraph_model::{Code, Error, Listing, Offset, Page, Result, quoted};

use crate::graphql::metering::foresee;
use crate::graphql::{FieldResult, session};

pub const MAX_PAGE: usize = 10_000;

/// The arguments `first` and `after`, checked.
pub struct Paging<C> {
    first: usize,
    after: Option<C>,
}

pub struct Connection<T> {
    edges: Vec<Edge<T>>,
    page_info: PageInfo,
    /// Runs only if it is asked for.
    total: Shared<BoxFuture<'static, Result<usize>>>,
}

pub struct Edge<T> {
    pub cursor: String,
    pub node: T,
}

/// Where a page stands in its list.
#[derive(SimpleObject)]
pub struct PageInfo {
    /// Whether more items follow.
    pub has_next_page: bool,
    /// Whether this page was asked for with `after`.
    pub has_previous_page: bool,
    /// The cursor of the first item.
    pub start_cursor: Option<String>,
    /// The cursor of the last item. Pass it as `after` for the next page.
    pub end_cursor: Option<String>,
}

impl<C: Clone + FromStr + Display> Paging<C> {
    pub fn new(first: i32, after: Option<String>) -> Result<Self> {
        let first = count(first)?;
        if first > MAX_PAGE {
            return Err(
                Error::new(Code::LimitExceeded, format_args!("a page has at most {MAX_PAGE} items")).at("first")
            );
        }
        let refuse =
            |text: &str| Error::invalid(format_args!("{} is no cursor of this list", quoted(text))).at("after");
        Ok(Self { first, after: after.map(|text| text.parse().map_err(|_| refuse(&text))).transpose()? })
    }

    /// It asks for one item more than the page holds, to see whether another page follows.
    pub fn page(&self) -> Page<C> {
        Page { after: self.after.clone(), limit: self.first + 1 }
    }

    /// For the items that [`Self::page`] asked for, each with its cursor.
    pub fn listed<T>(&self, listing: Listing<(C, T)>) -> Connection<T> {
        self.connection(listing.items, ready(Ok(listing.total)))
    }

    /// As [`Self::listed`], for a list whose total costs a statement of its own.
    pub fn connection<T>(
        &self,
        items: impl IntoIterator<Item = (C, T)>,
        total: impl Future<Output = Result<usize>> + Send + 'static,
    ) -> Connection<T> {
        let (edges, page_info) = self.cut(items);
        Connection { edges, page_info, total: total.boxed().shared() }
    }

    pub fn cut<T>(&self, items: impl IntoIterator<Item = (C, T)>) -> (Vec<Edge<T>>, PageInfo) {
        let mut edges: Vec<_> =
            items.into_iter().map(|(cursor, node)| Edge { cursor: cursor.to_string(), node }).collect();
        let has_next_page = edges.len() > self.first;
        edges.truncate(self.first);
        let page_info = PageInfo {
            has_next_page,
            has_previous_page: self.after.is_some(),
            start_cursor: edges.first().map(|edge| edge.cursor.clone()),
            end_cursor: edges.last().map(|edge| edge.cursor.clone()),
        };
        (edges, page_info)
    }
}

impl Paging<Offset> {
    /// Gives each item its position as its cursor.
    pub fn number<T>(&self, listing: Listing<T>) -> Listing<(Offset, T)> {
        let mut position = self.after.unwrap_or(0);
        listing.map(|item| {
            position = position.saturating_add(1);
            (position, item)
        })
    }

    pub fn numbered<T>(&self, listing: Listing<T>) -> Connection<T> {
        self.listed(self.number(listing))
    }
}

/// Checks a `first` argument.
pub fn count(first: i32) -> Result<usize> {
    usize::try_from(first).map_err(|_| Error::invalid(format_args!("{first} is negative")).at("first"))
}

/// One page of a list. A page has at most 10,000 items.
#[Object(name_type)]
impl<T: OutputType> Connection<T> {
    /// The items of this page.
    async fn nodes(&self, ctx: &Context<'_>) -> FieldResult<Vec<&T>> {
        foresee(session(ctx).budget(), &ctx.item.node, self.edges.len())?;
        Ok(self.edges.iter().map(|edge| &edge.node).collect())
    }

    /// The items of this page, with their cursors.
    async fn edges(&self) -> &[Edge<T>] {
        &self.edges
    }

    /// The number of items on all pages.
    async fn total_count(&self) -> FieldResult<usize> {
        Ok(self.total.clone().await?)
    }

    /// How to get the next page.
    async fn page_info(&self) -> &PageInfo {
        &self.page_info
    }
}

/// An item of a list, and its place there.
#[Object(name_type)]
impl<T: OutputType> Edge<T> {
    /// Pass it as `after` for the items that follow.
    async fn cursor(&self) -> &str {
        &self.cursor
    }

    /// The item.
    async fn node(&self) -> &T {
        &self.node
    }
}

impl<T: OutputType> TypeName for Connection<T> {
    fn type_name() -> Cow<'static, str> {
        format!("{}Connection", T::type_name()).into()
    }
}

impl<T: OutputType> TypeName for Edge<T> {
    fn type_name() -> Cow<'static, str> {
        format!("{}Edge", T::type_name()).into()
    }
}
