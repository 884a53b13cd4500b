//! Hashes that are stored. The standard library's `Hash` is not used, as its bytes may change between compilers.

use xxhash_rust::xxh3::Xxh3Default;

/// The hasher is fast on long slices only, so small parts are gathered first.
const BUFFER_BYTES: usize = 16 << 10;

/// A hash of a sequence of numbers and texts. Each text follows its length, so no two sequences have the same bytes.
#[derive(Default)]
pub struct Digest {
    hasher: Xxh3Default,
    buffer: Vec<u8>,
}

impl Digest {
    pub fn number(&mut self, number: u64) -> &mut Self {
        self.buffer.extend_from_slice(&number.to_le_bytes());
        self
    }

    /// For a flag, or the position of an enum's variant.
    pub fn tag(&mut self, tag: u8) -> &mut Self {
        self.buffer.push(tag);
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.number(text.len() as u64);
        self.buffer.extend_from_slice(text.as_bytes());
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
        self
    }

    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut add: impl FnMut(&mut Self, T)) -> &mut Self {
        for item in items {
            self.tag(1);
            add(self, item);
        }
        self.tag(0)
    }

    pub fn texts(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        self.list(texts, |digest, text| _ = digest.text(text.as_ref()))
    }

    pub fn finish(&mut self) -> u128 {
        self.flush();
        self.hasher.digest128()
    }

    fn flush(&mut self) {
        self.hasher.update(&self.buffer);
        self.buffer.clear();
    }
}
