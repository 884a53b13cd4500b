//! The variables that a step's command gets. Ours hold the admin's token and the database's password.

use std::collections::BTreeMap;
use std::ffi::OsString;

use stratigraph_model::{Error, Result, quoted};

use crate::template::{Filled, Template, Values};

const OUR_PREFIX: &str = "STRATIGRAPH_";

/// Which program runs an integration.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Host {
    /// Its environment is its user's, and was set up for this run.
    Command,
    /// Its environment has the secrets of all its integrations.
    #[default]
    Server,
}

#[derive(Clone, Default)]
pub struct Environment {
    host: Host,
    given: BTreeMap<String, String>,
    secrets: Vec<String>,
}

impl Environment {
    /// `given` is the `env` of the integration's file.
    pub fn new(host: Host, given: &BTreeMap<String, Template>, values: &Values) -> Result<Self> {
        let mut environment = Self { host, ..Self::default() };
        for (name, template) in given {
            if name.is_empty() || name.contains(['=', '\0']) || is_ours(name) {
                return Err(Error::invalid(format_args!("a command cannot be given a variable {}", quoted(name))));
            }
            let Some(Filled { text, secrets }) = template.fill_if_given(values)? else { continue };
            environment.given.insert(name.clone(), text);
            environment.secrets.extend(secrets);
        }
        Ok(environment)
    }

    /// Of two with one name, the later counts.
    pub fn variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        let inherited = std::env::vars_os().filter(|(name, _)| self.passes_on(&name.to_string_lossy()));
        inherited.chain(self.given.iter().map(|(name, value)| (name.into(), value.into())))
    }

    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    fn passes_on(&self, name: &str) -> bool {
        match self.host {
            Host::Command => !is_ours(name),
            Host::Server => matches!(name, "PATH" | "HOME" | "LANG" | "LANGUAGE") || name.starts_with("LC_"),
        }
    }
}

fn is_ours(name: &str) -> bool {
    name.to_ascii_uppercase().starts_with(OUR_PREFIX)
}
