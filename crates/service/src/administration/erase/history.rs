//! Finds an attribute's values in a layer's history, and takes them out of it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{
    CiId, CiMerge, Code, Delta, Edge, Error, Layer, Record, RecordChange, Result, Revision, Stay, Trail, Value, message,
};
use stratigraph_store::{EdgeTrail, Reader, Writer};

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
    /// These relations lose all values. They are in order.
    edges: Vec<Edge>,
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
                delta.records.extend(present.map(|_| removal(trail.ci, &trail.present.record, self.attribute)));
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
        self.examine_relations(reader, layer, &mut erasure, &mut delta).await?;
        Ok((self.value_count > count_before).then_some((erasure, delta)))
    }

    /// For one CI, those that lead to it or from it. A relation that moved with a record has its earlier values at
    /// a relative, where only the values that are erased here go too.
    async fn examine_relations(
        &mut self,
        reader: &Reader,
        layer: &Layer,
        erasure: &mut LayerErasure,
        delta: &mut Delta,
    ) -> Result<()> {
        let attribute = self.attribute;
        let ends = self.family.map(|family| [family.same.as_slice(), &family.relatives].concat());
        let is_at = |cis: &[CiId], edge: &Edge| cis.contains(&edge.from) || cis.contains(&edge.to);
        let mut own_values = HashSet::default();
        let mut of_relatives = Vec::new();
        for starts in reader.starts_that_may_have_had(layer, attribute, ends.as_deref()).await?.chunks(CHUNK) {
            for trail in reader.edge_trails(layer, starts).await? {
                match self.family {
                    Some(family) if is_at(&family.same, &trail.edge) => {
                        own_values.extend(trail.values(attribute).into_iter().map(texts_of));
                        self.take_from_relation(&trail, erasure, delta);
                    }
                    Some(family) => of_relatives.extend(is_at(&family.relatives, &trail.edge).then_some(trail)),
                    None => self.take_from_relation(&trail, erasure, delta),
                }
            }
        }
        for trail in of_relatives.iter().filter(|trail| trail.present().is_none()) {
            if trail.values(attribute).into_iter().any(|value| own_values.contains(&texts_of(value))) {
                self.take_from_relation(trail, erasure, delta);
            }
        }
        erasure.edges.sort();
        Ok(())
    }

    fn take_from_relation(&mut self, trail: &EdgeTrail, erasure: &mut LayerErasure, delta: &mut Delta) {
        let values = trail.values(self.attribute);
        erasure.edges.extend((!values.is_empty()).then(|| trail.edge.clone()));
        self.note_values(trail.edge.from, trail.records(), &values);
        let present = trail.present().filter(|record| record.get(self.attribute).is_some_and(|it| !it.is_mask()));
        delta.edges.extend(present.map(|before| removal(trail.edge.clone(), before, self.attribute)));
    }

    fn note(&mut self, trail: &Trail, values: &[Value]) {
        let records = trail.steps.iter().map(|step| &step.replaced.record).chain([&trail.present.record]);
        self.note_values(trail.ci, records, values);
    }

    /// `records` are all that the values' holder has had.
    fn note_values<'r>(&mut self, ci: CiId, records: impl Iterator<Item = &'r Record>, values: &[Value]) {
        if values.is_empty() {
            return;
        }
        self.cis.insert(ci);
        self.value_count += values.len();
        let items: HashSet<&str> = values.iter().flat_map(|value| value.items()).collect();
        items.iter().for_each(|item| self.spellings.add(item));

        let is_copy = |value: Value| value.items().any(|item| item.len() >= SHORTEST_BARE && items.contains(item));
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

fn removal<S>(subject: S, before: &Record, attribute: &str) -> RecordChange<S> {
    RecordChange { subject, before: before.clone(), after: before.only(|name, _| name != attribute) }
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
        for starts in self.edges.iter().map(|edge| edge.from).dedup().collect_vec().chunks(CHUNK) {
            let mut trails = writer.edge_trails(layer, starts).await?;
            trails.retain(|trail| self.edges.binary_search(&trail.edge).is_ok());
            writer.mend_edge_trails(layer, trails, &self.attribute).await?;
        }
        layer.erasures += 1;
        // The hash of a value must not outlast it.
        Ok(writer.index_removed_cis(layer, Some(all.as_slice()).filter(|cis| cis.len() <= CHUNK)).await?)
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
