//! Decides which page comes next, and whether a list is whole. It is the only place that does, for every paging
//! style, and it does no I/O.
//!
//! A list may remove things only on evidence that it is whole: its paging came to an end, the last reply showed
//! no sign of more, and no reply stated more than came. With `total: 4` and pages of two, for example, the offsets
//! 0 and 2 give four items. A total can be too low, so the offset 4 is asked for too, and only its empty page ends
//! the list.

use foldhash::HashSet;
use jmespath::{Rcvar, Variable};
use reqwest::StatusCode;
use serde_json::Value;
use stratigraph_model::{Error, Result};
use stratigraph_sources::expression::plain;
use stratigraph_sources::signs::{self, Sign, Signs};

use super::repeats::{Keys, Repeats};
use super::signs::signs_of;
use crate::api::request::Reply;
use crate::api::settings::{Paging, Path, Style};

const MAX_PAGES: usize = 100_000;
/// An API that hides rows after it has cut the pages gives empty ones in the middle. A wrong total gives them for ever.
const MAX_EMPTY_PAGES: usize = 50;

/// Where a page is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Next {
    Url(String),
    /// The first request, with this parameter.
    Parameter {
        name: String,
        value: Value,
    },
}

pub struct Listing {
    pub items: Vec<Rcvar>,
    /// Why the list may not be whole. If there is a doubt, nothing that it lacks may be removed.
    pub doubt: Option<Error>,
}

/// What a step knows of its list beforehand.
#[derive(Clone, Copy, Default)]
pub struct Expectation<'a> {
    pub keys: Keys<'a>,
    /// A reply that lacks the list has an empty one.
    pub may_be_missing: bool,
}

pub struct Reading<'a> {
    paging: &'a Paging,
    items_at: Option<&'a Path>,
    items: Vec<Rcvar>,
    pages: usize,
    empty_pages: usize,
    /// The rows of all pages, before the `items` expression; and the most on one page.
    rows: usize,
    longest_page: usize,
    /// For the style `offset`, how far the pages have come. Empty ones count as full.
    offset: usize,
    /// The largest that any page stated.
    total: Option<Sign<usize>>,
    page_count: Option<Sign<usize>>,
    doubtful_total: Option<Sign<usize>>,
    repeats: Repeats<'a>,
    may_be_missing: bool,
    asked: HashSet<Next>,
    last_asked: Option<Next>,
    /// All that the API stated has come, and the page that is being asked for only checks that.
    is_checking_end: bool,
    /// The last reply said that there is a next page.
    was_promised_more: bool,
    /// A fault that did not stop the reading.
    doubt: Option<Error>,
}

impl<'a> Reading<'a> {
    pub fn new(paging: &'a Paging, items_at: Option<&'a Path>, expectation: Expectation<'a>) -> Self {
        Self {
            paging,
            items_at,
            items: Vec::new(),
            pages: 0,
            empty_pages: 0,
            rows: 0,
            longest_page: 0,
            offset: 0,
            total: None,
            page_count: None,
            doubtful_total: None,
            repeats: Repeats::new(expectation.keys),
            may_be_missing: expectation.may_be_missing,
            asked: HashSet::default(),
            last_asked: None,
            is_checking_end: false,
            was_promised_more: false,
            doubt: None,
        }
    }

    /// For the styles that count, the position of the page that is due.
    pub fn position(&self) -> Option<Next> {
        let number = match self.paging.style {
            Style::Offset => self.paging.first_offset.unwrap_or(0) as usize + self.offset,
            Style::Page => self.paging.first_page.unwrap_or(1) as usize + self.pages,
            Style::None | Style::Link | Style::NextUrl | Style::Cursor => return None,
        };
        Some(Next::Parameter { name: self.paging.parameter().to_owned(), value: number.into() })
    }

    /// Many APIs refuse a page that lies past the end, which confirms that end.
    pub fn ends_with(&self, refusal: StatusCode) -> bool {
        // A total that may be only a page's length is believed once the next page is not found.
        let has_reached_total = self.position().is_some()
            && !self.was_promised_more
            && self.total.as_ref().is_some_and(|total| self.offset >= total.value);
        match refusal.as_u16() {
            404 | 416 => self.is_checking_end || has_reached_total,
            400 | 422 => self.is_checking_end,
            _ => false,
        }
    }

