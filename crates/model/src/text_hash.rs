//! Stands for the text from which a candidate was read, so that the same text need not be read twice.

use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// At 128 bits, two texts do not share one by chance. It is never stored, and holds only within this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextHash {
    bits: [u64; 2],
    length: usize,
}

/// Hashes the texts that are read by the same rules. The same row means something else under another header.
#[derive(Clone, Copy)]
pub struct TextHasher {
    seed: u64,
}

impl TextHash {
    /// That of its text, in bytes.
    pub fn length(self) -> usize {
        self.length
    }
}

impl TextHasher {
    /// `rules` are all that decides, beside the text, which candidate comes of it.
    pub fn new(rules: impl Hash) -> Self {
        // No source can know the seed, and so none can prepare two texts with one hash.
        static SEEDS: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self { seed: SEEDS.hash_one(rules) }
    }

    pub fn hash(self, text: &[u8]) -> TextHash {
        let bits = xxh3_128_with_seed(text, self.seed);
        TextHash { bits: [(bits >> 64) as u64, bits as u64], length: text.len() }
    }
}
