//! The rules of `docs/identity.md` as a slow, plain model, for whole ingests of records that have IDs of their own
//! and one value for each key. It shares no code with the planner.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use stratigraph_model::Payload;

/// Strongest first. The last is a name.
const KEYS: [&str; 3] = ["serial", "mac", "hostname"];
const NAME: usize = 2;

type Values = [Option<String>; 3];

#[derive(Clone)]
struct Row {
    layer: String,
    id: String,
    values: Values,
    ci: usize,
    /// How many departures in a row have led to its being looked at again.
    prompt: Option<u8>,
}

/// A record that looks for a CI.
struct Seeker {
    id: String,
    values: Values,
    home: Option<usize>,
    /// It stays unless one of its first so many keys finds a CI.
    only_by: Option<usize>,
    is_changed: bool,
}

#[derive(Default)]
pub struct Fleet {
    rows: Vec<Row>,
    cis: usize,
}

struct Ingest<'a> {
    fleet: &'a mut Fleet,
    layer: &'a str,
    sent: BTreeMap<String, Values>,
}

impl Fleet {
    /// Each CI, as the layers and IDs of its records.
    pub fn groups(&self) -> BTreeSet<BTreeSet<String>> {
        let by_ci = self.rows.iter().map(|row| (row.ci, format!("{}{}", row.layer, row.id))).into_group_map();
        by_ci.into_values().map(BTreeSet::from_iter).collect()
    }

    pub fn ingest(&mut self, layer: &str, payload: &Payload) {
        let sent = payload.cis.iter().map(|candidate| {
            let values = KEYS.map(|key| candidate.attributes.valid.scalar(key).map(str::to_lowercase));
            (candidate.temp_id.to_string(), values)
        });
        Ingest { fleet: self, layer, sent: sent.collect() }.run();
    }

    fn new_ci(&mut self) -> usize {
        self.cis += 1;
        self.cis
    }
}

/// `None` unless both sides have the key.
fn agrees(values: &Values, others: &[&Row], key: usize) -> Option<bool> {
    let theirs = others.iter().filter_map(|row| row.values[key].as_ref()).collect_vec();
    values[key].as_ref().filter(|_| !theirs.is_empty()).map(|ours| theirs.contains(&ours))
}

