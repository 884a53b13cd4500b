//! Takes an attribute out of the present and the history, for good.
//!
//! It leaves the present by an ordinary changeset. In the same transaction, each step that had one of its values is
//! rewritten as if that had never been there, so the changeset is left with no change, as the record.

use std::sync::Arc;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{
    Changeset, CiId, CiMerge, Code, Content, Delta, Error, JobStatus, Layer, Name, RecordChange, Result, SourcePart,
    Trail, UploadJob, Value, message, quoted,
};
use stratigraph_plan::Visit;
use stratigraph_store::{Reader, Writer};

use super::layers::find;
use crate::Admin;
use crate::writing::write::{Purpose, Write};

/// So many CIs' histories are in memory at a time.
const CHUNK: usize = 500;
/// A message cuts a long value, so only its start is sought.
const SOUGHT_LETTERS: usize = 40;
/// A shorter value is sought only in quotes, as any message may have those letters by chance.
const SHORTEST_BARE: usize = 6;

pub struct Erasure {
    pub attribute: String,
    /// Without one, all layers.
    pub layer: Option<String>,
    /// Without one, all CIs.
    pub ci: Option<CiId>,
    pub dry_run: bool,
}

#[derive(Default)]
pub struct Erased {
    /// Those that had a value.
    pub layers: Vec<Arc<Layer>>,
    pub ci_count: usize,
    /// Present and past ones.
    pub value_count: usize,
    /// The issues and runs that quoted one, or spoke of the attribute.
    pub message_count: usize,
    pub changesets: Vec<Changeset>,
}

/// What is to go from one layer's history.
pub struct LayerErasure {
    pub attribute: String,
    /// These lose all values.
    cis: Vec<CiId>,
    /// A record that was split off or unmerged has its earlier history on one of these. They lose only the past
    /// values that are among `values`.
    relatives: Vec<CiId>,
    values: HashSet<Vec<String>>,
}

/// What a look at the layers has found so far.
#[derive(Default)]
struct Findings {
    cis: HashSet<CiId>,
    value_count: usize,
    /// How messages may spell the values.
    spellings: HashSet<String>,
}

/// The CIs whose histories make up that of one.
struct Family {
    /// It, and those that are merged into it.
    same: Vec<CiId>,
    relatives: Vec<CiId>,
}

impl Admin {
    pub async fn erase(&self, erasure: Erasure) -> Result<Erased> {
        if erasure.attribute.is_empty() {
            return Err(Error::invalid("it is empty").at("attribute"));
        }
        let write = self.begin(erasure.dry_run).await?;
        let layers = match &erasure.layer {
            Some(id) => vec![find(&write.layers, id)?.clone()],
            None => write.layers.clone(),
        };
        let family = match erasure.ci {
            Some(ci) => Some(Family::of(write.reader(), ci).await?),
            None => None,
        };

        let mut findings = Findings::default();
        let mut plans = Vec::new();
        for layer in &layers {
            let (of_layer, delta) =
                findings.examine(write.reader(), layer, &erasure.attribute, family.as_ref()).await?;
            if !of_layer.cis.is_empty() {
                let visits = Visit::by_hand(&delta, &Content::default());
                let plan = plans.push_mut(write.by_hand(layer, delta, &visits, HashSet::default()).await?);
                // Resolving an issue writes it back, with whatever it quotes.
                plan.issues = Default::default();
                plan.erasure = Some(of_layer);
            }
        }
        let ci_count = findings.cis.len();
        let value_count = findings.value_count;
        let quotes = findings.into_matcher(&erasure.attribute)?;
        let message_count = erase_traces(&write, &layers, &quotes).await?;
        write.finish(&mut plans, Purpose::Erasure).await?;

        if !erasure.dry_run {
            let rewritten = self.service().store.rewrite_file().await.map_err(Error::from);
            rewritten
                .map_err(|error| error.then(". The values are erased, but the file still has them; erase again"))?;
        }
        let changesets = plans.iter_mut().filter_map(|plan| plan.changeset.take()).collect();
        let layers = plans.into_iter().map(|plan| Arc::new(plan.layer)).collect();
        Ok(Erased { layers, ci_count, value_count, message_count, changesets })
    }
}

