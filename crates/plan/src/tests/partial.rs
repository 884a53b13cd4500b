//! Scopes and patches, rule by rule.

use std::sync::Arc;

use stratigraph_model::{
    AttributesBuilder, ChangeKind, Code, Edge, IssueKind, Layer, Payload, RemovalLimit, SameTargetHandling,
};

use crate::testing::*;
use crate::{Guards, LayerSize, Limit};

/// Two accounts whose hosts share a package. `b1` calls a host of the other account.
fn cloud() -> World {
    let mut world = World::default();
    let cis = [
        ci("a1", "name=a1 site=a os=1"),
        ci("a2", "name=a2 site=a"),
        ci("b1", "name=b1 site=b"),
        ci("ssl", "name=ssl version=3"),
    ];
    world.ingest(&payload(cis, &["a1 uses ssl", "a2 uses ssl", "b1 calls a2"]));
    world
}

#[track_caller]
fn check(payload: Payload, expected: &[&str]) {
    let mut world = cloud();
    world.ingest(&payload);
    assert_eq!(world.show("a"), expected);
    assert!(world.ingest(&payload).delta.is_empty());
}

#[test]
fn a_scope_replaces_its_cis_and_takes_along_what_only_they_used() {
    check(payload([ci("a1", "name=a1 site=a")], &[]).scoped(&[]), &["1: name=a1 site=a", "3: name=b1 site=b"]);
}

#[test]
fn an_empty_payload_empties_a_scope_only_if_that_has_values() {
    check(payload([], &[]).scoped(&["a"]), &["3: name=b1 site=b"]);
    assert!(cloud().ingest(&payload([], &[]).scoped(&[])).delta.is_empty());
}

#[test]
fn references_and_shared_cis_only_gain_attributes() {
    let cis = [ci("b1", "name=b1 site=b"), ci("a1", "name=a1 rack=4"), ci("ssl", "name=ssl licence=free")];
    let expected = [
        "1: name=a1 os=1 rack=4 site=a",
        "2: name=a2 site=a",
        "3: name=b1 site=b",
        "4: licence=free name=ssl version=3",
        "1 uses 4",
        "2 uses 4",
        "3 calls 1",
    ];
    check(payload(cis, &["b1 calls a1"]).scoped(&[]), &expected);
}

#[test]
fn a_host_that_moves_to_another_scope_keeps_its_ci() {
    let plan = cloud().ingest(&payload([ci("b1", "name=b1 site=b"), ci("a1", "name=a1 site=b")], &[]).scoped(&["b"]));
    assert_eq!((plan.targets(), plan.counts.attributes_removed, plan.counts.relations_removed), (vec![3, 1], 1, 2));
}

#[test]
fn a_relation_of_another_scope_is_skipped_with_an_issue() {
    let cis = [ci("b1", "name=b1 site=b"), ci("a2", "name=a2"), ci("ssl", "name=ssl"), ci("z", "name=zlib")];
    let plan = cloud().ingest(&payload(cis, &["b1 calls a2", "a2 calls b1", "ssl needs z"]).scoped(&[]));
    assert_eq!((plan.kinds(), plan.issues[0].subject.as_str()), (vec![IssueKind::OutsideScope], "a2 calls b1"));
    assert_eq!(plan.delta.edges_that_are(ChangeKind::Added).map(Edge::predicate).collect::<Vec<_>>(), ["needs"]);
}

#[test]
fn a_scope_whose_attribute_no_candidate_has_says_so() {
    let plan = cloud().ingest(&payload([ci("a1", "name=a1")], &[]).scoped(&[]));
    assert_eq!((plan.kinds(), plan.delta.is_empty()), (vec![IssueKind::OutsideScope], true));
}

#[test]
fn a_patch_changes_only_what_it_names() {
    let cis = [
        ci("a1", "name=a1 os= rack=4"),
        ci("ssl", "name=ssl"),
        ci("a2", "name=a2").removed(),
        ci("x", "name=x").removed(),
    ];
    let expected = ["1: name=a1 rack=4 site=a", "3: name=b1 site=b", "4: name=ssl version=3"];
    check(payload(cis, &["a1 -uses ssl", "a1 -calls ssl"]).patch(), &expected);
}

