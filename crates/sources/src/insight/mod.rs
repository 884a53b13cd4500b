//! The XML that Insight Discovery exports.

mod fields;
#[cfg(test)]
mod tests;
mod xml;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jmespath::{Rcvar, Variable};
use serde_json::Value;
use stratigraph_model::{
    Budget, Candidate, Comparison, DuplicateRelationHandling, Error, IdMethod, MACHINE_KEYS, MAX_NAME_BYTES, Mapping,
    Mappings, Name, Payload, Relation, Result, SameTargetHandling, Scratch, SourceIssue, ValueType, is_meaningless,
};

use self::fields::{IDENTITY, KIND};
use super::File;

/// A host's list, the kind of its entries, their predicate, and the fields that may identify one.
const PARTS: [(&str, &str, &str, [&str; 2]); 3] = [
    ("NetworkInterfaces", "interface", "has_network_interface", ["DeviceID", "MACAddress"]),
    ("CPUs", "cpu", "has_cpu", ["DeviceID", "CPUType"]),
    ("FileSystem", "file_system", "has_file_system", ["Mount", "Name"]),
];

#[derive(Default)]
struct Scan {
    hosts: Vec<Machine>,
    /// Each with the tempID of the host on which it runs.
    guests: Vec<(Machine, Name)>,
    patches: BTreeMap<String, Candidate>,
    parts: Vec<Candidate>,
    relations: Vec<Relation>,
    /// The FQDN and UUID of each host that has the former.
    seen: HashSet<(String, Option<String>)>,
    nameless: usize,
}

/// A host or a guest. Its keys are in lower case, and mean something.
struct Machine {
    candidate: Candidate,
    uuid: Option<String>,
    names: Vec<String>,
}

pub fn convert(files: &[File], budget: &Budget) -> Result<Payload> {
    let mut scan = Scan::default();
    let scratch = budget.scratch();
    files.iter().try_for_each(|file| file.read(|text| xml::read_hosts(text, &scratch, |host| scan.add_host(&host))))?;
    Ok(scan.into_payload())
}

/// The hosts of all files, as one list.
pub fn documents(files: &[File], scratch: &Scratch) -> Result<Rcvar> {
    let mut hosts = Vec::new();
    files.iter().try_for_each(|file| {
        file.read(|text| xml::read_hosts(text, scratch, |host| hosts.push(Variable::try_from(host))))
    })?;
    Ok(Rcvar::new(Variable::Array(hosts.into_iter().map_ok(Rcvar::new).try_collect().map_err(Error::invalid)?)))
}

impl Scan {
    fn add_host(&mut self, info: &Value) {
        let Some(host) = Machine::new(info, &format!("host {}", self.hosts.len() + 1), None) else {
            return self.nameless += 1;
        };
        // A machine with two addresses is scanned twice.
        if meaningful(info, "FQDN").is_some_and(|fqdn| !self.seen.insert((fqdn.to_lowercase(), host.uuid.clone()))) {
            return;
        }
        let host_id = host.candidate.temp_id.clone();
        let entries = |list: &str| info[list].as_array().into_iter().flatten();
        for guest in entries("VirtualGuests") {
            match Machine::new(guest, &format!("guest {}", self.guests.len() + 1), Some(&host)) {
                Some(guest) => self.guests.push((guest, host_id.clone())),
                None => self.nameless += 1,
            }
        }
        entries("Patches").for_each(|patch| self.add_patch(&host_id, patch));
        for (list, kind, predicate, keys) in PARTS {
            for part in entries(list) {
                let key = keys.iter().find_map(|key| part[key].as_str()).unwrap_or(kind);
                let mut attributes = fields::start(kind, key, &format!("{}:{key}", host.display_name()));
                fields::add(&mut attributes, "", part, |_| true);
                let method = IdMethod::part_of(&host_id, predicate, &[KIND, IDENTITY]);
                let candidate = Candidate::new(&format!("part {}", self.parts.len() + 1), method, attributes.finish());
                self.relations.push(relation(&host_id, predicate, &candidate.temp_id));
                self.parts.push(Candidate { same_target: SameTargetHandling::Evade, ..candidate });
            }
        }
        self.hosts.push(host);
    }

    fn add_patch(&mut self, host_id: &str, patch: &Value) {
        let Some(id) = meaningful(patch, "HotFixID") else { return };
        let candidate = self.patches.entry(id.to_uppercase()).or_insert_with_key(|key| {
            let mut attributes = fields::start("patch", key, id);
            fields::add(&mut attributes, "", patch, |field| ["HotFixID", "Caption", "Description"].contains(&field));
            Candidate::new(&format!("patch {key}"), IdMethod::by(&[KIND, IDENTITY]), attributes.finish())
        });
        self.relations.push(relation(host_id, "has_patch_installed", &candidate.temp_id));
    }

