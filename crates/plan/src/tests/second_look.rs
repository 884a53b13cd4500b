//! Records that leave their CIs, and the joins of a fleet that keeps changing.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rand::prelude::*;
use stratigraph_model::*;

use super::join_oracle::Fleet;
use crate::testing::*;
use crate::{Guards, Limit, Plan};

fn send_with(world: &mut World, layer: &str, payload: &Payload, guards: Guards) -> Plan {
    world.ingest_into(layer, &[layer].into_iter().chain(LAYERS).unique().collect_vec(), payload, guards).unwrap()
}

fn send(world: &mut World, layer: &str, payload: &Payload) -> Plan {
    send_with(world, layer, payload, Guards::default())
}

/// Each step is a layer and its records, such as `a: serial=p, serial=q`.
fn play(steps: &[&str]) -> World {
    let mut world = World::default();
    for (layer, records) in steps.iter().filter_map(|step| step.split_once(':')) {
        let machines = records.split_terminator(',').enumerate().map(|(id, text)| machine(layer, id, text));
        send(&mut world, layer, &payload(machines, &[]));
    }
    world
}

fn groups(world: &World) -> BTreeSet<BTreeSet<String>> {
    let records =
        world.layers.iter().flat_map(|(layer, content)| content.records.iter().map(move |record| (layer, record)));
    let name = |layer: &str, record: &Record| format!("{layer}{}", record.scalar(&format!("id_{layer}")).unwrap());
    let by_ci = records.map(|(layer, (ci, record))| (*ci, name(layer, record))).into_group_map();
    by_ci.into_values().map(BTreeSet::from_iter).collect()
}

#[test]
fn a_record_leaves_only_on_new_evidence() {
    for (story, steps, expected) in [
        ("new hardware", &["a: serial=p hostname=h", "b: serial=p hostname=h", "b: serial=q hostname=h"][..], "a0, b0"),
        ("two typos", &["a: serial=p, serial=q", "b: serial=q, serial=p", "b: serial=p, serial=q"], "a0 b0, a1 b1"),
        ("a stronger key", &["a: hostname=h, serial=p", "b: hostname=h", "b: serial=p hostname=h"], "a0, a1 b0"),
        ("a successor", &["a: serial=p", "b: serial=p", "b: serial=q, serial=p"], "a0 b1, b0"),
        (
            "one follows",
            &[
                "a: serial=p hostname=h",
                "b: serial=p mac=m",
                "c: mac=m hostname=h",
                "b: serial=q mac=m",
                "c: mac=m hostname=h",
            ],
            "a0, b0 c0",
        ),
        (
            "a doubt, with news",
            &["a: mac=m hostname=h", "b: serial=p hostname=h", "c: serial=q mac=m", "a: mac=m hostname=h ram=8"],
            "a0 c0, b0",
        ),
        (
            "a doubt, without news",
            &["a: mac=m hostname=h", "b: serial=p hostname=h", "c: serial=q mac=m", "a: mac=m hostname=h"],
            "a0 b0, c0",
        ),
        ("a rename", &["a: hostname=h", "b: serial=p hostname=h", "b: serial=p hostname=g"], "a0 b0"),
        ("a weaker key", &["a: serial=p mac=m", "b: serial=p mac=m", "b: serial=p mac=n"], "a0 b0"),
        ("a lost key", &["a: serial=p, hostname=h", "b: serial=p hostname=h", "b: hostname=h"], "a0 b0, a1"),
        ("the only record", &["a: serial=p", "b: serial=q", "b: serial=p"], "a0, b0"),
        (
            "no cause to look",
            &["a: hostname=h", "b: mac=m hostname=h", "c: mac=m hostname=g, hostname=g", "b: mac=m hostname=h"],
            "a0 b0, c0, c1",
        ),
    ] {
        let shown = groups(&play(steps)).iter().map(|group| group.iter().join(" ")).join(", ");
        assert_eq!(shown, expected, "{story}");
    }
}

#[test]
fn a_move_takes_parts_and_all_relations_along_and_is_no_removal() {
    let host = |serial: &str| {
        let disk = ci("disk", "name=sda site=m").by(IdMethod::part_of("0", "has", &["name"]));
        payload([machine("b", 0, &format!("serial={serial} site=m")), disk], &["0 has disk"]).scoped(&["m"])
    };
    let caller =
        payload([ci("app", "name=app site=n"), ci("0", "id_b=0").by(by("id_b"))], &["app calls 0"]).scoped(&["n"]);
    let mut world = play(&["a: serial=p"]);
    send(&mut world, "b", &host("p"));
    send(&mut world, "b", &caller);
    send(&mut world, "b", &host("p"));

    let removal_limits = vec![Limit::of_covered(RemovalLimit::Percent(0.0))];
    let plan = send_with(&mut world, "b", &host("q"), Guards { removal_limits, ..Guards::default() });
    assert_eq!(plan.moves[0].reason, "its serial has changed, and differs from that of another record there");
    assert_eq!(
        world.show("b"),
        ["2: name=sda site=m", "3: name=app site=n", "4: id_b=0 serial=q site=m", "3 calls 4", "4 has 2"]
    );
    assert_eq!(world.show("a"), ["1: id_a=0 serial=p"]);
}

