//! Short ways to write payloads, layers held in memory, and random payloads.

#![allow(clippy::unwrap_used, reason = "a test whose helper fails has failed")]

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DurationRound, TimeDelta, Utc};
use itertools::Itertools;
use rand::prelude::*;
use stratigraph_model::*;
use strum::VariantArray;

use crate::{
    Claim, Decisions, Foresight, Guards, Moves, OtherClaims, Outline, Plan, Prompts, ReadLayer, Snapshot, Standing,
    key_changes, place, place_with_moves,
};

pub const LAYERS: [&str; 3] = ["a", "b", "c"];

/// `name=text`, `name=#integer`, `name=!` for a mask, `name=[a,b]`, `name=` for null, or `name=?` to keep it.
/// `predicate=?relations` and `predicate=?children` keep those.
pub fn attributes(text: &str) -> Attributes {
    let mut builder = AttributesBuilder::default();
    for (name, value) in text.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        match (value.strip_prefix('#'), value.strip_prefix('[')) {
            _ if value == "!" => builder.add(name, ValueType::Mask, false, &[""]),
            _ if value.is_empty() => builder.add_null(name),
            _ if value == "?" => builder.keep(name),
            _ if value == "?relations" => builder.keep_relations(name),
            _ if value == "?children" => builder.keep_children(name),
            (Some(number), _) => builder.add(name, ValueType::Integer, false, &[number]),
            (_, Some(items)) => {
                builder.add(name, ValueType::Text, true, &items.split_terminator([',', ']']).collect_vec())
            }
            _ => builder.add(name, ValueType::Text, false, &[value]),
        }
    }
    builder.finish()
}

/// A candidate that is matched by its own `name`.
pub fn ci(temp_id: &str, text: &str) -> Candidate {
    Candidate::new(temp_id, by("name"), attributes(text))
}

pub fn by(names: &str) -> IdMethod {
    IdMethod::Attribute(names.split_whitespace().map(Name::from).collect(), Comparison::default())
}

pub fn by_data(name: &str, value: &str) -> IdMethod {
    IdMethod::Data(vec![(name.into(), Given::new(name, ValueType::Text, false, &[value]))], Comparison::default())
}

pub fn related(temp_id: &str, predicate: &str, direction: Direction) -> IdMethod {
    IdMethod::Related { temp_id: temp_id.into(), predicate: predicate.into(), direction }
}

/// The gap of the CIs that have this value stored.
pub fn unread_cis(attribute: &str, value: &str) -> Gap {
    Unread::Cis { attribute: attribute.into(), values: vec![value.into()] }.into()
}

/// Each relation is `from predicate to`, and then any [`attributes`]. The predicate has a `-` before it for a removal,
/// and a key after a `#`.
pub fn payload(cis: impl IntoIterator<Item = Candidate>, relations: &[&str]) -> Payload {
    let relation = |text: &&str| {
        let (from, name, to) = text.split(' ').next_tuple().unwrap();
        let (predicate, key) = name.split_once('#').unwrap_or((name, ""));
        let relation = Relation::new(from, predicate.trim_start_matches('-'), to).with_details(key, attributes(text));
        Relation { is_removal: predicate.starts_with('-'), ..relation }
    };
    Payload::new(cis.into_iter().collect(), relations.iter().map(relation).collect())
}

/// Changes one thing of a payload.
pub trait PayloadBuilder: Sized {
    /// Scopes it by `site`: to these values, or without any to its own labels.
    fn scoped(self, values: &[&str]) -> Self;
    /// As the service hands it to the planner.
    fn settled(&self) -> Result<Self>;
    fn patch(self) -> Self;
    fn observed(self, ago: TimeDelta) -> Self;
}

impl PayloadBuilder for Payload {
    fn scoped(mut self, values: &[&str]) -> Self {
        self.coverage.extent = Extent::Scope(Scope::new("site", (!values.is_empty()).then(|| values.iter().copied())));
        self
    }

    fn settled(&self) -> Result<Self> {
        let mut payload = self.clone();
        payload.check()?;
        payload.settle();
        Ok(payload)
    }

