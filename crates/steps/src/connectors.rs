//! The connectors: the integration files in `connectors/`, which are built into the program.

use itertools::Itertools;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_text::read_yaml;

use super::file::format::File;

pub struct Connector {
    pub name: &'static str,
    /// Its file.
    pub text: &'static str,
}

/// What a connector's file says about itself.
pub struct Summary {
    pub description: String,
    pub inputs: Vec<String>,
}

macro_rules! connectors {
    ($($name:literal),*) => {
        [$(Connector { name: $name, text: include_str!(concat!("../../../connectors/", $name, ".yaml")) }),*]
    };
}

pub const ALL: &[Connector] = &connectors![
    "aws",
    "azure",
    "cyclonedx",
    "endoflife",
    "fleet",
    "gcp",
    "glpi",
    "intune",
    "kubernetes",
    "ldap",
    "netbox",
    "nmap",
    "prometheus",
    "rvtools",
    "terraform",
    "trivy",
    "vsphere"
];

impl Connector {
    pub fn named(name: &str) -> Result<&'static Self> {
        ALL.iter().find(|connector| connector.name == name).ok_or_else(|| {
            let known = ALL.iter().map(|connector| connector.name).join(", ");
            Error::invalid(format_args!("there is no connector {}; there are {known}", quoted(name)))
        })
    }

    pub fn summary(&self) -> Result<Summary> {
        let File { description, inputs, .. } = self.file()?;
        Ok(Summary { description: description.unwrap_or_default(), inputs: inputs.into_keys().collect() })
    }

    pub(super) fn file(&self) -> Result<File> {
        read_yaml(self.text)
    }
}
