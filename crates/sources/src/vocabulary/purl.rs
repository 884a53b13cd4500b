//! Package URLs, such as `pkg:deb/debian/openssl@3.0.11`.

use std::fmt;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

/// It has no qualifiers, as no two tools write the same ones. Its subpath stays, as that names another package.
pub struct Purl {
    ecosystem: String,
    /// The parts of the namespace, and then the name.
    path: Vec<String>,
    version: String,
    subpath: String,
}

impl Purl {
    /// The namespace and the version may be empty.
    pub fn new(ecosystem: &str, namespace: &str, name: &str, version: &str) -> Option<Self> {
        if ecosystem.is_empty() || name.is_empty() {
            return None;
        }
        let ecosystem = ecosystem.to_ascii_lowercase();
        // Some tools write a distribution's epoch in front of the version, and others as a qualifier.
        let has_epochs = matches!(ecosystem.as_str(), "deb" | "rpm");
        let version = version.split_once(':').filter(|_| has_epochs).map_or(version, |(_, rest)| rest);
        let path = namespace.split('/').filter(|part| !part.is_empty()).chain([name]).map(str::to_owned).collect();
        Some(Self { ecosystem, path, version: version.to_owned(), subpath: String::new() })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (rest, subpath) = text.split_once('#').unwrap_or((text, ""));
        let rest = rest.split_once('?').map_or(rest, |(rest, _qualifiers)| rest);
        let (ecosystem, rest) = rest.strip_prefix("pkg:")?.trim_start_matches('/').split_once('/')?;
        // A scope of npm starts with `@` too.
        let (path, version) = rest.rsplit_once('@').filter(|(path, _)| !path.is_empty()).unwrap_or((rest, ""));
        let (namespace, name) = path.rsplit_once('/').unwrap_or(("", path));
        let [namespace, name, version] =
            [namespace, name, version].map(|it| percent_decode_str(it).decode_utf8_lossy());
        let subpath = subpath.trim_matches('/').to_owned();
        Some(Self { subpath, ..Self::new(ecosystem, &namespace, &name, &version)? })
    }
}

impl fmt::Display for Purl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.iter().map(|part| utf8_percent_encode(part, ENCODED)).format("/");
        write!(f, "pkg:{}/{path}", self.ecosystem)?;
        if !self.version.is_empty() {
            write!(f, "@{}", utf8_percent_encode(&self.version, ENCODED))?;
        }
        if !self.subpath.is_empty() {
            write!(f, "#{}", self.subpath)?;
        }
        Ok(())
    }
}
