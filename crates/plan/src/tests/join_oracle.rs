//! The rules of `docs/reference/identity.md` as a slow, plain model, for whole ingests of records that have IDs of their own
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
    /// Its CI has spoken against a record that found it.
    is_doubted: bool,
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

/// Both are by the IDs of seekers.
struct Joined {
    found: BTreeMap<String, usize>,
    /// For one that met a CI and joined none: the first that it met, if their keys spoke against the join.
    refusals: BTreeMap<String, Option<usize>>,
}

#[derive(Default)]
pub struct Fleet {
    rows: Vec<Row>,
    cis: usize,
    /// Each layer's records, letter for letter.
    last_sent: BTreeSet<(String, String)>,
}

struct Ingest<'a> {
    fleet: &'a mut Fleet,
    layer: &'a str,
    sent: BTreeMap<String, Values>,
    /// Some record is new, or differs from the stored one.
    has_news: bool,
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
        let records = payload.cis.iter().map(|it| (layer.to_owned(), it.attributes.valid.as_packed().to_owned()));
        let records: BTreeSet<_> = records.collect();
        let has_news = !records.is_subset(&self.last_sent);
        self.last_sent.retain(|(each, _)| each != layer);
        self.last_sent.extend(records);
        Ingest { fleet: self, layer, sent: sent.collect(), has_news }.run();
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
        let Joined { found, refusals } = self.join(&seekers);
        let mut doubted = Vec::new();
        let mut arrivals = Vec::new();
        for seeker in &seekers {
            let Some(home) = seeker.home else { continue };
            let to = found.get(&seeker.id).copied().or_else(|| seeker.only_by.is_none().then(|| self.fleet.new_ci()));
            let row = self.fleet.rows.iter_mut().find(|row| row.layer == layer && row.id == seeker.id).unwrap();
            if let Some(to) = to.filter(|to| *to != home) {
                departures.insert(home, if seeker.is_changed { 1 } else { row.prompt.unwrap_or(0) + 1 });
                row.ci = to;
                arrivals.push(to);
                doubted.extend(refusals.get(&seeker.id).copied().flatten());
            }
        }
        // A record that arrives takes the place of one that was about to go.
        self.fleet
            .rows
            .retain(|row| row.layer != layer || self.sent.contains_key(&row.id) || !arrivals.contains(&row.ci));

        let newcomers = self.newcomers();
        let Joined { found, refusals } = self.join(&newcomers);
        doubted.extend(refusals.into_values().flatten());
        for row in self.fleet.rows.extract_if(.., |row| row.layer == layer && !self.sent.contains_key(&row.id)) {
            departures.extend((!found.values().contains(&row.ci)).then_some((row.ci, 1)));
        }
        // New CIs are numbered in the order of the payload, which is that of the IDs.
        for Seeker { id, values, .. } in newcomers {
            let ci = found.get(&id).copied().unwrap_or_else(|| self.fleet.new_ci());
            self.fleet.rows.push(Row { layer: layer.to_owned(), id, values, ci, prompt: None, is_doubted: false });
        }
        for row in &mut self.fleet.rows {
            let raised = departures.get(&row.ci).copied().filter(|depth| *depth <= 2);
            let is_answered = row.layer == layer && (self.has_news || row.prompt.is_some());
            row.is_doubted = row.is_doubted && !is_answered || row.layer != layer && doubted.contains(&row.ci);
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
        if company.is_empty() || !is_changed && row.prompt.is_none() && !(row.is_doubted && self.has_news) {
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

    fn join(&self, seekers: &[Seeker]) -> Joined {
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
        let first_meeting = |seeker: &Seeker| {
            let (key, cis) =
                (0..KEYS.len()).map(|key| (key, self.cis_with(seeker, key, &rows))).find(|it| !it.1.is_empty())?;
            let is_unique = self.other_candidates_with(seeker, key, seeker.values[key].as_ref()?) == 0;
            let is_refused = is_unique && cis.iter().all(|ci| self.is_contradicted(seeker, key, *ci, &rows));
            Some((seeker.id.clone(), cis.into_iter().min().filter(|_| is_refused)))
        };
        let refusals = seekers.iter().filter(|it| !found.contains_key(&it.id)).filter_map(first_meeting).collect();
        Joined { found, refusals }
    }

    fn cis_with(&self, seeker: &Seeker, key: usize, rows: &[&Row]) -> Vec<usize> {
        let has_company = |ci: &usize| rows.iter().any(|row| row.ci == *ci && row.layer != self.layer);
        let holders = rows.iter().filter(|row| row.values[key].is_some() && row.values[key] == seeker.values[key]);
        holders.map(|row| row.ci).unique().filter(|ci| seeker.only_by.is_none() || has_company(ci)).collect()
    }

    fn only_fit(&self, seeker: &Seeker, key: usize, rows: &[&Row]) -> Option<usize> {
        let value = seeker.values[key].as_ref()?;
        if self.other_candidates_with(seeker, key, value) > 0 {
            return None;
        }
        let cis = self.cis_with(seeker, key, rows).into_iter();
        cis.filter(|ci| !self.is_contradicted(seeker, key, *ci, rows)).exactly_one().ok()
    }

    fn is_contradicted(&self, seeker: &Seeker, found_by: usize, ci: usize, rows: &[&Row]) -> bool {
        let there = rows.iter().copied().filter(|row| row.ci == ci).collect_vec();
        let differing = (0..KEYS.len()).filter(|key| agrees(&seeker.values, &there, *key) == Some(false)).collect_vec();
        let finders = there.iter().filter(|row| row.values[found_by] == seeker.values[found_by]);
        let counts = |key: &usize| *key < found_by || finders.clone().any(|row| row.values[*key].is_some());
        let differing = differing.into_iter().filter(counts).collect_vec();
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
