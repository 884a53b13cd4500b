//! A layer, a view or a neighbourhood as a file.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{OwnedValue, Session, Walk, compute};
use crate::model::{
    Candidate, CiId, Code, Content, Direction, Error, IdMethod, Payload, Relation, Result, View, mermaid_label,
};
use crate::sources::raw;

/// Mermaid draws no larger graphs.
const MAX_DRAWN: usize = 500;

impl Session {
    /// A raw payload that ingests back to no change.
    pub async fn export_layer(&self, id: &str) -> Result<Vec<u8>> {
        let mut content = Content::default();
        for layer in self.scope(Some(id)).await? {
            content = self.reader().await?.content(layer).await?;
        }
        compute(move || {
            let cis = content.cis().sorted_unstable().dedup().map(|ci| {
                Candidate::new(&ci.to_string(), IdMethod::Ci(ci.to_string().into()), content.record(ci).into())
            });
            let relations = content.edges.iter().sorted().map(|it| Relation {
                is_mask: it.is_mask(),
                ..Relation::new(&it.from.to_string(), it.plain_predicate(), &it.to.to_string())
            });
            raw::write(&Payload::new(cis.collect(), relations.collect())).map_err(Error::internal)
        })
        .await
    }

    /// JSON Lines: each CI with its visible attributes and outgoing relations.
    pub async fn export_view(&self, view: &View) -> Result<String> {
        let content = self.reader().await?.visible_content(view).await?;
        compute(move || {
            let outgoing = content.edges.iter().sorted().into_group_map_by(|edge| edge.from);
            let line = |ci: CiId| {
                let attributes = content.records.get(&ci).into_iter().flat_map(|record| record.iter());
                let attributes: Map<_, _> =
                    attributes.map(|(name, value)| (name.to_owned(), OwnedValue::from(value).json())).collect();
                let relations = outgoing.get(&ci).into_iter().flatten();
                let relations: Value =
                    relations.map(|edge| json!({"predicate": edge.predicate, "to": edge.to.to_string()})).collect();
                format!("{}\n", json!({"id": ci.to_string(), "attributes": attributes, "relations": relations}))
            };
            Ok(content.cis().sorted_unstable().dedup().map(line).collect())
        })
        .await
    }

    /// A Mermaid flowchart of the CIs that the walk reaches, and the relations among them.
    pub async fn export_neighbourhood(&self, walk: &Walk) -> Result<String> {
        let too_many = || {
            Error::new(
                Code::LimitExceeded,
                "the picture would have more than 500 relations; choose predicates or less depth",
            )
        };
        let (reader, reached) = (self.reader().await?, self.walk(walk, |reached| reached.len() > MAX_DRAWN).await?);
        if reached.len() > MAX_DRAWN {
            return Err(too_many());
        }
        let cis = [walk.start].into_iter().chain(reached.into_keys()).collect_vec();
        let mut lines = vec!["flowchart LR".to_owned()];
        for (node, (ci, state)) in cis.iter().zip(reader.states(&walk.view, &cis).await?).enumerate() {
            lines.push(format!("  n{node}[{}]", mermaid_label(state.display_name().unwrap_or(&ci.to_string()))));
        }
        let node = |ci: CiId| cis.iter().position(|each| *each == ci);
        let edges = reader
            .edges(&walk.view, &cis, Direction::Outgoing)
            .await?
            .into_iter()
            .filter(|(edge, _)| walk.follows(edge));
        let arrows: BTreeSet<_> =
            edges.filter_map(|(edge, _)| Some((node(edge.from)?, node(edge.to)?, edge.predicate))).collect();
        lines.extend(
            arrows.iter().map(|(from, to, predicate)| format!("  n{from} -->|{}| n{to}", mermaid_label(predicate))),
        );
        if arrows.len() > MAX_DRAWN { Err(too_many()) } else { Ok(lines.join("\n")) }
    }
}
