//! Checks the CIs of kinds against their rules.

use std::sync::Arc;

use stratigraph_model::{CiId, Code, Error, Listing, Offset, Page, Result, View, quoted};
use stratigraph_query::Evaluation;
use stratigraph_query::kinds::{Examination, Finding, KindHealth, Rule, Standing};

use super::kinds::no_kind;
use crate::{Ci, Viewer};

/// Which findings are wanted.
#[derive(Clone)]
pub struct FindingQuery {
    pub kind: Option<String>,
    pub field: Option<String>,
    pub ci: Option<CiId>,
    pub rule: Option<Rule>,
    pub page: Page<Offset>,
}

impl Viewer {
    /// For one kind, or for each.
    pub async fn health(&self, view: &View, kind: Option<&str>) -> Result<Vec<KindHealth>> {
        let mut all = Vec::new();
        for examination in self.examinations(view, kind).await? {
            all.push(self.answer(view, examination, |it, evaluation| it.run(evaluation, drop)).await?.value);
        }
        Ok(all)
    }

    /// Each finding comes with its CI.
    pub async fn findings(self: &Arc<Self>, view: Arc<View>, query: FindingQuery) -> Result<Listing<(Finding, Ci)>> {
        let examinations = self.examinations(&view, query.kind.as_deref()).await?;
        if let Some(unknown) = query.field.as_ref().filter(|field| !examinations.iter().any(|it| it.covers(field))) {
            return Err(no_field(unknown));
        }
        let mut found = Listing { items: Vec::new(), total: 0 };
        for examination in examinations {
            let (query, earlier) = (query.clone(), found.total);
            let gather = move |it: &Examination, evaluation: &Evaluation| query.gather(it, evaluation, earlier);
            let of_kind = self.answer(&view, examination, gather).await?.value;
            found.items.extend(of_kind.items);
            found.total += of_kind.total;
        }
        let cis = self.batch_by_id(view, found.items.iter().map(|finding| finding.ci));
        let with_ci = |finding: Finding| {
            let ci = cis[&finding.ci].clone();
            (finding, ci)
        };
        Ok(found.map(with_ci))
    }

    /// The CIs behind one figure of a kind's health, in order of ID. `field` may be a relation too.
    pub async fn cis_that_are(
        self: &Arc<Self>,
        view: Arc<View>,
        kind: &str,
        field: String,
        standing: Standing,
        page: Page<Offset>,
    ) -> Result<Listing<Ci>> {
        let examination = self.examinations(&view, Some(kind)).await?.pop().filter(|it| it.covers(&field));
        let examination = examination.ok_or_else(|| no_field(&field))?;
        let find = move |it: &Examination, evaluation: &Evaluation| it.cis_that_are(standing, &field, evaluation);
        let Listing { items: ids, total } = page.of(self.answer(&view, examination, find).await?.value.into_iter());
        Ok(Listing { items: self.batch(view, ids, None), total })
    }

    async fn examinations(&self, view: &View, name: Option<&str>) -> Result<Vec<Examination>> {
        let kinds = self.kinds().await?;
        name.map(|name| kinds.find(name).ok_or_else(|| no_kind(name))).transpose()?;
        let binder = self.binder(view, Arc::clone(&kinds)).await?;
        let wanted = kinds.all.iter().filter(|kind| name.is_none_or(|name| kind.names.kind == name));
        wanted.map(|kind| Examination::new(&binder, kind)).collect()
    }
}

impl FindingQuery {
    /// One kind's share of the page. `earlier` counts the findings of the kinds before it.
    fn gather(&self, examination: &Examination, evaluation: &Evaluation, earlier: usize) -> Result<Listing<Finding>> {
        let mut found = Listing { items: Vec::new(), total: 0 };
        let report = |finding: Finding| {
            let is_of_field = self.field.is_none() || finding.field == self.field;
            if is_of_field && self.rule.is_none_or(|rule| finding.rule == rule) {
                found.items.extend(self.page.contains(earlier + found.total).then_some(finding));
                found.total += 1;
            }
        };
        match self.ci {
            Some(ci) => examination.run_on(&[ci], evaluation, report)?,
            None => _ = examination.run(evaluation, report)?,
        }
        Ok(found)
    }
}

fn no_field(name: &str) -> Error {
    Error::new(Code::NotFound, format_args!("there is no field {}", quoted(name)))
}
