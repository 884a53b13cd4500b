//! Keys: the attributes by which a record joins those of other sources, and how their values compare.

use foldhash::HashMap;
use smallvec::SmallVec;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};
use uuid::Uuid;

use super::fillers::is_filler;
use super::{CiId, Name, Record, Time, fold_case};

/// The keys of a machine, strongest first.
pub const MACHINE_KEYS: [&str; 5] = ["uuid", "serial", "mac", FQDN, HOSTNAME];
/// A provider's own ID of a machine or a resource. It is never copied, moved or given again.
pub const CLOUD_ID: &str = "cloud_id";
const FQDN: &str = "fqdn";
const HOSTNAME: &str = "hostname";

pub const MAX_KEYS: usize = 16;
/// A value that more records than this have tells nothing apart, and is passed over.
pub const MAX_HOLDERS: usize = 100;
/// Windows cuts a longer host name to this length.
const NETBIOS_LENGTH: usize = 15;
const SHORTEST_FILLING_NUMBER: usize = 4;
const MINUS_SIGN: char = '\u{2212}';

/// Values in the form in which they are compared.
pub type KeyValues = SmallVec<[Name; 2]>;

/// What is stored beside a record that was sent with keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyNote {
    /// The position of its keys among its layer's `key_lists`.
    pub list: usize,
    /// When the record came to a CI.
    pub since: Time,
    /// Its ID method put it on a CI of other layers, and there it stays.
    pub is_pinned: bool,
}

pub type KeyNotes = HashMap<CiId, KeyNote>;

/// How strong a key is, on one scale for all lists. The lowest is the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyRank {
    /// A position among the [`MACHINE_KEYS`].
    tier: usize,
    /// For a key that its list puts lower than usual, how far below that.
    step: usize,
}

/// The record's values of a key, without those that identify nothing.
pub fn key_values(record: &Record, key: &str) -> KeyValues {
    let mut values = spelled(record, key);
    values.retain(|value| !is_filler(value));
    match key {
        FQDN => values.retain(|fqdn| fits_hostname(record, fqdn)),
        HOSTNAME => return values.into_iter().filter_map(|name| whole_hostname(record, name)).collect(),
        _ => {}
    }
    values
}

/// All that [`key_values`] could give for the record, whatever counts as a filler. An index stores their hashes, so
/// a change of these needs a migration that drops it.
pub fn key_spellings(record: &Record, key: &str) -> KeyValues {
    let mut values = spelled(record, key);
    if key == HOSTNAME && values.iter().any(|name| may_be_cut(name)) {
        values.extend(spelled(record, FQDN).iter().map(|fqdn| first_label(fqdn).into()));
    }
    values
}

/// Whether a link passes over this [`key_spelling`]. It does so with all that a key would, but for the two sorts that
/// are common names of real things, such as VLAN 0 and the namespace `default`.
pub fn names_nothing(spelling: &str) -> bool {
    let is_short_number = (1..SHORTEST_FILLING_NUMBER).contains(&spelling.len()) && spelling.parse::<u32>().is_ok();
    is_filler(spelling) && !is_short_number && spelling != "default"
}

/// The name under which a layer notes that it indexes the [`key_spellings`] of an attribute.
pub fn key_index_name(key: &str) -> String {
    format!("match {key}")
}

/// Each key of a list with its rank. No other list has a say in that.
pub fn ranked_keys(list: &[Name]) -> impl Iterator<Item = (KeyRank, &str)> {
    let mut previous: Option<KeyRank> = None;
    list.iter().map(move |key| {
        // An unknown key, such as a cloud's instance ID, usually ranks with a serial number.
        let usual = KeyRank { tier: MACHINE_KEYS.iter().position(|each| each == key).unwrap_or(1), step: 0 };
        let rank = previous.map_or(usual, |stronger| usual.max(KeyRank { step: stronger.step + 1, ..stronger }));
        previous = Some(rank);
        (rank, key.as_str())
    })
}

