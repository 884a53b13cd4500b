//! Envelopes that nobody has declared, as an API sends them and as a program saves them.

use itertools::Itertools;
use rand::prelude::*;
use serde_json::{Value, json};
use stratigraph_model::{Budget, Payload};
use stratigraph_plan::testing::{World, pick};
use stratigraph_sources::File;
use stratigraph_sources::expression::searchable;
use stratigraph_sources::records::{self, Destination, Options, Reading};
use stratigraph_sources::signs::lack_within;

use super::reading::Next;
use super::tests::{doubt_about, read, reply};

fn hosts(numbers: std::ops::Range<usize>) -> Value {
    numbers.map(|id| json!({"id": id})).collect()
}

fn saved(documents: &[Value], items: &str) -> Payload {
    let file = |document: &Value| File { name: "a.json".to_owned(), bytes: document.to_string().into() };
    let reading = Reading { items: Some(items.to_owned()), ..Reading::default() };
    let options = Options { key: vec!["id".to_owned()], reading, ..Options::default() };
    let destination = Destination { layer: "a".to_owned(), ..Destination::default() };
    records::convert(&documents.iter().map(file).collect_vec(), None, &options, &[], &destination, &Budget::default())
        .unwrap()
}

/// A name with one of the words for "more", and the values by which it says that there is more and that there is not.
struct Invented {
    words: Vec<&'static str>,
    more: Value,
    no_more: Value,
}

impl Invented {
    fn new(rng: &mut StdRng) -> Self {
        let quantities = ["total", "count"];
        let word = pick(
            rng,
            &["next", "more", "cursor", "partial", "truncated", "unreachable", "remaining", "total", "count"],
        );
        let before = pick(rng, &["", "", "has", "is", "x", "odata", "widget", "grand", "result", "search", "db"]);
        let after =
            pick(rng, &["", "", "items", "hosts", "widgets", "results", "token", "link", "available", "of things"]);
        let words = [before, word, after].into_iter().flat_map(str::split_whitespace).collect();
        let (more, no_more) = match quantities.contains(&word) {
            true => (
                vec![json!(10), json!("10"), json!({"value": 10}), json!("4+")],
                vec![json!(4), json!("4"), json!(null)],
            ),
            false => (
                vec![json!(true), json!("true"), json!(6), json!("c2Vjb25k"), json!(["east"]), json!({"at": "h4"})],
                vec![json!(false), json!("false"), json!(0), json!(""), json!(null), json!([]), json!({"at": null})],
            ),
        };
        Self { words, more: more.choose(rng).unwrap().clone(), no_more: no_more.choose(rng).unwrap().clone() }
    }

    fn name(&self, rng: &mut StdRng) -> String {
        let capitalized = |word: &&str| word[..1].to_uppercase() + &word[1..];
        match rng.random_range(0..4) {
            0 => self.words.join(pick(rng, &["_", "-", ".", " "])),
            1 => self.words.iter().map(capitalized).collect(),
            2 => self.words[0].to_owned() + &self.words[1..].iter().map(capitalized).join(""),
            _ => format!("@{}", self.words.join("_").to_uppercase()),
        }
    }
}

/// Four hosts at `data.hosts`, with the field somewhere around them.
fn envelope(rng: &mut StdRng, name: &str, value: &Value) -> Value {
    let mut body = json!({"data": {"hosts": hosts(0..4)}, "account_id": 12, "country": "NL"});
    let way = pick(rng, &[&[][..], &["data"], &["meta"], &["data", "pageInfo"], &["extra"], &["header", "details"]]);
    way.iter().fold(&mut body, |outer, field| &mut outer[field])[name] = value.clone();
    body
}

#[test]
fn no_envelope_that_has_a_word_for_more_removes_anything() {
    let mut full = World::default();
    full.ingest(&saved(&[json!({"hosts": hosts(0..10)})], "hosts"));
    for seed in 0..2000 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let sign = Invented::new(rng);
        let name = sign.name(rng);
        for (value, has_more) in [(&sign.more, true), (&sign.no_more, false)] {
            let body = envelope(rng, &name, value);
            let doubt = doubt_about(json!({"style": "none"}), "data.hosts", || reply(200, &[], body.clone()));
            assert_eq!(doubt.is_some(), has_more, "seed {seed}: {body} {doubt:?}");
            let plan = full.clone().ingest(&saved(std::slice::from_ref(&body), "data.hosts"));
            assert_eq!((plan.delta.is_empty(), plan.shortfall.is_some()), (has_more, has_more), "seed {seed}: {body}");

            if let Some(text) = value.as_str() {
                let headers = [(&*format!("x-{}", sign.words.join("-")), text.to_owned())];
                let doubt = doubt_about(json!({"style": "none"}), "@", || reply(200, &headers, hosts(0..4)));
                assert_eq!(doubt.is_some(), has_more, "seed {seed}: {headers:?}");
            }
        }
    }
}

