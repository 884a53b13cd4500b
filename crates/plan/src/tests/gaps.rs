//! What the planner itself finds to be missing: references, vanished fields, and a source that has shrunk.

use std::ops::Range;

use stratigraph_model::*;

use crate::testing::*;
use crate::{Guards, Limit};

fn hosts(numbers: Range<usize>, text: &str) -> Vec<Candidate> {
    numbers.map(|n| ci(&format!("h{n}"), &format!("name=h{n} _type=host {text}"))).collect()
}

fn mapped(cis: Vec<Candidate>, mapping: Mapping) -> Payload {
    Payload { mappings: Mappings::new("_type", [("host".into(), mapping)]), ..payload(cis, &[]) }
}

#[test]
fn a_label_that_is_only_on_far_ends_is_not_covered() {
    let labels = |relations: &[&str]| {
        let cis = [ci("web", "name=web site=north"), ci("db", "name=db site=south"), ci("ssl", "name=ssl")];
        let settled = payload(cis, relations).scoped(&[]).settled().unwrap();
        settled.coverage.scope().unwrap().labels().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(labels(&["web calls db"]), "north");
    assert_eq!(labels(&["db serves web"]), "south");
    for relations in [&[][..], &["web calls db", "db uses ssl"], &["ssl secures db"], &["web calls db", "db calls web"]]
    {
        assert_eq!(labels(relations), "north south", "{relations:?}");
    }
}

#[test]
fn shrinking_is_refused_and_turnover_is_not() {
    let is_refused = |before: Range<usize>, after: Range<usize>| {
        let mut world = World::default();
        world.ingest(&payload([hosts(before, "site=a"), hosts(100..200, "site=b")].concat(), &[]));
        let guards = Guards { removal_limits: vec![Limit::of_covered(RemovalLimit::Shrinking)], ..Guards::default() };
        world.ingest_into("a", &["a"], &payload(hosts(after, "site=a"), &[]).scoped(&["a"]), guards).is_err()
    };
    assert!(is_refused(0..10, 0..4) && is_refused(0..5, 0..0) && is_refused(0..10, 20..24));
    assert!(!is_refused(0..10, 0..5) && !is_refused(0..5, 0..1) && !is_refused(0..10, 20..25));
}

#[test]
fn a_field_has_vanished_if_most_had_it_and_none_has() {
    let kept = |owners: usize, others: usize, again: &Payload| {
        let mut world = World::default();
        world.ingest(&payload([hosts(0..owners, "owner=ops"), hosts(owners..owners + others, "")].concat(), &[]));
        let plan = world.ingest(again);
        assert_eq!(plan.shortfall.is_some(), !plan.issues.is_empty());
        (world.show("a").iter().filter(|row| row.contains("owner")).count(), plan.shortfall.is_some())
    };
    let all = Mapping::of_all_fields;
    let names = || ["owner".into()].into();
    assert_eq!(kept(5, 4, &mapped(hosts(0..9, ""), all())), (5, true));
    assert_eq!(kept(5, 4, &mapped(hosts(0..9, ""), Mapping { missing: names(), ..Mapping::default() })), (5, true));

    assert_eq!(kept(4, 0, &mapped(hosts(0..4, ""), all())), (0, false));
    assert_eq!(kept(5, 5, &mapped(hosts(0..10, ""), all())), (0, false));
    assert_eq!(kept(9, 0, &mapped([hosts(0..8, ""), hosts(8..9, "owner=x")].concat(), all())), (1, false));
    assert_eq!(kept(9, 0, &mapped(hosts(0..9, ""), Mapping { accounted: names(), ..all() })), (0, false));
    assert_eq!(kept(9, 0, &mapped(hosts(0..9, ""), Mapping::default())), (0, false));
    assert_eq!(kept(9, 0, &mapped(hosts(0..9, "owner="), all()).patch()), (0, false));
    assert_eq!(kept(9, 0, &payload(hosts(0..9, ""), &[])), (0, false));
}

#[test]
fn each_gap_makes_its_run_partial_unless_it_is_intended() {
    let shortfall = |again: Payload| {
        let mut world = World::default();
        world.ingest(&payload([ci("a", "name=a os=1"), ci("b", "name=b")], &["a has b"]));
        let plan = world.ingest(&again);
        (plan.shortfall.is_some(), plan.unread_cis.unread.len())
    };
    assert_eq!(shortfall(payload([ci("a", "name=a has=?children")], &[])), (true, 1));
    assert_eq!(shortfall(payload([ci("a", "name=a"), ci("b", "name=#x")], &[])), (true, 1));
    assert_eq!(shortfall(payload([ci("a", "name=a os=?")], &[])), (true, 0));
    assert_eq!(shortfall(payload([ci("a", "name=a os=#x")], &[])), (false, 0));
    let unlisted = Gap { part: Unread::Unlisted { attribute: "name".into() }, is_intended: true };
    assert_eq!(shortfall(Payload { coverage: vec![unlisted].into(), ..payload([ci("a", "name=a")], &[]) }), (false, 0));
}
