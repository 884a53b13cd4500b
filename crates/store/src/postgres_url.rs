//! Reads a PostgreSQL URL as psql does.
//!
//! The driver passes over each parameter that it does not know, and logs its value. So `ssl=true` would connect in
//! plain text. No message here repeats a part of the URL, as any part may be a piece of a password.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use url::Url;

const PASSED_ON: [&str; 13] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];
/// The driver lacks these, and a connection without them is no weaker.
const HARMLESS: [&str; 16] = [
    "client_encoding",
    "connect_timeout",
    "fallback_application_name",
    "gsslib",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "krbsrvname",
    "load_balance_hosts",
    "ssl_max_protocol_version",
    "sslcompression",
    "sslnegotiation",
    "sslsni",
    "target_session_attrs",
    "tcp_user_timeout",
];
/// The driver lacks these too. Each comes with the values that ask for no more than it does anyway.
const DEMANDS: [(&str, &[&str]); 11] = [
    ("channel_binding", &["disable", "prefer"]),
    ("gssencmode", &["disable", "prefer"]),
    ("passfile", &[]),
    ("require_auth", &[]),
    ("requirepeer", &[]),
    ("service", &[]),
    ("ssl_min_protocol_version", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcertmode", &["allow"]),
    ("sslcrl", &[]),
    ("sslcrldir", &[]),
    ("sslpassword", &[]),
];

/// The variables from which psql takes a parameter that guards the connection, if the URL lacks it.
const VARIABLES: [(&str, &str); 9] = [
    ("PGSSLMODE", "sslmode"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
];

/// The parameters that psql would take from outside the URL.
#[derive(Default)]
pub struct Defaults(BTreeMap<String, String>);

impl Defaults {
    pub fn of_this_user() -> Self {
        let mut defaults = Self::of_variables(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let usual: Option<PathBuf> = std::env::home_dir().map(|home| home.join(".postgresql/root.crt"));
        if let Some(path) = usual.filter(|path| path.is_file()) {
            defaults.0.entry("sslrootcert".to_owned()).or_insert(path.display().to_string());
        }
        defaults
    }

    fn of_variables(value_of: impl Fn(&str) -> Option<String>) -> Self {
        let mut parameters = BTreeMap::new();
        if value_of("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            parameters.insert("sslmode".to_owned(), "require".to_owned());
        }
        let given = VARIABLES.iter().filter_map(|(variable, name)| Some(((*name).to_owned(), value_of(variable)?)));
        parameters.extend(given);
        Self(parameters)
    }
}

/// The URL in the driver's terms.
pub fn for_driver(text: &str, defaults: Defaults) -> anyhow::Result<String> {
    let mut url = Url::parse(text)
        .ok()
        .filter(|url| url.fragment().is_none())
        .context("the database's URL cannot be read. In a password, write # as %23, / as %2F, ? as %3F and % as %25")?;
    let mut parameters = defaults.0;
    for (position, (name, value)) in (1..).zip(url.query_pairs()) {
        let (name, value) = match (&*name, &*value) {
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
            ("requiressl", "0") => ("sslmode", "prefer"),
            ("ssl-mode", value) => ("sslmode", value),
            ("ssl-root-cert" | "ssl-ca", value) => ("sslrootcert", value),
            ("ssl-cert", value) => ("sslcert", value),
            ("ssl-key", value) => ("sslkey", value),
            other => other,
        };
        let is_known = is_passed_on(name) || HARMLESS.contains(&name) || DEMANDS.iter().any(|(each, _)| *each == name);
        ensure!(is_known, "parameter {position} of the database's URL is none that PostgreSQL knows");
        parameters.insert(name.to_owned(), value.to_owned());
    }
    settle_tls(&mut parameters);
    check_demands(&parameters)?;
    url.query_pairs_mut().clear().extend_pairs(parameters.iter().filter(|(name, _)| is_passed_on(name)));
    Ok(url.into())
}

fn is_passed_on(name: &str) -> bool {
    PASSED_ON.contains(&name) || name.starts_with("options[")
}

/// In psql, a root certificate makes `require` check the server's against it, and `system` checks its name too.
fn settle_tls(parameters: &mut BTreeMap<String, String>) {
    let Some(root) = parameters.remove("sslrootcert") else { return };
    let mode = parameters.get("sslmode").cloned().unwrap_or_default();
    if root == "system" {
        parameters.insert("sslmode".to_owned(), "verify-full".to_owned());
        return;
    }
    if mode.eq_ignore_ascii_case("require") {
        parameters.insert("sslmode".to_owned(), "verify-ca".to_owned());
    }
    parameters.insert("sslrootcert".to_owned(), root);
}

fn check_demands(parameters: &BTreeMap<String, String>) -> anyhow::Result<()> {
    let checks_the_name = parameters.get("sslmode").is_some_and(|mode| mode == "verify-full");
    for (name, met) in DEMANDS {
        match parameters.get(name) {
            Some(value) if met.contains(&value.as_str()) => {}
            // Both keep out whoever stands between us and the server.
            Some(_) if name == "channel_binding" && checks_the_name => {}
            Some(_) if name == "channel_binding" => {
                bail!("channel_binding is not supported; set sslmode=verify-full too")
            }
            Some(_) => {
                bail!("the parameter {name} is not supported; take it out of the database's URL, or unset its variable")
            }
            None => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(query: &str) -> Result<String, String> {
        let url = for_driver(&format!("postgres://app@db/cmdb?{query}"), Defaults::default());
        url.map(|url| url.split_once('?').unwrap().1.to_owned()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_url_is_no_weaker_than_in_psql() {
        assert_eq!(read("ssl=true&connect_timeout=5").unwrap(), "sslmode=require");
        assert_eq!(read("sslmode=require&sslrootcert=ca.pem").unwrap(), "sslmode=verify-ca&sslrootcert=ca.pem");
        assert_eq!(read("sslrootcert=system&channel_binding=require").unwrap(), "sslmode=verify-full");
        for query in
            ["sslmode=require&channel_binding=require", "sslcrl=a.pem", "gssencmode=require", "sslMode=require"]
        {
            assert!(read(query).is_err(), "{query}");
        }
    }

    #[test]
    fn the_variables_of_psql_count_too() {
        let with = |variables: &[(&str, &str)]| {
            let value_of = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
            for_driver("postgres://db/cmdb", Defaults::of_variables(value_of))
        };
        let url = with(&[("PGREQUIRESSL", "1"), ("PGSSLROOTCERT", "root.crt")]).unwrap();
        assert!(url.ends_with("sslmode=verify-ca&sslrootcert=root.crt"));
        assert!(with(&[("PGCHANNELBINDING", "require")]).is_err());
    }

    #[test]
    fn no_refusal_has_a_piece_of_a_password() {
        for rest in
            ["app:horse#1@db/a", "app:1#horse@db/a", "app:1?horse=1@db/a", "app:a/horse@db/a", "db/a?sslpassword=horse"]
        {
            let error = for_driver(&format!("postgres://{rest}"), Defaults::default()).unwrap_err();
            assert!(!format!("{error:#}").contains("horse"), "{error}");
        }
    }
}
