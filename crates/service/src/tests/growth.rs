//! What a job loads and keeps follows the job, and not all that its layers hold.

use stratigraph_plan::{Outline, ReadLayer, Snapshot, place};
use stratigraph_store::SnapshotRequest;

use super::*;

async fn layer(test: &TestService, id: &str) -> Layer {
    Layer::clone(test.viewer().layers().await.unwrap().iter().find(|layer| layer.id == id).unwrap())
}

async fn remembering() -> TestService {
    let test = TestService::start().await;
    test.admin().upsert_layer("a", LayerPatch { remember_days: Some(Some(30)), ..Default::default() }).await.unwrap();
    test
}

/// The first of the layers is the write layer.
async fn snapshot(test: &TestService, layers: &[Layer], payload: &Payload) -> Snapshot {
    let request = SnapshotRequest {
        write_layer: &layers[0],
        read_layers: layers,
        payload,
        named: &Default::default(),
        first_new: CiId(i64::MAX / 2),
        remember_days: 30,
        cached_content: None,
    };
    test.viewer().reader().await.unwrap().snapshot(request).await.unwrap()
}

fn hosts(count: usize, more: &str) -> Vec<Candidate> {
    (0..count).map(|n| ci(&format!("h{n}"), &format!("name=h{n} {more}"))).collect()
}

#[tokio::test]
async fn the_removed_cis_that_are_looked_up_give_the_plan_that_all_of_them_give() {
    let mut smaller = 0;
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = remembering().await;
        for _ in 0..40 {
            let payload = if rng.random() { random_payload(rng) } else { random_partial_payload(rng) };
            let Ok(settled) = payload.settled() else { continue };
            let indexed = layer(&test, "a").await;
            let some = snapshot(&test, std::slice::from_ref(&indexed), &settled).await;
            let all = snapshot(&test, &[Layer { has_past_lookups: false, ..indexed }], &settled).await;
            let placements = |snapshot: &Snapshot| {
                let outline = Outline::of(&settled);
                let whole = Snapshot { stored: all.stored.clone(), ..snapshot.clone() };
                let plan = place(&whole, &settled, &outline)?.plan(&whole, &settled, &outline, &Default::default());
                plan.map(|plan| plan.placements)
            };
            assert_eq!(placements(&some), placements(&all), "seed {seed}");
            smaller += usize::from(some.remembered.records.len() < all.remembered.records.len());
            test.ingest("a", &["a"], &payload).await.ok();
        }
    }
    assert!(smaller > 20, "{smaller}");
}

#[tokio::test]
async fn a_newcomer_loads_only_the_removed_cis_that_have_its_values() {
    let test = remembering().await;
    test.ingest("a", &["a"], &payload(hosts(300, "serial=x"), &[])).await.unwrap();
    test.ingest("a", &["a"], &payload([], &[])).await.unwrap();
    let loaded = async |candidate: Candidate| {
        snapshot(&test, &[layer(&test, "a").await], &payload([candidate], &[])).await.remembered.records.len()
    };
    assert_eq!(loaded(ci("t", "name=h7")).await, 1);
    assert_eq!(loaded(ci("t", "name=new")).await, 0);

    // A name that is indexed only now covers the earlier removals too.
    let by_serial = |serial: &str| ci("t", &format!("serial={serial}")).by(by("serial"));
    assert_eq!(loaded(by_serial("y")).await, 300);
    test.ingest("a", &["a"], &payload([by_serial("z")], &[])).await.unwrap();
    assert_eq!([loaded(by_serial("y")).await, loaded(by_serial("x")).await], [0, 300]);

    let erasure = Erasure { attribute: "serial".to_owned(), layer: None, ci: None, dry_run: false };
    test.admin().erase(erasure).await.unwrap();
    assert_eq!([loaded(by_serial("x")).await, loaded(ci("t", "name=h7")).await], [0, 1]);
}

#[tokio::test]
async fn a_read_layers_relations_are_loaded_only_if_an_id_method_follows_them() {
    let test = TestService::start().await;
    test.ingest("b", &["b"], &payload(hosts(3, ""), &["h0 has h1", "h0 uses h2"])).await.unwrap();
    let layers = [layer(&test, "a").await, layer(&test, "b").await];
    let mut loaded = Vec::new();
    for method in [by("name"), related("h0", "has", Direction::Incoming)] {
        let many = payload(hosts(1500, "").into_iter().chain([ci("t", "name=t").by(method)]), &[]);
        let snapshot = snapshot(&test, &layers, &many).await;
        let ReadLayer::Source(content) = &snapshot.read_layers[1] else { panic!() };
        loaded.push((content.records.len(), content.edges.len()));
    }
    assert_eq!(loaded, [(3, 0), (3, 1)]);
}