#[test]
fn the_fields_of_a_record_and_the_usual_headers_are_no_signs() {
    let list = hosts(0..2);
    let quotas = ["x-ratelimit-remaining", "x-api-total-time", "x-envoy-attempt-count", "x-cache-hits", "retry-after"];
    let headers = quotas.map(|name| (name, "99".to_owned()));
    for (items, body) in [
        (
            "host.disks",
            json!({"host": {"id": 1, "disks": list, "cpu_count": 8, "next_reboot": "soon", "issues": {"total": 7}}}),
        ),
        (
            "hits.hits",
            json!({"_shards": {"total": 5}, "timed_out": false, "hits": {"total": {"value": 2}, "hits": list}}),
        ),
        (
            "hosts",
            json!({"hosts": list, "groups": [1, 2, 3], "group_count": 3, "owner": {"name": "a", "host_count": 9}}),
        ),
        ("nodes", json!({"nodes": list, "pageInfo": {"hasNextPage": false, "startCursor": "a", "endCursor": "b"}})),
        (
            "items",
            json!({"items": list, "previous_cursor": "a", "nextSyncToken": "b", "moreResults": "NO_MORE_RESULTS"}),
        ),
        ("disks", json!({"hostname": "a", "disks": list, "total_cores": 8})),
        ("vms[].disks[]", json!({"vms": [{"id": 1, "disks": list, "count": 9, "unreachable": true, "next": "b"}]})),
        ("items", json!({"items": list, "offset": "0", "error": {"code": 0}, "warnings": ["this is deprecated"]})),
        ("values(hosts)", json!({"hosts": {"next-gen": {"id": 1, "count": 9}, "total-war": {"id": 2}}})),
    ] {
        assert_eq!(doubt_about(json!({"style": "none"}), items, || reply(200, &headers, body.clone())), None, "{body}");
        assert_eq!(saved(std::slice::from_ref(&body), items).shortfall(), None, "{body}");
    }
}

#[test]
fn a_sign_is_found_wherever_the_list_lies_and_whatever_is_around_it() {
    let list = hosts(0..2);
    let unreachable_zone = json!({"warning": {"code": "UNREACHABLE"}});
    for (items, body) in [
        ("results[0].items", json!({"results": [{"items": list, "nextToken": "a"}]})),
        ("[].items[]", json!([{"items": list, "total": 9}])),
        ("orgs[].repos.nodes[]", json!({"orgs": [{"id": 1, "repos": {"nodes": list, "totalCount": 9}}]})),
        ("vms[].disks[]", json!({"vms": [{"id": 1, "disks": list, "disk_count": 9}]})),
        ("zones.*.items[]", json!({"zones": {"east": {"items": list}, "west": unreachable_zone}})),
        ("[vms, hosts][]", json!({"vms": list, "hosts": [], "totalMachines": 9})),
        ("items", json!({"id": "request-1", "items": list, "totalDevices": 9})),
        ("items", json!({"name": "all", "items": list, "status": "PARTIAL"})),
        ("items", json!({"items": list, "search": {"id": "s1", "hasMore": true}})),
        ("items", json!({"items": list, "query": {"total": 9}})),
        ("items", json!({"items": list, "totalQueryResults": "1,000"})),
        ("items", json!({"items": list, "num_results": 9})),
        ("items", json!({"items": list, "limitReached": true})),
        ("items", json!({"items": list, "offset": "itr/rec"})),
        ("items", json!({"items": list, "warnings": ["results truncated due to limit"]})),
        ("data.items", json!({"data": {"items": list, "Errors": ["a zone is down"]}})),
        ("hits.hits", json!({"_shards": {"total": 5, "failed": 1}, "hits": {"hits": list}})),
        ("hits.hits", json!({"hits": {"hits": list, "total": {"value": 2, "relation": "gte"}}})),
    ] {
        assert!(doubt_about(json!({"style": "none"}), items, || reply(200, &[], body.clone())).is_some(), "{body}");
        assert!(saved(std::slice::from_ref(&body), items).shortfall().is_some(), "{body}");
    }
    let headers = [("x-pagination", json!({"TotalCount": 9}).to_string())];
    assert!(doubt_about(json!({"style": "none"}), "@", || reply(200, &headers, hosts(0..2))).is_some());
}