/// A machine's two names change together, and it stays the same machine.
pub fn is_name_key(key: &str) -> bool {
    key == FQDN || key == HOSTNAME
}

fn spelled(record: &Record, key: &str) -> KeyValues {
    let mut values: KeyValues = record.get(key).into_iter().flat_map(|value| value.items()).map(key_spelling).collect();
    values.sort_unstable();
    values.dedup();
    values
}

/// The form in which a value is compared, by joins and by links.
pub fn key_spelling(text: &str) -> Name {
    let is_plain = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_control());
    let visible = (!is_plain).then(|| as_seen(text));
    let text = visible.as_deref().unwrap_or(text).trim();
    let text = text.strip_suffix('.').unwrap_or(text);
    if !text.is_ascii() {
        return fold_case(text).nfc().collect();
    }
    let lower = Name::from(text).to_ascii_lowercase();
    mac_address(&lower).or_else(|| uuid(&lower)).unwrap_or(lower)
}

/// Web pages and word processors put characters into a text that nobody sees, and replace its hyphens and spaces.
fn as_seen(text: &str) -> String {
    let seen = |letter: char| match letter.general_category() {
        _ if letter.is_whitespace() => Some(' '),
        GeneralCategory::Control | GeneralCategory::Format => None,
        GeneralCategory::DashPunctuation => Some('-'),
        _ if letter == MINUS_SIGN => Some('-'),
        _ => Some(letter),
    };
    text.chars().filter_map(seen).collect()
}

/// With colons, from `00-1a-…`, `001a.2b3c.…`, twelve bare digits, or `0:1a:…` as Solaris writes it.
fn mac_address(text: &str) -> Option<Name> {
    if !(11..=17).contains(&text.len()) {
        return None;
    }
    let groups: SmallVec<[&str; 6]> = text.split([':', '-', '.', ' ']).collect();
    let width = 12 / groups.len();
    let fits = |group: &&str| group.len() == width || width == 2 && group.len() == 1 && text.contains(':');
    let is_hex = |group: &&str| group.bytes().all(|byte| byte.is_ascii_hexdigit());
    if ![1, 2, 3, 6].contains(&groups.len()) || !groups.iter().all(|group| fits(group) && is_hex(group)) {
        return None;
    }
    let digits = groups.iter().flat_map(|group| (group.len() == 1).then_some('0').into_iter().chain(group.chars()));
    let mut address = Name::default();
    for (position, digit) in digits.enumerate() {
        if position > 0 && position % 2 == 0 {
            address.push(':');
        }
        address.push(digit);
    }
    Some(address)
}

/// Readers of SMBIOS disagree on the byte order of the first three groups, so the lesser form stands for both.
fn uuid(text: &str) -> Option<Name> {
    let given = Uuid::try_parse(text).ok()?;
    let lesser = given.min(Uuid::from_bytes(given.to_bytes_le()));
    Some(Name::from(&*lesser.hyphenated().encode_lower(&mut Uuid::encode_buffer())))
}

/// An FQDN comes from reverse DNS, which may still name the last holder of the address. One that only repeats
/// the host name says nothing of its own.
fn fits_hostname(record: &Record, fqdn: &str) -> bool {
    let mut hostnames = spelled(record, HOSTNAME);
    hostnames.retain(|name| !is_filler(name));
    let label = first_label(fqdn);
    let fits = |name: &Name| first_label(name) == label || may_be_cut(name) && label.starts_with(name.as_str());
    hostnames.is_empty() || fqdn.contains('.') && hostnames.iter().any(fits)
}

/// Only the FQDN can tell whether a name of that length is whole.
fn whole_hostname(record: &Record, name: Name) -> Option<Name> {
    if !may_be_cut(&name) {
        return Some(name);
    }
    let fqdns = key_values(record, FQDN);
    fqdns.iter().map(|fqdn| first_label(fqdn)).find(|label| label.starts_with(name.as_str())).map(Name::from)
}

fn may_be_cut(hostname: &str) -> bool {
    hostname.len() == NETBIOS_LENGTH && !hostname.contains('.')
}

