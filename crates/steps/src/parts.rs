//! The parts of a run: one for each region, file or other value that has a scope of its own.
//!
//! Each part is an ingest by itself, so one that fails costs the others nothing.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::Result;

use super::Integration;
use super::file::Definition;
use super::file::scope::Label;
use super::template::Values;

pub struct Part {
    /// The inputs that tell it from the others, such as `region=eu-west-1`. It may be empty.
    pub title: String,
    /// The title of a part that has the same scope, and is to run in its place.
    pub superseded_by: Option<String>,
    origin: Origin,
}

enum Origin {
    Code(Arc<Integration>),
    File(Arc<Definition>, Values),
}

impl Integration {
    /// There is at least one.
    pub async fn parts(self: &Arc<Self>) -> Result<Vec<Part>> {
        let part = |title, origin| Part { title, superseded_by: None, origin };
        let Some(definition) = &self.definition else {
            return Ok(vec![part(String::new(), Origin::Code(Arc::clone(self)))]);
        };
        let assignments = definition.assignments()?.into_iter();
        let mut parts =
            assignments.map(|it| part(it.title, Origin::File(Arc::clone(definition), it.values))).collect_vec();
        if parts.len() > 1 && definition.takes_scopes_from_files() {
            supersede(&mut parts).await;
        }
        Ok(parts)
    }
}

impl Part {
    /// The integration that this part runs, with its scope.
    pub async fn prepare(&self) -> Result<Arc<Integration>> {
        match &self.origin {
            Origin::Code(integration) => Ok(Arc::clone(integration)),
            Origin::File(definition, values) => Ok(Arc::new(definition.prepare(values.clone()).await?.integration)),
        }
    }

    /// `None` for one that fails. It will say why when it runs.
    async fn label(&self) -> Option<Label> {
        let Origin::File(definition, values) = &self.origin else { return None };
        definition.prepare(values.clone()).await.ok()?.label
    }
}

/// Two files of one scope, such as a state and its backup, would undo each other at each run. So of the whole ones
/// only the latest runs. Partial ones remove nothing, and run where there is no whole one.
///
/// The files are read here one at a time and forgotten, so that memory does not grow with their number.
async fn supersede(parts: &mut [Part]) {
    let mut labelled = Vec::new();
    let mut unreadable = Vec::new();
    for (position, part) in parts.iter().enumerate() {
        match part.label().await {
            Some(label) => labelled.push((position, label)),
            None => unreadable.push(part.title.clone()),
        }
    }
    // A file that cannot be read has no known scope, but its name tells its backup, which would undo its last run.
    for part in parts.iter_mut() {
        let is_backup_of = |title: &&String| part.title.strip_prefix(*title).is_some_and(|rest| rest.starts_with('.'));
        part.superseded_by = unreadable.iter().find(is_backup_of).cloned();
    }
    labelled.retain(|(position, _)| parts[*position].superseded_by.is_none());
    for rivals in labelled.into_iter().into_group_map_by(|(_, label)| label.text.clone()).into_values() {
        let whole = rivals.iter().filter(|(_, label)| !label.is_partial);
        let Some((latest, _)) = whole.max_by_key(|(_, label)| &label.age) else { continue };
        for (position, _) in rivals.iter().filter(|(position, _)| position != latest) {
            parts[*position].superseded_by = Some(parts[*latest].title.clone());
        }
    }
}
