//! Reads lists from made-up APIs, with no network in between.

use std::collections::BTreeSet;

use rand::prelude::*;
use reqwest::StatusCode;
use serde_json::{Value, json};
use stratigraph_model::Error;
use stratigraph_plan::testing::pick;
use stratigraph_sources::expression::searchable;

use super::reading::{Expectation, Listing, Next, Reading};
use crate::api::request::Reply;
use crate::api::settings::{Paging, Path};

pub fn reply(status: u16, headers: &[(&str, String)], body: Value) -> Reply {
    Reply {
        url: "https://api.example.com/things".parse().unwrap(),
        status: StatusCode::from_u16(status).unwrap(),
        headers: headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect(),
        body: searchable(&body).unwrap(),
    }
}

/// `api` gets the page that is asked for, or `None` for the first of a style that does not count.
pub fn read(paging: Value, items: &str, mut api: impl FnMut(Option<Next>) -> Reply) -> Listing {
    let (paging, items): (Paging, _) =
        (serde_json::from_value(paging).unwrap(), Path::try_from(items.to_owned()).unwrap());
    let mut reading = Reading::new(&paging, Some(&items), Expectation::default());
    let mut next = reading.position();
    loop {
        let reply = api(next);
        let taken = match reply.status {
            status if status.is_success() => reading.take(&reply),
            status if reading.ends_with(status) => Ok(None),
            status => Err(Error::invalid(status)),
        };
        match taken {
            Ok(Some(page)) => next = Some(page),
            end => return reading.finish(end.err()),
        }
    }
}

pub fn doubt_about(paging: Value, items: &str, reply: impl Fn() -> Reply) -> Option<String> {
    read(paging, items, |_| reply()).doubt.map(|doubt| doubt.to_string())
}

#[test]
fn the_signs_of_well_known_apis_are_read_without_any_setting() {
    let list = json!([{"id": 1}, {"id": 2}]);
    for (items, body, place) in [
        ("value", json!({"value": list, "@odata.count": 9}), "@odata.count"),
        ("data", json!({"data": list, "has_more": true}), "has_more"),
        ("items", json!({"items": list, "metadata": {"remainingItemCount": 7}}), "metadata.remainingItemCount"),
        ("Resources", json!({"Resources": list, "totalResults": 9, "startIndex": 1}), "totalResults"),
        (
            "data.hosts.nodes",
            json!({"data": {"hosts": {"nodes": list, "pageInfo": {"hasNextPage": true}}}}),
            "data.hosts.pageInfo.hasNextPage",
        ),
        ("data.hosts", json!({"data": {"hosts": list}, "errors": [{"message": "no"}]}), "errors"),
        ("sort_by(a.nodes, &id)", json!({"a": {"nodes": list, "hasNextPage": true}}), "a.hasNextPage"),
        ("a[].b.nodes[]", json!({"a": [{"b": {"nodes": list, "hasNextPage": true}}]}), "a.b.hasNextPage"),
        ("result", json!({"result": list, "error": {"message": "cancelled"}}), "error"),
        ("hits.hits", json!({"hits": {"hits": list, "total": {"value": 9}}}), "hits.total"),
        ("Items", json!({"Items": list, "LastEvaluatedKey": {"id": "2"}}), "LastEvaluatedKey"),
        ("values", json!({"values": list, "isLast": false}), "isLast"),
        ("results", json!({"results": list, "paging": {"next": {"after": "2"}}}), "paging.next"),
        ("items", json!({"items": list, "incomplete_results": true}), "incomplete_results"),
        ("data", json!({"data": list, "meta": {"last_page": 3}}), "meta.last_page"),
    ] {
        let doubt = doubt_about(json!({"style": "none"}), items, || reply(200, &[], body.clone())).expect(place);
        assert!(doubt.contains(&format!("by {place}")), "{doubt}");
        assert_eq!(
            doubt_about(json!({"style": "none", "ignore": [place]}), items, || reply(200, &[], body.clone())),
            None
        );
    }
    for (status, header, value) in [
        (200, "x-total-count", "9"),
        (206, "content-range", "items 0-1/9"),
        (206, "content-range", "0-1/*"),
        (202, "a", "b"),
    ] {
        let doubt =
            doubt_about(json!({"style": "none"}), "@", || reply(status, &[(header, value.into())], list.clone()));
        assert!(doubt.is_some(), "{status} {header}");
    }
    assert!(doubt_about(json!({"style": "none", "size": 2}), "@", || reply(200, &[], list.clone())).is_some());
}

#[test]
fn what_only_looks_like_a_sign_raises_no_doubt() {
    let list = json!([{"id": 1, "next": "/a", "total": 9, "up": true}, {"id": 2}]);
    for (items, body) in [
        ("disks", json!({"disks": list, "memory": {"total": 64}, "errors": []})),
        ("results", json!({"results": list, "count": 2, "next": null, "has_more": false, "limit": 2})),
        ("results[?up]", json!({"results": list, "count": 2})),
        (
            "items",
            json!({"items": list, "metadata": {"continue": ""}, "next_page": 0, "links": {"next": {"href": null}}}),
        ),
        ("Resources", json!({"totalResults": 0})),
    ] {
        assert_eq!(doubt_about(json!({"style": "none"}), items, || reply(200, &[], body.clone())), None, "{body}");
    }
    assert_eq!(doubt_about(json!({"style": "offset", "total": "n"}), "items", || reply(204, &[], Value::Null)), None);
}

