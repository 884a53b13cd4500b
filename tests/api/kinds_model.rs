//! The typed API against a plain model of a field's value, over seeded random layers, masks and times.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::*;

const KINDS: &str = "kinds:
  Host:
    where: { attribute: { name: role, equals: host } }
    fields:
      key: {}
      ram: { type: Int, from: [mb, { name: gb, times: 1024 }] }
      ramByC: { type: Int, from: [mb, { name: gb, times: 1024 }], layers: [c] }
    relations:
      uses: { predicate: uses, kind: Host }";
const LAYERS: [&str; 3] = ["a", "b", "c"];
/// The manual layer.
const MANUAL: &str = "a";
const MASK: &str = "(mask)";
const CIS: usize = 8;

#[derive(Clone, Default)]
struct Layer {
    /// By CI and name.
    attributes: BTreeMap<(usize, &'static str), &'static str>,
    uses: Vec<(usize, usize)>,
}

/// The layers of a view, the highest first.
struct View<'a>(Vec<(&'static str, &'a Layer)>);

impl Layer {
    fn random(rng: &mut StdRng) -> Self {
        let choices: [(&str, &[&str]); 3] = [
            ("role", &["host", "host", "host", "other", MASK]),
            ("mb", &["512", "2048", "lots", MASK]),
            ("gb", &["1", "2", MASK]),
        ];
        let mut layer = Self::default();
        for ci in 0..CIS {
            for (name, values) in choices {
                layer.attributes.extend(rng.random_bool(0.5).then(|| ((ci, name), *values.choose(rng).unwrap())));
            }
            layer.uses.extend(rng.random_bool(0.4).then(|| (ci, (ci + rng.random_range(1..CIS)) % CIS)));
        }
        layer
    }

    fn to_input(&self) -> Value {
        let attribute = |name: &str, text: &str| match text {
            MASK => json!({"name": name, "value": {"type": "MASK", "values": []}}),
            _ => json!({"name": name, "value": {"values": [text]}}),
        };
        let candidate = |ci: usize| {
            let own = self
                .attributes
                .iter()
                .filter(|((owner, _), _)| *owner == ci)
                .map(|((_, name), text)| attribute(name, text));
            let attributes: Value = own.chain([attribute("key", &ci.to_string())]).collect();
            json!({"tempID": ci.to_string(), "idMethod": {"byAttribute": {"names": ["key"]}}, "attributes": attributes})
        };
        let relations: Value =
            self.uses.iter().map(|(from, to)| relation(&from.to_string(), "uses", &to.to_string())).collect();
        json!({"readLayers": ["*"], "maxRemovalPercent": 100, "cis": (0..CIS).map(candidate).collect::<Value>(), "relations": relations})
    }
}

impl View<'_> {
    fn is_host(&self, ci: usize) -> bool {
        self.0.iter().find_map(|(_, layer)| layer.attributes.get(&(ci, "role"))) == Some(&"host")
    }

    fn ram(&self, ci: usize, preferred: Option<&str>) -> Option<i64> {
        let mut layers = self.0.clone();
        if let Some(place) = layers.iter().position(|(id, _)| Some(*id) == preferred) {
            let is_manual_above = layers[..place].iter().any(|(id, _)| *id == MANUAL);
            layers.sort_by_key(|(id, _)| (!(is_manual_above && *id == MANUAL), Some(*id) != preferred));
        }
        let said = |layer: &Layer| {
            [("mb", 1), ("gb", 1024)]
                .into_iter()
                .find_map(|(name, factor)| Some((*layer.attributes.get(&(ci, name))?, factor)))
        };
        let (text, factor) = layers.iter().find_map(|(_, layer)| said(layer))?;
        text.parse::<i64>().ok().map(|number| number * factor)
    }

    fn uses(&self, ci: usize) -> Vec<usize> {
        let is_used = |to: &usize| self.is_host(*to) && self.0.iter().any(|(_, layer)| layer.uses.contains(&(ci, *to)));
        (0..CIS).filter(is_used).collect()
    }

