//! The parts of a layer that a partial write can cover, as numbers.
//!
//! An open issue, a last-seen time and an `observedAt` are each stored under a topic. So a partial
//! ingest finds those of what it covers, without reading those of the whole layer.

use foldhash::HashSet;

use super::{CiId, Digest};

/// 0 is the layer, a CI is its own key, and anything else is a negative hash. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic(pub i64);

/// What an issue is about: a topic, or one attribute of a CI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Concern {
    pub topic: Topic,
    pub attribute: Option<Topic>,
}

/// The concerns that a write has looked at. It resolves the issues about them that it does not raise again.
#[derive(Debug)]
pub enum Examined {
    Everything,
    Part {
        /// These topics, with all their attributes.
        topics: HashSet<Topic>,
        /// Exactly these. A patch that names a CI has not examined the attributes which it leaves out.
        concerns: HashSet<Concern>,
    },
}

impl Topic {
    pub const LAYER: Self = Self(0);

    pub fn ci(ci: CiId) -> Self {
        Self(ci.0)
    }

    /// The CIs that have this label.
    pub fn label(attribute: &str, value: &str) -> Self {
        Self::hashed(Digest::default().text("label").text(attribute).text(value))
    }

    /// A thing that has no CI to be known by, such as a dropped candidate, by its tempID or its display name.
    pub fn name(name: &str) -> Self {
        Self::hashed(Digest::default().text("name").text(name))
    }

    pub fn attribute(name: &str) -> Self {
        Self::hashed(Digest::default().text("attribute").text(name))
    }

    /// All of these together.
    pub fn set(sorted: &[Self]) -> Self {
        let mut digest = Digest::default();
        digest.text("set").list(sorted, |digest, topic| _ = digest.number(topic.0.cast_unsigned()));
        Self::hashed(&mut digest)
    }

    /// Whether it is neither the layer nor a CI.
    pub fn is_hashed(self) -> bool {
        self.0 < 0
    }

    pub fn hashed(digest: &mut Digest) -> Self {
        Self(digest.finish() as i64 | i64::MIN)
    }
}

impl From<Topic> for Concern {
    fn from(topic: Topic) -> Self {
        Self { topic, attribute: None }
    }
}

impl Examined {
    pub fn includes(&self, concern: &Concern) -> bool {
        match self {
            Self::Everything => true,
            Self::Part { topics, concerns } => topics.contains(&concern.topic) || concerns.contains(concern),
        }
    }

    /// The topics of all that it includes, or `None` for everything.
    pub fn topics(&self) -> Option<impl Iterator<Item = Topic>> {
        match self {
            Self::Everything => None,
            Self::Part { topics, concerns } => {
                Some(topics.iter().copied().chain(concerns.iter().map(|concern| concern.topic)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_numbers_do_not_change() {
        let topics = [Topic::label("account", "1234"), Topic::name("web-1"), Topic::set(&[Topic(1), Topic(2)])];
        assert_eq!(
            topics.map(|topic| topic.0),
            [-5_394_444_433_581_812_269, -115_766_704_830_715_484, -6_661_463_283_231_839_367]
        );
    }
}
