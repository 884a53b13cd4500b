//! The handlings, and flaws within a payload.

use std::sync::Arc;

use stratigraph_model::IssueKind::*;
use stratigraph_model::{
    Candidate, Code, Direction, DuplicateRelationHandling, IdMethod, NoTargetHandling, SameTargetHandling,
    SameTempIdHandling,
};

use crate::Guards;
use crate::testing::*;

#[test]
fn a_shared_target_follows_its_handling_on_the_first_day_and_the_second() {
    use SameTargetHandling::*;
    let one = "1: name=a os=1";
    let two = "2: name=a os=2 ram=8";
    for (handling, rows, kinds) in [
        (Drop, vec![one], vec![]),
        (DropAndWarn, vec![one], vec![SameTargetCi]),
        (Evade, vec![one, two], vec![]),
        (EvadeAndWarn, vec![one, two], vec![SameTargetCi]),
        (Merge, vec!["1: name=a os=1 ram=8"], vec![]),
    ] {
        let mut world = World::default();
        let twins = payload([ci("a", "name=a os=1"), ci("twin", "name=a os=2 ram=8").same(handling)], &[]);
        assert_eq!(world.ingest(&twins).kinds(), kinds);
        assert_eq!(world.show("a"), rows);
        assert!(world.ingest(&twins).delta.is_empty());
    }
}

#[test]
fn a_shared_target_is_an_error_that_names_both_candidates() {
    let twins = payload([ci("alpha", "name=a"), ci("omega", "name=a")], &[]);
    let error = World::default().ingest_into("a", &["a"], &twins, Guards::default()).unwrap_err();
    assert_eq!(error.code, Code::SameTargetCi);
    assert!(["alpha", "omega", "Merge", "Evade"].iter().all(|word| error.to_string().contains(word)));
}

#[test]
fn a_missing_target_follows_its_handling() {
    use NoTargetHandling::*;
    for (handling, target, kinds) in [
        (CreateNew, 1, vec![]),
        (CreateNewAndWarn, 1, vec![NoTargetCi]),
        (Drop, 0, vec![]),
        (DropAndWarn, 0, vec![NoTargetCi]),
    ] {
        let plan = World::default().ingest(&payload([ci("a", "name=a").missing(handling)], &[]));
        assert_eq!((plan.targets(), plan.kinds()), (vec![target], kinds));
    }
}

#[test]
fn a_repeated_temp_id_is_dropped_with_its_flaws() {
    let mut cis = [ci("t", "name=a"), ci("t", "name=b n=#x")];
    let plan = World::default().ingest(&payload(cis.clone(), &[]));
    assert_eq!((plan.targets(), plan.kinds()), (vec![1, 0], vec![SameTempId]));
    cis[1].same_temp_id = SameTempIdHandling::Drop;
    assert_eq!(World::default().ingest(&payload(cis, &[])).kinds(), []);
}

#[test]
fn the_first_of_a_repeated_attribute_counts() {
    let mut world = World::default();
    let plan = world.ingest(&payload([ci("t", "name=a os=first os=second n=#x n=#1")], &[]));
    let subjects: Vec<_> = plan.issues.iter().map(|issue| (issue.kind, issue.subject.as_str())).collect();
    assert_eq!(subjects, [(InvalidValue, "t/n"), (DuplicateAttribute, "t/n"), (DuplicateAttribute, "t/os")]);
    assert_eq!(world.show("a"), ["1: name=a os=first"]);
}

#[test]
fn an_invalid_value_keeps_the_stored_one_unless_a_merged_candidate_has_a_valid_one() {
    let mut world = World::default();
    world.ingest(&payload([ci("t", "name=a m=#1 n=#1 old=1")], &[]));
    world.ingest(&payload([ci("t", "name=a m=#x n=#x"), ci("u", "name=a n=#2").same(SameTargetHandling::Merge)], &[]));
    assert_eq!(world.show("a"), ["1: m=1 n=2 name=a"]);
}

