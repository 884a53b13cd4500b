//! Holds the database against layers in memory, over random writes.

mod copies;
mod corrections;
mod erasures;
mod growth;
mod identities;
mod ingests;
mod issues;
mod jobs;
mod partial;
mod questions;
mod searches;
mod seen;
mod series;
mod shared;
mod upgrades;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rand::prelude::*;
use stratigraph_model::*;
use stratigraph_plan::testing::*;
use stratigraph_query::question::*;
use stratigraph_query::*;

use super::testing::TestService;
use super::*;

/// Each CI of a view, with its visible attributes and all its relations with theirs.
type Picture = BTreeMap<CiId, (Record, Relations)>;
type Relations = BTreeMap<Edge, Record>;

fn picture(layers: &[Content]) -> Picture {
    let mut picture = Picture::new();
    for ci in layers.iter().flat_map(Content::cis) {
        let merged = Record::overlay(layers.iter().filter_map(|layer| layer.records.get(&ci)));
        let visible = Record::from_sorted(merged.iter().filter(|(_, value)| !value.is_mask()));
        let mut edges: BTreeMap<Edge, Record> = BTreeMap::new();
        for (i, layer) in layers.iter().enumerate() {
            for (edge, record) in layer.edges.iter().filter(|(edge, _)| edge.from == ci || edge.to == ci) {
                let masks = [edge.mask(), Edge::new(edge.from, edge.predicate(), edge.to).mask()];
                let is_hidden = layers[..i].iter().any(|upper| masks.iter().any(|mask| upper.edges.contains_key(mask)));
                if !edge.is_mask() && !is_hidden {
                    let above = edges.entry(edge.clone()).or_default();
                    *above = Record::overlay([&*above, record]);
                }
            }
        }
        edges.values_mut().for_each(|record| *record = record.without_masks());
        picture.insert(ci, (visible, edges));
    }
    picture.retain(|_, (record, edges)| !record.is_empty() || !edges.is_empty());
    picture
}

/// One poll of one sort of job.
async fn do_due<J: crate::jobs::Job>(service: &Service) {
    let now = chrono::Utc::now();
    for job in J::due(service, now..now).await.unwrap() {
        service.try_job(job).await.unwrap();
    }
}

/// Reads a view in pages of three.
async fn read(test: &TestService, layers: &[&str], moment: Option<Moment>) -> Picture {
    read_from(test.viewer(), layers, moment).await
}

async fn read_from(viewer: Arc<Viewer>, layers: &[&str], moment: Option<Moment>) -> Picture {
    let layers = layers.iter().map(|id| (*id).to_owned()).collect_vec();
    let view = Arc::new(viewer.view(Some(&layers), moment).await.unwrap());
    let mut picture = Picture::new();
    loop {
        let page = Page { after: picture.last_key_value().map(|(ci, _)| ci.0), limit: 3 };
        let cis = viewer.cis(Arc::clone(&view), page).await.unwrap();
        for ci in &cis {
            let record = visible_record(ci.state().await.unwrap().records());
            let all = RelationQuery { follow: Follow::default(), page: Page::first(1000) };
            let relations = ci.relations(all).await.unwrap();
            assert_eq!(relations.total, relations.items.len());
            let found = relations.items.iter().map(RelationView::found);
            let edges = found.map(|it| (it.edge.clone(), visible_record(it.state().records()))).collect();
            picture.insert(ci.id(), (record, edges));
        }
        if cis.len() < page.limit {
            assert_eq!(viewer.count_cis(&view).await.unwrap(), picture.len());
            return picture;
        }
    }
}

/// A database with a random past, and its layers as they were after each changeset.
struct Story {
    test: TestService,
    rng: StdRng,
    moments: Vec<(Changeset, BTreeMap<&'static str, Content>)>,
}

impl Story {
    async fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut contents = BTreeMap::from(LAYERS.map(|id| (id, Content::default())));
        let mut moments = Vec::new();
        while moments.len() < 12 {
            let (layer, reads) = random_layers(&mut rng);
            let report = test.ingest(layer, &reads, &random_payload(&mut rng)).await.unwrap();
            apply(contents.get_mut(layer).unwrap(), &report.delta);
            moments.extend(report.changeset.clone().map(|changeset| (changeset, contents.clone())));
        }
        Self { test, rng, moments }
    }

    /// One that keeps all views, one that keeps a few small ones, and one that keeps none.
    async fn servers(&self) -> [Service; 3] {
        [self.test.service.clone(), self.test.twin(3000).await, self.test.twin(0).await]
    }

    /// Some layers, now or in the past, and what they show.
    async fn view(&mut self) -> (Arc<View>, Picture) {
        let (_, layers) = random_layers(&mut self.rng);
        let position =
            if self.rng.random() { self.moments.len() - 1 } else { self.rng.random_range(0..self.moments.len()) };
        let (changeset, contents) = &self.moments[position];
        let ids = layers.iter().map(|id| (*id).to_owned()).collect_vec();
        let view = self.test.viewer().view(Some(&ids), Some(Moment::AfterChangeset(changeset.number))).await.unwrap();
        (Arc::new(view), picture(&layers.iter().map(|id| contents[id].clone()).collect_vec()))
    }
}