/// An API that has the items `0..size`, in one of several manners.
#[derive(Clone, Copy, Debug)]
struct Mock {
    size: usize,
    page_size: usize,
    /// How it really pages, and how the integration says that it does.
    style: &'static str,
    declared: &'static str,
    /// Where it states its total, if it does.
    total_at: Option<&'static str>,
    /// What it answers to a page past the end: `empty`, `404` or `last`.
    past_the_end: &'static str,
    /// The rest are faults.
    total_lacks: usize,
    /// The page from which access rules hide all rows, or the first.
    hidden_page: Option<(usize, bool)>,
    failing_request: Option<usize>,
    /// The request after which it drops its first item, so that the others move up.
    shrinks_after: Option<usize>,
    /// The page on which it forgets to name the next.
    forgets_next_at: Option<usize>,
}

const STYLES: [&str; 5] = ["link", "nextUrl", "cursor", "offset", "page"];

impl Mock {
    fn well_behaved(rng: &mut StdRng) -> Self {
        let style = pick(rng, &STYLES);
        let total_at =
            pick(rng, &[None, Some("declared"), Some("totalResults"), Some("x-total-count"), Some("content-range")]);
        Self {
            size: rng.random_range(0..14),
            page_size: rng.random_range(1..5),
            style,
            declared: style,
            total_at,
            past_the_end: if total_at.is_some() { pick(rng, &["empty", "404", "last"]) } else { "empty" },
            total_lacks: 0,
            hidden_page: None,
            failing_request: None,
            shrinks_after: None,
            forgets_next_at: None,
        }
    }

    /// A fault that leaves no trace in any reply cannot be detected. So those that only a total shows come with
    /// a true one, and a total that is too low comes with the faults that show by themselves.
    fn faulty(rng: &mut StdRng) -> Self {
        let mut mock = Self::well_behaved(rng);
        let mut some_page = |chance: f64| rng.random_bool(chance).then(|| rng.random_range(0..4));
        mock.failing_request = some_page(0.2);
        let is_total_true = mock.total_at.is_some() && some_page(0.6).is_some();
        if is_total_true {
            mock.hidden_page = some_page(0.4).zip(some_page(1.0).map(|coin| coin < 2));
            mock.shrinks_after = some_page(0.3);
            mock.forgets_next_at = some_page(0.3);
        } else {
            mock.total_lacks = some_page(1.0).unwrap_or_default() * 2;
        }
        let names_its_next = ["link", "nextUrl", "cursor"].contains(&mock.style);
        if (is_total_true || names_its_next) && rng.random_bool(0.3) {
            mock.declared = pick(rng, &["none", "none", "link", "nextUrl", "cursor", "offset", "page"]);
        }
        mock
    }

    fn paging(&self, rng: &mut StdRng) -> Value {
        let next = match self.declared {
            "nextUrl" => Some("next"),
            "cursor" => Some("next_cursor"),
            _ => None,
        };
        let total = (self.total_at == Some("declared")).then_some("declared");
        json!({"style": self.declared, "next": next, "total": total, "size": rng.random_bool(0.5).then_some(self.page_size)})
    }

    fn answer(&self, number: usize, asked: Option<Next>) -> Reply {
        let first = usize::from(self.shrinks_after.is_some_and(|request| number > request));
        let all: Vec<usize> = (first..self.size).collect();
        let mut start = match asked {
            Some(Next::Url(url)) => url.rsplit('=').next().unwrap().parse().unwrap(),
            Some(Next::Parameter { name, value }) if name == self.style => {
                let number = value.to_string().trim_matches('"').parse::<usize>().unwrap();
                if name == "page" { (number - 1) * self.page_size } else { number }
            }
            _ => 0,
        };
        match self.past_the_end {
            _ if self.failing_request == Some(number) => return reply(500, &[], Value::Null),
            "404" if start > 0 && start >= all.len() => return reply(404, &[], Value::Null),
            "last" if start >= all.len() => start = all.len().saturating_sub(1) / self.page_size * self.page_size,
            _ => {}
        }
        let is_hidden = |id: usize| {
            self.hidden_page.is_some_and(|(page, is_all)| {
                id / self.page_size == page && (is_all || id.is_multiple_of(self.page_size))
            })
        };
        let items: Value = all
            .iter()
            .skip(start)
            .take(self.page_size)
            .filter(|id| !is_hidden(**id))
            .map(|id| json!({"id": id}))
            .collect();
        let mut body = json!({"items": items});
        let mut headers = Vec::new();
        let total = all.len().saturating_sub(self.total_lacks);
        match self.total_at {
            Some("content-range") => headers.push(("content-range", format!("items {start}-{start}/{total}"))),
            Some("x-total-count") => headers.push(("x-total-count", total.to_string())),
            Some(field) => body[field] = json!(total),
            None => {}
        }
        let end = start + self.page_size;
        match self.style {
            _ if end >= all.len() || self.forgets_next_at == Some(start / self.page_size) => {}
            "link" => headers.push(("link", format!("</things?from={end}>; rel=next"))),
            "nextUrl" => body["next"] = json!(format!("/things?from={end}")),
            "cursor" => body["next_cursor"] = json!(end.to_string()),
            _ => {}
        }
        reply(if self.total_at == Some("content-range") { 206 } else { 200 }, &headers, body)
    }

