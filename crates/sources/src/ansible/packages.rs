//! The fact `packages`, which the module `package_facts` gathers. A package is one CI for all hosts that have it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stratigraph_model::{
    AttributesBuilder, CLASS, Candidate, DISPLAY_NAME, IdMethod, Relation, SHARED, ValueType, text_of,
};

use super::fields::Fields;
use super::host::KIND;
use crate::vocabulary::Purl;

pub const HAS_PACKAGE: &str = "has_package";
const PURL: &str = "purl";

pub struct Package {
    purl: String,
    name: String,
    version: String,
}

/// The packages of all hosts, by their URLs.
#[derive(Default)]
pub struct Catalogue(BTreeMap<String, Package>);

impl Package {
    /// `None` if they were not gathered.
    pub fn all_of(facts: &Fields) -> Option<Vec<Self>> {
        let Value::Object(by_name) = facts.fact("packages")? else { return None };
        let distribution = facts.fact("distribution").map(|name| text_of(&name).to_lowercase()).unwrap_or_default();
        // A name may have several versions, as a kernel's has.
        let entries =
            by_name.iter().flat_map(|(name, all)| all.as_array().into_iter().flatten().map(move |it| (name, it)));
        Some(entries.filter_map(|(name, entry)| Self::new(name, entry, &distribution)).collect())
    }

    fn new(name: &str, entry: &Value, distribution: &str) -> Option<Self> {
        let text =
            |field: &str| Some(&entry[field]).filter(|it| !it.is_null()).map(text_of).filter(|it| !it.is_empty());
        let epoch = text("epoch").filter(|epoch| epoch != "0").map(|epoch| format!("{epoch}:")).unwrap_or_default();
        let release = text("release").map(|release| format!("-{release}")).unwrap_or_default();
        let version = format!("{epoch}{}{release}", text("version").unwrap_or_default());
        let ecosystem = match entry["source"].as_str() {
            Some("apt") => "deb",
            Some("pacman") => "alpm",
            Some(same @ ("rpm" | "apk")) => same,
            _ => "generic",
        };
        let purl = Purl::new(ecosystem, distribution, name, &version)?.to_string();
        Some(Self { purl, name: name.to_owned(), version })
    }

    fn into_candidate(self) -> Candidate {
        let mut attributes = AttributesBuilder::with_capacity(6);
        let texts = [(KIND, "package"), (CLASS, "Package"), (DISPLAY_NAME, &self.name), (PURL, &self.purl)];
        texts.into_iter().for_each(|(name, text)| attributes.add_text(name, text));
        attributes.add_scalar("version", &self.version.into());
        attributes.add(SHARED, ValueType::Boolean, false, &["true"]);
        let method = IdMethod::by(&[PURL, KIND]).in_own_layer();
        Candidate { keys: [PURL.into()].into(), ..Candidate::new(&self.purl, method, attributes.finish()) }
    }
}

impl Catalogue {
    /// Gives the host's relations to them.
    pub fn add(&mut self, host_id: &str, packages: Vec<Package>) -> Vec<Relation> {
        // One package may be installed for two architectures.
        let urls: BTreeSet<&str> = packages.iter().map(|package| package.purl.as_str()).collect();
        let relations = urls.into_iter().map(|purl| Relation::new(host_id, HAS_PACKAGE, purl)).collect();
        self.0.extend(packages.into_iter().map(|package| (package.purl.clone(), package)));
        relations
    }

    pub fn into_candidates(self) -> impl Iterator<Item = Candidate> {
        self.0.into_values().map(Package::into_candidate)
    }
}
