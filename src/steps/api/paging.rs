//! Reads a list page by page. A missed page would remove CIs, so every doubt is a failure.

use foldhash::HashSet;
use reqwest::Url;
use reqwest::header::{HeaderMap, LINK};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::auth::with_param;
use super::client::Reply;
use super::settings::{Paging, Path, Style, plain};
use super::{Api, Meter};
use crate::model::{Error, Result};

const MAX_PAGES: usize = 100_000;

#[derive(Default)]
struct Listing {
    items: Vec<Value>,
    pages: usize,
    /// The largest that any page stated.
    total: Option<usize>,
    /// Hashes of the items of earlier pages, and how many of those came again.
    seen_items: HashSet<u128>,
    repeats: usize,
    seen_urls: HashSet<Url>,
}

impl Api {
    pub(in crate::steps) async fn list(&self, path: &str, meter: &dyn Meter) -> Result<Vec<Value>> {
        let (mut listing, first) = (Listing::default(), self.paging.first_url(self.client.url(path)?));
        let mut next = Some(first.clone());
        while let Some(url) = next {
            let reply = self.client.fetch(&url, meter).await?;
            next = self.take_page(&reply, &first, &mut listing).map_err(|error| self.client.fault(&url, error))?;
        }
        // A list that changes while it is read moves under an offset or a page number, and an item is passed over.
        let (distinct, is_by_position) =
            (listing.items.len() - listing.repeats, matches!(self.paging.style, Style::Offset | Style::Page));
        let message = match listing.total {
            Some(total) if distinct < total => {
                format!("the pages have {distinct} items, but the API says that there are {total}")
            }
            None if is_by_position && listing.repeats > 0 => {
                "an item came on two pages, so another may have come on none".to_owned()
            }
            _ => return Ok(listing.items),
        };
        Err(self.client.fault(&first, Error::invalid(message)))
    }

    /// Adds the reply's items, and gives the URL of the next page.
    fn take_page(&self, reply: &Reply, first: &Url, listing: &mut Listing) -> Result<Option<Url>> {
        let list = self.items.as_ref().map_or_else(|| Ok(reply.body.clone()), |path| path.of(&reply.body))?;
        let Value::Array(items) = plain(&list)? else {
            return Err(Error::invalid(match &self.items {
                Some(path) => format!("the reply has no list at {}", path.text()),
                None => "the reply is not a list; say under items where the list is".to_owned(),
            }));
        };
        let repeats = || Error::invalid("the paging repeats itself; check its style and parameters");
        let hashes: Vec<u128> = items.iter().map(|item| xxh3_128(item.to_string().as_bytes())).collect();
        let known = hashes.iter().filter(|hash| listing.seen_items.contains(hash)).count();
        if known > 0 && known == hashes.len() {
            return Err(repeats());
        }
        let is_empty = items.is_empty();
        listing.pages += 1;
        listing.repeats += known;
        listing.seen_items.extend(hashes);
        listing.items.extend(items);
        listing.total = listing.total.max(count(self.paging.total.as_ref(), reply)?);

        let next = self.paging.next_url(reply, first, listing, is_empty)?;
        match next {
            Some(url) if !listing.seen_urls.insert(url.clone()) => Err(repeats()),
            Some(_) if listing.pages >= MAX_PAGES => Err(Error::invalid("the list has more than 100,000 pages")),
            next => Ok(next),
        }
    }
}

impl Paging {
    fn first_url(&self, mut url: Url) -> Url {
        if let Some(size) = self.size {
            url = with_param(&url, self.size_param.as_deref().unwrap_or("limit"), Some(&size.to_string()));
        }
        match self.style {
            Style::Offset => self.at(&url, "offset", 0),
            Style::Page => self.at(&url, "page", self.first_page.unwrap_or(1)),
            _ => url,
        }
    }

    fn next_url(&self, reply: &Reply, first: &Url, listing: &Listing, is_empty: bool) -> Result<Option<Url>> {
        let named = self.next.as_ref().map(|path| path.scalar_of(&reply.body)).transpose()?.flatten();
        let follow =
            |link: &str| reply.url.join(link).map_err(|_| Error::invalid("the link to the next page is no URL"));
        let is_done = is_empty || listing.total.is_some_and(|total| listing.items.len() >= total);
        match self.style {
            Style::None if next_link(&reply.headers).is_some() => {
                Err(Error::invalid("the reply links to a next page, but no paging is set; use the style link"))
            }
            Style::None => Ok(None),
            Style::Link => next_link(&reply.headers).map(follow).transpose(),
            Style::NextUrl => named.as_deref().map(follow).transpose(),
            Style::Cursor => Ok(named.map(|cursor| self.at(first, "cursor", cursor))),
            Style::Offset => Ok((!is_done).then(|| self.at(first, "offset", listing.items.len()))),
            Style::Page => {
                let is_last = count(self.total_pages.as_ref(), reply)?.map_or(is_done, |pages| listing.pages >= pages);
                Ok((!is_last).then(|| self.at(first, "page", self.first_page.unwrap_or(1) as usize + listing.pages)))
            }
        }
    }

    fn at(&self, url: &Url, default_param: &str, position: impl ToString) -> Url {
        with_param(url, self.param.as_deref().unwrap_or(default_param), Some(&position.to_string()))
    }
}

fn count(path: Option<&Path>, reply: &Reply) -> Result<Option<usize>> {
    let read = |path: &Path| {
        let number = path.scalar_of(&reply.body)?.and_then(|text| text.parse().ok());
        number.ok_or_else(|| Error::invalid(format_args!("the reply has no count at {}", path.text())))
    };
    path.map(read).transpose()
}

/// Reads RFC 8288 headers: `<url>; rel="next", <url>; rel="last"`.
fn next_link(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get_all(LINK).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    links.flat_map(|value| value.split('<').filter_map(|link| link.split_once('>'))).find_map(|(url, parameters)| {
        let mut pairs = parameters.split([';', ',']).filter_map(|parameter| parameter.split_once('='));
        let (_, relations) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))?;
        relations.split([' ', '"', '\'']).any(|relation| relation.eq_ignore_ascii_case("next")).then_some(url)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_however_it_is_written() {
        for (header, expected) in [
            (r#"</a?x=1,2>; rel="prev", </b?y=3;4>; title="x"; REL="last next""#, Some("/b?y=3;4")),
            ("</b>;rel=next,</c>;rel=last", Some("/b")),
            (r#"</a>; title="next"; rel="prev""#, None),
        ] {
            assert_eq!(next_link(&HeaderMap::from_iter([(LINK, header.parse().unwrap())])), expected, "{header}");
        }
    }
}