    /// Takes a reply's items, and gives the next page. An error ends the reading, and is its doubt.
    pub fn take(&mut self, reply: &Reply) -> Result<Option<Next>> {
        let way = self.items_at.map(Path::fields_on_the_way).unwrap_or_default();
        let signs = signs_of(reply, &way, self.paging, self.last_asked.as_ref());
        let items = self.items_of(reply, &signs)?;
        let rows = signs.rows().unwrap_or(items.len());
        if !self.repeats.admit(&items) {
            // Other APIs answer a page past the end with their last one, or their first.
            let is_past_the_end = self.is_checking_end && (signs.more.is_none() || self.pages > 1);
            return if is_past_the_end { Ok(None) } else { Err(self.repeats_itself()) };
        }
        self.items.extend(items);
        self.count_page(rows);
        self.doubt = self.doubt.take().or_else(|| self.lack_in(&signs));
        self.note_counts(reply, &signs, rows)?;

        let next = if self.position().is_some() {
            self.next_position(&signs, rows)?
        } else {
            self.next_named(reply, &signs, rows)?
        };
        self.was_promised_more = signs.more.is_some() || self.position().is_none();
        self.last_asked.clone_from(&next);
        match next {
            Some(next) if !self.asked.insert(next.clone()) => Err(self.repeats_itself()),
            Some(_) if self.pages >= MAX_PAGES => Err(Error::invalid("the list has more than 100,000 pages")),
            next => Ok(next),
        }
    }

    /// `fault` is what stopped the reading before its end, if anything did.
    pub fn finish(self, fault: Option<Error>) -> Listing {
        let advice = "That was the page past the stated end; if the API cannot take it, set paging.trustTotal";
        let fault =
            fault.map(|it| if self.is_checking_end { Error::new(it.code, format_args!("{it}. {advice}")) } else { it });
        let doubt = fault.or_else(|| self.doubt.clone()).or_else(|| self.shortfall());
        Listing { items: self.items, doubt }
    }

    fn items_of(&self, reply: &Reply, signs: &Signs) -> Result<Vec<Rcvar>> {
        let list = self.items_at.map_or_else(|| Ok(reply.body.clone()), |path| path.of(&reply.body))?;
        // SCIM leaves an empty list out, and Go writes it as null.
        let says_empty = signs.total.as_ref().is_some_and(|total| total.value == 0) || self.is_checking_end;
        // Google leaves it out on any page. A wrong `items` is still noticed, as then no page has the list.
        let is_token = |name: &str| name == "pageToken";
        let was_asked_by_token = matches!(&self.last_asked, Some(Next::Parameter { name, .. }) if is_token(name));
        let names_a_token = signs.cursor.as_ref().is_some_and(|(name, _)| is_token(name));
        let is_googles = names_a_token || was_asked_by_token && !self.items.is_empty();
        let is_empty = says_empty || self.may_be_missing || is_googles;
        let has_no_content = reply.status == StatusCode::NO_CONTENT;
        match &*list {
            Variable::Array(items) => Ok(items.clone()),
            _ if has_no_content && self.was_promised_more => {
                Err(Error::invalid("the API answered 204, though the page before said that there is more"))
            }
            _ if has_no_content => Ok(Vec::new()),
            Variable::Null if is_empty && signs.cut.is_none() => Ok(Vec::new()),
            _ => Err(Error::invalid(match (self.items_at, reply.first_error()) {
                (_, Some(message)) => format!("the reply has no list, but the error {message}"),
                (Some(path), None) => format!("the reply has no list at {}", path.text()),
                (None, None) => "the reply is not a list; say under items where the list is".to_owned(),
            })),
        }
    }

    /// What this page says is missing, and no further page will have.
    fn lack_in(&self, signs: &Signs) -> Option<Error> {
        if let Some(place) = &signs.cut {
            return Some(Error::invalid(format_args!(
                "the reply says that it lacks something, by {place}. If that means something else, list it under paging.ignore"
            )));
        }
        let is_first_by_default =
            self.paging.style == Style::Page && self.paging.first_page.is_none() && self.pages == 1;
        let place = signs.earlier.as_ref().filter(|_| is_first_by_default)?;
        Some(Error::invalid(format_args!(
            "page 1 says by {place} that there is one before it. Set paging.firstPage to 0, or to 1 if there is none"
        )))
    }

