//! What each ID method finds.

use stratigraph_model::Direction::{Incoming, Outgoing};
use stratigraph_model::IdMethod::{AttributeExists, InOtherLayers, Intersect, TempId, Union};
use stratigraph_model::IssueKind::*;
use stratigraph_model::{Comparison, Given, IdMethod, IssueKind, NoTargetHandling, SameTargetHandling};

use crate::Guards;
use crate::testing::*;

/// Runs `method` on a fixed layer, after a candidate `host` that finds CI 1, and one that is dropped.
#[track_caller]
fn check(method: IdMethod, own: &str, target: i64, kinds: &[IssueKind]) {
    let mut world = World::default();
    let stored =
        [ci("1", "name=a cores=#8 os=x"), ci("2", "name=Ä os=x tags=[p,q]"), ci("3", "name=c serial=0000 rack=4")];
    world.ingest(&payload(stored, &["1 has 2", "3 has 1"]));

    let probe = ci("probe", own).by(method).same(SameTargetHandling::Merge).missing(NoTargetHandling::Drop);
    let cis = [ci("host", "name=a"), ci("gone", "name=z").missing(NoTargetHandling::Drop), probe];
    let plan = world.ingest_into("b", &["a"], &payload(cis, &[]), Guards::default()).unwrap();
    assert_eq!((plan.targets()[2], plan.kinds().as_slice()), (target, kinds));
}

fn loosely(name: &str) -> IdMethod {
    IdMethod::Attribute(vec![name.into()], Comparison { case_insensitive: true, ignore_placeholders: true })
}

#[test]
fn values_match_on_their_canonical_text() {
    check(by("cores"), "cores=8", 1, &[]);
    check(by("rack"), "rack=#004", 3, &[]);
    check(by("name"), "name=ä", 0, &[]);
    check(loosely("name"), "name=ä", 2, &[]);
    check(by("os name"), "name=Ä os=x", 2, &[]);
    check(by_data("name", "c"), "", 3, &[]);
}

#[test]
fn arrays_match_only_equal_arrays() {
    check(by("tags"), "tags=[p,q]", 2, &[]);
    check(by("tags"), "tags=[q,p]", 0, &[]);
    check(by("name"), "name=[c]", 0, &[]);
}

#[test]
fn relations_and_temp_ids_lead_to_cis() {
    check(related("host", "has", Incoming), "", 2, &[]);
    check(related("host", "has", Outgoing), "", 3, &[]);
    check(related("host", "uses", Outgoing), "", 0, &[]);
    check(TempId("host".into()), "", 1, &[]);
    check(Union(vec![by_data("name", "c"), TempId("later".into())]), "", 3, &[UnknownTempId]);
    check(TempId("probe".into()), "", 0, &[UnknownTempId]);
}

#[test]
fn unions_and_intersections_keep_the_order_of_their_first_list() {
    let backwards = || Union(vec![by_data("name", "Ä"), by_data("name", "a")]);
    check(backwards(), "", 2, &[MultipleTargetCis]);
    check(Intersect(vec![backwards(), by_data("os", "x")]), "", 2, &[MultipleTargetCis]);
    check(Intersect(vec![by_data("os", "x"), backwards()]), "", 1, &[]);
    check(Intersect(vec![AttributeExists(vec!["tags".into()]), backwards()]), "", 2, &[]);
}

#[test]
fn empty_lists_and_null_values_find_nothing() {
    let null = IdMethod::Data(vec![("name".into(), Given::Null)], Comparison::default());
    for method in [by(""), AttributeExists(vec![]), Union(vec![]), Intersect(vec![]), null] {
        check(method, "name=a", 0, &[]);
    }
}

#[test]
fn a_method_without_its_values_is_unusable() {
    for own in ["", "name=!", "name=["] {
        check(by("name"), own, 0, &[Unidentifiable]);
    }
    check(by("name"), "name=#x", 0, &[Unidentifiable, InvalidValue]);
    check(TempId("gone".into()), "", 0, &[Unidentifiable]);
    check(Intersect(vec![by("name"), by("serial")]), "name=c", 0, &[Unidentifiable]);
    check(Union(vec![by("serial"), by("name")]), "name=c", 3, &[]);
    check(by("serial"), "serial=0000", 3, &[]);
    check(loosely("serial"), "serial=0000", 0, &[Unidentifiable]);
    check(loosely("serial"), "serial=N/A", 0, &[Unidentifiable]);
}

#[test]
fn in_other_layers_skips_what_was_just_placed() {
    check(InOtherLayers(Box::new(by_data("os", "x"))), "", 2, &[]);
}

#[test]
fn what_is_unique_does_not_depend_on_the_methods_around_it() {
    let foreign = || InOtherLayers(Box::new(by_data("os", "x")));
    let unique = |method| IdMethod::OnlyIfUnique(Box::new(method));
    check(Intersect(vec![foreign(), unique(by_data("os", "x"))]), "", 0, &[]);
    check(Intersect(vec![unique(by_data("os", "x")), foreign()]), "", 0, &[]);
    check(unique(foreign()), "", 2, &[]);
}

#[test]
fn a_clone_cannot_take_the_originals_ci() {
    let method = Union(vec![by("key"), InOtherLayers(Box::new(by("name")))]);
    let machine = |key: &str| ci(key, &format!("key={key} name=a")).by(method.clone()).same(SameTargetHandling::Evade);
    let mut world = World::default();
    world.ingest(&payload([ci("a", "name=a")], &[]));
    let mut join = |keys: &[&str]| {
        let cis = payload(keys.iter().map(|key| machine(key)), &[]);
        world.ingest_into("b", &["b", "a"], &cis, Guards::default()).unwrap().targets()
    };
    assert_eq!(join(&["original"]), [1]);
    assert_eq!(join(&["clone", "original"]), [2, 1]);
}

#[test]
fn a_source_finds_its_cis_though_a_higher_layer_overrides_or_masks_their_identity() {
    for correction in ["name=renamed", "name=!"] {
        let mut world = World::default();
        let host = payload([ci("t", "name=a")], &[]);
        world.ingest(&host);
        world
            .ingest_into("b", &["a"], &payload([ci("t", correction).by(by_data("name", "a"))], &[]), Guards::default())
            .unwrap();

        assert_eq!(world.ingest_into("a", &["b", "a"], &host, Guards::default()).unwrap().targets(), [1]);
        assert_eq!(world.ingest_into("c", &["b", "a"], &host, Guards::default()).unwrap().targets(), [2]);
    }
}