    fn answers(&self) -> Value {
        let hosts: Vec<usize> = (0..CIS).filter(|ci| self.is_host(*ci)).collect();
        let keys =
            |cis: &[usize]| json!({"nodes": cis.iter().map(|ci| json!({"key": ci.to_string()})).collect::<Value>()});
        let passing = |test: &dyn Fn(usize) -> bool| hosts.iter().copied().filter(|ci| test(*ci)).collect::<Vec<_>>();
        let node = |ci: &usize| json!({"key": ci.to_string(), "ram": self.ram(*ci, None), "ramByC": self.ram(*ci, Some("c")), "uses": keys(&self.uses(*ci))});
        let is_large = |ci: usize| self.ram(ci, None).is_some_and(|ram| ram >= 1024);

        let mut sorted = passing(&|ci| self.ram(ci, Some("c")).is_some());
        sorted.sort_by_key(|ci| self.ram(*ci, Some("c")));
        let mut groups: BTreeMap<i64, usize> = BTreeMap::new();
        hosts.iter().filter_map(|ci| self.ram(*ci, None)).for_each(|ram| *groups.entry(ram).or_default() += 1);
        json!({
            "all": {"nodes": hosts.iter().map(node).collect::<Value>()},
            "large": keys(&passing(&is_large)),
            "unknown": keys(&passing(&|ci| self.ram(ci, None).is_none())),
            "sorted": keys(&sorted),
            "related": keys(&passing(&|ci| !self.uses(ci).into_iter().any(is_large))),
            "groups": {"nodes": groups.iter().map(|(ram, count)| json!({"key": {"ram": ram}, "count": count})).collect::<Value>()},
        })
    }
}

const QUESTIONS: &str = "{
    all: hosts(VIEW) { nodes { key ram ramByC uses { nodes { key } } } }
    large: hosts(VIEW, where: { ram: { gte: 1024 } }) { nodes { key } }
    unknown: hosts(VIEW, where: { ram: { isNull: true } }) { nodes { key } }
    sorted: hosts(VIEW, where: { ramByC: { isNull: false } }, orderBy: { field: ramByC }) { nodes { key } }
    related: hosts(VIEW, where: { uses: { none: { ram: { gte: 1024 } } } }) { nodes { key } }
    groups: hostGroups(VIEW, by: ram, where: { not: { ram: { isNull: true } } }) { nodes { key { ram } count } }
}";

#[test]
fn typed_answers_equal_those_of_a_plain_model() {
    for seed in 0..3 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let cached = Server::start();
        let uncached = cached.twin(&["--cache", "0"]);
        assert_eq!(cached.cli(&["kind", "save", "-"], KINDS).err, "");
        let set_manual = |manual: bool| {
            cached
                .query(&format!(r#"mutation {{ upsertLayer(input: {{id: "{MANUAL}", manual: {manual}}}) {{ id }} }}"#))
        };
        let mut layers: BTreeMap<&str, Layer> = BTreeMap::new();
        let mut past = Vec::new();
        for step in 0..15 {
            let (id, layer) = (LAYERS.get(step).unwrap_or_else(|| LAYERS.choose(rng).unwrap()), Layer::random(rng));
            // A manual layer takes no ingest.
            set_manual(false);
            let changeset = cached.ingest(id, layer.to_input())["changeset"]["id"].take();
            layers.insert(id, layer);
            set_manual(true);
            past.push((format!("asOf: {{ changeset: {changeset} }}"), layers.clone()));

            for (moment, then) in [&(String::new(), layers.clone()), past.choose(rng).unwrap()] {
                let mut view: Vec<_> = then.iter().map(|(id, layer)| (*id, layer)).collect();
                view.shuffle(rng);
                view.truncate(rng.random_range(1..=3));
                let arguments = format!("layers: {:?} {moment}", view.iter().map(|(id, _)| id).collect::<Vec<_>>());
                for server in [&cached, &uncached] {
                    let answers = server.typed(&QUESTIONS.replace("VIEW", &arguments));
                    assert_eq!(answers, View(view.clone()).answers(), "seed {seed}, step {step}, {arguments}");
                }
            }
        }
    }
}