#[test]
fn relations_with_unknown_or_dropped_ends_are_skipped() {
    let mut world = World::default();
    let cis = [ci("a", "name=a"), ci("gone", "name=b").missing(NoTargetHandling::Drop)];
    let plan = world.ingest(&payload(cis, &["a has nobody", "a has gone", "a has a"]));
    assert_eq!((plan.kinds(), plan.issues[0].subject.as_str()), (vec![UnknownTempId], "a has nobody"));
    assert_eq!(world.show("a"), ["1: name=a", "1 has 1"]);
}

#[test]
fn a_repeated_relation_follows_its_handling() {
    let run = |handling| {
        let cis = [ci("a", "name=a"), ci("twin", "name=a").same(SameTargetHandling::Merge)];
        let mut repeated = payload(cis, &["a has a", "twin has a"]);
        Arc::make_mut(&mut repeated.relations)[1].duplicate = handling;
        World::default()
            .ingest_into("a", &["a"], &repeated, Guards::default())
            .map(|plan| plan.kinds())
            .map_err(|it| it.code)
    };
    assert_eq!(run(DuplicateRelationHandling::Drop), Ok(vec![]));
    assert_eq!(run(DuplicateRelationHandling::DropAndWarn), Ok(vec![DuplicateRelation]));
    assert_eq!(run(DuplicateRelationHandling::Error), Err(Code::DuplicateRelation));
}

#[test]
fn a_new_ci_with_nothing_is_not_created() {
    let empty = |temp_id| ci(temp_id, "").by(by_data("name", "z"));
    let plan = World::default().ingest(&payload([empty("alone"), empty("related")], &["related has related"]));
    assert_eq!((plan.targets(), plan.delta.created.len()), (vec![0, 2], 1));
}

#[test]
fn parts_are_told_apart_by_their_host_even_before_they_are_stored() {
    let port = |temp_id, host| {
        let method = IdMethod::Intersect(vec![related(host, "has", Direction::Incoming), by("name")]);
        ci(temp_id, "name=eth0").by(method).same(SameTargetHandling::Merge)
    };
    let cis = [ci("a", "name=a"), ci("b", "name=b"), port("a0", "a"), port("b0", "b"), port("again", "a")];
    let mut world = World::default();
    let ports = payload(cis, &["a has a0", "b has b0"]);
    assert_eq!(world.ingest(&ports).targets(), [1, 2, 3, 4, 3]);
    assert_eq!(world.ingest(&ports).targets(), [1, 2, 3, 4, 3]);
}

#[test]
fn a_message_lists_at_most_ten_cis() {
    let mut world = World::default();
    world.ingest(&payload((0..30).map(|i| ci(&i.to_string(), "name=a").same(SameTargetHandling::Evade)), &[]));
    let issue = world.ingest(&payload([ci("t", "name=a")], &[])).issues.remove(0);
    assert_eq!((issue.kind, issue.cis.len()), (MultipleTargetCis, 10));
    assert!(issue.message.text().contains("and more"));
}

#[test]
fn a_live_match_goes_before_a_remembered_one_even_for_a_later_candidate() {
    let mut world = World::default();
    world.ingest_into("b", &["b"], &payload([ci("t", "name=old serial=1")], &[]), Guards::default()).unwrap();
    world.remembered.records.insert(stratigraph_model::CiId(1), attributes("name=reused").valid);
    let cis = [ci("new", "name=reused"), ci("renamed", "serial=1").by(by("serial"))];
    world.ingest_into("a", &["a", "b"], &payload(cis, &[]), Guards::default()).unwrap();
    assert_eq!(world.show("a"), ["1: serial=1", "2: name=reused"]);
}

#[test]
fn searches_that_pass_over_every_ci_for_every_candidate_are_refused() {
    let mut world = World::default();
    let hosts = || (0..4000).map(|n| ci(&n.to_string(), &format!("name={n} os=linux")));
    world.ingest(&payload(hosts(), &[]));

    let linux = || by_data("os", "linux");
    let futile = hosts().map(|host| Candidate { id_method: IdMethod::Except(Box::new([linux(), linux()])), ..host });
    let error = world.ingest_into("a", &["a"], &payload(futile, &[]), Guards::default()).unwrap_err();
    assert_eq!(error.code, Code::LimitExceeded);
}
