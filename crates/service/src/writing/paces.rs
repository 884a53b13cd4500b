//! Notes each run in the paces of the parts that it covered.

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Extent, LayerKey, Pace, Result, SourcePart, Time, Topic};
use stratigraph_store::Writer;

pub async fn note_ingest(writer: &Writer, layer: LayerKey, extent: &Extent, time: Time) -> Result<()> {
    let parts = SourcePart::all_of(extent).into_iter().filter(SourcePart::is_known).collect_vec();
    let is_whole = *extent == Extent::Whole;
    let stored = writer.paces(layer, (!is_whole).then_some(&parts)).await?;
    let mut stored: HashMap<Topic, Pace> = stored.into_iter().map(|pace| (pace.part.topic(), pace)).collect();
    let pace_of = |part: SourcePart| stored.remove(&part.topic()).unwrap_or_else(|| Pace::new(part, time));
    let mut paces = parts.into_iter().map(pace_of).collect_vec();
    paces.iter_mut().for_each(|pace| pace.note_run(time, false));
    writer.save_paces(layer, &paces).await?;
    // A whole ingest has just done the work of all other parts.
    Ok(writer.forget_paces(layer, stored.into_keys()).await?)
}

/// A failure starts no pace of a label, or a mistyped label would be waited for for ever.
pub async fn note_failure(writer: &Writer, layer: LayerKey, extent: &Extent, time: Time) -> Result<()> {
    let parts = SourcePart::all_of(extent);
    let mut paces = writer.paces(layer, Some(&parts)).await?;
    if paces.is_empty() {
        let unknown = parts.into_iter().filter(|part| !part.is_known());
        paces.extend(unknown.map(|part| Pace { is_failing: true, ..Pace::new(part, time) }));
    }
    // Failures do not wait for each other's layer, so they take their rows in one order.
    paces.sort_by_key(|pace| pace.part.topic());
    paces.iter_mut().for_each(|pace| pace.note_run(time, true));
    Ok(writer.save_paces(layer, &paces).await?)
}
