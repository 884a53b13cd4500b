//! Takes erased values out of all that is stored beside the layers' content.

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Error, JobStatus, Layer, Name, Result, SourcePart, UploadJob, quoted};
use stratigraph_store::Sought;

use super::Erasure;
use super::history::Family;
use crate::Service;
use crate::writing::write::{LayerPlan, Write};

/// A message cuts a long value, so only its start is sought.
const SOUGHT_LETTERS: usize = 40;
/// A shorter value is sought only in quotes, as any text may have those letters by chance.
pub const SHORTEST_BARE: usize = 6;

/// How messages may spell the values.
#[derive(Default)]
pub struct Spellings(HashSet<String>);

pub struct Traces<'a> {
    erasure: &'a Erasure,
    cis: Option<&'a [CiId]>,
    values: AhoCorasick,
}

impl Spellings {
    pub fn add(&mut self, value: &str) {
        let start: String = value.chars().take(SOUGHT_LETTERS).collect();
        let in_quotes = quoted(&start);
        match start.len() {
            0 => {}
            1..SHORTEST_BARE => _ = self.0.insert(in_quotes),
            _ => self.0.extend([in_quotes[1..in_quotes.len() - 1].to_owned(), start]),
        }
    }
}

impl<'a> Traces<'a> {
    pub fn new(erasure: &'a Erasure, family: Option<&'a Family>, spellings: Spellings) -> Result<Self> {
        let values = AhoCorasick::new(spellings.0).map_err(Error::internal)?;
        Ok(Self { erasure, cis: family.map(|family| family.same.as_slice()), values })
    }

    /// Gives their number.
    pub async fn erase_messages(&self, service: &Service, write: &Write<'_>, layers: &[Layer]) -> Result<usize> {
        let of_others =
            service.integrations().into_iter().filter(|it| layers.iter().all(|layer| layer.id != it.layer()));
        let sought = Sought {
            layers: layers.iter().map(|layer| layer.key).collect(),
            other_integrations: of_others.map(|it| it.id().to_owned()).collect(),
            cis: self.cis,
            name: quoted(&self.erasure.attribute),
            has_value: &|text| self.values.is_match(text),
        };
        let found = write.reader().quotations(&sought).await?;
        let count = found.count();
        if let Some(writer) = write.writer() {
            writer.erase_quotations(found).await?;
        }
        Ok(count)
    }

    /// A pace holds its scope's label, and a JupiterOne job that has yet to end holds its uploads. Gives the jobs that
    /// were aborted for that.
    pub async fn erase_holdings(&self, write: &Write<'_>, plans: &[LayerPlan]) -> Result<Vec<UploadJob>> {
        let Some(writer) = write.writer() else { return Ok(Vec::new()) };
        for LayerPlan { layer, .. } in plans {
            let is_erased = |value: &Name| self.values.is_match(&quoted(value));
            let parts = writer.paces(layer.key, None).await?.into_iter().map(|pace| pace.part);
            let labels = parts.filter(|part| matches!(part, SourcePart::Label { value, .. } if is_erased(value)));
            writer.forget_paces(layer.key, labels.map(|part| part.topic()).collect_vec()).await?;
        }
        let mut aborted = Vec::new();
        for job in writer.open_upload_jobs(write.now).await? {
            let is_concerned = plans.iter().any(|plan| plan.layer.id == job.layer);
            if is_concerned && writer.uploads(&job.id).await?.iter().any(|body| self.values.is_match(body)) {
                writer.save_upload_job(aborted.push_mut(UploadJob { status: JobStatus::Aborted, ..job })).await?;
            }
        }
        Ok(aborted)
    }
}
