//! A table as the targets that Prometheus' HTTP service discovery expects.

use std::net::IpAddr;

use hyper::http::uri::Authority;
use ipnet::IpNet;
use serde_json::{Map, Value, json};
use stratigraph_model::{Budget, Result};

use super::table::{Table, first_item, text_of};

pub struct Discovery {
    /// The field with a CI's address or name. Of a list the first counts, so that no machine is scraped twice.
    pub target: String,
    pub port: Option<u16>,
    pub labels: Vec<String>,
}

impl Discovery {
    pub fn fields(&self) -> Vec<String> {
        [&self.target].into_iter().chain(&self.labels).cloned().collect()
    }

    /// A CI whose target is missing, or is no address or name, is left out.
    pub fn write(&self, mut table: Table, budget: &Budget) -> Result<Value> {
        let mut groups = Vec::new();
        while let Some(row) = table.keep_row(budget)? {
            let Some(host) = first_item(&row, table.column(&self.target)) else { continue };
            let Some(address) = self.address(host) else { continue };
            let label =
                |field: &String| Some((label_name(field), text_of(Some(row[table.column(field)?].clone()?)).into()));
            let labels: Map<String, Value> = self.labels.iter().filter_map(label).collect();
            groups.push(json!({"targets": [address], "labels": labels}));
        }
        Ok(groups.into())
    }

    fn address(&self, given: &str) -> Option<String> {
        let host = match given.parse::<IpAddr>().or_else(|_| given.parse().map(|network: IpNet| network.addr())) {
            Ok(IpAddr::V6(long)) => format!("[{long}]"),
            Ok(short) => short.to_string(),
            Err(_) => given.to_owned(),
        };
        let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'))?;
        let missing_port = self.port.filter(|_| authority.port().is_none());
        Some(missing_port.map_or(host.clone(), |port| format!("{host}:{port}")))
    }
}

/// One bad name would make Prometheus refuse the whole list, and one that starts with `__` would steer the scrape.
fn label_name(field: &str) -> String {
    let plain: String = field.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    match plain.trim_start_matches('_') {
        name if name.starts_with(|first: char| first.is_ascii_alphabetic()) => name.to_owned(),
        name => format!("field_{name}"),
    }
}
