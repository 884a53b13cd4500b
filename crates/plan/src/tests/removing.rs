//! What an ingest removes, and what stops it.

use stratigraph_model::{Code, Gap, IssueKind, NoTargetHandling, Payload, Relation, RemovalLimit, Unread};

use crate::testing::*;
use crate::{Guards, Limit};

fn fleet() -> World {
    let mut world = World::default();
    let cis = [ci("a", "name=a site=x os=1"), ci("b", "name=b site=x"), ci("c", "name=c site=y")];
    world.ingest(&payload(cis, &["a uses b", "a uses c", "c has c"]));
    world
}

#[test]
fn what_the_payload_lacks_is_removed() {
    let mut world = fleet();
    let counts = world.ingest(&payload([ci("a", "name=a site=z")], &[])).delta.counts();
    assert_eq!(world.show("a"), ["1: name=a site=z"]);
    assert_eq!((counts.attributes_changed, counts.attributes_removed, counts.relations_removed), (1, 5, 3));
}

#[test]
fn another_type_is_a_change_and_another_spelling_is_not() {
    let mut world = World::default();
    let changed =
        ["n=#7", "n=#007", "n=7", "n=[7]"].map(|n| world.ingest(&payload([ci("t", &format!("name=a {n}"))], &[])));
    assert_eq!(changed.map(|plan| plan.delta.counts().attributes_changed), [0, 0, 1, 1]);
}

#[test]
fn kept_cis_lose_no_attribute_and_no_relation_among_them() {
    let mut world = fleet();
    let keep = vec![unread_cis("site", "x")];
    world.ingest(&Payload { coverage: keep.into(), ..payload([ci("a", "name=a os=2")], &[]) });
    assert_eq!(world.show("a"), ["1: name=a os=2 site=x", "2: name=b site=x", "1 uses 2"]);
}

#[test]
fn kept_predicates_stay_unless_an_end_goes() {
    let mut world = fleet();
    let keep = vec![Gap::from(Unread::Predicate("uses".into()))];
    world.ingest(&Payload { coverage: keep.into(), ..payload([ci("a", "name=a"), ci("c", "name=c")], &[]) });
    assert_eq!(world.show("a"), ["1: name=a", "3: name=c", "1 uses 3"]);
}

#[test]
fn a_kept_predicate_keeps_its_masks() {
    let mut world = World::default();
    let hosts = [ci("a", "name=a"), ci("b", "name=b")];
    let mask = Relation { is_mask: true, ..Relation::new("a", "uses", "b") };
    world.ingest(&Payload::new(hosts.to_vec(), vec![mask]));
    let keep = vec![Gap::from(Unread::Predicate("uses".into()))];
    assert!(world.ingest(&Payload { coverage: keep.into(), ..payload(hosts, &[]) }).delta.is_empty());
}

#[test]
fn an_invalid_identity_spares_every_ci_that_is_nobodys_target() {
    let mut world = fleet();
    let plan = world.ingest(&payload([ci("a", "name=#x"), ci("c", "name=c")], &[]));
    assert_eq!(world.show("a"), ["1: name=a os=1 site=x", "2: name=b site=x", "3: name=c", "1 uses 2", "1 uses 3"]);
    assert!(plan.issues[0].message.text().contains("keeps every CI"));
}

#[test]
fn additions_to_other_layers_cis_go_when_those_go() {
    let mut world = fleet();
    let note = payload([ci("t", "name=a note=x").missing(NoTargetHandling::Drop)], &[]);
    assert_eq!(world.ingest_into("b", &["a"], &note, Guards::default()).unwrap().targets(), [1]);
    world.ingest(&payload([], &[]));
    world.ingest_into("b", &["a"], &note, Guards::default()).unwrap();
    assert!(world.show("b").is_empty());
}

#[test]
fn the_removal_limit_is_a_share_of_attributes_and_relations() {
    let run = |limit| {
        let guards =
            Guards { removal_limits: vec![Limit::of_covered(RemovalLimit::Percent(limit))], ..Guards::default() };
        let smaller = payload([ci("a", "name=a site=x os=1"), ci("b", "name=b site=x")], &["a uses b"]);
        fleet().ingest_into("a", &["a"], &smaller, guards).map(drop).map_err(|error| error.code)
    };
    assert_eq!((run(40.0), run(39.9)), (Ok(()), Err(Code::RemovalLimit)));
}

#[test]
fn a_strict_ingest_fails_with_its_issues() {
    let guards = Guards { strict: true, ..Guards::default() };
    let error = fleet().ingest_into("a", &["a"], &payload([ci("a", "name=a cores=#many")], &[]), guards).unwrap_err();
    assert!(error.code == Code::Strict && error.to_string().contains("cores"));
}

#[test]
fn a_repeat_that_cannot_find_its_cis_writes_nothing_and_says_so() {
    let mut world = World::default();
    let lost = payload([ci("wanderer", "os=1").by(by_data("name", "never written"))], &[]);
    world.ingest(&lost);
    let plan = world.ingest_into("a", &["a"], &lost, Guards { is_repeat: true, ..Guards::default() }).unwrap();
    assert_eq!(
        (plan.delta.is_empty(), plan.targets(), plan.kinds()),
        (true, vec![0], vec![IssueKind::UnstableIdentity])
    );
    assert!(plan.issues[0].message.text().contains("wanderer"));
}
