//! Who is calling.

use chrono::Utc;
use itertools::Itertools;
use stratigraph_model::{Grants, Time, Token};

/// Somebody whose request has been admitted.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The author of its changesets.
    pub name: String,
    /// Those of its token, or of each of its roles. It may do what any of them allows.
    pub grants: Vec<Grants>,
    pub expires_at: Option<Time>,
    /// The ID of its token, if that can be revoked.
    pub token: Option<String>,
}

impl Caller {
    pub fn admin(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            grants: vec![Grants { is_admin: true, ..Grants::default() }],
            expires_at: None,
            token: None,
        }
    }

    pub fn is_admin(&self) -> bool {
        self.grants.iter().any(|grants| grants.is_admin)
    }

    /// The conditions of which a CI must pass one, for the caller to change it in this layer. There are none if it may
    /// write all of the layer. `None` if it may not write the layer at all.
    pub fn conditions_for(&self, layer: &str) -> Option<Vec<String>> {
        let writing = self.grants.iter().filter(|grants| grants.may_write(layer)).collect_vec();
        if writing.iter().any(|grants| grants.is_admin || grants.only.is_empty()) {
            return Some(Vec::new());
        }
        let conditions = writing.iter().flat_map(|grants| grants.only.clone()).unique().collect_vec();
        (!conditions.is_empty()).then_some(conditions)
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Utc::now())
    }
}

impl From<Token> for Caller {
    fn from(Token { id, name, grants, expires_at, .. }: Token) -> Self {
        Self { name, grants: vec![grants], expires_at, token: Some(id) }
    }
}
