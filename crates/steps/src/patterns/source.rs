//! Where a step's items come from: an API, files, a command, its parent's own data, or the inputs.

use std::sync::Arc;

use foldhash::HashSet;
use jmespath::Rcvar;
use serde_json::Value;
use stratigraph_model::{Error, Result, SourceIssue};
use stratigraph_sources::records::{Columns, Item, items_of};
use stratigraph_sources::signs::lack_within;

use super::Surroundings;
use crate::Entity;
use crate::api::settings::{Paging, Path, Style};
use crate::api::{Expectation, Meter};
use crate::file::endpoint::Endpoint;
use crate::file::route::Route;
use crate::local::{CommandSpec, Demand, FileSpec, Local, Records};

/// The fields of a step that say where its items are.
#[derive(Default)]
pub struct SourceSpec {
    pub get: Option<Route>,
    pub post: Option<Route>,
    pub body: Option<Value>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    /// The name of one of the file's sources.
    pub source: Option<String>,
    pub items: Option<Path>,
    pub paging: Option<Paging>,
}

pub enum Source {
    Api { endpoint: Endpoint, items: Option<Path>, paging: Option<Box<Paging>> },
    Local(Box<Local>),
    Parent { items: Path, ignored_signs: Vec<String> },
    Inputs,
}

/// One call on a source.
#[derive(Clone, Copy)]
pub struct Fetch<'a> {
    pub meter: &'a dyn Meter,
    pub surroundings: &'a Surroundings,
    pub parent: Option<&'a Item>,
    pub columns: &'a Columns,
    pub expectation: Expectation<'a>,
    pub allows_empty: bool,
}

#[derive(Default)]
pub struct Fetched {
    pub items: Vec<Item>,
    /// Why they may not be all.
    pub doubt: Option<Error>,
    /// Each message continues a sentence about the step.
    pub issues: Vec<SourceIssue>,
    /// The request, for messages about items that have no place of their own.
    pub request: String,
}

impl Source {
    pub fn new(mut spec: SourceSpec, surroundings: &Surroundings) -> Result<Self> {
        if let Some(name) = &spec.source {
            let named = surroundings.named_source(name)?.clone();
            if spec.file.is_some() || spec.command.is_some() || named.file.is_some() == named.command.is_some() {
                return Err(Self::needs_one());
            }
            (spec.file, spec.command) = (named.file, named.command);
        }
        let SourceSpec { get, post, body, file, command, items, paging, .. } = spec;
        let is_api = get.is_some() || post.is_some();
        // Of a list in the parent's data, only the signs can be ignored.
        let is_in_parent = file.is_none() && command.is_none();
        let misplaces_paging = paging.as_ref().is_some_and(|paging| !is_in_parent || paging.style != Style::None);
        if !is_api && (body.is_some() || misplaces_paging) {
            return Err(Error::invalid("body and paging are only for get and post"));
        }
        let local = |local: Local| Ok(Self::Local(Box::new(local.with_items(items.as_ref().map(Path::text))?)));
        match (is_api, file, command, &items) {
            (true, None, None, _) => {
                paging.as_ref().map(Paging::check).transpose()?;
                let endpoint = Endpoint::new(get, post, body)?;
                if surroundings.inputs.is_some() {
                    endpoint.check_inputs(&surroundings.values)?;
                }
                Ok(Self::Api { endpoint, items, paging: paging.map(Box::new) })
            }
            (false, Some(file), None, _) => local(Local::of_file(file)),
            (false, None, Some(command), _) => local(Local::of_command(command)?),
            (false, None, None, Some(items)) => {
                let ignored_signs = paging.map(|paging| paging.ignore).unwrap_or_default();
                Ok(Self::Parent { items: items.clone(), ignored_signs })
            }
            (false, None, None, None) => Ok(Self::Inputs),
            _ => Err(Self::needs_one()),
        }
    }

    /// As [`Self::new`], but the inputs are no list.
    pub fn of_list(spec: SourceSpec, surroundings: &Surroundings) -> Result<Self> {
        match Self::new(spec, surroundings)? {
            Self::Inputs => Err(Self::needs_one()),
            source => Ok(source),
        }
    }

    fn needs_one() -> Error {
        Error::invalid("it needs either get or post, or else a file or a command")
    }

    /// Refuses a source that needs a parent.
    pub fn check_without_parent(&self) -> Result<()> {
        match self {
            Self::Api { endpoint, .. } => endpoint.check_without_parent(),
            Self::Local(_) | Self::Inputs => Ok(()),
            Self::Parent { .. } => Err(Self::needs_one()),
        }
    }

    /// Two steps with the same one can share what they fetch.
    pub fn identity(&self) -> Option<String> {
        match self {
            Self::Api { endpoint, .. } => Some(endpoint.identity()),
            Self::Local(local) => Some(local.identity()),
            Self::Parent { .. } | Self::Inputs => None,
        }
    }

