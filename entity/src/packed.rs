use std::sync::Arc;

const VERSION: u8 = 1;

/// Attributes of one CI or relation in one layer, each with the revision that wrote it.
///
/// Version 1 is the byte 1, the number of attributes, one revision for each (all in LEB128), and
/// then `record` in UTF-8. `docs/storage.md` gives the layout of a record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackedAttributes {
    /// The names and values, in order of name.
    pub record: Arc<str>,
    /// One revision for each attribute of `record`.
    pub revisions: Vec<i32>,
}

impl PackedAttributes {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.record.len() + self.revisions.len() + 2);
        bytes.push(VERSION);
        write_number(&mut bytes, self.revisions.len() as u32);
        for revision in &self.revisions {
            write_number(&mut bytes, revision.cast_unsigned());
        }
        bytes.extend_from_slice(self.record.as_bytes());
        bytes
    }

    /// `None` if they are damaged, or of another version.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Option<Self> {
        let mut rest = bytes.as_ref().strip_prefix(&[VERSION])?;
        let count = read_number(&mut rest)? as usize;
        let mut revisions = Vec::with_capacity(count.min(rest.len()));
        for _ in 0..count {
            revisions.push(read_number(&mut rest)?.cast_signed());
        }
        Some(Self { record: str::from_utf8(rest).ok()?.into(), revisions })
    }
}

/// Those of a relation. One without attributes has no bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EdgeAttributes(pub Option<PackedAttributes>);

impl EdgeAttributes {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        self.0.as_ref().map(PackedAttributes::to_bytes).unwrap_or_default()
    }

    /// `None` if they are damaged, or of another version.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Option<Self> {
        if bytes.as_ref().is_empty() {
            Some(Self(None))
        } else {
            Some(Self(Some(PackedAttributes::from_bytes(bytes)?)))
        }
    }
}

fn write_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_number(rest: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in (0..32).step_by(7) {
        let byte = *rest.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_keeps_its_bytes() {
        let packed = PackedAttributes { record: "a\0é".into(), revisions: vec![1, 300] };
        let bytes = b"\x01\x02\x01\xac\x02a\0\xc3\xa9".to_vec();
        assert_eq!(packed.to_bytes(), bytes);
        assert_eq!(PackedAttributes::from_bytes(bytes), Some(packed));
    }

    #[test]
    fn other_versions_and_cut_bytes_are_refused() {
        for bytes in [&b""[..], b"\x02\x00", b"\x01\x02\x01", b"\x01\x00\xff"] {
            assert_eq!(PackedAttributes::from_bytes(bytes), None);
        }
    }
}
