//! A layer, a view or a neighbourhood as a file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};
use stratigraph_model::{
    Candidate, CiId, Code, Content, Direction, Edge, Error, IdMethod, LayerKey, Listing, Name, OwnedValue, Page,
    Payload, Record, Relation, Result, View, mermaid_label, visible_record,
};
use stratigraph_query::question::Where;
use stratigraph_query::{LayerContent, Walk};
use stratigraph_sources::raw;
use stratigraph_store::Flow;

use crate::{Viewer, compute};

/// Mermaid draws no larger graphs.
const MAX_DRAWN: usize = 500;
/// An export is in memory twice: in pieces, and as one text.
const COPIES: usize = 2;

impl Viewer {
    /// A raw payload that ingests back to no change.
    pub async fn export_layer(&self, id: &str) -> Result<Vec<u8>> {
        let mut content = Content::default();
        let mut keys: HashMap<CiId, Box<[Name]>> = HashMap::default();
        for key in self.scope(Some(&[id.to_owned()])).await? {
            let layer = self.layer(key).await?;
            let reader = self.reader().await?;
            content = self.content_for_export(key).await?;
            let notes =
                reader.all_key_notes(&layer).await?.into_iter().filter(|(ci, _)| content.records.contains_key(ci));
            keys =
                notes.filter_map(|(ci, note)| Some((ci, layer.key_lists.get(note.list)?.as_slice().into()))).collect();
        }
        compute(move || {
            let cis = content.cis().sorted_unstable().dedup().map(|ci| Candidate {
                keys: keys.remove(&ci).unwrap_or_default(),
                ..Candidate::new(&ci.to_string(), IdMethod::Ci(ci.to_string().into()), content.record(ci).into())
            });
            let relations = content.edges.iter().sorted().map(|it| Relation {
                is_mask: it.is_mask(),
                ..Relation::new(&it.from.to_string(), it.plain_predicate(), &it.to.to_string())
            });
            raw::write(&Payload::new(cis.collect(), relations.collect())).map_err(Error::internal)
        })
        .await
    }

    /// Its memory is counted while it is read.
    async fn content_for_export(&self, layer: LayerKey) -> Result<Content> {
        let reader = self.reader().await?;
        let count = |bytes: usize| match self.budget().borrow(COPIES * bytes) {
            Ok(()) => Flow::Continue(()),
            Err(_) => Flow::Break(()),
        };
        let mut content = Content::default();
        let take_records = |some: Vec<(CiId, Record)>| {
            let bytes = some.iter().map(|(_, record)| LayerContent::bytes_of(record)).sum();
            content.records.extend(some);
            count(bytes)
        };
        let mut flow = reader.read_records(layer, take_records).await?;
        let take_edges = |some: Vec<Edge>| {
            let bytes = some.iter().map(LayerContent::bytes_of_edge).sum();
            content.edges.extend(some);
            count(bytes)
        };
        if flow.is_continue() {
            flow = reader.read_edges(layer, take_edges).await?;
        }
        self.budget().check()?;
        flow.continue_value().map(|()| content).ok_or_else(|| Error::internal("an export was cut short"))
    }

    /// JSON Lines: each CI with its visible attributes and outgoing relations.
    pub async fn export_view(&self, view: &View) -> Result<String> {
        let lines = self.fold_graphs([view], BTreeMap::new(), |graphs, lines, budget| {
            let graph = &graphs[0];
            let outgoing = graph.edges().into_group_map_by(|edge| edge.from);
            for position in graph.positions() {
                let ci = graph.id(position);
                let record = visible_record(graph.records(position));
                let edges = outgoing.get(&ci).map_or(&[][..], Vec::as_slice);
                // A part of a view also has the CIs at which its relations end, and nothing about them.
                if !record.is_empty() || !edges.is_empty() || !lines.contains_key(&ci) {
                    let line = line(ci, &record, edges);
                    budget.borrow(COPIES * line.len())?;
                    lines.insert(ci, line);
                }
            }
            Ok(())
        });
        Ok(lines.await?.into_values().collect())
    }

    /// A Mermaid flowchart of the CIs that the walk reaches, and the relations among them.
    pub async fn export_neighbourhood(self: &Arc<Self>, view: &Arc<View>, walk: Walk) -> Result<String> {
        let too_many = || {
            Error::new(
                Code::LimitExceeded,
                "the picture would have more than 500 relations; choose predicates or less depth",
            )
        };
        let Listing { items: reached, total } =
            self.reach(view, walk.clone(), Where::default(), Page::first(MAX_DRAWN)).await?;
        if total > MAX_DRAWN {
            return Err(too_many());
        }
        let reader = self.reader().await?;
        let cis = [walk.start].into_iter().chain(reached.iter().map(|it| it.ci.id())).collect_vec();
        let mut lines = vec!["flowchart LR".to_owned()];
        for (node, (ci, state)) in cis.iter().zip(reader.states(view, &cis).await?).enumerate() {
            lines.push(format!("  n{node}[{}]", mermaid_label(state.display_name().unwrap_or(&ci.to_string()))));
        }
        let node = |ci: CiId| cis.iter().position(|each| *each == ci);
        let is_followed =
            |edge: &Edge| walk.follow.iter().any(|it| it.predicate.as_ref().is_none_or(|it| edge.predicate == it));
        let edges = reader.edges(view, &cis, Direction::Outgoing).await?.into_iter().filter(is_followed);
        let arrows: BTreeSet<_> =
            edges.filter_map(|edge| Some((node(edge.from)?, node(edge.to)?, edge.predicate))).collect();
        lines.extend(
            arrows.iter().map(|(from, to, predicate)| format!("  n{from} -->|{}| n{to}", mermaid_label(predicate))),
        );
        if arrows.len() > MAX_DRAWN { Err(too_many()) } else { Ok(lines.join("\n")) }
    }
}

fn line(ci: CiId, record: &Record, outgoing: &[Edge]) -> String {
    let attributes: Map<_, _> =
        record.iter().map(|(name, value)| (name.to_owned(), OwnedValue::from(value).json())).collect();
    let relations: Value =
        outgoing.iter().map(|edge| json!({"predicate": edge.predicate, "to": edge.to.to_string()})).collect();
    format!("{}\n", json!({"id": ci.to_string(), "attributes": attributes, "relations": relations}))
}