impl Ingest<'_> {
    fn run(self) {
        let layer = self.layer;
        let leavers = self.fleet.rows.iter().filter_map(|row| self.leaver(row)).collect_vec();
        for row in self.fleet.rows.iter_mut().filter(|row| row.layer == layer) {
            row.values = self.sent.get(&row.id).unwrap_or(&row.values).clone();
        }
        let mut departures: BTreeMap<usize, u8> = BTreeMap::new();
        let seekers = self.newcomers().into_iter().chain(leavers).collect_vec();
        let found = self.join(&seekers);
        let mut arrivals = Vec::new();
        for seeker in &seekers {
            let Some(home) = seeker.home else { continue };
            let to = found.get(&seeker.id).copied().or_else(|| seeker.only_by.is_none().then(|| self.fleet.new_ci()));
            let row = self.fleet.rows.iter_mut().find(|row| row.layer == layer && row.id == seeker.id).unwrap();
            if let Some(to) = to.filter(|to| *to != home) {
                departures.insert(home, if seeker.is_changed { 1 } else { row.prompt.unwrap() + 1 });
                row.ci = to;
                arrivals.push(to);
            }
        }
        // A record that arrives takes the place of one that was about to go.
        self.fleet
            .rows
            .retain(|row| row.layer != layer || self.sent.contains_key(&row.id) || !arrivals.contains(&row.ci));

        let newcomers = self.newcomers();
        let found = self.join(&newcomers);
        for row in self.fleet.rows.extract_if(.., |row| row.layer == layer && !self.sent.contains_key(&row.id)) {
            departures.extend((!found.values().contains(&row.ci)).then_some((row.ci, 1)));
        }
        for Seeker { id, values, .. } in newcomers {
            let ci = found.get(&id).copied().unwrap_or_else(|| self.fleet.new_ci());
            self.fleet.rows.push(Row { layer: layer.to_owned(), id, values, ci, prompt: None });
        }
        for row in &mut self.fleet.rows {
            let raised = departures.get(&row.ci).copied().filter(|depth| *depth <= 2);
            row.prompt = row.prompt.into_iter().chain(raised).min().filter(|_| row.layer != layer);
        }
    }

    fn newcomers(&self) -> Vec<Seeker> {
        let is_new = |id: &String| !self.fleet.rows.iter().any(|row| row.layer == self.layer && row.id == *id);
        let new = self.sent.iter().filter(|(id, _)| is_new(id));
        new.map(|(id, values)| Seeker {
            id: id.clone(),
            values: values.clone(),
            home: None,
            only_by: None,
            is_changed: true,
        })
        .collect()
    }

    fn leaver(&self, row: &Row) -> Option<Seeker> {
        let sent = self.sent.get(&row.id).filter(|_| row.layer == self.layer)?;
        let known: Values = std::array::from_fn(|key| sent[key].clone().or(row.values[key].clone()));
        let company = self.fleet.rows.iter().filter(|it| it.ci == row.ci && it.layer != self.layer).collect_vec();
        let is_changed = known != row.values;
        if company.is_empty() || !is_changed && row.prompt.is_none() {
            return None;
        }
        let stronger = (0..KEYS.len()).take_while(|key| agrees(&known, &company, *key) != Some(true)).count();
        let is_the_same_machine = (0..NAME).any(|key| known[key].is_some() && known[key] == row.values[key]);
        let vetoes = |key: usize| {
            known[key] != row.values[key]
                && agrees(&known, &company, key) == Some(false)
                && !(key == NAME && is_the_same_machine)
        };
        let only_by = (!(0..stronger).any(vetoes)).then_some(stronger);
        (stronger > 0).then(|| Seeker {
            id: row.id.clone(),
            values: sent.clone(),
            home: Some(row.ci),
            only_by,
            is_changed,
        })
    }

    /// For the ID of each seeker that finds a CI, that CI.
    fn join(&self, seekers: &[Seeker]) -> BTreeMap<String, usize> {
        let is_seeking = |row: &Row| row.layer == self.layer && seekers.iter().any(|seeker| seeker.id == row.id);
        let rows = self.fleet.rows.iter().filter(|row| !is_seeking(row)).collect_vec();
        let mut found: BTreeMap<String, usize> = BTreeMap::new();
        for key in 0..KEYS.len() {
            let has_left =
                |id: &String| found.contains_key(id) || seekers.iter().any(|it| it.id == *id && it.only_by.is_none());
            let is_free = |ci: &usize| {
                let mut own = self.fleet.rows.iter().filter(|row| row.layer == self.layer && row.ci == *ci);
                !found.values().contains(ci) && own.all(|row| !self.sent.contains_key(&row.id) || has_left(&row.id))
            };
            let waiting =
                seekers.iter().filter(|it| !found.contains_key(&it.id) && it.only_by.is_none_or(|keys| key < keys));
            let wishes = waiting
                .filter_map(|it| Some((it.id.clone(), self.only_fit(it, key, &rows).filter(is_free)?)))
                .collect_vec();
            found.extend(
                wishes.iter().filter(|(_, ci)| wishes.iter().filter(|wish| wish.1 == *ci).count() == 1).cloned(),
            );
        }
        found
    }

    fn only_fit(&self, seeker: &Seeker, key: usize, rows: &[&Row]) -> Option<usize> {
        let value = seeker.values[key].as_ref()?;
        if self.other_candidates_with(seeker, key, value) > 0 {
            return None;
        }
        let has_company = |ci: &usize| rows.iter().any(|row| row.ci == *ci && row.layer != self.layer);
        let cis = rows.iter().filter(|row| row.values[key].as_ref() == Some(value)).map(|row| row.ci).unique();
        let cis = cis.filter(|ci| seeker.only_by.is_none() || has_company(ci));
        cis.filter(|ci| !self.is_contradicted(seeker, key, *ci, rows)).exactly_one().ok()
    }

    fn is_contradicted(&self, seeker: &Seeker, found_by: usize, ci: usize, rows: &[&Row]) -> bool {
        let there = rows.iter().copied().filter(|row| row.ci == ci).collect_vec();
        let differing = (0..KEYS.len()).filter(|key| agrees(&seeker.values, &there, *key) == Some(false)).collect_vec();
        let belongs_to_one_other = |key: usize, value: &String| {
            let others = rows.iter().filter(|row| row.ci != ci && Some(row.ci) != seeker.home);
            let layers = others.filter(|row| row.values[key].as_ref() == Some(value)).counts_by(|row| &row.layer);
            layers.into_values().chain([self.other_candidates_with(seeker, key, value)]).max() == Some(1)
        };
        let has_rival = |key: &usize| {
            let all = there.iter().map(|row| &row.values).chain([&seeker.values]);
            all.filter_map(|values| values[*key].as_ref()).any(|value| belongs_to_one_other(*key, value))
        };
        differing.iter().any(|key| *key < found_by) || differing.iter().any(has_rival) || differing.len() == 2
    }

    fn other_candidates_with(&self, seeker: &Seeker, key: usize, value: &String) -> usize {
        self.sent.iter().filter(|(id, values)| **id != seeker.id && values[key].as_ref() == Some(value)).count()
    }
}