    fn patch(mut self) -> Self {
        self.coverage.extent = Extent::Patch;
        self
    }

    fn observed(self, ago: TimeDelta) -> Self {
        Self { observed_at: Some(Utc::now().duration_trunc(TimeDelta::minutes(1)).unwrap() - ago), ..self }
    }
}

/// Changes one thing of a candidate.
pub trait CandidateBuilder: Sized {
    fn by(self, id_method: IdMethod) -> Self;
    fn same(self, same_target: SameTargetHandling) -> Self;
    fn keys(self, names: &str) -> Self;
    fn removed(self) -> Self;
    fn missing(self, no_target: NoTargetHandling) -> Self;
}

impl CandidateBuilder for Candidate {
    fn by(self, id_method: IdMethod) -> Self {
        Self { id_method, ..self }
    }

    fn same(self, same_target: SameTargetHandling) -> Self {
        Self { same_target, ..self }
    }

    fn keys(self, names: &str) -> Self {
        Self { keys: names.split_whitespace().map(Name::from).collect(), ..self }
    }

    fn removed(self) -> Self {
        Self { is_removal: true, ..self }
    }

    fn missing(self, no_target: NoTargetHandling) -> Self {
        Self { no_target, ..self }
    }
}

/// Layers in memory, whose CIs are numbered from 1.
#[derive(Clone, Default)]
pub struct World {
    pub layers: BTreeMap<String, Content>,
    pub remembered: Content,
    pub created: usize,
    pub creators: BTreeMap<CiId, String>,
    pub notes: BTreeMap<String, KeyNotes>,
    pub prompts: BTreeMap<String, Prompts>,
    pub claims: BTreeMap<String, Vec<(Topic, Claim)>>,
    /// For the next ingest alone.
    pub foresight: Option<Arc<Foresight>>,
}

impl World {
    /// Ingests into layer `a`, which reads itself.
    pub fn ingest(&mut self, payload: &Payload) -> Plan {
        self.ingest_into("a", &["a"], payload, Guards::default()).unwrap()
    }

    pub fn ingest_into(&mut self, layer: &str, reads: &[&str], payload: &Payload, guards: Guards) -> Result<Plan> {
        let read = |id: &&str| if *id == layer { ReadLayer::Own } else { ReadLayer::Source(self.content(id)) };
        let snapshot = Snapshot {
            stored: self.content(layer),
            read_layers: reads.iter().map(read).collect(),
            named: Default::default(),
            common_values: Default::default(),
            remembered: self.remembered.clone(),
            first_new: CiId(1).plus(self.created),
            has_whole_layer: true,
            foresight: self.foresight.take(),
            scope_attributes: Default::default(),
            coined_names: Default::default(),
            prompts: self.prompts.get(layer).cloned().unwrap_or_default(),
        };
        let payload = &payload.settled()?;
        let outline = Outline::of(payload);
        let mut placed = place(&snapshot, payload, &outline)?;
        if !placed.restless_cis().is_empty() {
            let read_notes = reads.iter().map(|id| self.notes_of(id)).collect();
            let own_cis = self.creators.iter().filter(|(_, each)| *each == layer).map(|(ci, _)| *ci).collect();
            let standing =
                Standing { own_notes: self.notes_of(layer), read_notes, decisions: Decisions::default(), own_cis };
            placed = place_with_moves(&snapshot, payload, &outline, &standing)?;
        }
        if let Some(label) = payload.coverage.scope().and_then(Scope::only_topic) {
            let all = self.claims.get(layer).cloned().unwrap_or_default();
            let (own, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(each, _)| *each == label);
            placed.note_claims(label, &own.into_iter().map(|(_, claim)| claim).collect_vec());
            let described = others.iter().map(|(_, claim)| match claim {
                Claim::Ci(_, description) | Claim::Relation(_, description) => (claim.topic(), description.clone()),
            });
            let descriptions = described.into_group_map().into_iter().collect();
            let topics = others.iter().map(|(_, claim)| claim.topic()).collect();
            placed.note_other_claims(OtherClaims { topics, descriptions });
        }
        let plan = placed.plan(&snapshot, payload, &outline, &guards)?;
        plan.refusal.clone().map_or(Ok(()), Err)?;
        self.note(layer, payload, &plan);
        self.created = plan.delta.created.last().map_or(self.created, |last| last.0 as usize);
        apply(self.layers.entry(layer.to_owned()).or_default(), &plan.delta);
        Ok(plan)
    }

