//! A change as JSON, in reports and in the calls of webhooks.

use serde::{Deserialize, Serialize};
use stratigraph_model::{ChangeKind, OwnedValue};

use crate::{ChangeItem, ValueChange};

/// Its fields are those of the schema's `Change`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ChangeBody {
    Attribute {
        kind: ChangeKind,
        #[serde(rename = "ciID")]
        ci: String,
        ci_name: Option<String>,
        name: String,
        before: Option<OwnedValue>,
        after: Option<OwnedValue>,
    },
    Relation {
        kind: ChangeKind,
        #[serde(rename = "fromID")]
        from: String,
        from_name: Option<String>,
        predicate: String,
        is_mask: bool,
        #[serde(rename = "toID")]
        to: String,
        to_name: Option<String>,
        key: Option<String>,
        attributes: Vec<ValueChange>,
    },
}

impl From<ChangeItem> for ChangeBody {
    fn from(item: ChangeItem) -> Self {
        match item {
            ChangeItem::Attribute { kind, ci, ci_name, name, before, after } => {
                Self::Attribute { kind, ci: ci.to_string(), ci_name, name, before, after }
            }
            ChangeItem::Relation { kind, edge, from_name, to_name, attributes } => {
                let from = edge.from.to_string();
                let predicate = edge.predicate().to_owned();
                let to = edge.to.to_string();
                Self::Relation {
                    kind,
                    from,
                    from_name,
                    predicate,
                    is_mask: edge.is_mask(),
                    to,
                    to_name,
                    key: edge.key().map(str::to_owned),
                    attributes,
                }
            }
        }
    }
}
