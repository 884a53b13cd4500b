//! Ansible's facts: `--tree` folders, fact caches, and the body of omnikeeper's route.

mod host;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use compact_str::CompactString;
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::host::{HOST, Host};
use super::File;
use super::joins::join_other_layers;
use super::text::{decode, read_json};
use super::typed::text_of;
use crate::model::{Error, Keep, KeepCis, Name, Payload, Result, SourceIssue, quoted};

/// ansible-core 2.19 and later wrap a cached host's facts, and put this before its name.
const CACHE_PREFIX: &str = "s1_";

/// For each inventory name, a module's output as an object or as a string that holds one.
type Outputs<'a> = Option<BTreeMap<String, &'a RawValue>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ScanBody<'a> {
    #[serde(borrow, alias = "SetupFacts")]
    setup_facts: Outputs<'a>,
    #[serde(borrow, alias = "YumInstalled")]
    yum_installed: Outputs<'a>,
    #[serde(borrow, alias = "YumRepos")]
    yum_repos: Outputs<'a>,
    #[serde(borrow, alias = "YumUpdates")]
    yum_updates: Outputs<'a>,
}

/// An object whose values are parsed only when they are asked for. Most facts never are.
struct Fields<'a>(HashMap<CompactString, &'a RawValue>);

#[derive(Default)]
struct Scan {
    hosts: BTreeMap<String, Option<Host>>,
    /// The hosts that were not read in full, and why.
    problems: BTreeMap<String, String>,
}

/// Each file is a host's facts, and its name the host's inventory name. One may be the route's body.
pub fn convert(files: &[File]) -> Result<Payload> {
    let mut scan = Scan::default();
    for file in files {
        let text = decode(&file.bytes);
        match text.as_deref().map_err(Error::clone).and_then(Fields::read) {
            Ok(fields) if fields.0.contains_key("setupFacts") => file.read(|text| scan.add_body(text))?,
            Ok(ref fields) if let Some(inner) = fields.0.get("__payload__") => {
                let name = inventory_name(file.name.strip_prefix(CACHE_PREFIX).unwrap_or(&file.name));
                scan.add_host(name, unwrapped(inner).and_then(|text| read_host(name, Fields::read(&text)?)))?;
            }
            fields => scan.add_host(
                inventory_name(&file.name),
                fields.and_then(|it| read_host(inventory_name(&file.name), it)),
            )?,
        }
    }
    Ok(scan.into_payload())
}

pub fn convert_body(bytes: &[u8]) -> Result<Payload> {
    let mut scan = Scan::default();
    scan.add_body(&decode(bytes)?)?;
    Ok(scan.into_payload())
}

impl Scan {
    fn add_body(&mut self, text: &str) -> Result<()> {
        let body: ScanBody = read_json(text, PhantomData)?;
        for (name, output) in body.setup_facts.into_iter().flatten() {
            let name = inventory_name(&name);
            self.add_host(name, unwrapped(output).and_then(|text| read_host(name, Fields::read(&text)?)))?;
        }
        let yum =
            [("yum.installed", body.yum_installed), ("yum.repos", body.yum_repos), ("yum.updates", body.yum_updates)];
        for (attribute, outputs) in yum {
            for (name, output) in outputs.into_iter().flatten() {
                let name = inventory_name(&name);
                let added = match self.hosts.get_mut(name) {
                    Some(Some(host)) => yum_results(output).map(|results| host.add_packages(attribute, &results)),
                    Some(None) => continue,
                    None => Err(Error::invalid("the host has no setupFacts")),
                };
                added.unwrap_or_else(|error| _ = self.problems.insert(name.to_owned(), error.at(attribute).message));
            }
        }
        Ok(())
    }

    fn add_host(&mut self, name: &str, host: Result<Host>) -> Result<()> {
        if name.is_empty() || self.hosts.contains_key(name) {
            return Err(Error::invalid(format_args!("the inventory name {} is empty or given twice", quoted(name))));
        }
        let host = host.map_err(|error| self.problems.insert(name.to_owned(), error.message));
        self.hosts.insert(name.to_owned(), host.ok());
        Ok(())
    }

    fn into_payload(self) -> Payload {
        let (mut cis, mut parts, mut relations) = (Vec::new(), Vec::new(), Vec::new());
        for host in self.hosts.into_values().flatten() {
            cis.push(host.finish(&mut parts, &mut relations));
        }
        let joins = ["fqdn", "hostname"].map(Name::from);
        join_other_layers(cis.iter_mut().map(|host| (host, &joins[..])));
        cis.append(&mut parts);

        // A broken file does not show whether its name has a cache's prefix.
        let names =
            self.problems.keys().flat_map(|name| [name.as_str()].into_iter().chain(name.strip_prefix(CACHE_PREFIX)));
        let unread = KeepCis { attribute: HOST.into(), values: names.map(Name::from).collect() };
        let keep = Keep { cis: if unread.values.is_empty() { Vec::new() } else { vec![unread] }, ..Keep::default() };
        let source_issues = self.problems.into_iter().map(|(subject, cause)| SourceIssue {
            message: format!(
                "Host {} keeps its stored data, as it could not be read in full: {cause}",
                quoted(&subject)
            ),
            subject,
        });
        Payload { coverage: keep.into(), source_issues: source_issues.collect(), ..Payload::new(cis, relations) }
    }
}

fn inventory_name(file_name: &str) -> &str {
    file_name.strip_suffix(".json").unwrap_or(file_name)
}

fn unwrapped(output: &RawValue) -> Result<Cow<'_, str>> {
    if output.get().starts_with('"') {
        read_json(output.get(), PhantomData::<String>).map(Cow::Owned)
    } else {
        Ok(output.get().into())
    }
}

fn read_host(name: &str, output: Fields) -> Result<Host> {
    output.check_success()?;
    let facts = output.0.get("ansible_facts").map(|facts| Fields::read(facts.get())).transpose()?.unwrap_or(output);
    if ["hostname", "fqdn", "os_family"].iter().all(|fact| facts.fact(fact).is_null()) {
        return Err(Error::invalid("it has no facts"));
    }
    Ok(Host::new(name, &facts))
}

fn yum_results(output: &RawValue) -> Result<Vec<Value>> {
    let text = unwrapped(output)?;
    let fields = Fields::read(&text)?;
    fields.check_success()?;
    serde_json::from_value(fields.get("results")).map_err(|_| Error::invalid("it has no list of results"))
}

impl<'a> Fields<'a> {
    fn read(text: &'a str) -> Result<Self> {
        read_json(text, PhantomData).map(Self)
    }

    fn get(&self, name: &str) -> Value {
        self.0.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    /// Facts have their prefix in files, and lack it in the variable `ansible_facts`.
    fn fact(&self, name: &str) -> Value {
        let prefixed = format!("ansible_{name}");
        self.get(if self.0.contains_key(prefixed.as_str()) { &prefixed } else { name })
    }

    fn check_success(&self) -> Result<()> {
        match ["unreachable", "failed"].into_iter().find(|flag| self.get(flag) == true) {
            Some(flag) => {
                Err(Error::invalid(format_args!("Ansible says {flag}: {}", quoted(&text_of(&self.get("msg"))))))
            }
            None => Ok(()),
        }
    }
}
