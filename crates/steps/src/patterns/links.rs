//! Relates entities that other steps have made, as some data names them.

use foldhash::HashMap;
use itertools::Itertools;
use jmespath::Rcvar;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::records::Item;

use super::nulls::NullWatch;
use super::relationships::{Naming, Relating};
use crate::api::settings::Path;
use crate::file::format::Reference;
use crate::{Entity, Job};

pub struct Link {
    pub relating: Relating,
    /// The type whose entities have the data.
    pub parent_type: String,
    /// An end without a reference is that parent.
    from: Option<Reference>,
    to: Option<Reference>,
}

/// Makes the relationships of one run of a step.
pub struct Linker<'a, 'spec> {
    job: &'a Job,
    nulls: &'a NullWatch<'spec>,
    relating: &'spec Relating,
    from: Option<End<'spec>>,
    to: Option<End<'spec>>,
}

struct End<'spec> {
    reference: &'spec Reference,
    /// With `by`, the keys of the entities that have each value.
    index: Option<HashMap<String, Vec<String>>>,
}

impl Link {
    pub fn new(parent_type: String, naming: Naming, from: Option<Reference>, to: Option<Reference>) -> Result<Self> {
        if from.is_none() && to.is_none() {
            return Err(Error::invalid("it needs either to or from"));
        }
        let [from_type, to_type] = [&from, &to].map(|end| end.as_ref().map_or(&parent_type, |other| &other.kind));
        Ok(Self { relating: Relating::new(from_type, naming, to_type)?, parent_type, from, to })
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.from.iter().chain(&self.to)
    }

    pub fn has_parent_at_an_end(&self) -> bool {
        self.from.is_none() || self.to.is_none()
    }
}

impl<'a, 'spec> Linker<'a, 'spec> {
    pub fn new(job: &'a Job, nulls: &'a NullWatch<'spec>, link: &'spec Link) -> Result<Self> {
        let end = |reference: &'spec Option<Reference>| reference.as_ref().map(|it| End::new(job, it)).transpose();
        Ok(Self { job, nulls, relating: &link.relating, from: end(&link.from)?, to: end(&link.to)? })
    }

    pub fn link(&self, parent: &Entity, item: &Item) -> Result<()> {
        let keys = |end: &Option<End<'spec>>| match end {
            Some(end) => self.keys_at(end, item),
            None => Ok(vec![parent.id().1.to_owned()]),
        };
        let (starts, ends) = (keys(&self.from)?, keys(&self.to)?);
        let mut pairs = starts.iter().cartesian_product(&ends);
        pairs.try_for_each(|(from, to)| self.relating.add(self.job, self.nulls, [from, to], item))
    }

    fn keys_at(&self, End { reference, index }: &End<'spec>, item: &Item) -> Result<Vec<String>> {
        let Reference { kind, key: path, optional, .. } = reference;
        let mut named = texts(path, &self.nulls.evaluate(path, item)?)?;
        let Some(index) = index else {
            named.retain(|key| !optional || self.job.find_entity(kind, key).is_some());
            return Ok(named);
        };
        let mut keys = Vec::new();
        for value in named {
            match index.get(&value).map_or(&[][..], Vec::as_slice) {
                [only] => keys.push(only.clone()),
                [] if *optional => {}
                found => {
                    let message =
                        format_args!("skipped {}, which names {} of the type {kind}", quoted(&value), found.len());
                    self.job.report(&format!("{kind} {value}"), message);
                }
            }
        }
        Ok(keys)
    }
}

impl<'spec> End<'spec> {
    fn new(job: &Job, reference: &'spec Reference) -> Result<Self> {
        let Some(by) = &reference.by else { return Ok(Self { reference, index: None }) };
        let mut index: HashMap<String, Vec<String>> = HashMap::default();
        for entity in job.entities(&reference.kind) {
            let values: Vec<Vec<String>> = entity.items().map(|item| texts(by, &by.of_item(item)?)).try_collect()?;
            for value in values.into_iter().flatten().unique() {
                index.entry(value).or_default().push(entity.id().1.to_owned());
            }
        }
        Ok(Self { reference, index: Some(index) })
    }
}

/// The value that `path` gave, or those in its list.
fn texts(path: &Path, given: &Rcvar) -> Result<Vec<String>> {
    let values = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    values.iter().map(|value| path.scalar(value)).flatten_ok().collect()
}
