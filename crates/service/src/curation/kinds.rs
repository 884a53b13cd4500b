//! Keeps kinds, drafts them, and checks their CIs.

use std::sync::Arc;

use chrono::Utc;
use stratigraph_model::{CiId, Code, Error, Listing, Offset, Page, Result, View, quoted};
use stratigraph_query::kinds::spec::Specs;
use stratigraph_query::kinds::{self, Examination, Finding, Kind, KindHealth, Kinds, KindsFile};
use stratigraph_query::{Evaluation, Filter, Projection};
use stratigraph_store::{Reader, StoredKind};
use tokio::sync::Mutex;

use crate::{Admin, Ci, Viewer, compute};

/// No layer has this ID.
const KINDS_LOCK: &str = "(kinds)";

/// The kinds that were compiled last, and their digests.
#[derive(Default)]
pub struct CompiledKinds(Mutex<(Vec<i64>, Arc<Kinds>)>);

pub struct SavedKinds {
    pub names: Vec<String>,
    /// What clients of the earlier kinds lose.
    pub breaks: Vec<String>,
}

/// Which findings are wanted.
pub struct FindingQuery {
    pub kind: Option<String>,
    pub field: Option<String>,
    pub ci: Option<CiId>,
    pub page: Page<Offset>,
}

impl Viewer {
    /// Every caller may use them. Each request looks whether they have changed, so all servers follow at once.
    pub async fn kinds(&self) -> Result<Arc<Kinds>> {
        let reader = self.reader().await?;
        let digests = reader.kind_digests().await?;
        // Requests that come together compile them once.
        let mut compiled = self.service().kinds.0.lock().await;
        let (last_digests, last) = &*compiled;
        if *last_digests == digests {
            return Ok(Arc::clone(last));
        }
        let specs = saved_specs(reader).await?;
        let kinds = Arc::new(compute(|| Ok(Kinds::compile(specs)?)).await?);
        *compiled = (digests, Arc::clone(&kinds));
        Ok(kinds)
    }

    /// A file of kinds for the view.
    pub async fn draft_kinds(&self, view: &View) -> Result<String> {
        let mut projection = Projection::default();
        projection.names.extend(self.attribute_names(view).await?.into_keys().map(String::from));
        let graph = self.load_all(view, None, projection).await?.graph;
        self.work(move |budget| kinds::to_yaml(&kinds::draft(&graph, budget)?)).await
    }

    pub async fn is_of_kind(&self, view: &View, ci: CiId, kind: &Kind) -> Result<bool> {
        let filter = Filter::And(vec![Filter::Ids(vec![ci]), kind.filter(&self.layers_of(view).await?)]);
        Ok(!self.passing(view, filter).await?.is_empty())
    }

    /// For one kind, or for each.
    pub async fn health(&self, view: &View, kind: Option<&str>) -> Result<Vec<KindHealth>> {
        let mut all = Vec::new();
        for examination in self.examinations(view, kind).await? {
            let conditions = examination.all_conditions();
            let loaded = self.load_all(view, Some(&conditions), examination.projection()).await?;
            all.push(self.evaluate(view, &loaded, Some(&conditions), move |it| examination.run(it, drop)).await?);
        }
        Ok(all)
    }

