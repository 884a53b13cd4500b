//! What holds for every payload.

use std::sync::Arc;

use itertools::Itertools;
use rand::prelude::*;
use stratigraph_model::{Content, EdgeNames, Message, Record, Relation, SameTargetHandling};

use super::oracle::{self, Answer, Graph};
use crate::Guards;
use crate::testing::*;

#[test]
fn the_layer_equals_the_payload_and_no_other_layer_changes() {
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut world = World::default();
        for _ in 0..8 {
            let ((layer, reads), payload, mut expected) =
                (random_layers(rng), random_payload(rng), world.layers.clone());
            let plan = world.ingest_into(layer, &reads, &payload, Guards::default()).unwrap();
            let has_unknown =
                |relation: &Relation| relation.attributes().is_some_and(|it| it.unknown_names().count() > 0);
            if payload.cis.iter().any(|it| !it.attributes.flaws.is_empty()) || payload.relations.iter().any(has_unknown)
            {
                continue;
            }

            let placed =
                payload.cis.iter().zip(&plan.placements).filter_map(|(it, at)| Some((at.ci?, it))).collect_vec();
            let target = |temp_id| placed.iter().find(|(_, it)| it.temp_id == temp_id).map(|(ci, _)| *ci);
            let by_ci = placed.iter().map(|(ci, it)| (*ci, &it.attributes.valid)).into_group_map();
            let records =
                by_ci.into_iter().map(|(ci, all)| (ci, Record::overlay(all))).filter(|(_, it)| !it.is_empty());
            // Of two that are the same, the first counts.
            let edges = payload.relations.iter().rev().filter_map(|it| {
                Some((it.between(target(&it.from)?, target(&it.to)?, &mut EdgeNames::default()), it.record()))
            });
            expected.insert(layer.to_owned(), Content { records: records.collect(), edges: edges.collect() });
            assert_eq!(world.layers, expected, "seed {seed}");
        }
    }
}

#[test]
fn the_planner_gives_what_the_plain_model_gives() {
    for seed in 0..400 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut world = World::default();
        for step in 0..16 {
            let (layer, reads) = random_layers(rng);
            let payload = if rng.random_bool(0.2) { random_payload(rng) } else { random_partial_payload(rng) };
            let Ok(settled) = payload.settled() else { continue };
            let graphs = reads.iter().map(|id| (*id != layer).then(|| Graph::of(&world.content(id)))).collect_vec();
            let views = graphs.iter().map(Option::as_ref).collect_vec();
            let expected =
                oracle::ingest(&Graph::of(&world.content(layer)), &views, &settled, world.created as i64 + 1);

            let answer = world.ingest_into(layer, &reads, &payload, Guards::default()).map(|plan| Answer {
                layer: Graph::of(&world.content(layer)),
                placements: plan.placements.iter().map(|it| (it.outcome, it.ci.map(|ci| ci.0))).collect(),
                issues: plan.issues.into_iter().map(|issue| (issue.kind.into(), issue.subject)).collect(),
            });
            assert_eq!(answer.map_err(|error| error.code), expected, "seed {seed}, step {step}: {payload:?}");
        }
    }
}

/// No guard is needed for that: such candidates find their own CIs again.
#[test]
fn a_repeat_changes_nothing_if_candidates_write_what_they_match_by() {
    for seed in 0..300 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut world = World::default();
        for _ in 0..6 {
            let mut payload = random_payload(rng);
            let same = pick(rng, &[SameTargetHandling::Drop, SameTargetHandling::Evade, SameTargetHandling::Merge]);
            let method = by(pick(rng, &["name", "serial site"]));
            for candidate in Arc::make_mut(&mut payload.cis) {
                *candidate = candidate.clone().by(method.clone()).same(same).missing(Default::default());
            }
            world.ingest(&payload);
            assert!(world.ingest(&payload).delta.is_empty(), "seed {seed}");
        }
    }
}

#[test]
fn many_candidates_on_one_value_each_find_their_own_ci_again() {
    let clones =
        payload((0..20_000).map(|i| ci(&i.to_string(), &format!("name=a n={i}")).same(SameTargetHandling::Evade)), &[]);
    let mut world = World::default();
    assert_eq!(world.ingest(&clones).delta.created.len(), 20_000);
    assert!(world.ingest(&clones).delta.is_empty());
}

/// An ID in a message's plain text could not be concealed from a reader who may not know its CI.
#[test]
fn each_ci_in_a_message_is_a_mention() {
    let mut mentions = 0;
    for seed in 0..100 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut world = World::default();
        for _ in 0..16 {
            let (layer, reads) = random_layers(rng);
            let payload = if rng.random() { random_payload(rng) } else { random_partial_payload(rng) };
            let guards = Guards { strict: rng.random_bool(0.2), needs_a_ci: rng.random_bool(0.2), ..Guards::default() };
            let messages = match world.ingest_into(layer, &reads, &payload, guards) {
                Ok(plan) => plan.issues.into_iter().map(|issue| issue.message).collect(),
                Err(error) => vec![error.message()],
            };
            for message in messages {
                let written = Message::of_foreign_text(&message.text());
                assert_eq!(message.cis().collect_vec(), written.cis().collect_vec(), "seed {seed}");
                mentions += message.cis().count();
            }
        }
    }
    assert!(mentions > 100);
}