    /// Keeps what the store keeps beside a layer.
    fn note(&mut self, layer: &str, payload: &Payload, plan: &Plan) {
        self.creators.extend(plan.delta.created.iter().map(|ci| (*ci, layer.to_owned())));
        let notes = self.notes.entry(layer.to_owned()).or_default();
        let changes = key_changes(notes, &mut Vec::new(), payload, &plan.placements, Time::UNIX_EPOCH);
        notes.retain(|ci, _| !changes.removed.contains(ci));
        notes.extend(changes.set);

        let claims = self.claims.entry(layer.to_owned()).or_default();
        claims.iter_mut().for_each(|(_, claim)| *claim = claim.moved(&Moves::of(&plan.moves)));
        let changed = || plan.claims.set.iter().chain(&plan.claims.dropped);
        claims.retain(|(label, claim)| changed().all(|(each, other)| each != label || other.topic() != claim.topic()));
        claims.extend(plan.claims.set.iter().cloned());
        for (_, claim) in claims {
            let is_outdated = plan.claims.outdated.contains(&claim.topic());
            let (Claim::Ci(_, description) | Claim::Relation(_, description)) = claim;
            description.values.take_if(|_| is_outdated);
        }

        let own = self.prompts.entry(layer.to_owned()).or_default();
        *own = own.iter().filter(|(ci, _)| !plan.prompts.answered.contains(ci)).collect();
        for (other, content) in self.layers.iter().filter(|(other, _)| *other != layer) {
            for (ci, prompt) in plan.prompts.raised.iter().filter(|(ci, _)| content.records.contains_key(ci)) {
                self.prompts.entry(other.clone()).or_default().add(ci, prompt);
            }
        }
    }

    pub fn notes_of(&self, layer: &str) -> KeyNotes {
        self.notes.get(layer).cloned().unwrap_or_default()
    }

    pub fn content(&self, layer: &str) -> Content {
        self.layers.get(layer).cloned().unwrap_or_default()
    }

    /// The layer's CIs and then its relations, as text.
    pub fn show(&self, layer: &str) -> Vec<String> {
        let content = self.content(layer);
        let cis = content.records.iter().sorted_by_key(|(ci, _)| **ci);
        let edges = content.edges.iter().sorted_by_key(|(edge, _)| *edge).map(|(edge, record)| {
            format!("{} {} {} {}", edge.from.0, edge.name, edge.to.0, text_of_record(record)).trim_end().to_owned()
        });
        cis.map(|(ci, record)| format!("{}: {}", ci.0, text_of_record(record))).chain(edges).collect()
    }
}

fn text_of_record(record: &Record) -> String {
    record.attributes().map(|(name, value)| format!("{name}={}", value.items().join(","))).join(" ")
}

pub fn apply(content: &mut Content, delta: &Delta) {
    apply_to(&mut content.records, &delta.records);
    apply_to(&mut content.edges, &delta.edges);
}

fn apply_to<S: Recorded>(records: &mut Records<S>, changes: &[RecordChange<S>]) {
    for RecordChange { subject, before, after } in changes {
        assert_eq!(records.swap_remove(subject).unwrap_or_default(), *before);
        assert_ne!(before, after);
        records.extend((!after.is_empty()).then(|| (subject.clone(), after.clone())));
    }
}

const NAMES: [&str; 3] = ["name", "serial", "site"];
const PREDICATES: [&str; 2] = ["has", "runs_on"];