    /// A file or an output that has none of the wanted records is far more often the wrong one than an empty inventory.
    pub fn must_have_records(&self) -> bool {
        matches!(self, Self::Local(local) if !local.allows_empty())
    }

    pub async fn list(&self, fetch: Fetch<'_>) -> Result<Fetched> {
        let Fetch { meter, surroundings, columns, expectation, allows_empty, .. } = fetch;
        let parent = fetch.parent.map(|parent| &parent.data);
        let fetched = match self {
            Self::Api { endpoint, items, paging } => {
                let call = endpoint.call(&surroundings.values, parent)?;
                let api = surroundings.api()?.with(items.as_ref(), paging.as_deref())?;
                let listing = api.sharing(surroundings.replies_for(self)).list(&call, expectation, meter).await;
                Fetched { doubt: listing.doubt, ..Fetched::of(listing.items, call.to_string()) }
            }
            Self::Local(local) => {
                let demand = Demand {
                    values: &surroundings.values,
                    environment: &surroundings.environment,
                    parent,
                    columns: columns.clone(),
                    allows_empty,
                    outputs: surroundings.outputs_for(self),
                };
                let Records { read, doubt } = local.read(demand).await?;
                Fetched { items: read.items, doubt, issues: read.issues, request: String::new() }
            }
            Self::Parent { items, ignored_signs } => {
                list_within(fetch.parent.ok_or_else(Self::needs_one)?, items, ignored_signs)?
            }
            Self::Inputs => Fetched::of(surroundings.inputs.clone(), "the inputs".to_owned()),
        };
        Ok(fetched.with_variables(fetch))
    }

    /// A shared parent may have come in several items, each with a list of its own.
    pub async fn list_for(&self, parent: &Entity, fetch: Fetch<'_>) -> Result<Fetched> {
        let (Self::Parent { .. }, Some(_)) = (self, parent.items().nth(1)) else {
            return self.list(Fetch { parent: parent.items().next(), ..fetch }).await;
        };
        let mut all = Fetched::default();
        let mut seen = HashSet::default();
        for item in parent.items() {
            let Fetched { items, doubt, request, .. } = self.list(Fetch { parent: Some(item), ..fetch }).await?;
            all.items.extend(items.into_iter().filter(|item| seen.insert(item.data.to_string())));
            all.doubt = all.doubt.or(doubt);
            all.request = request;
        }
        Ok(all)
    }

    /// Where the list should be in the parents' own data, if there are parents and none has it, not even empty.
    pub fn missing_in_all(&self, parents: &[Arc<Entity>]) -> Option<&Path> {
        let Self::Parent { items: path, .. } = self else { return None };
        let has_list = |item: &Item| path.finds_its_list(&item.data) || path.holds_for(item).unwrap_or_default();
        (!parents.is_empty() && !parents.iter().flat_map(|parent| parent.items()).any(has_list)).then_some(path)
    }

    /// As [`Self::list`], but an API's reply is one record, at the place that `items` names.
    pub async fn records(&self, fetch: Fetch<'_>) -> Result<Fetched> {
        let Self::Api { endpoint, items: place, .. } = self else { return self.list(fetch).await };
        let surroundings = fetch.surroundings;
        let call = endpoint.call(&surroundings.values, None)?;
        let api = surroundings.api()?.clone().sharing(surroundings.replies_for(self));
        let reply = api.get(&call, fetch.meter).await?;
        let record = place.as_ref().map_or(Ok(reply.clone()), |place| place.of(&reply))?;
        Ok(Fetched::of([record], call.to_string()).with_variables(fetch))
    }
}

impl Fetched {
    fn of(items: impl IntoIterator<Item = Rcvar>, request: String) -> Self {
        Self { items: items.into_iter().map(Item::from).collect(), request, ..Self::default() }
    }

    fn with_variables(mut self, Fetch { surroundings, parent, .. }: Fetch) -> Self {
        for Item { variables, .. } in &mut self.items {
            variables.inputs.clone_from(&surroundings.inputs);
            variables.parent = parent.map(|parent| parent.data.clone());
            variables.file = variables.file.take().or_else(|| parent?.variables.file.clone());
        }
        self
    }
}

fn list_within(parent: &Item, path: &Path, ignored_signs: &[String]) -> Result<Fetched> {
    let found = path.of_item(parent)?;
    // XML leaves out a list that has no items.
    let listed = if found.is_null() { Vec::new() } else { items_of(&found)? };
    let doubt = lack_within(&parent.data, &path.fields_on_the_way(), ignored_signs).map(|place| {
        Error::invalid(format_args!(
            "its data says by {place} that the list is not whole. Fetch the list with a request of its own; if \
             {place} means something else, list it under paging.ignore"
        ))
    });
    Ok(Fetched { doubt, ..Fetched::of(listed, path.text().to_owned()) })
}