    fn count_page(&mut self, rows: usize) {
        self.pages += 1;
        self.empty_pages = if rows == 0 { self.empty_pages + 1 } else { 0 };
        self.rows += rows;
        self.longest_page = self.longest_page.max(rows);
        // An API may give fewer rows than it was asked for, so a page's own length is the safe step.
        self.offset += if rows == 0 { self.page_size() } else { rows };
    }

    fn page_size(&self) -> usize {
        match (self.longest_page, self.paging.size) {
            (0, size) => size.map_or(1, |size| size.get() as usize),
            (longest, _) => longest,
        }
    }

    fn note_counts(&mut self, reply: &Reply, signs: &Signs, rows: usize) -> Result<()> {
        let declared = |path: Option<&Path>| -> Result<Option<Sign<usize>>> {
            // A reply without content, or past the end, need not repeat the counts.
            let may_lack_it = reply.status == StatusCode::NO_CONTENT || (self.is_checking_end && rows == 0);
            let Some(path) = path.filter(|_| !may_lack_it) else { return Ok(None) };
            let missing = || Error::invalid(format_args!("the reply has no count at {}", path.text()));
            Ok(Some(Sign {
                place: path.text().to_owned(),
                value: signs::count(&*path.of(&reply.body)?).ok_or_else(missing)?,
            }))
        };
        let total = declared(self.paging.total.as_ref())?;
        let page_count = declared(self.paging.total_pages.as_ref())?;

        // A field such as `count` is often the length of the page, so only a declared total is watched for that.
        let has_shrunk = total
            .as_ref()
            .zip(self.total.as_ref())
            .is_some_and(|(now, was)| now.place == was.place && now.value < was.value);
        if has_shrunk && rows > 0 && self.position().is_some() {
            self.doubt.get_or_insert(Error::invalid(
                "the list shrank while it was read, so an item may have been passed over",
            ));
        }
        // What the file declares outranks what is only guessed from a name.
        if let Some(sign) = signs.doubtful_total.as_ref().filter(|_| self.paging.total.is_none()) {
            signs::raise(&mut self.doubtful_total, &sign.place, Some(sign.value));
        }
        if let Some(sign) = if self.paging.total.is_some() { &total } else { &signs.total } {
            signs::raise(&mut self.total, &sign.place, Some(sign.value));
        }
        if let Some(sign) = if self.paging.total_pages.is_some() { &page_count } else { &signs.page_count } {
            signs::raise(&mut self.page_count, &sign.place, Some(sign.value));
        }
        Ok(())
    }

    /// For the styles that count. They go on until a page is empty, and past that while the API states more.
    fn next_position(&mut self, signs: &Signs, rows: usize) -> Result<Option<Next>> {
        let total_ahead = self.total.as_ref().filter(|total| self.offset < total.value);
        let count_ahead = total_ahead.or(self.page_count.as_ref().filter(|count| self.pages < count.value));
        let is_declared = self.paging.total.is_some() || self.paging.total_pages.is_some();
        // Some APIs name a next page for ever. Past the declared end, an empty page settles that.
        let has_ended = is_declared && count_ahead.is_none() && (rows == 0 || self.paging.trust_total);
        let more = if has_ended { &signs.more_flag } else { &signs.more };
        let stated_more = more.as_ref().or(count_ahead.map(|count| &count.place));
        match stated_more {
            None if rows == 0 || has_ended => return Ok(None),
            Some(place) if self.empty_pages >= MAX_EMPTY_PAGES => {
                let finding =
                    format_args!("{MAX_EMPTY_PAGES} pages in a row are empty, and {place} says that there is more");
                return Err(self.unread(finding, place));
            }
            _ => {}
        }
        // A bare `total` that is no larger than a page may be only that page's length.
        let may_be_a_length = |total: &Sign<usize>| total.place.ends_with("total") && total.value <= self.longest_page;
        let has_true_total = self.total.as_ref().is_some_and(|total| is_declared || !may_be_a_length(total));
        let states_its_end = has_true_total || self.page_count.is_some() || signs.is_last;
        self.is_checking_end = states_its_end && stated_more.is_none();
        Ok(self.position())
    }