/// Few names and values, so that candidates collide in every way.
pub fn random_payload(rng: &mut StdRng) -> Payload {
    let count = rng.random_range(0..8);
    let temp_id = |rng: &mut StdRng, below: usize| format!("t{}", rng.random_range(0..=below));
    let cis = (0..count).map(|i| {
        let values = ["m", "m", "M", "n", "n", "1", "0", "#01", "#?", "!", "[m]", "[m,n]"];
        let text = NAMES
            .iter()
            .filter_map(|name| rng.random_bool(0.85).then_some(format!("{name}={}", pick(rng, &values))))
            .join(" ");
        let same = pick(rng, &SameTargetHandling::VARIANTS[1..]);
        let missing =
            if rng.random_bool(0.7) { NoTargetHandling::CreateNew } else { pick(rng, NoTargetHandling::VARIANTS) };
        ci(&format!("t{i}"), &text).by(random_method(rng, i, 0)).same(same).missing(missing)
    });
    let cis = Arc::new(cis.collect_vec());
    let relations = (0..rng.random_range(0..7)).map(|_| {
        let is_mask = rng.random_bool(0.15);
        let relation = Relation::new(&temp_id(rng, count), pick(rng, &PREDICATES), &temp_id(rng, count));
        let values = ["m", "n", "#1", "#?", "!", "", "?"];
        let text = ["port", "site"].map(|name| format!("{name}={}", pick(rng, &values)));
        let text = text.iter().filter(|_| !is_mask && rng.random_bool(0.4)).join(" ");
        Relation { is_mask, ..relation }.with_details(pick(rng, &["", "", "", "k", "l-1 %"]), attributes(&text))
    });
    Payload { cis, relations: Arc::new(relations.collect()), ..Payload::default() }
}

/// As [`random_payload`], but mostly a scope or a patch, and with what may stay or go by name.
pub fn random_partial_payload(rng: &mut StdRng) -> Payload {
    let mut payload = random_payload(rng);
    let is_patch = rng.random_bool(0.35);
    for candidate in Arc::make_mut(&mut payload.cis) {
        // Plain candidates let a layer grow, so that there is something to cover.
        if rng.random_bool(0.5) {
            let site = pick(rng, &["site=m", "site=n", "site=M", "", ""]);
            let text = format!("name=h{} {site} serial={}", rng.random_range(0..12), pick(rng, &["m", "n", "", "?"]));
            let unread = pick(rng, &["", "", "", "has=?relations", "has=?children"]);
            *candidate = ci(&candidate.temp_id, &format!("{text} {unread}")).same(candidate.same_target);
        }
        if rng.random_bool(0.9) {
            candidate.attributes.valid =
                candidate.attributes.valid.only(|name, value| name != "site" || !value.is_array);
        }
        candidate.is_removal = is_patch && rng.random_bool(0.2);
    }
    Arc::make_mut(&mut payload.relations).iter_mut().for_each(|it| it.is_removal = is_patch && rng.random_bool(0.3));
    let gaps = &mut payload.coverage.gaps;
    gaps.extend(rng.random_bool(0.15).then(|| unread_cis("serial", "m")));
    gaps.extend(rng.random_bool(0.15).then(|| Unread::Predicate("has".into()).into()));
    match rng.random_range(0..10) {
        _ if is_patch => payload.patch(),
        0 => payload,
        _ => payload.scoped(pick(rng, &[&[][..], &["m"], &["n"], &["M", "1"]])),
    }
}

/// A source's record, which is matched by an ID of that layer and has the keys `serial`, `mac` and `hostname`.
pub fn machine(layer: &str, id: usize, text: &str) -> Candidate {
    let name = format!("id_{layer}");
    ci(&id.to_string(), &format!("{name}={id} {text}")).by(by(&name)).keys("serial mac hostname")
}

/// Machines whose few values often collide, with some relations between them.
pub fn random_machines(rng: &mut StdRng, layer: &str) -> Payload {
    let ids = (0..10).filter(|_| rng.random_bool(0.7)).collect_vec();
    let cis = ids.iter().map(|id| {
        let mut value = |name: &str| {
            let number = if rng.random_bool(0.8) { *id } else { rng.random_range(0..10) };
            if rng.random_bool(0.6) { format!("{name}={}{number}", pick(rng, &["v", "V"])) } else { String::new() }
        };
        machine(layer, *id, &["serial", "mac", "hostname"].map(&mut value).join(" "))
    });
    let cis = cis.collect_vec();
    let pairs = ids.iter().tuple_windows().filter(|_| rng.random_bool(0.4));
    let relations = pairs.map(|(a, b)| Relation::new(&a.to_string(), "has", &b.to_string())).collect();
    Payload::new(cis, relations)
}

