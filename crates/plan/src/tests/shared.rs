//! CIs that several scopes report.

use std::collections::BTreeMap;

use rand::prelude::*;
use stratigraph_model::*;

use crate::testing::*;
use crate::{Guards, Limit};

fn image(site: &str, text: &str) -> Payload {
    payload([ci("image", &format!("name=i _shared=true {text}"))], &[]).scoped(&[site])
}

#[test]
fn a_layer_has_just_what_its_scopes_last_reported() {
    for seed in 0..100 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut world = World::default();
        let mut last = BTreeMap::new();
        for _ in 0..10 {
            let site = pick(rng, &["m", "n", "o"]);
            last.insert(site, random_shared_report(rng, site));
            assert!(world.ingest(&last[site]).issues.is_empty());
            assert_eq!(statements(&world.content("a")), statements_of_all(last.values()), "seed {seed}");
        }
    }
}

#[test]
fn scopes_that_disagree_settle_on_the_latest_news() {
    let mut world = World::default();
    for (report, expected) in [
        (image("m", "tag=1 size=9"), "size=9 tag=1"),
        (image("n", "tag=2"), "size=9 tag=2"),
        (image("m", "tag=1 size=9"), "size=9 tag=2"),
        (image("n", "tag=3"), "size=9 tag=3"),
        (image("n", "tag=3 os=x"), "os=x size=9 tag=3"),
        (image("m", "tag=1"), "os=x tag=1"),
        (image("n", "tag=3 os=x"), "os=x tag=1"),
        (image("o", "tag=7 odd=1"), "odd=1 os=x tag=7"),
        (payload([], &[]).scoped(&["o"]), "os=x tag=7"),
        (image("n", "tag=3 os=x"), "os=x tag=3"),
        (payload([], &[]).scoped(&["n"]), "tag=3"),
        (image("m", "tag=1"), "tag=1"),
    ] {
        world.ingest(&report);
        assert_eq!(world.show("a"), [format!("1: _shared=true name=i {expected}")]);
    }
}

#[test]
fn a_scope_that_could_not_read_a_shared_ci_keeps_its_claim() {
    let report = |site: &str, host: &str, has_image: bool| {
        let shared = ["i", "p"].map(|name| ci(name, &format!("name={name} _shared=true")));
        let cis = [ci("host", &format!("name={site} site={site} {host}"))]
            .into_iter()
            .chain(shared.into_iter().filter(|_| has_image));
        payload(cis, if has_image { &["host has i", "i has p"] } else { &[] }).scoped(&[site])
    };
    let mut world = World::default();
    for payload in
        [report("m", "", true), report("n", "", true), report("m", "has=?children", false), report("n", "", false)]
    {
        world.ingest(&payload);
    }
    let expected = [report("m", "", true), report("n", "", false)];
    assert_eq!(statements(&world.content("a")), statements_of_all(expected.iter()));
    world.ingest(&report("m", "", false));
    assert_eq!(world.show("a"), ["1: name=m site=m", "4: name=n site=n"]);
}

#[test]
fn shared_cis_do_not_count_for_shrinking() {
    let report = |hosts: usize, packages: usize| {
        let hosts = (0..hosts).map(|n| ci(&format!("h{n}"), &format!("name=h{n}")));
        payload(hosts.chain((0..packages).map(|n| ci(&format!("p{n}"), &format!("name=p{n} _shared=true")))), &[])
    };
    for (later, is_refused) in [(report(10, 1), false), (report(1, 100), true)] {
        let mut world = World::default();
        world.ingest(&report(10, 100));
        let guards = Guards { removal_limits: vec![Limit::of_covered(RemovalLimit::Shrinking)], ..Guards::default() };
        assert_eq!(world.ingest_into("a", &["a"], &later, guards).is_err(), is_refused);
    }
}

#[test]
fn a_percentage_is_of_all_that_the_scope_claims() {
    let people = |count: usize| {
        payload((0..count).map(|n| ci(&format!("p{n}"), &format!("name=p{n} _shared=true"))), &[]).scoped(&["m"])
    };
    for (later, is_refused) in [(people(19), false), (people(9), true)] {
        let mut world = World::default();
        world.ingest(&people(20));
        let guards =
            Guards { removal_limits: vec![Limit::of_covered(RemovalLimit::Percent(50.0))], ..Guards::default() };
        assert_eq!(world.ingest_into("a", &["a"], &later, guards).is_err(), is_refused);
    }
}
