//! One host's facts as candidates.
//!
//! Unknown is not absent. A fact that is missing was not gathered, because of a `gather_subset`, a `filter` or a
//! timeout, and stays as it is stored. One that is there but empty goes.

use chrono::Datelike;
use foldhash::HashMap;
use itertools::Itertools;
use serde_json::Value;
use stratigraph_model::{
    AttributesBuilder, CLOUD_ID, Candidate, DISPLAY_NAME, IdMethod, MACHINE_KEYS, Name, Relation, SameTargetHandling,
    Time, ValueType, text_of,
};

use super::fields::Fields;
use super::packages::{HAS_PACKAGE, Package};
use crate::vocabulary::OsRelease;

/// No facts are older than Ansible. A clock that shows an earlier year has never been set.
const FIRST_YEAR: i32 = 2012;

/// The inventory name, which a host's parts carry too.
pub const HOST: &str = "ansible.host";
pub const PACKAGE_LISTS: [&str; 3] = ["yum.installed", "yum.repos", "yum.updates"];
/// `host`, `mount`, `interface` or `package`.
pub const KIND: &str = "ansible.type";
const HAS_MOUNT: &str = "has_mounted_device";
const HAS_INTERFACE: &str = "has_network_interface";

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
const HARDWARE_FACTS: [(&str, &str); 2] = [("product_uuid", "uuid"), ("product_serial", "serial")];
/// The values of `virtualization_type` for a guest that shares its host's kernel.
const CONTAINERS: [&str; 12] = [
    "container",
    "containerd",
    "docker",
    "jails",
    "linux_vserver",
    "lxc",
    "lxc-libvirt",
    "oci",
    "openvz",
    "podman",
    "systemd-nspawn",
    "zone",
];
/// The starts of the names of interfaces that software makes. Their addresses change, or are on many hosts.
const VIRTUAL_DEVICES: [&str; 14] =
    ["veth", "docker", "br", "virbr", "vnet", "tap", "tun", "cali", "cni", "flannel", "lxc", "cilium", "dummy", "kube"];
const INTERFACE_ATTRIBUTES: [&str; 5] = ["type", "macaddress", "active", "ipv4_addresses", "ipv6_addresses"];

pub struct Host {
    pub name: String,
    /// By its own clock.
    pub gathered_at: Option<Time>,
    attributes: AttributesBuilder,
    parts: Vec<(&'static str, Candidate)>,
    pub packages: Vec<Package>,
    keys: Vec<Name>,
    removes_missing: bool,
    has_facts: bool,
}

impl Host {
    /// `None` if there is not one fact that we store.
    pub(super) fn new(name: &str, facts: &Fields, removes_missing: bool) -> Option<Self> {
        let attributes = start(name, "host", name);
        let clock: Option<Time> = facts.fact("date_time").and_then(|clock| clock["iso8601"].as_str()?.parse().ok());
        let gathered_at = clock.filter(|time| time.year() >= FIRST_YEAR);
        let mut host = Self {
            name: name.to_owned(),
            gathered_at,
            attributes,
            parts: Vec::new(),
            packages: Vec::new(),
            keys: MACHINE_KEYS.map(Name::from).into(),
            removes_missing,
            has_facts: false,
        };
        host.add_plain_facts(facts);
        host.add_cloud_id(facts);
        host.add_release(facts);
        match Package::all_of(facts) {
            Some(packages) => host.packages = packages,
            None => host.keep_parts(HAS_PACKAGE),
        }
        match facts.fact("mounts").filter(|mounts| mounts.is_array() || mounts.is_null() || mounts["mount"].is_string())
        {
            Some(mounts) => all(&mounts).iter().for_each(|mount| host.add_mount(mount)),
            None => host.keep_parts(HAS_MOUNT),
        }
        match host.gathered(facts, "interfaces", "interfaces") {
            Some(listed) => host.add_interfaces(&listed, facts),
            None => {
                host.keep_parts(HAS_INTERFACE);
                host.keep("mac");
            }
        }
        if !removes_missing {
            // They come from other modules, which a scan need not run.
            PACKAGE_LISTS.iter().for_each(|name| host.attributes.keep(name));
        }
        (host.has_facts || !host.parts.is_empty() || !host.packages.is_empty()).then_some(host)
    }

    pub fn add_packages(&mut self, attribute: &str, results: &[Value]) {
        let packages = results.iter().map(Value::to_string).sorted().collect_vec();
        self.attributes.add(attribute, ValueType::Json, true, &packages);
    }

