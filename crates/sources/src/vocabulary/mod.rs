//! The one spelling of each value by which sources are joined or linked. Expressions have these as functions.

mod os;
mod purl;
#[cfg(test)]
mod tests;

use std::net::IpAddr;

pub use self::os::OsRelease;
pub use self::purl::Purl;

const MEBIBYTE: f64 = 1024.0 * 1024.0;
const DOCKER_HUB: &str = "docker.io";

/// An image's reference in full: `nginx` is `docker.io/library/nginx:latest`. A digest stays only where there is no tag.
pub fn image_ref(text: &str) -> Option<String> {
    let text = text.trim();
    if text.is_empty() || text.starts_with("sha256:") {
        return None;
    }
    let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
    let is_registry = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let (registry, path) = match name.split_once('/') {
        Some(("index.docker.io" | "registry-1.docker.io", path)) => (DOCKER_HUB, path),
        Some((first, path)) if is_registry(first) => (first, path),
        _ => (DOCKER_HUB, name),
    };
    let library = if registry == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };
    let version = match digest {
        _ if path.contains(':') => String::new(),
        Some(digest) => format!("@{digest}"),
        None => ":latest".to_owned(),
    };
    Some(format!("{registry}/{library}{path}{version}"))
}

/// The first label of a machine's name. An address has none, and neither has a title such as `Ada's laptop`.
pub fn hostname(text: &str) -> Option<&str> {
    dns_name(text)?.split('.').next()
}

/// A machine's name, if it has a domain.
pub fn fqdn(text: &str) -> Option<&str> {
    dns_name(text).filter(|name| name.contains('.'))
}

fn dns_name(text: &str) -> Option<&str> {
    let name = text.trim().trim_end_matches('.');
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
    (name.split('.').all(is_label) && name.parse::<IpAddr>().is_err()).then_some(name)
}

/// Whole mebibytes, of a number of bytes or of one of Kubernetes' quantities, such as `16Gi`.
pub fn mebibytes(text: &str) -> Option<u64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = &text[number.len()..];
    let base: f64 = if unit.ends_with('i') { 1024.0 } else { 1000.0 };
    let power = ["", "K", "M", "G", "T", "P"].iter().position(|it| it.eq_ignore_ascii_case(unit.trim_end_matches('i')));
    // In lower case, `m` is a thousandth.
    let factor = if unit == "m" { 0.001 } else { base.powi(power? as i32) };
    let bytes = number.parse::<f64>().ok().filter(|number| *number >= 0.0)? * factor;
    Some((bytes / MEBIBYTE) as u64)
}