    /// Whether the list passed for whole, and the items that it lacks although the API still has them.
    fn outcome(&self, rng: &mut StdRng) -> (bool, BTreeSet<usize>) {
        let mut numbers = 0..;
        let listing = read(self.paging(rng), "items", |asked| self.answer(numbers.next().unwrap(), asked));
        let got: BTreeSet<usize> =
            listing.items.iter().map(|item| item.get_field("id").as_number().unwrap() as usize).collect();
        (listing.doubt.is_none(), (0..self.size).filter(|id| !got.contains(id)).collect())
    }
}

#[test]
fn a_well_behaved_api_gives_a_whole_list_in_every_style() {
    for seed in 0..1000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mock = Mock::well_behaved(rng);
        assert_eq!(mock.outcome(rng), (true, BTreeSet::new()), "seed {seed}: {mock:?}");
    }
}

#[test]
fn no_mix_of_faults_lets_a_list_that_lacks_an_item_pass_for_whole() {
    let mut lacking = 0;
    for seed in 0..10_000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mock = Mock::faulty(rng);
        let (is_whole, missed) = mock.outcome(rng);
        assert!(!is_whole || missed.is_empty(), "seed {seed}: {mock:?} lacks {missed:?}");
        lacking += usize::from(!missed.is_empty());
    }
    assert!(lacking > 1000);
}

#[test]
fn a_reply_that_shows_how_to_go_on_is_followed() {
    let rng = &mut StdRng::seed_from_u64(0);
    let plain = Mock {
        size: 7,
        page_size: 2,
        total_at: Some("x-total-count"),
        past_the_end: "empty",
        ..Mock::well_behaved(rng)
    };
    for style in ["link", "nextUrl", "cursor"] {
        assert_eq!(Mock { style, declared: "none", ..plain }.outcome(rng), (true, BTreeSet::new()), "{style}");
    }
    for style in ["offset", "page"] {
        let counting = Mock { style, declared: style, ..plain };
        assert_eq!(Mock { total_lacks: 3, ..counting }.outcome(rng), (true, BTreeSet::new()), "{style}");
        assert_eq!(
            Mock { hidden_page: Some((1, true)), ..counting }.outcome(rng),
            (false, BTreeSet::from([2, 3])),
            "{style}"
        );
    }
}

#[test]
fn a_sign_that_may_mean_something_else_does_not_end_a_list() {
    let page = |start: u64| (start..(start + 5).min(12)).map(|id| json!({"id": id})).collect::<Vec<_>>();
    let start_of = |next: Option<Next>| match next {
        Some(Next::Parameter { value, .. }) => value.as_u64().unwrap(),
        _ => 0,
    };
    let capped = read(json!({"style": "offset", "size": 100}), "items", |next| {
        let items = page(start_of(next));
        reply(200, &[], json!({"count": items.len(), "items": items}))
    });
    let done = read(json!({"style": "cursor", "next": "at"}), "items", |next| {
        let start = start_of(next);
        reply(200, &[], json!({"done": true, "at": (start < 10).then_some(start + 5), "items": page(start)}))
    });
    let endless = read(json!({"style": "offset", "total": "matching"}), "items", |next| {
        let start = start_of(next);
        reply(200, &[], json!({"matching": 12, "total": 900, "next_offset": start + 5, "items": page(start)}))
    });
    let trusted = read(json!({"style": "offset", "total": "total", "trustTotal": true}), "items", |next| {
        let start = start_of(next);
        reply(if start < 12 { 200 } else { 500 }, &[], json!({"total": 12, "items": page(start)}))
    });
    for listing in [capped, done, endless, trusted] {
        assert_eq!((listing.items.len(), listing.doubt), (12, None));
    }

    let first = || reply(200, &[], json!({"total": 5, "items": page(0)}));
    assert!(doubt_about(json!({"style": "offset"}), "items", first).unwrap().contains("repeats itself"));
    let no_content = read(json!({"style": "link"}), "items", |next| match next {
        None => reply(200, &[("link", "</more>; rel=next".to_owned())], json!({"items": page(0)})),
        Some(_) => reply(204, &[], Value::Null),
    });
    assert!(no_content.doubt.unwrap().to_string().contains("204"));
}
