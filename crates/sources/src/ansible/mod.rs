//! Ansible's facts: fact caches, `--tree` folders, and the body of omnikeeper's route.

mod cache;
mod fields;
mod host;
mod packages;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stratigraph_model::{
    Budget, Error, Gap, MAX_NAME_BYTES, Name, Payload, Result, SourceIssue, Time, Unread, check_length, quoted,
};
use stratigraph_text::read_json;

use self::cache::{Names, inventory_name};
use self::fields::{Fields, json_of, unwrapped};
use self::host::{HOST, Host, PACKAGE_LISTS};
use self::packages::Catalogue;
use super::File;

#[derive(Clone, Default)]
pub struct Options {
    /// Ansible's `fact_caching_prefix`, if the files' names do not show it.
    pub cache_prefix: Option<String>,
    /// A fact that was not gathered is removed, where by default it stays as stored.
    pub remove_missing_facts: bool,
    /// A host that the scan lacks is removed. By default it stays: Ansible writes no file for one that is down.
    pub remove_missing_hosts: bool,
    /// Older facts are left out. Ansible keeps a retired host's file, which must not bring back what has expired.
    pub gathered_since: Option<Time>,
}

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

struct Scan<'a> {
    options: &'a Options,
    budget: &'a Budget,
    hosts: BTreeMap<String, Option<Host>>,
    /// The hosts that were not read in full, and why.
    problems: BTreeMap<String, String>,
    /// The other names that hosts with broken files may have.
    doubtful_names: Vec<Name>,
}

/// Each file is a host's facts, and its name the host's inventory name. One may be the route's body.
pub fn convert(files: &[File], options: &Options, budget: &Budget) -> Result<Payload> {
    let mut scan = Scan::new(options, budget);
    let wrapped = files.iter().filter(|file| is_wrapped(file)).map(|file| file.name.as_str());
    let names = Names::new(options.cache_prefix.as_deref(), &wrapped.collect::<Vec<_>>())?;
    let mut newer = Vec::new();
    for file in files {
        let json = json_of(&file.bytes, budget);
        let fields = json.as_deref().map_err(Error::clone).and_then(Fields::read);
        if let (Ok(json), Ok(fields)) = (&json, &fields)
            && fields.raw("setupFacts").is_some()
        {
            scan.add_body(json).map_err(|error| error.in_file(&file.name))?;
            continue;
        }
        let payload = fields.as_ref().ok().map(|fields| fields.raw("__payload__"));
        let name = names.of(&file.name, payload.map(|payload| payload.is_some()));
        let host = match payload.flatten() {
            Some(payload) => scan.read_output(name.host, payload),
            None => fields.and_then(|fields| scan.read_host(name.host, fields)),
        };
        if payload.is_none() {
            // A broken file does not show its layout, and so not where in its name the host's begins.
            let name = inventory_name(&file.name);
            scan.doubtful_names
                .extend([name].into_iter().chain(name.split_once("s1_").map(|(_, host)| host)).map(Name::from));
        }
        if name.is_newer { newer.push((name.host, host)) } else { scan.add_host(name.host, host)? }
    }
    for (name, _) in &newer {
        scan.hosts.remove(*name);
        scan.problems.remove(*name);
    }
    newer.into_iter().try_for_each(|(name, host)| scan.add_host(name, host))?;
    Ok(scan.into_payload())
}

pub fn convert_body(bytes: &[u8], options: &Options, budget: &Budget) -> Result<Payload> {
    let mut scan = Scan::new(options, budget);
    scan.add_body(&json_of(bytes, budget)?)?;
    Ok(scan.into_payload())
}

/// The wrapper has one field, so its name is at the start of the file.
fn is_wrapped(file: &File) -> bool {
    String::from_utf8_lossy(&file.bytes[..file.bytes.len().min(64)]).contains("__payload__")
}

impl<'a> Scan<'a> {
    fn new(options: &'a Options, budget: &'a Budget) -> Self {
        Self { options, budget, hosts: BTreeMap::new(), problems: BTreeMap::new(), doubtful_names: Vec::new() }
    }

