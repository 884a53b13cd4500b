//! Values that many unrelated machines have, and that therefore are no key.
//!
//! This list is wider than that of `ignorePlaceholders`, whose meaning is fixed.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{Name, is_meaningless};

/// What board vendors leave in firmware, and the addresses that virtual adapters have on every machine.
const FILLERS: &[&str] = &[
    "n/a",
    "none",
    "null",
    "nil",
    "empty",
    "unknown",
    "undefined",
    "invalid",
    "default",
    "default string",
    "not specified",
    "not available",
    "not applicable",
    "not present",
    "not settable",
    "not defined",
    "not set",
    "no asset tag",
    "no asset information",
    "asset tag",
    "asset-1234567890",
    "o.e.m.",
    "oem_serial",
    "to be filled by o.e.m.",
    "serial",
    "serial number",
    "system serial number",
    "chassis serial number",
    "base board serial number",
    "type1 - serial number",
    "type2 - board serial number",
    "system product name",
    "mb-1234567890",
    "sys-1234567890",
    "sn-12345",
    "12345678",
    "123456789",
    "1234567890",
    "0123456789abcdef",
    "03000200-0400-0500-0006-000700080009",
    "00020003-0004-0005-0006-000700080009",
    "12345678-1234-5678-90ab-cddeefaabbcc",
    "78563412-3412-7856-90ab-cddeefaabbcc",
    "01234567-8910-1112-1314-151617181920",
    "67452301-1089-1211-1314-151617181920",
    "4c4c4544-0000-2010-8020-80c04f202020",
    "44454c4c-0000-1020-8020-80c04f202020",
    // What people type where they have no value.
    "tbd",
    "tba",
    "tbc",
    "todo",
    "pending",
    "missing",
    "not found",
    "no serial",
    "virtual",
    "vm",
    "xxx",
    "k.a.",
    // Windows' dial-up adapters and its loopback adapter.
    "20:41:53:59:4e:ff",
    "50:50:54:50:30:30",
    "33:50:6f:45:30:30",
    "00:53:45:00:00:00",
    "02:00:4c:4f:4f:50",
    // The VPN clients of Cisco, Fortinet and Palo Alto.
    "00:05:9a:3c:78:00",
    "00:05:9a:3c:7a:00",
    "00:09:0f:fe:00:01",
    "00:09:0f:aa:00:01",
    "02:50:41:00:00:01",
    // QEMU's default, Xen's and Calico's host ends, and the T2 chip of a Mac.
    "52:54:00:12:34:56",
    "fe:ff:ff:ff:ff:ff",
    "ee:ee:ee:ee:ee:ee",
    "ac:de:48:00:11:22",
];

/// The starts of MAC addresses that repeat. Docker, Google Cloud and OVN make theirs from private IP addresses. The host
/// adapters of VMware Workstation and VirtualBox are numbered in order, and those of VRRP and HSRP are shared on purpose.
const SHARED_MACS: &[&str] =
    &["02:42:", "42:01:", "0a:58:", "00:50:56:c0:00:", "0a:00:27:00:00:", "00:00:5e:00:01:", "00:00:0c:07:ac:"];

/// Firmware cuts a text to the length of its field. A start with this many letters still counts as the filler.
const SHORTEST_CUT: usize = 10;

static KNOWN: LazyLock<HashSet<Name>> = LazyLock::new(|| {
    let mut known = HashSet::default();
    for filler in FILLERS {
        let letters = letters(filler);
        let is_words = filler.contains(' ') || !filler.contains(':') && letters.len() < 32;
        let shortest = if is_words { SHORTEST_CUT.min(letters.len()) } else { letters.len() };
        known.extend((shortest..=letters.len()).map(|length| Name::from(&letters[..length])));
    }
    known
});

/// `spelling` is in lower case, and a MAC address has colons.
pub fn is_filler(spelling: &str) -> bool {
    let letters = letters(spelling);
    let is_one_letter = letters.len() >= 8 && letters.chars().all(|letter| letters.starts_with(letter));
    let is_shared_mac = spelling.len() == 17 && SHARED_MACS.iter().any(|start| spelling.starts_with(start));
    letters.is_empty() || is_one_letter || is_shared_mac || KNOWN.contains(&letters) || is_meaningless(spelling)
}

fn letters(text: &str) -> Name {
    text.chars().filter(|letter| letter.is_alphanumeric()).collect()
}
