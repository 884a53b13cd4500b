//! The cache against the database, while layers change under it.

use std::sync::atomic::Ordering;

use chrono::Utc;
use stratigraph_plan::Merge;

use super::*;

/// Counting comes first, as that brings the view into the cache.
async fn read_cached(service: &Service, layers: &[&str], moment: Option<Moment>) -> Picture {
    let viewer = service.session(Caller::admin("test")).viewer();
    let ids = layers.iter().map(|id| (*id).to_owned()).collect_vec();
    viewer.count_cis(&viewer.view(Some(&ids), moment).await.unwrap()).await.unwrap();
    read_from(viewer, layers, moment).await
}

async fn stored(test: &TestService) -> BTreeMap<String, Content> {
    let viewer = test.viewer();
    let mut contents = BTreeMap::new();
    for layer in viewer.layers().await.unwrap() {
        contents.insert(layer.id.clone(), viewer.reader().await.unwrap().content(layer.key).await.unwrap());
    }
    contents
}

#[tokio::test]
async fn two_servers_show_what_is_stored_whatever_either_writes() {
    for seed in 0..3 {
        let mut rng = StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let servers = [test.service.clone(), test.twin(1 << 20).await, test.twin(4000).await];
        let mut moments = Vec::new();
        for _ in 0..30 {
            let session = servers.choose(&mut rng).unwrap().session(Caller::admin("test"));
            let admin = session.admin().unwrap();
            let (layer, reads) = random_layers(&mut rng);
            let cis = stored(&test).await.values().flat_map(Content::cis).unique().sample(&mut rng, 2);
            match (rng.random_range(0..12), cis.as_slice()) {
                (0, _) => {
                    admin.delete_layer(layer, true).await.unwrap();
                    admin.upsert_layer(layer, LayerPatch::default()).await.unwrap();
                    moments.clear();
                }
                (1, _) => {
                    admin.prune(Utc::now(), false).await.unwrap();
                    moments.clear();
                }
                // It is refused if a layer describes the two differently.
                (2 | 3, &[from, into]) => _ = admin.merge(Merge { from, into, prefer: None }, false).await,
                _ => {
                    let read_layers = Some(reads.iter().map(|id| (*id).to_owned()).collect());
                    let options = IngestOptions { read_layers, ..Default::default() };
                    session.writer(layer).unwrap().ingest(options, Ok(random_payload(&mut rng))).await.unwrap();
                }
            }
            moments.push((Moment::At(Utc::now()), stored(&test).await));

            for service in &servers {
                let (_, layers) = random_layers(&mut rng);
                let shown = |contents: &BTreeMap<String, Content>| {
                    picture(&layers.iter().map(|id| contents[*id].clone()).collect_vec())
                };
                let (moment, contents) = moments.choose(&mut rng).unwrap();
                assert_eq!(read_cached(service, &layers, Some(*moment)).await, shown(contents), "seed {seed}");
                assert_eq!(read_cached(service, &layers, None).await, shown(&moments.last().unwrap().1), "seed {seed}");
            }
            assert!(servers[2].cache.bytes() <= 4000);
        }
    }
}

#[tokio::test]
async fn a_restored_database_is_not_taken_for_the_one_that_was_cached() {
    let [lost, mut restored] = [TestService::start().await, TestService::start().await];
    lost.ingest("a", &["a"], &payload([ci("t", "name=lost")], &[])).await.unwrap();
    read_cached(&lost.service, &["a"], None).await;
    restored.service.cache = Arc::clone(&lost.service.cache);
    for name in ["name=first", "name=second"] {
        restored.ingest("a", &["a"], &payload([ci("t", name)], &[])).await.unwrap();
        assert_eq!(
            read_cached(&restored.service, &["a"], None).await,
            picture(&[stored(&restored).await["a"].clone()])
        );
    }
}

#[tokio::test]
async fn a_look_up_loads_no_layer_and_a_later_page_reads_no_rows() {
    let test = TestService::start().await;
    let hosts = (0..50).map(|n| ci(&n.to_string(), &format!("name={n} site=x")));
    test.ingest("a", &["a"], &payload(hosts, &[])).await.unwrap();
    let ask = async |name: &str, text: &str, after: Option<CiCursor>| {
        let filter = AttributeWhere { name: name.into(), equals: Some(Scalar(text.into())), ..Default::default() };
        let order = vec![Order { by: Subject::attribute("name"), is_descending: false }];
        let viewer = test.viewer();
        let view = Arc::new(viewer.view(None, None).await.unwrap());
        let question = Question { order, ..Question::of(Where::Attribute(filter.into())) };
        let page = viewer.search(view, &question, Page { after, limit: 10 }).await.unwrap().items;
        page.last().unwrap().1.state().await.unwrap();
        page.last().map(|(cursor, _)| cursor.clone())
    };
    let left_by_the_ingest = test.service.cache.bytes();
    ask("name", "7", None).await;
    assert_eq!(test.service.cache.bytes(), left_by_the_ingest);
    let cursor = ask("site", "x", None).await;
    test.statements.store(0, Ordering::Relaxed);
    ask("site", "x", cursor).await;
    // One reads the layers, and one the times of their revisions.
    assert_eq!(test.statements.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn the_questions_that_a_view_keeps_count_against_the_cache() {
    let test = TestService::start().await;
    test.ingest("a", &["a"], &payload([ci("t", "name=a")], &[])).await.unwrap();
    let service = test.twin(1 << 20).await;
    let mut most = 0;
    for turn in 0..40 {
        let texts = vec![turn.to_string(); 3000];
        let filter = AttributeWhere {
            name: "name".into(),
            path: Some(kinds::spec::OneOrMany::Many(texts.clone())),
            one_of: Some(texts.into_iter().map(Scalar).collect()),
            ..Default::default()
        };
        let question = Question::of(Where::Attribute(filter.into()));
        let viewer = service.session(Caller::admin("test")).viewer();
        let view = viewer.view(None, None).await.unwrap();
        viewer.search(view.into(), &question, Page::first(1)).await.unwrap();
        most = most.max(service.cache.bytes());
    }
    assert!((500_000..=1 << 20).contains(&most), "{most}");
}

#[tokio::test]
async fn views_that_a_reader_leaves_behind_do_not_push_out_what_an_ingest_keeps() {
    let test = TestService::start().await;
    let service = test.twin(100_000).await;
    for turn in 0..12 {
        let hosts = (0..200).map(|n| ci(&n.to_string(), &format!("name={n} turn={turn}")));
        let session = service.session(Caller::admin("test"));
        session.writer("a").unwrap().ingest(IngestOptions::default(), Ok(payload(hosts, &[]))).await.unwrap();
        let viewer = session.viewer();
        assert_eq!(viewer.count_cis(&viewer.view(None, None).await.unwrap()).await.unwrap(), 200);
    }
    let layer = test.viewer().layers().await.unwrap().iter().find(|layer| layer.id == "a").unwrap().key;
    let with_it = service.cache.bytes();
    service.cache.forget_written(layer);
    assert!(service.cache.bytes() < with_it && service.cache.versions_of(layer).len() > 1);
}