    /// Gives the host's own candidate.
    pub fn finish(self, parts: &mut Vec<Candidate>, relations: &mut Vec<Relation>) -> Candidate {
        let temp_id = self.temp_id();
        for (predicate, part) in self.parts {
            relations.push(Relation::new(&temp_id, predicate, &part.temp_id));
            parts.push(Candidate { seen_at: self.gathered_at, ..part });
        }
        Candidate {
            keys: self.keys.into(),
            seen_at: self.gathered_at,
            ..candidate(&temp_id, IdMethod::by(&[HOST, KIND]).in_own_layer(), self.attributes)
        }
    }

    pub fn temp_id(&self) -> String {
        format!("host {}", self.name)
    }

    /// The fact, unless it is null or was not gathered. In the latter case its `attribute` stays as stored.
    fn gathered(&mut self, facts: &Fields, fact: &str, attribute: &str) -> Option<Value> {
        // Ansible writes this for what it could not find out.
        let value = facts.fact(fact).filter(|value| value != "N/A");
        if value.is_none() {
            self.keep(attribute);
        }
        let value = value.filter(|value| !value.is_null());
        self.has_facts |= value.is_some();
        value
    }

    fn keep(&mut self, attribute: &str) {
        if !self.removes_missing {
            self.attributes.keep(attribute);
        }
    }

    fn keep_parts(&mut self, predicate: &str) {
        if !self.removes_missing {
            self.attributes.keep_children(predicate);
        }
    }

    fn add_plain_facts(&mut self, facts: &Fields) {
        for fact in TEXT_FACTS {
            self.gathered(facts, fact, fact).inspect(|value| self.attributes.add_scalar(fact, value));
        }
        for (fact, attribute) in HARDWARE_FACTS.into_iter().filter(|_| !is_container(facts)) {
            match self.gathered(facts, fact, attribute) {
                // Only root may read these.
                Some(value) if value == "NA" => self.keep(attribute),
                Some(value) => self.attributes.add_scalar(attribute, &value),
                None => {}
            }
        }
        for fact in INTEGER_FACTS {
            // One that is no number is an invalid value, which raises an issue and leaves the stored one.
            if let Some(value) = self.gathered(facts, fact, fact).filter(|value| *value != "") {
                self.attributes.add(fact, ValueType::Integer, false, &[text_of(&value)]);
            }
        }
        for (fact, attribute) in JSON_FACTS {
            if let Some(value @ (Value::Object(_) | Value::Array(_))) = self.gathered(facts, fact, attribute) {
                self.attributes.add(attribute, ValueType::Json, false, &[value.to_string()]);
            }
        }
        // Windows has its addresses here, and not always with its interfaces.
        if let Some(addresses) = self.gathered(facts, "ip_addresses", "ip_addresses") {
            let addresses = all(&addresses).iter().map(text_of).sorted().collect_vec();
            self.attributes.add("ip_addresses", ValueType::Text, true, &addresses);
        }
    }

    /// An instance of AWS has its ID as the asset tag of its board.
    fn add_cloud_id(&mut self, facts: &Fields) {
        let Some(tag) = facts.fact("ec2_instance_id").or_else(|| facts.fact("board_asset_tag")) else {
            return self.keep(CLOUD_ID);
        };
        let is_id = |tag: &&str| tag.strip_prefix("i-").is_some_and(|hex| u128::from_str_radix(hex, 16).is_ok());
        if let Some(id) = tag.as_str().filter(is_id).filter(|_| !is_container(facts)) {
            self.attributes.add_text(CLOUD_ID, id);
            self.keys.insert(0, CLOUD_ID.into());
        }
    }

    fn add_release(&mut self, facts: &Fields) {
        let [name, version] = ["distribution", "distribution_version"].map(|name| facts.fact(name));
        let Some((name, version)) = name.zip(version) else {
            return ["os_product", "os_cycle"].into_iter().for_each(|name| self.keep(name));
        };
        if let Some(OsRelease { product, cycle }) = OsRelease::of(&text_of(&name), &text_of(&version)) {
            self.attributes.add_text("os_product", product);
            self.attributes.add_text("os_cycle", &cycle);
        }
    }

    fn add_mount(&mut self, mount: &Value) {
        let Some(path) = mount["mount"].as_str() else { return };
        let mut attributes = start(&self.name, "mount", &format!("{}:{path}", self.name));
        for name in ["mount", "device", "fstype", "options", "uuid"] {
            attributes.add_scalar(name, &mount[name]);
        }
        for name in ["size_total", "size_available"] {
            attributes.add_integer(name, &mount[name]);
        }
        // These need a call to the file system, which a stalled share does not answer.
        let unread = ["uuid", "size_total", "size_available"].into_iter();
        let unread = unread.filter(|name| mount.get(name).is_none_or(|value| value == "N/A"));
        unread.filter(|_| !self.removes_missing).for_each(|name| attributes.keep(name));
        self.add_part(HAS_MOUNT, "mount", attributes);
    }