impl Findings {
    /// Gives what is to go from the layer's history, and the delta that takes the attribute out of its present.
    async fn examine(
        &mut self,
        reader: &Reader,
        layer: &Layer,
        attribute: &str,
        family: Option<&Family>,
    ) -> Result<(LayerErasure, Delta)> {
        let suspects = match family {
            Some(family) => family.same.clone(),
            None => reader.cis_that_may_have_had(layer, attribute).await?,
        };
        let relatives = family.map(|family| family.relatives.clone()).unwrap_or_default();
        let mut erasure =
            LayerErasure { attribute: attribute.to_owned(), cis: Vec::new(), relatives, values: HashSet::default() };
        let mut delta = Delta::default();
        for chunk in suspects.chunks(CHUNK) {
            for trail in reader.trails(layer, chunk).await? {
                let present = trail.present.record.get(attribute);
                let values = present.into_iter().chain(trail.past_values(attribute)).collect_vec();
                if !values.is_empty() {
                    self.cis.insert(trail.ci);
                    erasure.cis.push(trail.ci);
                }
                values.iter().for_each(|value| self.note(*value));
                erasure.values.extend(values.iter().filter(|_| family.is_some()).copied().map(texts_of));
                delta.records.extend(present.map(|_| removal(&trail, attribute)));
            }
        }
        Ok((erasure, delta))
    }

    fn note(&mut self, value: Value) {
        self.value_count += 1;
        for item in value.items().filter(|item| !item.is_empty()) {
            let start: String = item.chars().take(SOUGHT_LETTERS).collect();
            let in_quotes = quoted(&start);
            if start.len() < SHORTEST_BARE {
                self.spellings.insert(in_quotes);
            } else {
                self.spellings.extend([in_quotes[1..in_quotes.len() - 1].to_owned(), start]);
            }
        }
    }

    /// A message that names the attribute may quote a value that was invalid, and so was never stored.
    fn into_matcher(self, attribute: &str) -> Result<AhoCorasick> {
        AhoCorasick::new(self.spellings.into_iter().chain([quoted(attribute)])).map_err(Error::internal)
    }
}

fn texts_of(value: Value) -> Vec<String> {
    value.items().map(str::to_owned).collect()
}

fn removal(trail: &Trail, attribute: &str) -> RecordChange {
    let before = trail.present.record.clone();
    RecordChange { ci: trail.ci, after: before.only(|name, _| name != attribute), before }
}

/// Takes the values from all that is stored beside the layers' content. Gives the number of messages that had one.
async fn erase_traces(write: &Write<'_>, layers: &[Layer], quotes: &AhoCorasick) -> Result<usize> {
    let keys = layers.iter().map(|layer| layer.key).collect_vec();
    let found = write.reader().quotations(&keys, |text| quotes.is_match(text)).await?;
    let count = found.count();
    let Some(writer) = write.writer() else { return Ok(count) };
    writer.erase_quotations(found).await?;

    for layer in layers {
        let is_quoted = |value: &Name| quotes.is_match(&quoted(value));
        let parts = writer.paces(layer.key, None).await?.into_iter().map(|pace| pace.part);
        let labels = parts.filter(|part| matches!(part, SourcePart::Label { value, .. } if is_quoted(value)));
        writer.forget_paces(layer.key, labels.map(|part| part.topic()).collect_vec()).await?;
    }
    // A JupiterOne job that has yet to end holds its uploads.
    for job in writer.open_upload_jobs(write.now).await? {
        let is_concerned = layers.iter().any(|layer| layer.id == job.layer);
        if is_concerned && writer.uploads(&job.id).await?.iter().any(|body| quotes.is_match(body)) {
            writer.save_upload_job(&UploadJob { status: JobStatus::Aborted, ..job }).await?;
        }
    }
    Ok(count)
}

impl LayerErasure {
    /// The layer's latest revision has just taken the attribute out of its present.
    pub async fn apply(&self, writer: &Writer, layer: &mut Layer) -> Result<()> {
        self.mend(writer, layer, &self.cis, |_| true).await?;
        self.mend(writer, layer, &self.relatives, |value| self.values.contains(&texts_of(value))).await?;
        layer.erasures += 1;
        Ok(())
    }

    async fn mend(&self, writer: &Writer, layer: &Layer, cis: &[CiId], goes: impl Fn(Value) -> bool) -> Result<()> {
        for chunk in cis.chunks(CHUNK) {
            let trails = writer.trails(layer, chunk).await?;
            let steps = trails.iter().flat_map(|trail| trail.without(&self.attribute, &goes)).collect();
            writer.mend_history(layer, steps).await?;
        }
        Ok(())
    }
}

impl Family {
    async fn of(reader: &Reader, ci: CiId) -> Result<Self> {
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