fn first_label(name: &str) -> &str {
    name.split_once('.').map_or(name, |(label, _)| label)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AttributesBuilder;

    fn values(key: &str, attributes: &[(&str, &str)]) -> Vec<Name> {
        let mut builder = AttributesBuilder::default();
        attributes.iter().for_each(|(name, text)| builder.add_text(name, text));
        let record = builder.finish().valid;
        let values = key_values(&record, key);
        assert!(values.iter().all(|value| key_spellings(&record, key).contains(value)));
        values.into_vec()
    }

    #[test]
    fn the_spellings_of_one_value_are_equal() {
        for (expected, spellings) in [
            ("sn-1", &[" SN-1  ", "sn-1.", "\u{200e}SN\u{2011}1\u{a0}", "s\u{200b}n\u{2212}1\0", "\u{feff}sn–1"][..]),
            ("müller", &["MÜLLER", "mu\u{308}ller"]),
            ("00:1a:2b:03:4d:5e", &["00-1A-2B-03-4D-5E", "001a.2b03.4d5e", "001A2B034D5E", "0:1a:2b:3:4d:5e"]),
            ("00:1a:2b:03:4d:5e", &["00–1A–2B–03–4D–5E\u{200b}"]),
            ("192.168.100.200", &["192.168.100.200"]),
            (
                "00112233-4455-6677-8899-aabbccddeeff",
                &["33221100-5544-7766-8899-AABBCCDDEEFF", "{00112233-4455-6677-8899-aabbccddeeff}"],
            ),
        ] {
            spellings.iter().for_each(|text| assert_eq!(values("k", &[("k", text)]), [expected]));
        }
    }

    #[test]
    fn a_filler_is_no_value() {
        let boards =
            ["To be filled by O.E.M", "SystemSerialNumb", "DEFAULT_STRING", "0123456789", "11111111", "", "--"];
        let others = ["03000200-0400-0500-0006-000700080009", "20-41-53-59-4E-FF", "02:42:ac:11:00:02", "localhost."];
        for filler in boards.into_iter().chain(others).chain(["42:01:0A:80:00:02"]) {
            assert!(values("k", &[("k", filler)]).is_empty(), "{filler}");
        }
        for value in ["system", "MB-77", "東京", "20:41:53:59:4e:01"] {
            assert_eq!(values("k", &[("k", value)]).len(), 1, "{value}");
        }
    }

    #[test]
    fn a_hostname_and_an_fqdn_check_each_other() {
        for (hostname, fqdn, expected) in [
            ("web-1", "WEB-1.example.com.", "web-1 web-1.example.com"),
            ("web-1", "mail-1.example.com", "web-1"),
            ("web-1", "web-1", "web-1"),
            ("localhost", "web-1.example.com", "web-1.example.com"),
            ("BUILD-AGENT-WIN", "build-agent-win-02.example.com", "build-agent-win-02 build-agent-win-02.example.com"),
            ("BUILD-AGENT-WIN", "localhost", ""),
        ] {
            let both = [HOSTNAME, FQDN].map(|key| values(key, &[(HOSTNAME, hostname), (FQDN, fqdn)]));
            assert_eq!(both.concat().join(" "), expected);
        }
    }

    #[test]
    fn a_list_keeps_its_own_order_and_otherwise_the_usual_one() {
        let ranks = |list: &str| {
            let keys: Vec<Name> = list.split(' ').map(Name::from).collect();
            ranked_keys(&keys).map(|(rank, _)| rank).collect::<Vec<_>>()
        };
        for list in ["uuid serial mac fqdn hostname", "hostname tag serial", "a b uuid"] {
            assert!(ranks(list).is_sorted_by(|stronger, weaker| stronger < weaker), "{list}");
        }
        assert!(ranks("uuid") < ranks("tag") && ranks("tag") < ranks("hostname"));
        assert_eq!(ranks("serial hostname")[1], ranks("hostname")[0]);
    }
}