    fn add_interfaces(&mut self, listed: &Value, facts: &Fields) {
        let mut interface_facts = InterfaceFacts { facts, copies: HashMap::default() };
        // Windows lists objects. The other systems list names, each with a fact of its own.
        let interfaces = all(listed).iter().filter_map(|entry| match entry {
            Value::String(device) => Some((device.as_str(), interface_facts.of(device))),
            _ => Some((entry["connection_name"].as_str().or(entry["interface_name"].as_str())?, Some(entry.clone()))),
        });
        // Their order differs from run to run.
        let interfaces = interfaces.sorted_by_key(|(device, _)| *device).collect_vec();
        let devices = interfaces.iter().map(|(device, _)| device).collect_vec();
        self.attributes.add("interfaces", ValueType::Text, true, &devices);
        self.add_mac_addresses(&interfaces);
        for (device, details) in &interfaces {
            let mut attributes = start(&self.name, "interface", &format!("{}:{device}", self.name));
            attributes.add_text("device", device);
            match details {
                Some(details) => add_interface_details(&mut attributes, details),
                None if self.removes_missing => {}
                None => INTERFACE_ATTRIBUTES.iter().for_each(|name| attributes.keep(name)),
            }
            self.add_part(HAS_INTERFACE, "device", attributes);
        }
    }

    fn add_mac_addresses(&mut self, interfaces: &[(&str, Option<Value>)]) {
        let is_virtual = |device: &str| device == "lo" || VIRTUAL_DEVICES.iter().any(|start| device.starts_with(start));
        let real = interfaces.iter().filter(|(device, _)| !is_virtual(device));
        let Some(details) = real.map(|(_, details)| details.as_ref()).collect::<Option<Vec<_>>>() else {
            return self.keep("mac");
        };
        // The members of a bond all show its address, and their own as the permanent one.
        let addresses = details.iter().filter_map(|it| it["perm_macaddress"].as_str().or(it["macaddress"].as_str()));
        let addresses = addresses.filter(|address| !address.is_empty()).sorted().dedup().collect_vec();
        if !addresses.is_empty() {
            self.attributes.add("mac", ValueType::Text, true, &addresses);
        }
    }

    fn add_part(&mut self, predicate: &'static str, key: &str, attributes: AttributesBuilder) {
        let temp_id = format!("part {} of {}", self.parts.len() + 1, self.name);
        self.parts.push((
            predicate,
            candidate(&temp_id, IdMethod::part_of(&self.temp_id(), predicate, &[KIND, key]), attributes),
        ));
    }
}

/// A container sees the board of the machine that it runs on.
fn is_container(facts: &Fields) -> bool {
    facts.fact("virtualization_role").is_some_and(|role| role == "guest")
        && facts.fact("virtualization_type").is_some_and(|sort| CONTAINERS.iter().any(|each| sort == *each))
}

fn add_interface_details(attributes: &mut AttributesBuilder, details: &Value) {
    ["type", "macaddress"].iter().for_each(|name| attributes.add_scalar(name, &details[name]));
    attributes.add_json("active", &details["active"]);
    for (name, facts) in [("ipv4_addresses", ["ipv4", "ipv4_secondaries"].as_slice()), ("ipv6_addresses", &["ipv6"])] {
        let entries = facts.iter().flat_map(|fact| all(&details[fact])).map(|entry| &entry["address"]);
        let addresses = entries.filter(|address| !address.is_null()).map(text_of).collect_vec();
        if !addresses.is_empty() {
            attributes.add(name, ValueType::Text, true, &addresses);
        }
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
fn candidate(temp_id: &str, method: IdMethod, mut attributes: AttributesBuilder) -> Candidate {
    attributes.intend_kept();
    Candidate { same_target: SameTargetHandling::Evade, ..Candidate::new(temp_id, method, attributes.finish()) }
}

struct InterfaceFacts<'a> {
    facts: &'a Fields<'a>,
    /// How often each fact has been asked for.
    copies: HashMap<String, usize>,
}

impl InterfaceFacts<'_> {
    /// Names that differ only in their signs share a fact, and each takes a copy of it.
    const MAX_COPIES: usize = 4;

    /// `None` if the device's details are unknown.
    fn of(&mut self, device: &str) -> Option<Value> {
        let without_signs = device.replace(['-', ':'], "_");
        let copies = self.copies.entry(without_signs.clone()).or_default();
        *copies += 1;
        if *copies > Self::MAX_COPIES {
            return None;
        }
        let spellings = [without_signs, device.replace('-', "_"), device.to_owned()];
        spellings.iter().filter_map(|name| self.facts.fact(name)).find(Value::is_object)
    }
}

/// What is a list on one system is a single object on another.
fn all(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
