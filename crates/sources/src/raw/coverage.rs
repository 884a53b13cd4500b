//! The fields of a raw payload that say what it covers. A typo here would delete data, so no unknown
//! field is let through.

use serde::Deserialize;
use stratigraph_model::{Gap, Name, Scope, Unread};

use super::any_case::deserialize_in_any_case;
use super::lenient::OwnedScalar;

#[derive(Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, expecting = r#"an object with "attribute", and perhaps "values""#)]
pub struct RawScope {
    attribute: Name,
    values: Option<Vec<OwnedScalar>>,
}

#[derive(Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, expecting = r#"an object with "cis" or "predicates""#)]
pub struct RawKeep {
    cis: Option<Vec<RawKeepCis>>,
    predicates: Option<Vec<Name>>,
    intended: Option<bool>,
}

#[derive(Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, expecting = r#"an object with "attribute" and "values""#)]
struct RawKeepCis {
    attribute: Name,
    values: Vec<OwnedScalar>,
}

deserialize_in_any_case!(RawScope, RawKeep, RawKeepCis);

impl From<RawScope> for Scope {
    fn from(RawScope { attribute, values }: RawScope) -> Self {
        Self::new(&attribute, values.map(|values| values.into_iter().map(|value| value.0)))
    }
}

impl RawKeep {
    pub fn into_gaps(self) -> Vec<Gap> {
        let cis = self.cis.into_iter().flatten().map(|RawKeepCis { attribute, values }| Unread::Cis {
            attribute,
            values: values.into_iter().map(|value| value.0).collect(),
        });
        let parts = cis.chain(self.predicates.into_iter().flatten().map(Unread::Predicate));
        parts.map(|part| Gap { part, is_intended: self.intended.unwrap_or_default() }).collect()
    }
}
