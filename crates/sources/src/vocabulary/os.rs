//! An operating system's release, in the words of endoflife.date.

use itertools::Itertools;
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct OsRelease {
    pub product: &'static str,
    pub cycle: String,
}

struct Product {
    name: &'static str,
    /// How sources start its name, in lower case and without spaces.
    spellings: &'static [&'static str],
    /// How many of a version's numbers make its cycle.
    numbers: usize,
}

/// The first that fits counts.
const PRODUCTS: [Product; 14] = [
    Product { name: "almalinux", spellings: &["alma"], numbers: 1 },
    Product { name: "alpine-linux", spellings: &["alpine"], numbers: 2 },
    Product { name: "amazon-linux", spellings: &["amazon", "amzn"], numbers: 1 },
    Product { name: "centos-stream", spellings: &["centosstream"], numbers: 1 },
    Product { name: "centos", spellings: &["centos"], numbers: 1 },
    Product { name: "debian", spellings: &["debian"], numbers: 1 },
    Product { name: "fedora", spellings: &["fedora"], numbers: 1 },
    Product { name: "macos", spellings: &["macos"], numbers: 1 },
    Product { name: "oracle-linux", spellings: &["oracle"], numbers: 1 },
    Product { name: "rhel", spellings: &["redhat", "rhel"], numbers: 1 },
    Product { name: "rocky-linux", spellings: &["rocky"], numbers: 1 },
    Product { name: "sles", spellings: &["sles"], numbers: 2 },
    Product { name: "ubuntu", spellings: &["ubuntu"], numbers: 2 },
    Product { name: "windows-server", spellings: &["windowsserver", "microsoftwindowsserver"], numbers: 1 },
];

impl OsRelease {
    /// The first number in the name is the version, as in `Windows Server 2019`. `version` is for a name without one.
    pub fn of(name: &str, version: &str) -> Option<Self> {
        let squeezed = name.to_lowercase().replace(' ', "");
        let product = PRODUCTS.iter().find(|it| it.spellings.iter().any(|start| squeezed.starts_with(start)))?;
        let is_version = |word: &&str| word.split('.').all(|number| number.parse::<u32>().is_ok());
        let version = name.split_whitespace().chain(version.split_whitespace()).find(is_version)?;
        let numbers = if product.name == "macos" && version.starts_with("10.") { 2 } else { product.numbers };
        let mut cycle = version.split('.').take(numbers).join(".");
        if name.split_whitespace().contains(&"R2") {
            cycle.push_str("-r2");
        }
        Some(Self { product: product.name, cycle })
    }
}