    fn add_body(&mut self, text: &str) -> Result<()> {
        let body: ScanBody = read_json(text, PhantomData)?;
        for (name, output) in body.setup_facts.into_iter().flatten() {
            let name = inventory_name(&name);
            self.add_host(name, self.read_output(name, output))?;
        }
        for (attribute, outputs) in
            PACKAGE_LISTS.into_iter().zip([body.yum_installed, body.yum_repos, body.yum_updates])
        {
            for (name, output) in outputs.into_iter().flatten() {
                let name = inventory_name(&name);
                let added = match self.hosts.get_mut(name) {
                    Some(Some(host)) => {
                        yum_results(output, self.budget).map(|results| host.add_packages(attribute, &results))
                    }
                    Some(None) => continue,
                    None => Err(Error::invalid("the host has no setupFacts")),
                };
                added
                    .unwrap_or_else(|error| _ = self.problems.insert(name.to_owned(), error.at(attribute).to_string()));
            }
        }
        Ok(())
    }

    fn read_output(&self, name: &str, output: &RawValue) -> Result<Host> {
        self.read_host(name, Fields::read(&unwrapped(output)?)?)
    }

    fn read_host(&self, name: &str, output: Fields) -> Result<Host> {
        // The name is copied to each part of the host.
        check_length(name, MAX_NAME_BYTES)?;
        let _memory = output.reserve(self.budget)?;
        output.check_success()?;
        let facts = output.raw("ansible_facts").map(|facts| Fields::read(facts.get())).transpose()?.unwrap_or(output);
        Host::new(name, &facts, self.options.remove_missing_facts).ok_or_else(|| Error::invalid("it has no facts"))
    }

    fn add_host(&mut self, name: &str, host: Result<Host>) -> Result<()> {
        self.budget.check()?;
        if name.is_empty() || self.hosts.contains_key(name) {
            return Err(Error::invalid(format_args!("the inventory name {} is empty or given twice", quoted(name))));
        }
        let host = host.map_err(|error| self.problems.insert(name.to_owned(), error.to_string()));
        self.hosts.insert(name.to_owned(), host.ok());
        Ok(())
    }

    fn into_payload(self) -> Payload {
        let is_unread = |name: &Name| !matches!(self.hosts.get(name.as_str()), Some(Some(_)));
        let doubtful = self.doubtful_names.into_iter().filter(is_unread);
        let values: Vec<Name> = self.problems.keys().map(Name::from).chain(doubtful).collect();
        let mut gaps = Vec::new();
        if !values.is_empty() {
            gaps.push(Unread::Cis { attribute: HOST.into(), values }.into());
        }
        if !self.options.remove_missing_hosts {
            gaps.push(Gap { part: Unread::Unlisted { attribute: HOST.into() }, is_intended: true });
        }

        let is_current = |host: &Host| host.gathered_at.is_none() || host.gathered_at >= self.options.gathered_since;
        let (current, expired): (Vec<Host>, Vec<Host>) = self.hosts.into_values().flatten().partition(is_current);
        let expired: Vec<Name> = expired.iter().map(|host| host.name.as_str().into()).collect();
        let expiry_issue = expired_hosts(&expired);
        if !expired.is_empty() {
            // One that the expiry spared, or that a revert has brought back, is not missing.
            gaps.push(Gap { part: Unread::Cis { attribute: HOST.into(), values: expired }, is_intended: true });
        }

        let mut cis = Vec::new();
        let mut parts = Vec::new();
        let mut relations = Vec::new();
        let mut catalogue = Catalogue::default();
        for mut host in current {
            relations.extend(catalogue.add(&host.temp_id(), std::mem::take(&mut host.packages)));
            cis.push(host.finish(&mut parts, &mut relations));
        }
        cis.append(&mut parts);
        cis.extend(catalogue.into_candidates());

        let source_issues = self.problems.into_iter().map(|(subject, cause)| SourceIssue {
            message: format!(
                "Host {} keeps its stored data, as it could not be read in full: {cause}",
                quoted(&subject)
            ),
            subject,
        });
        let source_issues = source_issues.chain(expiry_issue).collect();
        Payload { coverage: gaps.into(), source_issues, ..Payload::new(cis, relations) }
    }
}

fn expired_hosts(names: &[Name]) -> Option<SourceIssue> {
    let message = format!(
        "These hosts were left out, as their facts are older than what has expired: {}. Delete the file of one that is \
         retired, and check the clock of any other.",
        crate::records::listed(names.iter().map(|name| quoted(name)))
    );
    (!names.is_empty()).then(|| SourceIssue { subject: "expired hosts".to_owned(), message })
}

fn yum_results(output: &RawValue, budget: &Budget) -> Result<Vec<Value>> {
    let text = unwrapped(output)?;
    let fields = Fields::read(&text)?;
    let _memory = fields.reserve(budget)?;
    fields.check_success()?;
    match fields.get("results") {
        Some(Value::Array(results)) => Ok(results),
        _ => Err(Error::invalid("it has no list of results")),
    }
}
