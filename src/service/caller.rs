//! Who is asking.

/// Somebody whom a door has let in.
#[derive(Clone, Debug)]
pub struct Caller {
    name: String,
}

impl Caller {
    /// A caller who may do everything, and whose changesets carry this name.
    pub fn admin(name: &str) -> Self {
        Self { name: name.to_owned() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}
