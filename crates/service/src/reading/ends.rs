//! Follows a kind's relation for the typed API.

use std::sync::Arc;

use stratigraph_model::{CiId, Result, View};
use stratigraph_query::{EndsOf, Related};

use crate::{Ci, Viewer};

impl Viewer {
    /// For each of `cis`, the CIs to which the relation leads, in order of ID. They make one batch.
    pub(crate) async fn ends(
        self: &Arc<Self>,
        view: &Arc<View>,
        cis: &[CiId],
        related: &Arc<Related>,
    ) -> Result<Vec<Vec<Ci>>> {
        let task = EndsOf { cis: cis.to_vec(), related: Arc::clone(related) };
        let ends = self.answer(view, task, EndsOf::run).await?.value;
        let batch = self.batch_by_id(Arc::clone(view), ends.iter().flatten().copied());
        Ok(ends.iter().map(|ends| ends.iter().map(|end| batch[end].clone()).collect()).collect())
    }
}
