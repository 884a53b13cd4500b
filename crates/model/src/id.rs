//! CI IDs, and the forms of layer IDs and predicates.

use std::fmt;
use std::str::FromStr;

use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

use super::{Code, Error, Result, Time, quoted};

/// A CI's identity: 43 bits of milliseconds and a 20-bit counter.
///
/// Users see it as the UUIDv7 that has these bits, filled up with a hash of them. So the integer
/// and the UUID sort alike, and neither needs a look-up to find the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CiId(pub i64);

const COUNTER_BITS: u32 = 20;

/// Keeps keys within what an index of either database can hold.
const MAX_IDENTIFIER_BYTES: usize = 255;

impl CiId {
    pub const MIN: Self = Self(0);
    /// In bytes.
    pub const WRITTEN_LENGTH: usize = uuid::fmt::Hyphenated::LENGTH;

    /// An ID within the given millisecond. `noise` keeps separate databases from making the same ones.
    pub fn at(time: Time, noise: u32) -> Self {
        Self(time.timestamp_millis() << COUNTER_BITS | i64::from(noise % (1 << COUNTER_BITS)))
    }

    pub fn plus(self, count: usize) -> Self {
        Self(self.0.saturating_add(count as i64))
    }

    /// The ID that is written exactly like this.
    pub fn written_as(word: &str) -> Option<Self> {
        let parsed: Self = (word.len() == Self::WRITTEN_LENGTH).then(|| word.parse().ok())??;
        (parsed.to_string() == word).then_some(parsed)
    }

    fn uuid(self) -> Uuid {
        let key = self.0.cast_unsigned();
        let high = (key >> COUNTER_BITS) << 16 | 0x7000 | (key >> 8 & 0xfff);
        let low = 0b10 << 62 | (key & 0xff) << 54 | xxh3_64(&key.to_be_bytes()) >> 10;
        Uuid::from_u64_pair(high, low)
    }
}

impl fmt::Display for CiId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.uuid().fmt(f)
    }
}

impl FromStr for CiId {
    type Err = Error;

    /// Text that is no UUID is `INVALID_INPUT`; a UUID that cannot be one of ours is `NOT_FOUND`.
    fn from_str(text: &str) -> Result<Self> {
        let uuid = Uuid::try_parse(text.trim())
            .map_err(|_| Error::invalid(format_args!("{} is no CI ID: those are UUIDs", quoted(text))))?;
        let (high, low) = uuid.as_u64_pair();
        let id = Self(((high >> 16) << COUNTER_BITS | (high & 0xfff) << 8 | (low >> 54 & 0xff)).cast_signed());
        if id.uuid() == uuid { Ok(id) } else { Err(Error::new(Code::NotFound, format_args!("there is no CI {uuid}"))) }
    }
}

pub fn check_layer_id(id: &str) -> Result<()> {
    check_identifier(id, b"_", "a layer ID, which has only a-z, 0-9 and _")
}

pub fn check_context_id(id: &str) -> Result<()> {
    check_identifier(&id.to_ascii_lowercase(), b"_-", "a context ID, which has only letters, digits, _ and -")
}

pub fn check_predicate(predicate: &str) -> Result<()> {
    check_identifier(predicate, b"_.", "a predicate, which has only a-z, 0-9, _ and .")
}

fn check_identifier(text: &str, signs: &[u8], what: &str) -> Result<()> {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || signs.contains(&byte);
    if text.is_empty() || !text.bytes().all(allowed) {
        return Err(Error::invalid(format_args!("{} is not {what}", quoted(text))));
    }
    if text.len() > MAX_IDENTIFIER_BYTES {
        return Err(Error::invalid(format_args!("{} is longer than {MAX_IDENTIFIER_BYTES} characters", quoted(text))));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_a_version_7_uuid_of_its_time() {
        let id = CiId::at(Time::from_timestamp_millis(1_700_000_000_123).unwrap(), 0xabcde);
        assert_eq!(id.uuid().get_version_num(), 7);
        assert_eq!(id.uuid().get_timestamp().unwrap().to_unix(), (1_700_000_000, 123_000_000));
        assert_eq!(id.to_string().parse(), Ok(id));
    }

    #[test]
    fn uuids_ascend_with_their_keys() {
        let first = CiId::at(Time::from_timestamp_millis(1_700_000_000_123).unwrap(), 0xffe00);
        assert!((0..2000).map(|n| first.plus(n).to_string()).is_sorted());
    }

    #[test]
    fn a_foreign_uuid_names_no_ci() {
        assert_eq!("018bcfe5-687b-7abc-b780-000000000000".parse::<CiId>().unwrap_err().code, Code::NotFound);
        assert_eq!("web-1".parse::<CiId>().unwrap_err().code, Code::InvalidInput);
    }
}