#[test]
fn a_removal_that_matches_several_cis_removes_none() {
    let plan = cloud().ingest(&payload([ci("t", "site=a").by(by("site")).removed()], &[]).patch());
    assert_eq!((plan.kinds(), plan.delta.is_empty()), (vec![IssueKind::MultipleTargetCis], true));
}

#[test]
fn a_ci_that_a_patch_both_removes_and_describes_stays() {
    let [removal, update] =
        [ci("r", "name=a1").removed(), ci("u", "name=a1 os=2")].map(|it| it.same(SameTargetHandling::Merge));
    for cis in [[removal.clone(), update.clone()], [update, removal]] {
        let counts = cloud().ingest(&payload(cis, &[]).patch()).counts;
        assert_eq!((counts.attributes_changed, counts.removed()), (1, 0));
    }
}

#[test]
fn attributes_that_were_not_read_stay_in_every_kind_of_ingest() {
    let unread = payload([ci("a1", "name=a1 site=a os=?")], &[]);
    for payload in [unread.clone(), unread.clone().scoped(&[]), payload([ci("a1", "name=a1 os=? os=")], &[]).patch()] {
        let mut world = cloud();
        world.ingest(&payload);
        assert_eq!(world.show("a")[0], "1: name=a1 os=1 site=a");
    }
}

#[test]
fn a_candidate_whose_identity_was_not_read_removes_nothing() {
    assert!(cloud().ingest(&payload([ci("a1", "name=? site=a")], &[]).scoped(&[])).delta.is_empty());
}

#[test]
fn keep_holds_within_a_scope_and_against_a_patch() {
    let keep = vec![unread_cis("name", "b1")];
    for mut payload in [payload([], &[]).scoped(&["b"]), payload([ci("b1", "name=b1").removed()], &[]).patch()] {
        payload.coverage.gaps = keep.clone();
        assert_eq!(cloud().ingest(&payload).counts.attributes_removed, 0);
    }
}

#[test]
fn the_limit_of_a_request_is_a_share_of_what_it_covers() {
    let run = |limit| {
        let guards = Guards { removal_limits: vec![limit], ..Guards::default() };
        let without_its_call = payload([ci("b1", "name=b1 site=b")], &[]).scoped(&[]);
        cloud().ingest_into("a", &["a"], &without_its_call, guards).err().map(|error| error.code)
    };
    let of_covered = [34.0, 33.0].map(|percent| run(Limit::of_covered(RemovalLimit::Percent(percent))));
    let size = Some(LayerSize::of(&Layer { size: 4, content_size: 12, ..Layer::default() }));
    let of_layer = [9.0, 8.0].map(|percent| run(Limit { rule: RemovalLimit::Percent(percent), of_layer: size }));
    assert_eq!([of_covered, of_layer], [[None, Some(Code::RemovalLimit)]; 2]);
}

#[test]
fn what_a_partial_ingest_cannot_mean_is_refused_by_its_field() {
    let refusal = |payload: Payload| payload.check().unwrap_err().to_string();
    let mut relation = payload([], &["a has b"]);
    Arc::make_mut(&mut relation.relations)[0].is_removal = true;

    assert!(
        refusal(payload([ci("t", "site=[a,b]")], &[]).scoped(&[]))
            .starts_with("scope.attribute: \"site\" is an array in cis[0]")
    );
    let mut unlabelled = ci("t", "");
    let mut empty_label = AttributesBuilder::default();
    empty_label.add_text("site", "");
    unlabelled.attributes = empty_label.finish();
    assert_eq!(refusal(payload([unlabelled], &[]).scoped(&[])), "scope.attribute: \"site\" is empty in cis[0]");
    assert!(refusal(payload([], &[]).scoped(&[""])).starts_with("scope.values"));
    assert!(refusal(payload([ci("t", "name=a").removed()], &[])).starts_with("cis[0].remove"));
    assert!(refusal(relation.scoped(&["a"])).starts_with("relations[0].remove"));

    let mut world = World::default();
    world.ingest(&payload([ci("t", "name=t site=[a,b]")], &[]));
    let error = world.ingest_into("a", &["a"], &payload([], &[]).scoped(&["a"]), Guards::default()).unwrap_err();
    assert!(error.to_string().starts_with("scope.attribute: \"site\" is an array in the stored CI"));
}
