//! Who may do what.

use super::{ALL_LAYERS, Time};

/// What one token may do, or one role.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    pub is_admin: bool,
    /// Layer IDs, or [`ALL_LAYERS`].
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Conditions such as `Host:team=shop`. With any, it changes only the CIs that pass one, and cannot ingest.
    pub only: Vec<String>,
}

/// All but the secret, of which only a hash is kept.
#[derive(Clone, Debug)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub grants: Grants,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

impl Grants {
    /// Whether it may change the layer at all. `only` may still limit that to some CIs.
    pub fn may_write(&self, layer: &str) -> bool {
        self.is_admin || covers(&self.write, layer)
    }

    pub fn may_read(&self, layer: &str) -> bool {
        self.may_write(layer) || covers(&self.read, layer)
    }
}

fn covers(granted: &[String], layer: &str) -> bool {
    granted.iter().any(|id| id == layer || id == ALL_LAYERS)
}
