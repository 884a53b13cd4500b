//! One host's facts as candidates. Facts differ by system, so each is taken if it is there.

use itertools::Itertools;
use serde_json::Value;

use super::Fields;
use crate::model::{AttributesBuilder, Candidate, DISPLAY_NAME, IdMethod, Relation, SameTargetHandling, ValueType};
use crate::sources::typed::text_of;

/// The inventory name, which a host's parts carry too.
pub const HOST: &str = "ansible.host";
/// `host`, `mount` or `interface`.
const KIND: &str = "ansible.type";

const TEXT_FACTS: [&str; 9] = [
    "fqdn",
    "hostname",
    "os_family",
    "architecture",
    "distribution",
    "distribution_version",
    "distribution_major_version",
    "distribution_release",
    "kernel",
];
const INTEGER_FACTS: [&str; 4] = ["processor_vcpus", "processor_cores", "processor_count", "memtotal_mb"];
const JSON_FACTS: [(&str, &str); 3] =
    [("default_ipv4", "default_ipv4"), ("dns", "dns"), ("cmdline", "ansible.inventory.cmdline")];

pub struct Host {
    name: String,
    attributes: AttributesBuilder,
    parts: Vec<(&'static str, Candidate)>,
}

impl Host {
    pub(super) fn new(name: &str, facts: &Fields) -> Self {
        let mut host = Self { name: name.to_owned(), attributes: start(name, "host", name), parts: Vec::new() };
        TEXT_FACTS.iter().for_each(|fact| host.attributes.add_scalar(fact, &facts.fact(fact)));
        INTEGER_FACTS.iter().for_each(|fact| host.attributes.add_integer(fact, &facts.fact(fact)));
        for (fact, attribute) in JSON_FACTS {
            if let value @ (Value::Object(_) | Value::Array(_)) = facts.fact(fact) {
                host.attributes.add(attribute, ValueType::Json, false, &[value.to_string()]);
            }
        }
        all(&facts.fact("mounts")).iter().for_each(|mount| host.add_mount(mount));

        // Windows lists objects. The other systems list names, each with a fact of its own.
        let listed = facts.fact("interfaces");
        let interfaces = all(&listed).iter().filter_map(|entry| match entry {
            Value::String(device) => Some((device.as_str(), interface_fact(facts, device))),
            _ => Some((entry["connection_name"].as_str().or(entry["interface_name"].as_str())?, entry.clone())),
        });
        // Their order differs from run to run.
        let interfaces = interfaces.sorted_by_key(|(device, _)| *device).collect_vec();
        if !listed.is_null() {
            host.attributes.add(
                "interfaces",
                ValueType::Text,
                true,
                &interfaces.iter().map(|(device, _)| device).collect_vec(),
            );
        }
        interfaces.iter().for_each(|(device, details)| host.add_interface(device, details));
        host
    }

    pub fn add_packages(&mut self, attribute: &str, results: &[Value]) {
        self.attributes.add(
            attribute,
            ValueType::Json,
            true,
            &results.iter().map(Value::to_string).sorted().collect_vec(),
        );
    }

    /// Gives the host's own candidate.
    pub fn finish(self, parts: &mut Vec<Candidate>, relations: &mut Vec<Relation>) -> Candidate {
        let temp_id = format!("host {}", self.name);
        for (predicate, part) in self.parts {
            relations.push(Relation::new(&temp_id, predicate, &part.temp_id));
            parts.push(part);
        }
        candidate(&temp_id, &[HOST, KIND], self.attributes)
    }

    fn add_mount(&mut self, mount: &Value) {
        let Some(path) = mount["mount"].as_str() else { return };
        let mut attributes = start(&self.name, "mount", &format!("{}:{path}", self.name));
        ["mount", "device", "fstype", "options", "uuid"]
            .iter()
            .for_each(|name| attributes.add_scalar(name, &mount[name]));
        ["size_total", "size_available"].iter().for_each(|name| attributes.add_integer(name, &mount[name]));
        self.add_part("has_mounted_device", "mount", attributes);
    }

    fn add_interface(&mut self, device: &str, details: &Value) {
        let mut attributes = start(&self.name, "interface", &format!("{}:{device}", self.name));
        attributes.add_text("device", device);
        ["type", "macaddress"].iter().for_each(|name| attributes.add_scalar(name, &details[name]));
        attributes.add_json("active", &details["active"]);
        for (name, facts) in
            [("ipv4_addresses", ["ipv4", "ipv4_secondaries"].as_slice()), ("ipv6_addresses", &["ipv6"])]
        {
            let entries = facts.iter().flat_map(|fact| all(&details[fact])).map(|entry| &entry["address"]);
            let addresses = entries.filter(|address| !address.is_null()).map(text_of).collect_vec();
            if !addresses.is_empty() {
                attributes.add(name, ValueType::Text, true, &addresses);
            }
        }
        self.add_part("has_network_interface", "device", attributes);
    }

    fn add_part(&mut self, predicate: &'static str, key: &str, attributes: AttributesBuilder) {
        let temp_id = format!("part {} of {}", self.parts.len() + 1, self.name);
        self.parts.push((predicate, candidate(&temp_id, &[HOST, KIND, key], attributes)));
    }
}

fn start(host: &str, kind: &str, name: &str) -> AttributesBuilder {
    let mut attributes = AttributesBuilder::with_capacity(12);
    [(HOST, host), (KIND, kind), (DISPLAY_NAME, name)]
        .into_iter()
        .for_each(|(name, text)| attributes.add_text(name, text));
    attributes
}

/// A path may be mounted twice, so equals evade each other.
fn candidate(temp_id: &str, identity: &[&str], attributes: AttributesBuilder) -> Candidate {
    Candidate {
        same_target: SameTargetHandling::Evade,
        ..Candidate::new(temp_id, IdMethod::by(identity), attributes.finish())
    }
}

fn interface_fact(facts: &Fields, device: &str) -> Value {
    let spellings = [device.replace(['-', ':'], "_"), device.replace('-', "_"), device.to_owned()];
    spellings.iter().map(|name| facts.fact(name)).find(Value::is_object).unwrap_or_default()
}

/// What is a list on one system is a single object on another.
fn all(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