#[tokio::test]
async fn an_agent_with_many_packages_does_not_load_the_other_agents_relations() {
    let report = |names: &[String]| {
        let packages = (0..1100).map(|n| format!("p{n}")).collect_vec();
        let agents = names.iter().map(|name| ci(name, &format!("name={name} site={name}")));
        let cis = agents.chain(packages.iter().map(|name| ci(name, &format!("name={name}"))));
        let relations = names.iter().cartesian_product(&packages).map(|(from, to)| Relation::new(from, "has", to));
        Payload::new(cis.collect(), relations.collect()).scoped(&[]).settled().unwrap()
    };
    let names = (0..50).map(|n| format!("h{n}")).collect_vec();
    let test = TestService::start().await;
    test.ingest("a", &["a"], &report(&names)).await.unwrap();
    assert!(!snapshot(&test, &[layer(&test, "a").await], &report(&names[..1])).await.has_whole_layer);
}

async fn count(service: &Service, layer: &str, moment: Option<Moment>) -> usize {
    let viewer = service.session(Caller::admin("test")).viewer();
    viewer.count_cis(&viewer.view(Some(&[layer.to_owned()]), moment).await.unwrap()).await.unwrap()
}

#[tokio::test]
async fn the_outdated_views_of_a_busy_layer_go_before_a_current_one() {
    let test = TestService::start().await;
    test.ingest("a", &["a"], &payload(hosts(5, ""), &[])).await.unwrap();
    assert_eq!(count(&test.service, "a", None).await, 5);
    for turn in 0..30 {
        test.ingest("b", &["b"], &payload(hosts(1, &format!("turn={turn}")), &[])).await.unwrap();
        assert_eq!(count(&test.service, "b", None).await, 1);
    }
    assert_eq!(test.service.cache.versions_of(layer(&test, "a").await.key).len(), 1);
}

#[tokio::test]
async fn two_revisions_fit_a_cache_that_has_room_for_little_more_than_one() {
    let test = TestService::start().await;
    let all = hosts(200, &format!("notes={}", "x".repeat(2000)));
    let first = test.ingest("a", &["a"], &payload(all.clone(), &[])).await.unwrap().changeset.clone().unwrap();
    test.ingest("a", &["a"], &payload(all[1..].to_vec(), &[])).await.unwrap();

    let service = test.twin(600_000).await;
    assert_eq!(count(&service, "a", None).await, 199);
    assert_eq!(count(&service, "a", Some(Moment::AfterChangeset(first.number))).await, 200);
    assert_eq!(service.cache.versions_of(layer(&test, "a").await.key).len(), 2);
}

#[tokio::test]
async fn a_caller_knows_the_items_of_only_the_layers_into_which_it_may_ingest() {
    let test = TestService::start().await;
    let read = Candidate { read_from: Some(TextHasher::new(()).hash(b"text")), ..ci("t", "name=a") };
    test.ingest("a", &["a"], &payload([read], &[])).await.unwrap();
    let known_to = |write: &str| {
        let grants = Grants { read: vec!["*".to_owned()], write: vec![write.to_owned()], ..Grants::default() };
        let session = test.service.session(Caller { grants: vec![grants], ..Caller::admin("test") });
        test.service.cache.last_reads(|layer| session.may_ingest_into(layer)).len()
    };
    assert_eq!([known_to("a"), known_to("b")], [1, 0]);
}

#[tokio::test]
async fn cis_that_were_merged_are_remembered_as_the_last_of_them_to_leave() {
    let test = remembering().await;
    let report = test.ingest("a", &["a"], &payload(hosts(9, ""), &[])).await.unwrap();
    let [from, into] = [0, 1].map(|position| report.placements[position].ci.unwrap());
    test.ingest("b", &["a", "b"], &payload(hosts(1, ""), &[])).await.unwrap();
    test.ingest("a", &["a"], &payload(hosts(9, "")[1..].to_vec(), &[])).await.unwrap();
    test.admin().merge(stratigraph_plan::Merge { from, into, prefer: None }, false).await.unwrap();
    test.ingest("a", &["a"], &payload([], &[])).await.unwrap();

    let returning = test.ingest("a", &["a"], &payload(hosts(1, ""), &[])).await.unwrap();
    assert_eq!(returning.counts.cis_created, 1);
}

#[tokio::test]
async fn the_candidates_that_an_ingest_has_dropped_count_against_the_cache() {
    let test = TestService::start().await;
    let notes = format!("notes={}", "x".repeat(10_000));
    let dropped = hosts(50, &notes).into_iter().map(|candidate| candidate.missing(NoTargetHandling::Drop));
    test.ingest("a", &["a"], &payload(dropped, &[])).await.unwrap();
    assert!(test.service.cache.bytes() > 500_000);
}
