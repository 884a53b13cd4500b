//! Finds an attribute's values in a layer's history, and takes them out of it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{
    CiId, CiMerge, Code, Delta, Error, Layer, RecordChange, Result, Revision, Stay, Trail, Value, message,
};
use stratigraph_store::{Reader, Writer};

use super::traces::{SHORTEST_BARE, Spellings};

/// So many CIs' histories are in memory at a time.
const CHUNK: usize = 500;

/// What is to go from one layer's history.
#[derive(Default)]
pub struct LayerErasure {
    pub attribute: String,
    /// These lose all values.
    cis: Vec<CiId>,
    /// Those values, if there are relatives.
    values: HashSet<Vec<String>>,
    /// A record that was split off or unmerged has its earlier history on one of these, each with the stays that
    /// were that record's. They lose the past values of those stays, and any that are among `values`.
    relatives: HashMap<CiId, Vec<Stay>>,
}

/// What a look at the layers has found so far.
#[derive(Default)]
pub struct Findings<'a> {
    attribute: &'a str,
    family: Option<&'a Family>,
    pub cis: HashSet<CiId>,
    pub value_count: usize,
    pub spellings: Spellings,
    pub copies: BTreeSet<String>,
}

/// The CIs whose histories make up that of one.
pub struct Family {
    /// It, and those that are merged into it.
    pub same: Vec<CiId>,
    relatives: Vec<CiId>,
}

impl<'a> Findings<'a> {
    pub fn new(attribute: &'a str, family: Option<&'a Family>) -> Self {
        Self { attribute, family, ..Self::default() }
    }

    /// Gives what is to go from the layer's history, and the delta that takes the attribute out of its present.
    /// `None` if the layer never had a value.
    pub async fn examine(&mut self, reader: &Reader, layer: &Layer) -> Result<Option<(LayerErasure, Delta)>> {
        let suspects = match self.family {
            Some(family) => family.same.clone(),
            None => reader.cis_that_may_have_had(layer, self.attribute).await?,
        };
        let count_before = self.value_count;
        let mut erasure = LayerErasure { attribute: self.attribute.to_owned(), ..LayerErasure::default() };
        let mut delta = Delta::default();
        let mut own_stays = Vec::new();
        for chunk in suspects.chunks(CHUNK) {
            for trail in reader.trails(layer, chunk).await? {
                let present = trail.present.record.get(self.attribute).filter(|value| !value.is_mask());
                let past = trail.past_values(self.attribute).map(|(_, value)| value);
                let values = present.into_iter().chain(past).collect_vec();
                self.note(&trail, &values);
                erasure.cis.extend((!values.is_empty()).then_some(trail.ci));
                delta.records.extend(present.map(|_| removal(&trail, self.attribute)));
                if self.family.is_some() {
                    erasure.values.extend(values.into_iter().map(texts_of));
                    own_stays.extend(trail.stays());
                }
            }
        }
        for chunk in self.family.iter().flat_map(|family| family.relatives.chunks(CHUNK)).collect_vec() {
            for trail in reader.trails(layer, chunk).await? {
                erasure.relatives.insert(trail.ci, handed_over(&trail.stays(), &own_stays));
                let goes =
                    |(revision, value): &(Revision, Value)| erasure.takes_from_relative(trail.ci, *revision, *value);
                let values = trail.past_values(self.attribute).filter(goes).map(|(_, value)| value).collect_vec();
                self.note(&trail, &values);
            }
        }
        Ok((self.value_count > count_before).then_some((erasure, delta)))
    }

    fn note(&mut self, trail: &Trail, values: &[Value]) {
        if values.is_empty() {
            return;
        }
        self.cis.insert(trail.ci);
        self.value_count += values.len();
        let items: HashSet<&str> = values.iter().flat_map(|value| value.items()).collect();
        items.iter().for_each(|item| self.spellings.add(item));

        let is_copy = |value: Value| value.items().any(|item| item.len() >= SHORTEST_BARE && items.contains(item));
        let records = trail.steps.iter().map(|step| &step.replaced.record).chain([&trail.present.record]);
        let others = records.flat_map(|record| record.iter()).filter(|(name, _)| *name != self.attribute);
        self.copies.extend(others.filter(|(_, value)| is_copy(*value)).map(|(name, _)| name.to_owned()));
    }
}

/// Those of a relative's stays whose record went on to one of our own, and did not come back.
fn handed_over(theirs: &[Stay], ours: &[Stay]) -> Vec<Stay> {
    let follows = |later: &Stay, earlier: &Stay| later.arrival.is_some() && later.arrival == earlier.departure;
    let lasting = ours.iter().filter(|own| !theirs.iter().any(|their| follows(their, own))).collect_vec();
    theirs.iter().filter(|their| lasting.iter().any(|own| follows(own, their))).copied().collect()
}

fn texts_of(value: Value) -> Vec<String> {
    value.items().map(str::to_owned).collect()
}

fn removal(trail: &Trail, attribute: &str) -> RecordChange {
    let before = trail.present.record.clone();
    RecordChange { ci: trail.ci, after: before.only(|name, _| name != attribute), before }
}

impl LayerErasure {
    /// The layer's latest revision has just taken the attribute out of its present.
    pub async fn apply(&self, writer: &Writer, layer: &mut Layer) -> Result<()> {
        let all = self.cis.iter().chain(self.relatives.keys()).copied().collect_vec();
        for chunk in all.chunks(CHUNK) {
            let mut steps = Vec::new();
            for trail in writer.trails(layer, chunk).await? {
                let is_own = !self.relatives.contains_key(&trail.ci);
                let goes = |revision, value: Value| is_own || self.takes_from_relative(trail.ci, revision, value);
                steps.extend(trail.without(&self.attribute, goes));
            }
            writer.mend_history(layer, steps).await?;
        }
        layer.erasures += 1;
        Ok(())
    }

    /// For a past value, which this revision replaced.
    fn takes_from_relative(&self, ci: CiId, revision: Revision, value: Value) -> bool {
        let mut stays = self.relatives.get(&ci).into_iter().flatten();
        stays.any(|stay| stay.had_value_replaced_in(revision)) || self.values.contains(&texts_of(value))
    }
}

impl Family {
    pub async fn of(reader: &Reader, ci: CiId) -> Result<Self> {
        let unknown = || Error::saying(Code::NotFound, message!["there is no CI ", ci]);
        let present = reader.current_ids(&[ci]).await?.remove(&ci).ok_or_else(unknown)?;
        let merges = reader.all_merges().await?;
        let both_ways = merges.iter().flat_map(|CiMerge { from, into, .. }| [(*from, *into), (*into, *from)]);
        let neighbours = both_ways.into_group_map();
        let mut all = HashSet::from_iter([present]);
        let mut open = vec![present];
        while let Some(member) = open.pop() {
            open.extend(neighbours.get(&member).into_iter().flatten().filter(|other| all.insert(**other)));
        }
        let members = all.into_iter().sorted().collect_vec();
        let current = reader.current_ids(&members).await?;
        let (same, relatives) = members.into_iter().partition(|member| current.get(member) == Some(&present));
        Ok(Self { same, relatives })
    }
}
