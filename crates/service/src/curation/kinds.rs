//! Keeps kinds and saved questions, and drafts kinds.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stratigraph_model::{CiId, Code, Error, Result, View, quoted};
use stratigraph_query::Needs;
use stratigraph_query::kinds::{self, Kind, Kinds, KindsFile, Questions};
use stratigraph_query::question::{Question, Where};
use stratigraph_store::{Definition, Reader};
use tokio::sync::Mutex;

use crate::administration::webhooks::check_order;
use crate::{Admin, Viewer, compute};

/// No layer has this ID.
pub(crate) const KINDS_LOCK: &str = "(kinds)";

/// The kinds that were compiled last, and their digest.
#[derive(Default)]
pub struct CompiledKinds(Mutex<Option<(u64, Arc<Kinds>)>>);

pub struct SavedKinds {
    pub names: Vec<String>,
    pub questions: Vec<String>,
    /// What clients of the earlier kinds lose.
    pub breaks: Vec<String>,
}

impl Viewer {
    /// Every caller may use them. Each request looks whether they have changed, so all servers follow at once.
    pub async fn kinds(&self) -> Result<Arc<Kinds>> {
        let load = async || {
            let reader = self.reader().await?;
            let digest = reader.kinds_digest().await?;
            // Requests that come together compile them once.
            let mut compiled = self.service().kinds.0.lock().await;
            match &*compiled {
                Some((last_digest, last)) if *last_digest == digest => Ok(Arc::clone(last)),
                _ => Ok(Arc::clone(&compiled.insert((digest, saved_kinds(reader).await?)).1)),
            }
        };
        self.at_hand.kinds.get_or_try_init(load).await.cloned()
    }

    /// A file of kinds for the view.
    pub async fn draft_kinds(&self, view: &View) -> Result<String> {
        let mut needs = Needs::default();
        needs.attributes.extend(self.attribute_names(view).await?.into_keys().map(String::from));
        let graph = self.load_all(view, needs).await?.graph;
        self.work(move |budget| kinds::to_yaml(&kinds::draft(&graph, budget)?, &Questions::default())).await
    }

    pub async fn is_of_kind(&self, view: &View, ci: CiId, kind: &Kind) -> Result<bool> {
        let plan = self.plan(view, &Question::of_kind(&kind.names.kind, Where::Ids(vec![ci]))).await?;
        Ok(!self.passing(view, plan).await?.is_empty())
    }
}

impl Admin {
    /// Their definitions name layers, so they are the admin's to see. One kind comes without the questions.
    pub async fn kinds_file(&self, viewer: &Viewer, only: Option<&str>) -> Result<String> {
        let saved = viewer.kinds().await?;
        let Some(name) = only else { return kinds::to_yaml(&saved.specs, &saved.questions) };
        let spec = saved.specs.get(name).ok_or_else(|| no_kind(name))?;
        kinds::to_yaml(&[(name.to_owned(), spec.clone())].into(), &Questions::default())
    }

    /// Creates or replaces the kinds and questions of a file, all or none. Others stay.
    pub async fn save_kinds(&self, text: String, dry_run: bool) -> Result<SavedKinds> {
        let writer = self.lock(&[KINDS_LOCK]).await?;
        let saved = saved_kinds(&writer).await?;
        let webhooks = writer.webhooks().await?;
        let (specs, questions, breaks) = compute(move || {
            let file = KindsFile::read(&text)?;
            let new = file.compile_with(&saved)?;
            for webhook in webhooks {
                let place = format!("it would break the webhook {}", webhook.id);
                check_order(&webhook.order, &new).map_err(|error| error.at(place))?;
            }
            Ok((file.specs, file.questions, kinds::breaks(&saved, &new)))
        })
        .await?;
        if !dry_run {
            for (name, spec) in &specs {
                writer.save_kind(to_definition(name, spec)?).await?;
            }
            for (name, request) in &questions {
                writer.save_question(to_definition(name, request)?).await?;
            }
            writer.commit().await?;
        }
        Ok(SavedKinds { names: specs.into_keys().collect(), questions: questions.into_keys().collect(), breaks })
    }

    /// Kinds that lead to each other can only go together.
    pub async fn delete_kinds(&self, names: &[String]) -> Result<()> {
        let writer = self.lock(&[KINDS_LOCK]).await?;
        let mut left = from_definitions(writer.kinds().await?)?;
        for name in names {
            left.shift_remove(name).ok_or_else(|| no_kind(name))?;
            writer.delete_kind(name).await?;
        }
        let left = Kinds::compile(left, from_definitions(writer.questions().await?)?).map_err(|fault| {
            let place = fault.place[..fault.place.len().min(3)].join(".");
            Error::new(Code::Conflict, format_args!("{place} leads to it; remove that first, or delete both kinds"))
        })?;
        if let Some((name, _)) =
            left.questions.iter().find(|(_, it)| it.kind.as_ref().is_some_and(|it| names.contains(it)))
        {
            return Err(Error::new(Code::Conflict, format_args!("the question {name} is about it; delete that first")));
        }
        Ok(writer.commit().await?)
    }

    pub async fn delete_questions(&self, names: &[String]) -> Result<()> {
        let writer = self.lock(&[KINDS_LOCK]).await?;
        let saved = saved_kinds(&writer).await?;
        let webhooks = writer.webhooks().await?;
        for name in names.iter().unique() {
            saved.question(name)?;
            if let Some(webhook) = webhooks.iter().find(|it| it.order.question.as_ref() == Some(name)) {
                let message = format!("the webhook {} is on the question {name}; remove that first", webhook.id);
                return Err(Error::new(Code::Conflict, message));
            }
            writer.delete_question(name).await?;
        }
        Ok(writer.commit().await?)
    }
}

pub(crate) async fn saved_kinds(reader: &Reader) -> Result<Arc<Kinds>> {
    let specs = from_definitions(reader.kinds().await?)?;
    let questions = from_definitions(reader.questions().await?)?;
    compute(|| Ok(Arc::new(Kinds::compile(specs, questions)?))).await
}

fn to_definition(name: &str, value: &impl Serialize) -> Result<Definition> {
    Ok(Definition { name: name.to_owned(), text: serde_json::to_string(value).map_err(Error::internal)? })
}

fn from_definitions<T: DeserializeOwned>(stored: Vec<Definition>) -> Result<IndexMap<String, T>> {
    let read = |Definition { name, text }| Ok((name, serde_json::from_str(&text).map_err(Error::internal)?));
    stored.into_iter().map(read).collect()
}

pub(super) fn no_kind(name: &str) -> Error {
    Error::new(Code::NotFound, format_args!("there is no kind {}", quoted(name)))
}