/// A write layer and its read layers.
pub fn random_layers(rng: &mut StdRng) -> (&'static str, Vec<&'static str>) {
    let mut reads = LAYERS.to_vec();
    reads.shuffle(rng);
    reads.truncate(rng.random_range(1..=LAYERS.len()));
    (pick(rng, &LAYERS), reads)
}

fn random_method(rng: &mut StdRng, earlier: usize, depth: usize) -> IdMethod {
    let other = format!("t{}", rng.random_range(0..earlier.max(1)));
    let names = (0..rng.random_range(1..=2)).map(|_| Name::from(pick(rng, &NAMES))).collect_vec();
    let inner =
        |rng: &mut StdRng| (0..rng.random_range(1..=3)).map(|_| random_method(rng, earlier, depth + 1)).collect();
    match rng.random_range(0..if depth < 2 { 16 } else { 10 }) {
        0..5 => IdMethod::Attribute(
            names,
            Comparison { case_insensitive: rng.random(), ignore_placeholders: rng.random_bool(0.2) },
        ),
        5 if rng.random() => IdMethod::HasItem { name: names[0].clone(), item: pick(rng, &["m", "n", "1"]).into() },
        5 => by_data(&names[0], pick(rng, &["m", "n", "1"])),
        6 => IdMethod::AttributeExists(names),
        7 | 8 => related(&other, pick(rng, &PREDICATES), pick(rng, &[Direction::Outgoing, Direction::Incoming])),
        9 => IdMethod::TempId(other.into()),
        10 => IdMethod::InOtherLayers(Box::new(random_method(rng, earlier, depth + 1))),
        14 => IdMethod::OnlyIfUnique(Box::new(random_method(rng, earlier, depth + 1))),
        15 => IdMethod::Except(Box::new([(); 2].map(|()| random_method(rng, earlier, depth + 1)))),
        11 => IdMethod::Union(inner(rng)),
        _ => IdMethod::Intersect(inner(rng)),
    }
}

pub fn pick<T: Copy>(rng: &mut StdRng, items: &[T]) -> T {
    items[rng.random_range(0..items.len())]
}

/// What a layer says, whatever the CIs' IDs.
pub fn statements(content: &Content) -> Vec<String> {
    let text = |ci: &CiId| content.record(*ci).as_packed().to_owned();
    let edges = content
        .edges
        .iter()
        .map(|(edge, record)| format!("{} {} {} {}", text(&edge.from), edge.name, text(&edge.to), record.as_packed()));
    content.records.keys().map(text).chain(edges).sorted().collect()
}

/// One site's report: its host, which runs some shared images, which have some shared packages.
pub fn random_shared_report(rng: &mut StdRng, site: &str) -> Payload {
    let names = ["i0", "i1", "p0", "p1", "p2"].into_iter().filter(|_| rng.random_bool(0.6)).collect_vec();
    let shared = names.iter().map(|name| ci(name, &format!("name={name} _shared=true")));
    let cis = shared.chain([ci("host", &format!("name={site} site={site}"))]).collect_vec();
    let images = names.iter().filter(|name| name.starts_with('i'));
    let packages = names.iter().filter(|name| name.starts_with('p'));
    let possible =
        images.clone().cartesian_product(packages).map(|(image, package)| Relation::new(image, "has", package));
    let relations = possible.chain(images.map(|image| Relation::new("host", "runs", image))).filter(|_| rng.random());
    Payload::new(cis, relations.collect()).scoped(&[site])
}

/// The [`statements`] of a layer that has just what these payloads say together.
pub fn statements_of_all<'a>(payloads: impl Iterator<Item = &'a Payload>) -> Vec<String> {
    let alone = |payload: &Payload| {
        let mut world = World::default();
        world.ingest(payload);
        statements(&world.content("a"))
    };
    payloads.flat_map(alone).sorted().dedup().collect()
}