    fn into_payload(mut self) -> Payload {
        let mut machines = self.hosts;
        let mut twins = Vec::new();
        let scanned = Directory::of(&machines);
        for (mut guest, host_id) in self.guests {
            self.relations.push(relation(&guest.candidate.temp_id, "runs_on", &host_id));
            match scanned.find(&guest, &machines).map(|own_scan| own_scan.candidate.temp_id.clone()) {
                Some(own_scan) => {
                    guest.candidate.id_method = IdMethod::TempId(own_scan);
                    twins.push(Candidate { same_target: SameTargetHandling::Merge, ..guest.candidate });
                }
                None => machines.push(guest),
            }
        }
        // By its UUID, a machine finds its CI when it is renamed, or is first scanned itself.
        let all = Directory::of(&machines);
        for machine in machines.iter_mut().filter(|it| it.uuid.as_ref().is_some_and(|uuid| all.only(uuid).is_some())) {
            let any_case = Comparison { case_insensitive: true, ..Comparison::default() };
            let by_uuid = IdMethod::Attribute(vec![KIND.into(), "insight_discovery.uuid".into()], any_case);
            machine.candidate.id_method = IdMethod::Union(vec![machine.candidate.id_method.clone(), by_uuid]);
        }
        let mut cis = machines.into_iter().map(Machine::into_candidate).collect_vec();
        cis.extend(twins.into_iter().chain(self.patches.into_values()).chain(self.parts));

        let message = format!(
            "{} of the hosts and guests have no usable FQDN, UUID or Hostname, and were left out.",
            self.nameless
        );
        let source_issues = (self.nameless > 0).then(|| SourceIssue { subject: "nameless hosts".to_owned(), message });
        let kinds = PARTS.map(|(_, kind, ..)| kind).into_iter().chain(["host", "patch"]);
        let mappings = Mappings::new(KIND, kinds.map(|kind| (kind.into(), Mapping::of_all_fields())));
        Payload { mappings, source_issues: source_issues.into_iter().collect(), ..Payload::new(cis, self.relations) }
    }
}

impl Machine {
    /// A guest's `Name` identifies it only within its `hypervisor`, and so only as a last resort.
    fn new(info: &Value, position: &str, hypervisor: Option<&Self>) -> Option<Self> {
        let [fqdn, uuid, hostname, label] = ["FQDN", "UUID", "Hostname", "Name"].map(|field| meaningful(info, field));
        let within = hypervisor.zip(label).map(|(host, label)| format!("{}/{label}", host.display_name()));
        let keys = [("fqdn", fqdn), ("uuid", uuid), ("hostname", hostname), ("name", within.as_deref())];
        let (field, key) = keys.into_iter().find_map(|(field, key)| Some((field, key?)))?;
        let name = hostname.or(fqdn).or(label).unwrap_or(key);

        let mut attributes = fields::start("host", &format!("{field}:{}", key.to_lowercase()), name);
        for (name, field) in [("uuid", "UUID"), ("serial", "SerialNumber"), ("fqdn", "FQDN"), ("hostname", "Hostname")]
        {
            attributes.add_scalar(name, &info[field]);
        }
        let interfaces = info["NetworkInterfaces"].as_array().into_iter().flatten();
        let addresses = interfaces.filter_map(|it| meaningful(it, "MACAddress")).sorted().dedup().collect_vec();
        if !addresses.is_empty() {
            attributes.add("mac", ValueType::Text, true, &addresses);
        }
        fields::add(&mut attributes, "", info, |_| true);
        fields::add(&mut attributes, "os.", &info["OS"], |_| true);
        let candidate =
            Candidate::new(&format!("{position} {name}"), IdMethod::by(&[KIND, IDENTITY]), attributes.finish());
        Some(Self {
            candidate: Candidate { same_target: SameTargetHandling::EvadeAndWarn, ..candidate },
            uuid: uuid.map(str::to_lowercase),
            names: [fqdn, hostname].into_iter().flatten().map(str::to_lowercase).dedup().collect(),
        })
    }

    fn into_candidate(self) -> Candidate {
        let id_method = self.candidate.id_method.in_own_layer();
        Candidate { id_method, keys: MACHINE_KEYS.map(Name::from).into(), ..self.candidate }
    }

    fn display_name(&self) -> &str {
        self.candidate.attributes.valid.display_name().unwrap_or_default()
    }
}

/// For each UUID and name, the position of its machine, or `None` if several have it.
struct Directory(HashMap<String, Option<usize>>);

impl Directory {
    fn of(machines: &[Machine]) -> Self {
        let mut positions = HashMap::default();
        for (position, machine) in machines.iter().enumerate() {
            for key in machine.uuid.iter().chain(&machine.names) {
                positions.entry(key.clone()).and_modify(|found| *found = None).or_insert(Some(position));
            }
        }
        Self(positions)
    }

    fn only(&self, key: &str) -> Option<usize> {
        *self.0.get(key)?
    }

    /// A name counts only where no UUID speaks against it.
    fn find<'a>(&self, guest: &Machine, hosts: &'a [Machine]) -> Option<&'a Machine> {
        let host = |key: &String| hosts.get(self.only(key)?);
        let by_name = || guest.names.iter().find_map(host).filter(|host| host.uuid.is_none() || guest.uuid.is_none());
        guest.uuid.as_ref().and_then(host).or_else(by_name)
    }
}

/// A name is copied to each part of its machine, so one that no machine could have does not count.
fn meaningful<'a>(info: &'a Value, field: &str) -> Option<&'a str> {
    info[field].as_str().filter(|text| text.len() <= MAX_NAME_BYTES && !is_meaningless(text))
}

fn relation(from: &str, predicate: &str, to: &str) -> Relation {
    Relation { duplicate: DuplicateRelationHandling::Drop, ..Relation::new(from, predicate, to) }
}
