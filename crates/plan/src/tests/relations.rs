//! The keys and attributes of relations, by example.

use stratigraph_model::{CiId, Counts, IssueKind, KeyNotes, Payload, RemovalLimit};

use crate::testing::*;
use crate::{Guards, Limit, Merge, Side, Unmerge};

fn groups(relations: &[&str]) -> Payload {
    payload([ci("a", "name=a"), ci("b", "name=b")], relations)
}

fn relations(world: &World) -> Vec<String> {
    world.show("a").into_iter().filter(|line| !line.contains(':')).collect()
}

#[test]
fn keys_tell_relations_apart_and_a_repeat_changes_nothing() {
    let mut world = World::default();
    let rules = groups(&["a allows#ssh b port=#22", "a allows#web b port=#443", "a allows b"]);
    assert_eq!(world.ingest(&rules).counts.relations_added, 3);
    assert_eq!(relations(&world), ["1 allows 2", "1 allows#ssh 2 port=22", "1 allows#web 2 port=443"]);
    assert!(world.ingest(&rules).delta.is_empty());

    let counts = world.ingest(&groups(&["a allows#ssh b port=#2222", "a allows b"])).counts;
    assert_eq!(counts, Counts { relations_changed: 1, relations_removed: 1, ..Counts::default() });
}

#[test]
fn a_patch_removes_only_the_attributes_that_it_gives_as_null() {
    let mut world = World::default();
    world.ingest(&groups(&["a allows b port=22 note=old via=tcp"]));
    world.ingest(&groups(&["a allows b port=23 note="]).patch());
    assert_eq!(relations(&world), ["1 allows 2 port=23 via=tcp"]);
    assert!(world.ingest(&groups(&["a allows b"]).patch()).delta.is_empty());
}

#[test]
fn a_value_that_is_invalid_or_unread_stays() {
    let mut world = World::default();
    world.ingest(&groups(&["a allows b port=#22 note=old via=tcp"]));
    let plan = world.ingest(&groups(&["a allows b port=#ssh note=?"]));
    assert_eq!((plan.kinds(), plan.issues[0].subject.as_str()), (vec![IssueKind::InvalidValue], "a allows b/port"));
    assert_eq!(relations(&world), ["1 allows 2 note=old port=22"]);
}

#[test]
fn scopes_that_disagree_on_a_shared_relation_settle() {
    let report = |site: &str, relations: &[&str]| {
        let shared = ["a", "b"].map(|name| ci(name, &format!("name={name} _shared=true")));
        payload(shared, relations).scoped(&[site])
    };
    let mut world = World::default();
    let reports =
        [report("m", &["a has b path=/usr own=1"]), report("n", &["a has b path=/opt"]), report("o", &["a has b"])];
    reports.iter().for_each(|each| drop(world.ingest(each)));
    assert!(reports.iter().all(|each| world.ingest(each).delta.is_empty()));
    assert_eq!(relations(&world), ["1 has 2 own=1 path=/opt"]);

    // What only one scope said goes with its claim, and the value that is left is again one that a scope says.
    world.ingest(&report("n", &[]));
    world.ingest(&reports[0]);
    assert_eq!(relations(&world), ["1 has 2 own=1 path=/usr"]);
    world.ingest(&reports[1]);
    world.ingest(&report("n", &["a has b"]));
    world.ingest(&reports[0]);
    assert_eq!(relations(&world), ["1 has 2 own=1 path=/usr"]);
    world.ingest(&report("m", &["a has b"]));
    assert_eq!(relations(&world), ["1 has 2"]);
}

#[test]
fn a_merge_joins_the_attributes_of_two_relations_and_an_unmerge_parts_them() {
    let mut world = World::default();
    let cis = [ci("a", "name=a"), ci("b", "name=a id=2").by(by("id")), ci("c", "name=c")];
    world
        .ingest(&payload(cis, &["a uses c port=1 from=a", "b uses c port=2 only=b", "a calls b n=1", "b calls a n=2"]));
    let (before, notes) = (world.content("a"), KeyNotes::default());
    let merge = Merge { from: CiId(2), into: CiId(1), prefer: None };
    let refusal = merge.plan("a", &before, &notes).err().unwrap().to_string();
    assert!(refusal.contains(r#"on a relation uses, "port" is "2" and "1""#), "{refusal}");

    let layer = world.layers.get_mut("a").unwrap();
    layer.apply(&Merge { prefer: Some(Side::From), ..merge }.plan("a", &before, &notes).unwrap().delta);
    assert_eq!(relations(&world), ["1 calls 1 n=2", "1 uses 3 from=a only=b port=2"]);
    let layer = world.layers.get_mut("a").unwrap();
    layer.apply(&Unmerge { from: CiId(2), into: CiId(1) }.plan(&before, layer, &notes).delta);
    assert_eq!(layer.edges, before.edges);
}

#[test]
fn a_removal_limit_counts_the_relations_that_lose_an_attribute() {
    let mut world = World::default();
    world.ingest(&groups(&["a allows#1 b port=22", "a allows#2 b port=23"]));
    let mut ingest = |relations: &[&str]| {
        let removal_limits = vec![Limit::of_covered(RemovalLimit::Percent(30.0))];
        world.ingest_into("a", &["a"], &groups(relations), Guards { removal_limits, ..Guards::default() }).is_ok()
    };
    assert!(!ingest(&["a allows#1 b", "a allows#2 b"]));
    assert!(ingest(&["a allows#1 b port=80", "a allows#2 b"]));
}
