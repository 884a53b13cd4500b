//! Joining by keys at ingest.

use itertools::Itertools;
use stratigraph_model::*;

use crate::testing::*;
use crate::{Guards, Plan};

fn machines(layer: &str, first_id: usize, texts: &[&str]) -> Payload {
    payload((first_id..).zip(texts).map(|(id, text)| machine(layer, id, text)), &[])
}

fn send(world: &mut World, layer: &str, payload: &Payload) -> Plan {
    world.ingest_into(layer, &[layer, "b", "c"].into_iter().unique().collect_vec(), payload, Guards::default()).unwrap()
}

/// For each candidate: its CI and the key that found it, or `new`.
fn outcomes(plan: &Plan, payload: &Payload) -> String {
    let show = |(placement, candidate): (&crate::Placement, &Candidate)| match placement.matched_by(candidate) {
        Some(key) => format!("{} by {key}", placement.ci.unwrap().0),
        None => "new".to_owned(),
    };
    plan.placements.iter().zip(payload.cis.iter()).map(show).join(", ")
}

#[test]
fn a_candidate_joins_the_one_ci_that_nothing_speaks_against() {
    for (others, ours, expected, reason) in [
        (&["serial=a"][..], &["serial=A."][..], "1 by serial", "joins"),
        (&["mac=[p,q]"], &["mac=[q,r]"], "1 by mac", "joins"),
        (&["serial=none hostname=h"], &["serial=a hostname=h"], "1 by hostname", "joins"),
        (&["serial=a hostname=h"], &["serial=b hostname=h"], "new", "they differ in serial"),
        (&["serial=a hostname=g"], &["serial=a hostname=h"], "1 by serial", "joins"),
        (&["serial=a hostname=h", "hostname=h"], &["serial=b hostname=h"], "2 by hostname", "joins"),
        (
            &["mac=m hostname=g"],
            &["mac=m hostname=h", "mac=n hostname=g"],
            "new, new",
            "another thing has the hostname",
        ),
        (&["mac=m hostname=g", "hostname=h"], &["mac=m hostname=h"], "2 by hostname", "joins"),
        (&["mac=m hostname=g", "hostname=h", "hostname=h"], &["mac=m hostname=h"], "1 by mac", "joins"),
        (&["serial=a mac=m hostname=g"], &["serial=a mac=n hostname=h"], "new", "they differ in mac and hostname"),
        (&["hostname=h", "hostname=h"], &["hostname=h"], "new", "another CI fits as well"),
        (&["serial=a"], &["serial=a", "serial=A"], "new, new", "another candidate has that value too"),
        (&["mac=[p,q]"], &["mac=p", "mac=q"], "new, new", "has another record for that CI"),
        (&["serial=a hostname=h"], &["hostname=h", "serial=a"], "new, 1 by serial", "has another record for that CI"),
    ] {
        let mut world = World::default();
        let payload = machines("a", 0, ours);
        send(&mut world, "b", &machines("b", 0, others));
        let plan = send(&mut world, "a", &payload);
        assert_eq!(outcomes(&plan, &payload), expected, "{others:?} {ours:?}");
        assert!(plan.joins[0].describe(&payload.cis).contains(reason), "{:?}", plan.joins);
        assert!(send(&mut world, "a", &payload).delta.is_empty());
    }
}

#[test]
fn a_ci_is_taken_over_only_if_the_layer_is_about_to_remove_it() {
    let enrolled_again = machines("a", 1, &["serial=a site=m"]);
    let mut kept = enrolled_again.clone();
    kept.coverage.gaps.push(unread_cis("id_a", "0"));
    let unlisted = payload([ci("p", "name=p has=?children"), machine("a", 1, "serial=a")], &["p has 1"]);
    for (later, expected) in [
        (enrolled_again.clone(), "1 by serial"),
        (enrolled_again.clone().scoped(&[]), "1 by serial"),
        (machines("a", 1, &["hostname=h"]), "1 by hostname"),
        (machines("a", 1, &["serial=b hostname=h"]), "new"),
        (machines("a", 1, &["serial=a site=n"]).scoped(&[]), "new"),
        (enrolled_again.patch(), "new"),
        (kept, "new"),
        (unlisted, "new, new"),
    ] {
        let mut world = World::default();
        send(&mut world, "a", &machines("a", 0, &["serial=a hostname=h site=m"]));
        assert_eq!(outcomes(&send(&mut world, "a", &later), &later), expected, "{later:?}");
    }
}

#[test]
fn a_part_follows_a_parent_that_joined_by_a_key() {
    let host = |id: usize| {
        let disk = ci("disk", "name=sda").by(IdMethod::part_of(&id.to_string(), "has", &["name"]));
        payload([machine("a", id, "serial=a"), disk], &[&format!("{id} has disk")])
    };
    let mut world = World::default();
    send(&mut world, "a", &host(0));
    send(&mut world, "a", &host(1));
    assert_eq!(world.show("a"), ["1: id_a=1 serial=a", "2: name=sda", "1 has 2"]);
}

#[test]
fn a_candidate_that_only_adds_goes_when_the_ci_goes() {
    let note = payload([machine("a", 0, "serial=a").missing(NoTargetHandling::Drop)], &[]);
    let mut world = World::default();
    send(&mut world, "b", &machines("b", 0, &["serial=a"]));
    for payload in [note.clone(), note.clone().patch()] {
        let plan = world.ingest_into("a", &["b"], &payload, Guards::default()).unwrap();
        assert_eq!(outcomes(&plan, &payload), "1 by serial");
    }
    send(&mut world, "b", &machines("b", 0, &[]));
    world.ingest_into("a", &["b"], &note, Guards::default()).unwrap();
    assert!(world.show("a").is_empty());
}
