//! Who is calling.

use chrono::Utc;
use stratigraph_model::{Grants, Time, Token};

/// Somebody whose request has been admitted.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The author of its changesets.
    pub name: String,
    pub grants: Grants,
    pub expires_at: Option<Time>,
    /// The ID of its token, if that can be revoked.
    pub token: Option<String>,
}

impl Caller {
    pub fn admin(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            grants: Grants { is_admin: true, ..Grants::default() },
            expires_at: None,
            token: None,
        }
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Utc::now())
    }
}

impl From<Token> for Caller {
    fn from(Token { id, name, grants, expires_at, .. }: Token) -> Self {
        Self { name, grants, expires_at, token: Some(id) }
    }
}
