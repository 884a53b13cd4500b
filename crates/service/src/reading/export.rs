//! A layer, a view or a neighbourhood as a file.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};
use stratigraph_model::{
    Candidate, CiId, Code, Content, Direction, Edge, Error, IdMethod, LayerKey, Listing, Name, OwnedValue, Page,
    Payload, Record, Relation, Result, View, mermaid_label, visible_record,
};
use stratigraph_query::question::Where;
use stratigraph_query::{AllDerived, Derivation, Follow, FoundRelation, LayerContent, RelationsOf, Walk, Ways};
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
            let relations = content.edges.iter().sorted_by_key(|(edge, _)| *edge).map(|(edge, record)| {
                let relation = Relation::new(&edge.from.to_string(), edge.predicate(), &edge.to.to_string());
                let attributes = Record::from_sorted(record.attributes()).into();
                Relation { is_mask: edge.is_mask(), ..relation }
                    .with_details(edge.key().unwrap_or_default(), attributes)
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
        let take_edges = |some: Vec<(Edge, Record)>| {
            let bytes = some.iter().map(|(edge, record)| LayerContent::bytes_of_edge(edge, record)).sum();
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
        let derived = self.with_derived(view, AllDerived::list).await?.unwrap_or_default();
        let derived = Arc::new(derived.into_iter().into_group_map_by(|relation| relation.edge.from));
        let lines = self.fold_graphs([view], BTreeMap::new(), move |graphs, lines, budget| {
            let graph = &graphs[0];
            let mut stated = graph.stated_relations().map(FoundRelation::from).peekable();
            for position in graph.positions() {
                let ci = graph.id(position);
                let record = visible_record(graph.records(position));
                let mut edges = stated.peeking_take_while(|relation| relation.edge.from == ci).collect_vec();
                // A part of a view also has the CIs at which its relations end, and nothing about them.
                if !record.is_empty() || !edges.is_empty() || !lines.contains_key(&ci) {
                    edges.extend(derived.get(&ci).into_iter().flatten().cloned());
                    let line = line(ci, &record, &edges);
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
            self.reach(view, walk.clone(), Where::default(), Page::first(MAX_DRAWN)).await?.reached;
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
        // Between two of them, a relation is drawn whichever way the walk would take it.
        let follow = walk.ways.follow.into_iter().map(|it| Follow { direction: Some(Direction::Outgoing), ..it });
        let task = RelationsOf { cis: cis.clone(), ways: Ways { follow: follow.collect(), ..walk.ways } };
        let relations = self.answer_about_relations(view, task, RelationsOf::among_them).await?;
        if relations.len() > MAX_DRAWN {
            return Err(too_many());
        }
        let arrows = relations.iter().filter_map(|it| Some((node(it.edge.from)?, node(it.edge.to)?, it)));
        for (from, to, relation) in arrows.sorted_by_key(|(from, to, _)| (*from, *to)) {
            let arrow = if relation.state().layers.is_empty() { "-.->" } else { "-->" };
            lines.push(format!("  n{from} {arrow}|{}| n{to}", mermaid_label(relation.edge.predicate())));
        }
        Ok(lines.join("\n"))
    }
}

fn line(ci: CiId, record: &Record, outgoing: &[FoundRelation]) -> String {
    let relations: Value = outgoing.iter().map(relation_json).collect();
    format!("{}\n", json!({"id": ci.to_string(), "attributes": attributes_json(record), "relations": relations}))
}

/// It has only the fields that say something.
fn relation_json(relation: &FoundRelation) -> Value {
    let FoundRelation { edge, derivation, .. } = relation;
    let mut json = json!({"predicate": edge.predicate(), "to": edge.to.to_string()});
    if let Some(key) = edge.key() {
        json["key"] = key.into();
    }
    if let Some(attributes) =
        Some(attributes_json(&visible_record(relation.state().records()))).filter(|it| !it.is_empty())
    {
        json["attributes"] = attributes.into();
    }
    if let Some(Derivation { link, value, .. }) = derivation {
        json["link"] = json!({"kind": link.kind, "relation": link.relation, "value": value});
    }
    json
}

fn attributes_json(record: &Record) -> Map<String, Value> {
    record.attributes().map(|(name, value)| (name.to_owned(), OwnedValue::from(value).json())).collect()
}