    /// Each finding comes with its CI.
    pub async fn findings(self: &Arc<Self>, view: Arc<View>, query: FindingQuery) -> Result<Listing<(Finding, Ci)>> {
        let mut found = Listing { items: Vec::new(), total: 0 };
        let examinations = self.examinations(&view, query.kind.as_deref()).await?;
        if let Some(unknown) = query.field.as_ref().filter(|field| !examinations.iter().any(|it| it.covers(field))) {
            return Err(Error::new(Code::NotFound, format_args!("there is no field {}", quoted(unknown))));
        }
        for examination in examinations {
            let conditions = examination.all_conditions();
            let loaded = self.load_all(&view, Some(&conditions), examination.projection()).await?;
            let field = query.field.clone();
            let gather = move |evaluation: &Evaluation| {
                let report = |finding: Finding| {
                    if field.is_none() || finding.field == field {
                        found.items.extend(query.page.contains(found.total).then_some(finding));
                        found.total += 1;
                    }
                };
                match query.ci {
                    Some(ci) => examination.run_on(ci, evaluation, report)?,
                    None => _ = examination.run(evaluation, report)?,
                }
                Ok(found)
            };
            found = self.evaluate(&view, &loaded, Some(&conditions), gather).await?;
        }
        let cis = self.batch_by_id(view, found.items.iter().map(|finding| finding.ci));
        let with_ci = |finding: Finding| {
            let ci = cis[&finding.ci].clone();
            (finding, ci)
        };
        Ok(found.map(with_ci))
    }

    async fn examinations(&self, view: &View, name: Option<&str>) -> Result<Vec<Examination>> {
        let kinds = self.kinds().await?;
        name.map(|name| kinds.find(name).ok_or_else(|| no_kind(name))).transpose()?;
        let layers = self.layers_of(view).await?;
        let now = view.as_of.is_none().then(Utc::now);
        let wanted = (0..kinds.all.len()).filter(|kind| name.is_none_or(|name| kinds.all[*kind].names.kind == name));
        Ok(wanted.map(|kind| Examination { kinds: Arc::clone(&kinds), kind, layers: layers.clone(), now }).collect())
    }
}

impl Admin {
    /// Their definitions name layers, so they are the admin's to see.
    pub async fn kinds_file(&self, viewer: &Viewer, only: Option<&str>) -> Result<String> {
        let mut specs = viewer.kinds().await?.specs.clone();
        specs.retain(|name, _| only.is_none_or(|only| name == only));
        only.filter(|_| specs.is_empty()).map_or_else(|| kinds::to_yaml(&specs), |name| Err(no_kind(name)))
    }

    /// Creates or replaces the kinds of a file, all or none. Other kinds stay.
    pub async fn save_kinds(&self, text: String, dry_run: bool) -> Result<SavedKinds> {
        let writer = self.lock(&[KINDS_LOCK]).await?;
        let saved = saved_specs(&writer).await?;
        let (specs, breaks) = compute(move || {
            let file = KindsFile::read(&text)?;
            let new = file.compile_with(&saved)?;
            Ok((file.specs, kinds::breaks(&Kinds::compile(saved)?, &new)))
        })
        .await?;
        if !dry_run {
            for (name, spec) in &specs {
                let definition = serde_json::to_string(spec).map_err(Error::internal)?;
                writer.save_kind(StoredKind { name: name.clone(), definition }).await?;
            }
            writer.commit().await?;
        }
        Ok(SavedKinds { names: specs.into_keys().collect(), breaks })
    }

    /// Kinds that lead to each other can only go together.
    pub async fn delete_kinds(&self, names: &[String]) -> Result<()> {
        let writer = self.lock(&[KINDS_LOCK]).await?;
        let mut left = saved_specs(&writer).await?;
        for name in names {
            left.shift_remove(name).ok_or_else(|| no_kind(name))?;
            writer.delete_kind(name).await?;
        }
        Kinds::compile(left).map_err(|fault| {
            Error::new(
                Code::Conflict,
                format_args!(
                    "{} leads to it; remove that first, or delete both kinds",
                    fault.place[..fault.place.len().min(3)].join(".")
                ),
            )
        })?;
        Ok(writer.commit().await?)
    }
}

async fn saved_specs(reader: &Reader) -> Result<Specs> {
    let read = |kind: StoredKind| Ok((kind.name, serde_json::from_str(&kind.definition).map_err(Error::internal)?));
    reader.kinds().await?.into_iter().map(read).collect()
}

fn no_kind(name: &str) -> Error {
    Error::new(Code::NotFound, format_args!("there is no kind {}", quoted(name)))
}
