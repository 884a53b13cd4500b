//! Asks one question at many times.
//!
//! It starts from the view's own graph, and takes that back from each time to the one before by the changes between
//! them. So it reads each change once, holds two graphs at most, and puts none of the past into the cache.

use std::sync::Arc;

use chrono::SubsecRound;
use itertools::Itertools;
use stratigraph_model::{Page, Result, View};
use stratigraph_query::output::{SeriesTable, Table};
use stratigraph_query::question::{Question, Series};
use stratigraph_query::{Evaluation, Graph, Setting};
use stratigraph_store::Rewind;

use super::views::Loaded;
use crate::{Moment, Viewer};

/// A whole view that is being taken back in time.
struct Rewinding {
    graph: Arc<Graph>,
    /// One for each of its layers.
    layers: Vec<Rewind>,
}

impl Viewer {
    /// `last` is the view of these `layers` at the last time, and `setting` is of that.
    pub(super) async fn series(
        &self,
        layers: Option<&[String]>,
        last: View,
        question: &Question,
        setting: Setting,
        series: Series,
    ) -> Result<SeriesTable> {
        let times = series.times(last.as_of.unwrap_or_else(|| self.now().trunc_subsecs(0)))?;
        let mut views = vec![last];
        for time in &times[1..] {
            views.push(self.view(layers, Some(Moment::At(*time))).await?);
        }

        let mut table = SeriesTable::default();
        let mut rewinding: Option<Rewinding> = None;
        for (time, view) in times.iter().zip(&views) {
            let layers = self.layers_of(view).await?;
            let plan =
                self.bind_table(question, Setting { layers, time: *time, is_past: true, ..setting.clone() }).await?;
            // The layers' priorities may have been others.
            rewinding = match rewinding.filter(|it| it.graph.layers().iter().map(|(key, _)| *key).eq(view.keys())) {
                Some(later) => Some(self.rewind(later, view).await?),
                None => self.begin_rewinding(view, &views[views.len() - 1]).await?,
            };
            let of_time = match &rewinding {
                Some(Rewinding { graph, .. }) => {
                    let held = self.budget().scratch();
                    held.borrow(graph.own_bytes())?;
                    let run = move |evaluation: &Evaluation| Table::new(&plan, evaluation, Page::ALL);
                    self.evaluate(view, &Loaded::whole(Arc::clone(graph)), false, run).await?
                }
                None => self.table_of(view, plan).await?,
            };
            table.add_earlier(*time, of_time, self.budget())?;
        }
        Ok(table)
    }

    /// `None` if the view does not fit the cache.
    async fn begin_rewinding(&self, view: &View, earliest: &View) -> Result<Option<Rewinding>> {
        let Some(graph) = self.whole_graph(view).await? else { return Ok(None) };
        let layers = self.layers_of(view).await?;
        let layers = layers.iter().map(|layer| Rewind::new(view.revision_of(layer), earliest.revision_of(layer)));
        Ok(Some(Rewinding { graph, layers: layers.collect_vec() }))
    }

    async fn rewind(&self, Rewinding { graph, mut layers }: Rewinding, view: &View) -> Result<Rewinding> {
        let mut steps = Vec::new();
        for (rewind, layer) in layers.iter_mut().zip(self.layers_of(view).await?) {
            steps.push(self.reader().await?.rewind(rewind, &layer, view.revision_of(&layer)).await?);
        }
        if steps.iter().all(Option::is_none) {
            return Ok(Rewinding { graph, layers });
        }
        Ok(Rewinding { graph: self.work(move |_| Ok(Arc::new(graph.after(steps)))).await?, layers })
    }
}