#[test]
fn a_declared_cursor_in_a_list_of_one_is_followed() {
    let pages = [(hosts(0..2), json!("b")), (hosts(2..3), json!(null))];
    let mut pages = pages.iter().map(|(items, next)| json!({"results": [{"items": items, "next": next}]}));
    let paging = json!({"style": "cursor", "next": "results[0].next"});
    let listing = read(paging, "results[0].items", |_| reply(200, &[], pages.next().unwrap()));
    assert_eq!((listing.items.len(), listing.doubt), (3, None));
}

#[test]
fn a_list_in_a_parent_is_judged_by_what_frames_it() {
    let lack = |parent: Value| lack_within(&searchable(&parent).unwrap(), &["disks", "nodes"], &[]);
    let frame = |has_more| json!({"nodes": hosts(0..2), "pageInfo": {"hasNextPage": has_more, "endCursor": "a"}});
    assert_eq!(lack(json!({"id": 1, "count": 9, "next": "b", "disks": frame(false)})), None);
    assert_eq!(lack(json!({"id": 1, "disks": frame(true)})).unwrap(), "disks.pageInfo.hasNextPage");
}

#[test]
fn a_count_of_something_else_does_not_vouch_for_a_missing_list() {
    let body = json!({"error_count": 0});
    assert!(doubt_about(json!({"style": "none"}), "items", || reply(200, &[], body.clone())).is_some());
}

#[test]
fn saved_pages_are_whole_only_if_a_total_shows_it() {
    let page = |numbers, next: Option<&str>, total: Option<usize>| json!({"items": hosts(numbers), "next": next, "total": total});
    let is_whole = |pages: &[Value]| saved(pages, "items").shortfall().is_none();
    assert!(is_whole(&[page(0..2, Some("b"), Some(3)), page(2..3, None, Some(3))]));
    assert!(!is_whole(&[page(0..2, Some("b"), Some(5)), page(4..5, None, Some(5))]));
    assert!(!is_whole(&[page(0..2, Some("b"), None), page(2..3, None, None)]));
    assert!(!is_whole(&[page(0..2, None, Some(4)), page(0..2, None, Some(4))]), "one page was saved twice");
    assert!(!is_whole(&[page(0..2, Some("b"), Some(4)), page(5..7, Some("c"), Some(4))]), "both are first pages");
    let as_one_list = json!([page(0..2, Some("b"), Some(3)), page(2..3, None, Some(3))]);
    assert_eq!(saved(&[as_one_list], "[].items[]").shortfall(), None);
}

#[test]
fn a_page_that_comes_again_is_known_by_its_keys() {
    let mut uptimes = 0..;
    let listing = read(json!({"style": "page"}), "items", |_| {
        let uptime = uptimes.next();
        reply(200, &[], json!({"items": [{"id": 1, "uptime": uptime}, {"id": 2, "uptime": uptime}]}))
    });
    assert!(listing.doubt.unwrap().to_string().contains("repeats itself"));
    assert_eq!(uptimes.next(), Some(2));
}

#[test]
fn a_declared_total_does_not_end_a_short_page() {
    let listing = read(json!({"style": "offset", "size": 100, "total": "total"}), "items", |next| {
        let Some(Next::Parameter { value, .. }) = next else { panic!() };
        let start = value.as_u64().unwrap() as usize;
        reply(200, &[], json!({"items": hosts(start..(start + 2).min(4)), "total": 2}))
    });
    assert_eq!((listing.items.len(), listing.doubt), (4, None));
}

#[test]
fn pages_that_count_from_zero_and_googles_empty_ones_lose_nothing() {
    let from_zero = |paging: Value| {
        read(paging, "items", |next| {
            let Some(Next::Parameter { value, .. }) = next else { panic!() };
            let page = value.as_u64().unwrap() as usize;
            reply(200, &[], json!({"items": hosts(page.min(2)..(page + 1).min(2)), "has_previous": page > 0}))
        })
    };
    assert!(from_zero(json!({"style": "page"})).doubt.unwrap().to_string().contains("firstPage"));
    assert_eq!(from_zero(json!({"style": "page", "firstPage": 0})).doubt, None);

    let pages = [json!({"nextPageToken": "a"}), json!({"items": hosts(0..2), "nextPageToken": "b"}), json!({})];
    let by_items = |items| {
        let mut pages = pages.iter();
        read(json!({"style": "none"}), items, |_| reply(200, &[], pages.next().unwrap().clone())).doubt.is_none()
    };
    assert!(by_items("items") && !by_items("mistyped"));
}
