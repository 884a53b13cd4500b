//! Where a step's items come from: an API, files, a command, or its parent's own data.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use serde_json::Value;
use stratigraph_model::{Error, Result};
use stratigraph_sources::expression::{plain, searchable};
use stratigraph_sources::records::{Columns, Item, items_of};
use stratigraph_sources::signs::lack_within;

use crate::api::Expectation;
use crate::api::settings::{Paging, Path, Style};
use crate::file::endpoint::Endpoint;
use crate::file::route::Route;
use crate::local::{CommandSpec, Demand, Environment, FileSpec, Local, Records};
use crate::{Api, Entity, Job};

/// What all steps of one file share.
#[derive(Default)]
pub struct Surroundings {
    pub api: Option<Api>,
    /// The folder of the file.
    pub folder: PathBuf,
    pub environment: Environment,
}

/// The fields of a step that say where its items are.
pub struct SourceSpec {
    pub get: Option<Route>,
    pub post: Option<Route>,
    pub body: Option<Value>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    pub items: Option<Path>,
    pub paging: Option<Paging>,
}

pub enum Source {
    Api { endpoint: Endpoint, items: Option<Path>, paging: Option<Box<Paging>> },
    Local(Box<Local>),
    Parent { items: Path, ignored_signs: Vec<String> },
}

/// One call on a source.
pub struct Fetch<'a> {
    pub job: &'a Job,
    pub surroundings: &'a Surroundings,
    /// Its raw data.
    pub parent: Option<&'a Value>,
    pub columns: &'a Columns,
    pub expectation: Expectation<'a>,
}

pub struct Fetched {
    pub items: Vec<Item>,
    /// Why they may not be all.
    pub doubt: Option<Error>,
    /// The request, for messages about items that have no place of their own.
    pub request: String,
}

impl Source {
    pub fn new(spec: SourceSpec) -> Result<Self> {
        let SourceSpec { get, post, body, file, command, items, paging } = spec;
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
                Ok(Self::Api { endpoint: Endpoint::new(get, post, body)?, items, paging: paging.map(Box::new) })
            }
            (false, Some(file), None, _) => local(Local::of_file(file)),
            (false, None, Some(command), _) => local(Local::of_command(command)?),
            (false, None, None, Some(items)) => {
                let ignored_signs = paging.map(|paging| paging.ignore).unwrap_or_default();
                Ok(Self::Parent { items: items.clone(), ignored_signs })
            }
            _ => Err(Self::needs_one()),
        }
    }

    fn needs_one() -> Error {
        Error::invalid("it needs either get or post, or else a file or a command")
    }

    /// Refuses a source that needs a parent.
    pub fn check_without_parent(&self) -> Result<()> {
        match self {
            Self::Api { endpoint, .. } => endpoint.fixed().map(drop),
            Self::Local(_) => Ok(()),
            Self::Parent { .. } => Err(Self::needs_one()),
        }
    }

    pub async fn list(&self, fetch: Fetch<'_>) -> Result<Fetched> {
        let Fetch { job, surroundings, parent, columns, expectation } = fetch;
        match self {
            Self::Api { endpoint, items, paging } => {
                let call = parent.map_or_else(|| endpoint.fixed(), |parent| endpoint.for_parent(parent))?;
                let listing =
                    surroundings.api()?.with(items.as_ref(), paging.as_deref())?.list(&call, expectation, job).await;
                let items = listing.items.into_iter().map(Item::from).collect();
                Ok(Fetched { items, doubt: listing.doubt, request: call.to_string() })
            }
            Self::Local(local) => {
                let demand = Demand {
                    folder: &surroundings.folder,
                    environment: &surroundings.environment,
                    parent,
                    columns: columns.clone(),
                    allows_empty: job.consent().allows_empty,
                };
                let Records { read, doubt } = local.read(demand).await?;
                read.issues.iter().for_each(|issue| job.report(&issue.subject, &issue.message));
                Ok(Fetched { items: read.items, doubt, request: String::new() })
            }
            Self::Parent { items, ignored_signs } => list_within(parent.unwrap_or_default(), items, ignored_signs),
        }
    }

    /// A shared parent may have come in several items, each with a list of its own.
    pub async fn list_for(&self, parent: &Entity, fetch: Fetch<'_>) -> Result<Fetched> {
        let (Self::Parent { items: path, ignored_signs }, Some(_)) = (self, parent.all_raw().nth(1)) else {
            return self.list(fetch).await;
        };
        let mut all = Fetched { items: Vec::new(), doubt: None, request: path.text().to_owned() };
        let mut seen = HashSet::default();
        for data in parent.all_raw() {
            let Fetched { items, doubt, .. } = list_within(data, path, ignored_signs)?;
            all.items.extend(items.into_iter().filter(|item| seen.insert(item.data.to_string())));
            all.doubt = all.doubt.or(doubt);
        }
        Ok(all)
    }

    /// Where the list should be in the parents' own data, if there are parents and none has it, not even empty.
    pub fn missing_in_all(&self, parents: &[Arc<Entity>]) -> Option<&Path> {
        let Self::Parent { items: path, .. } = self else { return None };
        let has_list = |data: &Value| {
            let Ok(data) = searchable(data) else { return false };
            path.finds_its_list(&data) || path.of(&data).is_ok_and(|list| list.is_truthy())
        };
        (!parents.is_empty() && !parents.iter().flat_map(|parent| parent.all_raw()).any(has_list)).then_some(path)
    }

    /// For a singleton, whose `item` stands in place of `items`.
    pub async fn one(&self, fetch: Fetch<'_>) -> Result<Fetched> {
        let Self::Api { endpoint, items: place, .. } = self else {
            let fetched = self.list(fetch).await?;
            return match fetched.items.len() {
                1 => Ok(fetched),
                count => Err(Error::invalid(format_args!("a singleton is one record, and it got {count}"))),
            };
        };
        let call = endpoint.fixed()?;
        let mut item = fetch.surroundings.api()?.get(&call, fetch.job).await?;
        if let Some(place) = place {
            item = plain(&place.of(&searchable(&item)?)?)?;
        }
        Ok(Fetched { items: vec![item.into()], doubt: None, request: call.to_string() })
    }
}

fn list_within(parent: &Value, path: &Path, ignored_signs: &[String]) -> Result<Fetched> {
    let parent = searchable(parent)?;
    let found = path.of(&parent)?;
    // XML leaves out a list that has no items.
    let listed = if found.is_null() { Vec::new() } else { items_of(&found)? };
    let items = listed.iter().map(|item| plain(item).map(Item::from)).collect::<Result<_>>()?;
    let doubt = lack_within(&parent, &path.fields_on_the_way(), ignored_signs).map(|place| {
        Error::invalid(format_args!(
            "its data says by {place} that the list is not whole. Fetch the list with a request of its own; if \
             {place} means something else, list it under paging.ignore"
        ))
    });
    Ok(Fetched { items, doubt, request: path.text().to_owned() })
}

impl Surroundings {
    fn api(&self) -> Result<&Api> {
        self.api.as_ref().ok_or_else(|| Error::invalid("the API is not set up"))
    }
}