    /// For the styles in which a reply names the next page. Where it does so in a way that was not declared,
    /// that is followed all the same.
    fn next_named(&self, reply: &Reply, signs: &Signs, rows: usize) -> Result<Option<Next>> {
        if let Some(path) = &self.paging.next {
            let named = path.of(&reply.body)?;
            match (self.paging.style, path.scalar(&named)?) {
                (Style::NextUrl, Some(url)) => return Ok(Some(Next::Url(url))),
                // GraphQL's last page has a cursor too, and so has a list whose cursor is its last item.
                (_, Some(_)) if signs.is_last => return Ok(None),
                (_, Some(_)) => {
                    return Ok(Some(Next::Parameter {
                        name: self.paging.parameter().to_owned(),
                        value: plain(&named)?,
                    }));
                }
                (_, None) => {}
            }
        }
        if let Some(url) = &signs.next_url {
            return Ok(Some(Next::Url(url.value.clone())));
        }
        // If this is the wrong parameter, the first page comes again, and that is a doubt too.
        if let Some((name, cursor)) = &signs.cursor {
            return Ok(Some(Next::Parameter { name: (*name).to_owned(), value: cursor.as_str().into() }));
        }
        if let Some(place) = &signs.more {
            return Err(self.unread(format_args!("the reply says by {place} that there is more"), place));
        }
        let size = self.paging.size.map(|size| size.get() as usize).or(signs.page_size.as_ref().map(|size| size.value));
        let states_its_end = signs.is_last || self.total.is_some() || self.page_count.is_some();
        if self.paging.style == Style::None && self.pages == 1 && rows > 0 && size == Some(rows) && !states_its_end {
            return Err(Error::invalid(format_args!(
                "the reply is one full page of {rows}, so there may be more. {}",
                self.advice()
            )));
        }
        Ok(None)
    }

    /// What speaks against a list whose paging has come to an end.
    fn shortfall(&self) -> Option<Error> {
        let distinct = self.items.len().max(self.rows).saturating_sub(self.repeats.count);
        if let Some(Sign { place, value }) =
            self.total.iter().chain(&self.doubtful_total).find(|total| distinct < total.value)
        {
            return Some(self.unread(
                format_args!("the pages have {distinct} items, but the API says that there are {value}, by {place}"),
                place,
            ));
        }
        if let Some(Sign { place, value }) = self.page_count.as_ref().filter(|count| self.pages < count.value) {
            return Some(self.unread(format_args!("only {} of {value} pages came, by {place}", self.pages), place));
        }
        // A list that changes while it is read moves under an offset or a page number.
        let has_moved = self.repeats.count > 0 && self.position().is_some();
        has_moved.then(|| {
            Error::invalid("an item came on two pages, so another may have come on none. Ask the API for a fixed order")
        })
    }

    fn unread(&self, finding: std::fmt::Arguments, place: &str) -> Error {
        Error::invalid(format_args!(
            "{finding}. {}; if {place} means something else, list it under paging.ignore",
            self.advice()
        ))
    }

    fn repeats_itself(&self) -> Error {
        let advice = match self.paging.style {
            Style::None => "set paging.style to cursor, with the API's own names as next and param",
            _ => "check paging.style and paging.param",
        };
        Error::invalid(format_args!("the paging repeats itself; {advice}"))
    }

    /// Which setting would read it all.
    fn advice(&self) -> &'static str {
        match self.paging.style {
            Style::None => "Set paging.style to cursor, offset or page, as the API's manual says",
            Style::Link | Style::NextUrl | Style::Cursor => {
                "Check paging.style and paging.next, and that the credential may see all items"
            }
            Style::Offset => "Check paging.param and paging.firstOffset, and that the credential may see all items",
            Style::Page => "Check paging.param and paging.firstPage, and that the credential may see all items",
        }
    }
}
