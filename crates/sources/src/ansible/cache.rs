//! The names of the files in a fact cache, and in a `--tree` folder.
//!
//! A cached host is `<prefix><host>`. Since ansible-core 2.19 it is `<prefix>s1_<host>`, with its facts wrapped in
//! `__payload__`, and the older file stays beside it, never to be written again.

use stratigraph_model::{Error, Result, Setting, message, quoted};

/// What ansible-core 2.19 and later put between the prefix and the host.
const VERSION_MARK: &str = "s1_";
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

pub struct Names<'a> {
    /// Ansible's `fact_caching_prefix`.
    prefix: &'a str,
}

pub struct HostFile<'a> {
    pub host: &'a str,
    /// It has the newer layout, and so takes the place of the host's other file.
    pub is_newer: bool,
}

impl<'a> Names<'a> {
    /// Unless the prefix is given, it is read off the names of the `wrapped` files.
    pub fn new(prefix: Option<&'a str>, wrapped: &[&'a str]) -> Result<Self> {
        let is_ambiguous = !wrapped.is_empty() && wrapped.iter().all(|name| name.matches(VERSION_MARK).count() > 1);
        if prefix.is_none() && is_ambiguous {
            let fault = format!("the name {} does not show where the cache's prefix ends; ", quoted(wrapped[0]));
            return Err(Error::invalid(fault).then(message![
                "give that as ",
                Setting::CachePrefix,
                ", even if it is empty"
            ]));
        }
        let prefixes = wrapped.iter().filter_map(|name| Some(name.split_once(VERSION_MARK)?.0));
        Ok(Self { prefix: prefix.or(prefixes.min()).unwrap_or_default() })
    }

    /// `is_wrapped` is `None` for a file that cannot be read.
    pub fn of<'n>(&self, file_name: &'n str, is_wrapped: Option<bool>) -> HostFile<'n> {
        let name = inventory_name(file_name);
        let name = name.strip_prefix(self.prefix).unwrap_or(name);
        match name.strip_prefix(VERSION_MARK).filter(|_| is_wrapped != Some(false)) {
            Some(host) => HostFile { host, is_newer: true },
            None => HostFile { host: name, is_newer: false },
        }
    }
}

pub fn inventory_name(file_name: &str) -> &str {
    let is_known = |(_, extension): &(&str, &str)| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    file_name.rsplit_once('.').filter(is_known).map_or(file_name, |(name, _)| name)
}
