//! Follows a kind's relation for the typed API.

use std::sync::Arc;

use stratigraph_model::{CiId, Result, View};
use stratigraph_query::{End, EndsOf, Related, StatedRelation};

use crate::{Ci, Viewer};

#[derive(Clone)]
pub struct RelatedCi {
    pub ci: Ci,
    /// Only if the relations themselves were asked for, and this one has a key or attributes.
    pub relation: Option<Arc<StatedRelation>>,
}

impl Viewer {
    /// For each of `cis`, the CIs to which the relation leads, in order of ID. They make one batch.
    pub(crate) async fn ends(
        self: &Arc<Self>,
        view: &Arc<View>,
        cis: &[CiId],
        related: &Arc<Related>,
    ) -> Result<Vec<Arc<[RelatedCi]>>> {
        let task = EndsOf { cis: cis.to_vec(), related: Arc::clone(related) };
        let ends = self.answer(view, task, EndsOf::run).await?.value;
        let batch = self.batch_by_id(Arc::clone(view), ends.iter().flatten().map(|end| end.ci));
        let related = |End { ci, relation }| RelatedCi { ci: batch[&ci].clone(), relation };
        Ok(ends.into_iter().map(|ends| ends.into_iter().map(related).collect()).collect())
    }
}