#[test]
fn what_an_id_method_across_layers_has_joined_stays() {
    let by_tag =
        |layer: &str, serial: &str| payload([machine(layer, 0, &format!("tag=t serial={serial}")).by(by("tag"))], &[]);
    // Whichever came first, and whichever changes.
    for (first, changed) in [("a", "a"), ("a", "b"), ("b", "b")] {
        let mut world = World::default();
        for layer in [first, "a", "b"] {
            send(&mut world, layer, &by_tag(layer, "p"));
        }
        assert!(send(&mut world, changed, &by_tag(changed, "q")).moves.is_empty());
    }
}

#[test]
fn keys_veto_the_return_of_a_remembered_ci() {
    for (returning, ci) in [("serial=p hostname=g", 7), ("hostname=h", 7), ("serial=q hostname=h", 1)] {
        let mut world = World::default();
        world.remembered.records.insert(CiId(7), machine("a", 0, "serial=p hostname=h").attributes.valid);
        assert_eq!(send(&mut world, "a", &payload([machine("a", 0, returning)], &[])).targets(), [ci], "{returning}");
    }
}

#[test]
fn a_changing_fleet_is_joined_as_the_model_says() {
    let mut moves = 0;
    for seed in 0..200 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut world, mut model) = (World::default(), Fleet::default());
        let mut last: BTreeMap<&str, Payload> = BTreeMap::new();
        for _ in 0..14 {
            let layer = pick(rng, &LAYERS);
            let payload =
                last.get(layer).filter(|_| rng.random()).cloned().unwrap_or_else(|| random_machines(rng, layer));
            moves += send(&mut world, layer, &payload).moves.len();
            model.ingest(layer, &payload);
            assert_eq!(groups(&world), model.groups(), "seed {seed}");
            last.insert(layer, payload);
        }
    }
    assert!(moves > 300, "{moves}");
}

#[test]
fn moves_lose_nothing_and_come_to_rest_within_two_rounds() {
    let mut late_moves = 0;
    for seed in 0..200 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut world = World::default();
        let mut last = BTreeMap::new();
        for layer in LAYERS.repeat(3) {
            let payload = random_machines(rng, layer);
            send(&mut world, layer, &payload);
            let mut alone = World::default();
            send(&mut alone, layer, &payload);
            assert_eq!(statements(&world.content(layer)), statements(&alone.content(layer)), "seed {seed}");
            last.insert(layer, payload);
        }
        for round in 1..=3 {
            for (layer, payload) in last.iter().sample(rng, LAYERS.len()) {
                let plan = send(&mut world, layer, payload);
                assert!(round <= 2 || plan.delta.is_empty(), "seed {seed}");
                late_moves += plan.moves.len();
            }
        }
    }
    assert!(late_moves > 5, "{late_moves}");
}

#[test]
fn a_record_without_keys_that_came_by_its_id_method_vetoes_nothing() {
    let mut world = play(&["a: name=h serial=p"]);
    send(&mut world, "b", &payload([ci("scan", "name=h serial=p")], &[]));
    assert!(send(&mut world, "a", &payload([machine("a", 0, "name=h serial=q")], &[])).moves.is_empty());
}

#[test]
fn a_prompt_waits_for_an_ingest_that_can_follow_it() {
    let mut world = play(&["a: serial=p hostname=h", "b: serial=p mac=m", "c: mac=m hostname=h", "b: serial=q mac=m"]);
    let again = payload([machine("c", 0, "mac=m hostname=h")], &[]);
    send(&mut world, "c", &payload([machine("c", 0, "state=up").keys("")], &[]).patch());
    world.ingest_into("c", &["c"], &again, Guards::default()).unwrap();
    assert_eq!(send(&mut world, "c", &again).moves.len(), 1);
}

#[test]
fn a_move_that_an_id_method_would_undo_does_not_hold_up_the_others() {
    let host = |layer: &str, serial: &str, disk: &str| {
        let part =
            ci("disk", &format!("name=sda serial={disk}")).by(IdMethod::part_of("0", "has", &["name"])).keys("serial");
        payload([machine(layer, 0, &format!("serial={serial}")), part], &["0 has disk"])
    };
    let mut world = World::default();
    send(&mut world, "c", &host("c", "q", "new"));
    send(&mut world, "a", &payload([machine("a", 0, "serial=p"), machine("a", 1, "serial=old")], &[]));
    send(&mut world, "b", &host("b", "p", "old"));
    let moves = send(&mut world, "b", &host("b", "q", "other")).moves;
    assert_eq!(moves.iter().map(|each| (each.position, each.to)).collect_vec(), [(0, CiId(1))]);
}
