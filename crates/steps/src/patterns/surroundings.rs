//! What all steps of one run share: the inputs, the API, and what has been fetched for several of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use jmespath::Rcvar;
use stratigraph_model::{Error, Result, quoted};

use super::Source;
use crate::Api;
use crate::api::Replies;
use crate::file::format::NamedSource;
use crate::file::inputs::as_object;
use crate::local::{Environment, Outputs};
use crate::template::Values;

/// The default is for an outline, which has no values and never runs.
#[derive(Default)]
pub struct Surroundings {
    api: Option<Api>,
    pub values: Values,
    /// The same, as `$inputs`. An outline has none.
    pub inputs: Option<Rcvar>,
    pub environment: Environment,
    named_sources: BTreeMap<String, NamedSource>,
    /// The identities of the sources that several steps have.
    repeated: HashSet<String>,
    outputs: Outputs,
    replies: Arc<Replies>,
}

impl Surroundings {
    pub fn new(api: Option<Api>, values: Values, environment: Environment) -> Result<Self> {
        Ok(Self { api, inputs: Some(as_object(&values)?), values, environment, ..Self::default() })
    }

    pub fn api(&self) -> Result<&Api> {
        self.api.as_ref().ok_or_else(|| Error::invalid("the file has no api"))
    }

    /// Keeps, of the sources under each name, the one whose input is given. An outline shows the first.
    pub fn choose_sources(&mut self, sources: BTreeMap<String, Vec<NamedSource>>) -> Result<()> {
        for (name, choices) in sources {
            let is_given = |input: &String| self.values.inputs.get(input).is_some_and(|it| !it.values.is_empty());
            let mut possible = choices.iter().filter(|choice| choice.when.as_ref().is_none_or(is_given));
            let chosen = match self.inputs {
                Some(_) => possible.next().filter(|_| possible.next().is_none()),
                None => choices.first(),
            };
            let inputs = choices.iter().filter_map(|choice| choice.when.as_ref()).join(" and ");
            let fault = || match inputs.is_empty() {
                true => Error::invalid("it needs one source, or several that each have when").at(quoted(&name)),
                false => Error::invalid(format_args!("give exactly one of the inputs {inputs}")),
            };
            let chosen = chosen.ok_or_else(fault)?.clone();
            self.named_sources.insert(name, chosen);
        }
        Ok(())
    }

    pub fn named_source(&self, name: &str) -> Result<&NamedSource> {
        let unknown = || Error::invalid(format_args!("the file's sources have no {}", quoted(name)));
        self.named_sources.get(name).ok_or_else(unknown)
    }

    /// Has each source that stands more than once among these fetched only once.
    pub fn share_repeated<'a>(&mut self, sources: impl Iterator<Item = &'a Source>) {
        self.repeated = sources.filter_map(Source::identity).duplicates().collect();
    }

    pub fn outputs_for(&self, source: &Source) -> Option<&Outputs> {
        self.is_repeated(source).then_some(&self.outputs)
    }

    pub fn replies_for(&self, source: &Source) -> Option<Arc<Replies>> {
        self.is_repeated(source).then(|| Arc::clone(&self.replies))
    }

    fn is_repeated(&self, source: &Source) -> bool {
        !self.repeated.is_empty() && source.identity().is_some_and(|identity| self.repeated.contains(&identity))
    }
}
