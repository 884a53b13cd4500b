//! A table as the inventory that Ansible expects of a script.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Map, Value, json};
use stratigraph_model::{Budget, Code, Error, Result, quoted};

use super::table::{Row, Table, first_item};
use crate::bind::ID;

/// The keywords of plays and tasks, and the functions of templates. Ansible warns of a variable with such a name.
const RESERVED_NAMES: &str = "action always any_errors_fatal args async async_val become become_exe become_flags \
    become_method become_user block changed_when check_mode collections connection cycler debugger delay \
    delegate_facts delegate_to dict diff environment fact_path failed_when force_handlers gather_facts gather_subset \
    gather_timeout handlers hosts ignore_errors ignore_unreachable joiner lipsum local_action lookup loop loop_control \
    loop_with max_fail_percentage module_defaults name namespace no_log notify now omit order poll port post_tasks \
    pre_tasks q query range register remote_user rescue retries roles run_once serial strategy tags tasks throttle \
    timeout undef until vars vars_files vars_prompt when with_";

pub struct Inventory {
    /// The field that names a host. A CI without it is left out.
    pub host_field: String,
    /// The field that becomes `ansible_host`.
    pub address_field: Option<String>,
    pub group_by: Vec<String>,
}

impl Inventory {
    /// The columns that it needs, besides the variables.
    pub fn fields(&self) -> impl Iterator<Item = String> {
        let own = [&self.host_field].into_iter().chain(&self.address_field).chain(&self.group_by);
        own.cloned().chain([ID.to_owned()])
    }

    /// The first `variables` columns become each host's variables.
    pub fn write(&self, mut table: Table, variables: usize, budget: &Budget) -> Result<Value> {
        let mut hosts: BTreeMap<String, Host> = BTreeMap::new();
        let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut group_values: BTreeMap<String, String> = BTreeMap::new();
        let variables = table.headings.iter().take(variables).map(|heading| variable_name(heading)).collect_vec();
        let group_by = self.group_by.iter().unique().collect_vec();
        while let Some(row) = table.keep_row(budget)? {
            let Some(name) = first_item(&row, table.column(&self.host_field)) else { continue };
            let host = self.host(&table, &row, &variables)?;
            check_name(name, &host.ci)?;
            if let Some(other) = hosts.get(name) {
                let message = format!("the CIs {} and {} are both called {}", other.ci, host.ci, quoted(name));
                return Err(Error::new(Code::Conflict, message));
            }
            hosts.insert(name.to_owned(), host);
            for field in &group_by {
                let values =
                    table.column(field).and_then(|column| row[column].as_ref()).into_iter().flat_map(|it| &it.values);
                for value in values {
                    let group = identifier(&format!("{field}_{value}"));
                    let first = group_values.entry(group.clone()).or_insert_with(|| value.clone());
                    if first != value {
                        let message =
                            format!("{} and {} would both be the group {group}", quoted(first), quoted(value));
                        return Err(Error::new(Code::Conflict, message));
                    }
                    groups.entry(group).or_default().push(name.to_owned());
                }
            }
        }
        groups.insert("all".to_owned(), hosts.keys().cloned().collect());
        // In a pattern, Ansible would take the name for that one host.
        if let Some((name, host)) = hosts.iter().find(|(name, _)| groups.contains_key(*name) || *name == "ungrouped") {
            return Err(Error::new(Code::Conflict, format_args!("the CI {} is called {name}, as a group is", host.ci)));
        }
        let hostvars: Map<_, _> = hosts.into_iter().map(|(name, host)| (name, host.variables.into())).collect();
        let groups = groups.into_iter().map(|(name, hosts)| (name, json!({"hosts": hosts})));
        Ok(groups.chain([("_meta".to_owned(), json!({"hostvars": hostvars}))]).collect())
    }

    fn host(&self, table: &Table, row: &Row, variables: &[String]) -> Result<Host> {
        let ci = first_item(row, table.column(ID)).unwrap_or_default().to_owned();
        let mut all = Map::new();
        for (name, cell) in variables.iter().zip(row) {
            all.extend(cell.as_ref().map(|value| (name.clone(), as_data(value.json()))));
        }
        if let Some(address) = first_item(row, self.address_field.as_ref().and_then(|field| table.column(field))) {
            check_name(address, &ci)?;
            all.insert("ansible_host".to_owned(), address.into());
        }
        Ok(Host { ci, variables: all })
    }
}

struct Host {
    ci: String,
    variables: Map<String, Value>,
}

/// A host's name cannot be marked as data, and it goes onto the command line of `ssh`.
fn check_name(name: &str, ci: &str) -> Result<()> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "._-: ".contains(letter);
    if name.starts_with('-') || !name.chars().all(is_plain) {
        let message = format!(
            "the CI {ci} has {} as its name or address; correct that, or leave it out with where",
            quoted(name)
        );
        return Err(Error::invalid(message));
    }
    Ok(())
}

fn variable_name(heading: &str) -> String {
    let name = identifier(heading);
    // With the first, a scanned machine could choose what Ansible runs to reach it.
    let is_ansibles = name.starts_with("ansible_") || RESERVED_NAMES.split(' ').contains(name.as_str());
    if is_ansibles { format!("cmdb_{name}") } else { name }
}

fn identifier(text: &str) -> String {
    text.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect()
}

/// Marks each text that Ansible would run as a template.
fn as_data(value: Value) -> Value {
    let is_template = |text: &str| text.contains('{') || text.starts_with("#jinja2");
    match value {
        Value::String(text) if is_template(&text) => json!({"__ansible_unsafe": text}),
        Value::Array(items) => items.into_iter().map(as_data).collect(),
        // A key cannot be marked, and some make an object mean something else to Ansible.
        Value::Object(ref fields) if fields.keys().any(|key| is_template(key) || key.starts_with("__ansible")) => {
            json!({"__ansible_unsafe": value.to_string()})
        }
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, as_data(field))).collect(),
        other => other,
    }
}
