//! Foresight saves searches, and changes no plan.

use std::sync::Arc;

use itertools::Itertools;
use rand::prelude::*;
use stratigraph_model::{Direction, IdMethod, Payload, Relation};

use crate::placing::query::Progress;
use crate::testing::*;
use crate::{Foresight, Guards, Ingested, Outline, Plan};

/// A source that sends its whole layer `a` again and again.
#[derive(Default)]
struct Source {
    world: World,
    foresight: Option<Arc<Foresight>>,
}

impl Source {
    /// Gives the tempIDs of the candidates whose CIs were foreseen.
    fn send(&mut self, payload: &Payload, reads: &[&str]) -> Vec<String> {
        let mut without = self.world.clone();
        let expected = without.ingest_into("a", reads, payload, Guards::default());
        self.world.foresight = self.foresight.clone();
        let plan = self.world.ingest_into("a", reads, payload, Guards::default());
        assert_eq!(plan.as_ref().map(describe), expected.as_ref().map(describe), "{payload:?}");
        assert_eq!(self.world.layers, without.layers);
        let Ok(plan) = plan else { return Vec::new() };

        let outline = Arc::new(Outline::of(payload));
        let foreseen = self.foreseen(payload, &outline, &plan);
        let earlier = self.foresight.take().map(|foresight| Arc::into_inner(foresight).unwrap());
        let earlier = earlier.map(|foresight| crate::EarlierForesight { foresight, delta: plan.delta });
        let ingested = Ingested { candidates: Arc::clone(&payload.cis), outline, placements: plan.placements, earlier };
        self.foresight = Some(Arc::new(Foresight::after(ingested, &self.world.content("a"))));
        foreseen
    }

    fn foreseen(&self, payload: &Payload, outline: &Outline, plan: &Plan) -> Vec<String> {
        let named = Default::default();
        let mut progress = Progress { outline, named: &named, placements: Vec::new() };
        let mut foreseen = Vec::new();
        for (candidate, placement) in payload.cis.iter().zip(&plan.placements) {
            if self.foresight.as_ref().and_then(|foresight| foresight.target(candidate, &progress)).is_some() {
                foreseen.push(candidate.temp_id.to_string());
            }
            progress.placements.push(*placement);
        }
        foreseen
    }
}

/// All of a plan that its placing decides, and that has an order.
fn describe(plan: &Plan) -> String {
    let Plan { delta, counts, placements, joins, moves, issues, shortfall, .. } = plan;
    format!("{delta:?} {counts:?} {placements:?} {joins:?} {moves:?} {issues:?} {shortfall:?}")
}

/// Hosts, each with the port `eth0`.
fn hosts(texts: &[&str]) -> Payload {
    let mut cis = Vec::new();
    let mut relations = Vec::new();
    for (number, text) in texts.iter().enumerate() {
        let (host, port) = (format!("h{number}"), format!("p{number}"));
        let method = IdMethod::Intersect(vec![related(&host, "has", Direction::Incoming), by("port")]);
        cis.extend([ci(&host, text), ci(&port, "port=eth0").by(method)]);
        relations.push(Relation::new(&host, "has", &port));
    }
    Payload::new(cis, relations)
}

#[test]
fn only_what_has_changed_is_searched() {
    let mut source = Source::default();
    assert!(source.send(&hosts(&["name=a", "name=b"]), &["a"]).is_empty());
    assert_eq!(source.send(&hosts(&["name=a", "name=b"]), &["a"]), ["h0", "p0", "h1", "p1"]);
    assert_eq!(source.send(&hosts(&["name=a os=x", "name=b", "name=c"]), &["a"]), ["p0", "h1", "p1"]);
    // The port is as it was, but its host is another.
    assert_eq!(source.send(&hosts(&["name=a os=x", "name=d", "name=c"]), &["a"]), ["h0", "p0", "h2", "p2"]);
}

/// Changes a little, in the ways that can make an unchanged candidate find another CI.
fn mutated(last: &Payload, rng: &mut StdRng) -> Payload {
    let mut cis = last.cis.to_vec();
    let mut relations = last.relations.to_vec();
    let other = random_payload(rng);
    for _ in 0..rng.random_range(0..3) {
        let at = rng.random_range(0..cis.len().max(1));
        match (rng.random_range(0..8), other.cis.choose(rng).cloned()) {
            (0, Some(new)) => cis.insert(at, new),
            (1, Some(new)) if at < cis.len() => cis[at].attributes = new.attributes,
            (2, Some(new)) if at < cis.len() => cis[at].id_method = new.id_method,
            (3, _) if at < cis.len() => drop(cis.remove(at)),
            (4, _) if at < cis.len() => cis.swap(0, at),
            (5, _) => relations.retain(|_| rng.random_bool(0.7)),
            _ => relations.extend(other.relations.choose(rng).cloned()),
        }
    }
    Payload::new(cis, relations)
}

#[test]
fn the_plan_is_the_same_with_foresight_and_without() {
    let mut foreseen = 0;
    for seed in 0..500 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut source = Source::default();
        source.world.ingest_into("b", &["b"], &random_payload(rng), Guards::default()).unwrap();
        let mut payload = random_payload(rng);
        for _ in 0..10 {
            let reads = pick(rng, &[&["a"][..], &["a"], &["a"], &["b", "a"]]);
            foreseen += source.send(&payload, reads).len();
            payload = mutated(&payload, rng);
        }
    }
    assert!(foreseen > 1500, "{foreseen}");
}

#[test]
fn the_plan_is_the_same_for_machines_with_keys() {
    for seed in 0..200 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut source = Source::default();
        source.world.ingest_into("b", &["b"], &random_machines(rng, "b"), Guards::default()).unwrap();
        let mut cis = random_machines(rng, "a").cis.to_vec();
        for _ in 0..6 {
            let changed = random_machines(rng, "a").cis.iter().filter(|_| rng.random_bool(0.2)).cloned().collect_vec();
            cis = changed.into_iter().chain(cis).unique_by(|candidate| candidate.temp_id.clone()).collect();
            let reads = pick(rng, &[&["a"][..], &["a", "b"]]);
            source.send(&Payload::new(cis.clone(), Vec::new()), reads);
        }
    }
}
