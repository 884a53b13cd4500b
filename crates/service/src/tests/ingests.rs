use stratigraph_plan::Guards;

use super::*;

/// Reads a changeset in pages of two.
async fn changes(test: &TestService, changeset: &Changeset) -> BTreeSet<String> {
    let viewer = test.viewer();
    let mut all = Vec::<(_, ChangeItem)>::new();
    loop {
        let page = viewer
            .changes(
                changeset,
                &ChangeFilter::default(),
                Page { after: all.last().map(|(cursor, _)| *cursor), limit: 2 },
            )
            .await
            .unwrap();
        if page.is_empty() {
            assert_eq!(all.len(), changeset.counts.total());
            return all.iter().map(|(_, item)| format!("{item:?}")).collect();
        }
        all.extend(page);
    }
}

#[tokio::test]
async fn every_past_state_and_changeset_reads_back() {
    for seed in 0..4 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut contents: BTreeMap<&str, Content> = LAYERS.map(|id| (id, Content::default())).into();
        let mut history: Vec<(Report, Vec<&str>, Picture)> = Vec::new();
        for _ in 0..20 {
            let (layer, reads) = random_layers(rng);
            let report = test.ingest(layer, &reads, &random_payload(rng)).await.unwrap();
            apply(contents.get_mut(layer).unwrap(), &report.delta);
            let (_, view) = random_layers(rng);
            let expected = picture(&view.iter().map(|id| contents[id].clone()).collect_vec());
            assert_eq!(read(&test, &view, None).await, expected, "seed {seed}");
            history.push((report, view, expected));
        }
        for (report, view, expected) in &history {
            let Some(changeset) = &report.changeset else { continue };
            for moment in [Moment::AfterChangeset(changeset.number), Moment::At(changeset.created_at)] {
                assert_eq!(&read(&test, view, Some(moment)).await, expected, "seed {seed}");
            }
            let made = report.delta.changes().map(|change| format!("{:?}", ChangeItem::from(change))).collect();
            assert_eq!(changes(&test, changeset).await, made, "seed {seed}");
        }
    }
}

/// The server loads only what a payload can reach of its read layers; in memory the planner has all.
#[tokio::test]
async fn a_partial_snapshot_places_candidates_as_a_whole_one_does() {
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut world = World::default();
        let mut same_ci = BTreeMap::from([(None, None)]);
        for _ in 0..40 {
            let ((layer, reads), payload) = (random_layers(rng), random_payload(rng));
            let plan = world.ingest_into(layer, &reads, &payload, Guards::default()).unwrap();
            let report = test.ingest(layer, &reads, &payload).await.unwrap();
            for (expected, placed) in plan.placements.iter().zip(&report.placements) {
                assert_eq!(
                    (expected.outcome, *same_ci.entry(expected.ci).or_insert(placed.ci)),
                    (placed.outcome, placed.ci)
                );
            }
            assert_eq!((plan.delta.counts(), plan.issues.len()), (report.counts, report.issues.len()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn no_payload_makes_a_second_changeset_when_it_is_repeated() {
    let rng = &mut StdRng::seed_from_u64(0);
    let test = TestService::start().await;
    for _ in 0..80 {
        let ((layer, reads), payload) = (random_layers(rng), random_payload(rng));
        test.ingest(layer, &reads, &payload).await.unwrap();
        assert!(test.ingest(layer, &reads, &payload).await.unwrap().changeset.is_none());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sources_that_race_on_new_hosts_make_each_once() {
    let test = TestService::start().await;
    let hosts = payload((0..200).map(|i| ci(&i.to_string(), &format!("name={i}"))), &[]);
    let reports =
        futures_util::future::try_join_all(LAYERS.map(|layer| test.ingest(layer, &LAYERS, &hosts))).await.unwrap();
    assert_eq!(reports.iter().map(|report| report.counts.cis_created).sum::<usize>(), 200);
}

#[tokio::test]
async fn a_session_keeps_its_moment_and_does_not_wait_for_a_writer() {
    let test = TestService::start().await;
    let viewer = test.viewer();
    let view = viewer.view(None, None).await.unwrap();
    test.ingest("a", &["a"], &payload([ci("t", "name=a")], &[])).await.unwrap();

    let _locks = test.service.store.write(&LAYERS, &[]).await.unwrap();
    assert_eq!(viewer.count_cis(&view).await.unwrap(), 0);
    assert_eq!(test.viewer().count_cis(&view).await.unwrap(), 1);
}

/// SQLite allows an expression 1,000 levels, so no statement may have a condition for each layer.
#[tokio::test]
async fn the_past_of_more_than_a_thousand_layers_can_be_read() {
    let test = TestService::start().await;
    let report = test.ingest("a", &["a"], &payload([ci("t", "name=t")], &[])).await.unwrap();
    let layers = (1..=1100).map(|key| ViewLayer { key, past: Some(if key == report.layer.key { 1 } else { 0 }) });
    let view = View { layers: layers.collect(), as_of: None };
    let viewer = test.viewer();

    let revisions = view.keys().map(|key| (key, 1)).collect();
    let reader = viewer.reader().await.unwrap();
    assert_eq!(reader.changesets_by_revision(revisions).await.unwrap().len(), 1);
    assert_eq!(reader.possible_members(&view, CiId::MIN, 9).await.unwrap(), report.delta.created);
    assert!(reader.stated_edges(&view, None).await.unwrap().is_empty());
    assert_eq!(reader.states(&view, &report.delta.created).await.unwrap()[0].layers.len(), 1);
}

#[tokio::test]
async fn a_layer_stays_in_memory_between_whole_ingests_unless_another_server_writes_it() {
    let test = TestService::start().await;
    let hosts = |os: &str| payload([ci("h", &format!("name=h os={os}")), ci("g", "name=g")], &["h has g"]);
    let changes_of_a_repeat = async || test.ingest("a", &["a"], &hosts("debian")).await.unwrap().counts.total();
    assert!(changes_of_a_repeat().await > 0);
    // Only an ingest that reads the database can miss this row.
    stratigraph_store::testing::execute(&test.database.url, "DELETE FROM relation");
    assert_eq!(changes_of_a_repeat().await, 0);
    assert!(test.service.cache.make_room(Limits::default().cache));
    let reordered = payload([ci("g", "name=g"), ci("h", "name=h os=debian")], &["h has g"]);
    assert_eq!(test.ingest("a", &["a"], &reordered).await.unwrap().counts.relations_added, 1);

    let options = IngestOptions::default();
    test.twin(0)
        .await
        .session(Caller::admin("test"))
        .writer("a")
        .unwrap()
        .ingest(options, Ok(hosts("alpine")))
        .await
        .unwrap();
    assert_eq!(changes_of_a_repeat().await, 1);
}
