/// Text from users. It is stored as UTF-8 bytes, because PostgreSQL's `text` cannot hold NUL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AnyText(pub String);

impl AnyText {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        self.0.as_bytes().to_vec()
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        String::from_utf8(bytes).ok().map(Self)
    }
}
