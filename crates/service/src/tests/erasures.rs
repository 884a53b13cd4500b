//! An erased attribute is as if it had never been there, on every server.

use super::*;

fn erasure(attribute: &str) -> Erasure {
    Erasure { attribute: attribute.to_owned(), layer: None, ci: None, dry_run: false }
}

fn without(content: &Content, attribute: &str) -> Content {
    let cut = |record: &Record| record.only(|name, value| name != attribute || value.is_mask());
    let records = content.records.iter().map(|(ci, record)| (*ci, cut(record)));
    let edges = content.edges.iter().map(|(edge, record)| (edge.clone(), cut(record))).collect();
    Content { records: records.filter(|(_, record)| !record.is_empty()).collect(), edges }
}

#[tokio::test]
async fn every_moment_and_every_changeset_reads_as_without_the_attribute() {
    for seed in 0..6 {
        let Story { test, moments, mut rng } = Story::new(seed).await;
        let attribute = pick(&mut rng, &["name", "serial", "site"]);
        // Another server has some of those moments in its cache.
        let twin = test.twin(1 << 20).await;
        let of_twin = || twin.session(Caller::admin("test")).viewer();
        for (changeset, _) in &moments {
            read_from(of_twin(), &LAYERS, Some(Moment::AfterChangeset(changeset.number))).await;
        }
        let trial = test.admin().erase(Erasure { dry_run: true, ..erasure(attribute) }).await.unwrap();
        let erased = test.admin().erase(erasure(attribute)).await.unwrap();
        assert!(erased.value_count > 0 && trial.value_count == erased.value_count && trial.changesets.is_empty());
        assert!(erased.changesets.iter().all(|it| it.erased.as_deref() == Some(attribute) && it.counts.total() == 0));

        let mut before = vec![Content::default(); LAYERS.len()];
        for (changeset, layers) in &moments {
            let after = layers.values().map(|content| without(content, attribute)).collect_vec();
            let then = Some(Moment::AfterChangeset(changeset.number));
            assert_eq!(read_from(of_twin(), &LAYERS, then).await, picture(&after), "seed {seed}");
            let expected: usize =
                before.iter().zip(&after).map(|(old, new)| Delta::between(old, new).counts().total()).sum();
            let viewer = test.viewer();
            let stored = viewer.changeset(changeset.number).await.unwrap().unwrap();
            let changes = viewer.changes(&stored, &ChangeFilter::default(), Page::first(1000)).await.unwrap();
            assert_eq!((stored.counts.total(), changes.len()), (expected, expected), "seed {seed}");
            before = after;
        }
        assert_eq!(read_from(of_twin(), &LAYERS, None).await, picture(&before));
        let sizes = test.viewer().layers().await.unwrap().iter().map(|layer| layer.size).collect_vec();
        assert_eq!(sizes, before.iter().map(|content| content.records.len()).collect_vec());
        assert_eq!(test.admin().erase(erasure(attribute)).await.unwrap().value_count, 0);
    }
}

#[tokio::test]
async fn erasing_from_one_ci_follows_its_merges_and_leaves_the_others() {
    let test = TestService::start().await;
    let report =
        test.ingest("a", &["a"], &payload([ci("x", "name=x pin=1"), ci("y", "name=y pin=2")], &[])).await.unwrap();
    let gone = report.placements[0].ci.unwrap();
    let survivor =
        test.ingest("b", &["b"], &payload([ci("z", "name=z")], &[])).await.unwrap().placements[0].ci.unwrap();
    test.admin().merge(stratigraph_plan::Merge { from: gone, into: survivor, prefer: None }, false).await.unwrap();

    test.admin().erase(Erasure { ci: Some(survivor), ..erasure("pin") }).await.unwrap();
    for moment in [None, Some(Moment::AfterChangeset(1))] {
        let picture = read(&test, &LAYERS, moment).await;
        assert_eq!(picture.values().filter_map(|(record, _)| record.scalar("pin")).collect_vec(), ["2"]);
    }
}

#[tokio::test]
async fn erasing_from_a_record_that_was_split_off_reaches_its_time_on_the_other_ci() {
    let test = TestService::start().await;
    test.ingest("a", &["a"], &payload([ci("x", "name=x pin=kept")], &[])).await.unwrap();
    let mut shared = None;
    for pin in ["first", "second"] {
        let record = ci("x", &format!("name=x pin={pin} copy={pin}"));
        let record = Candidate { id_method: IdMethod::by(&["name"]), ..record };
        shared = test.ingest("b", &["b", "a"], &payload([record], &[])).await.unwrap().placements[0].ci;
    }
    let parted = test.admin().split(shared.unwrap(), "b", false).await.unwrap().new_ci;

    let erased = test.admin().erase(Erasure { ci: Some(parted), ..erasure("pin") }).await.unwrap();
    assert_eq!(erased.copies.into_iter().collect_vec(), ["copy"]);
    for moment in [None, Some(Moment::AfterChangeset(2)), Some(Moment::AfterChangeset(3))] {
        let picture = read(&test, &["b"], moment).await;
        assert_eq!(picture.values().filter_map(|(record, _)| record.scalar("pin")).count(), 0);
    }
    assert!(read(&test, &["a"], None).await.values().all(|(record, _)| record.scalar("pin") == Some("kept")));
}

#[tokio::test]
async fn erasing_from_one_ci_takes_the_values_of_its_relations_too() {
    let test = TestService::start().await;
    let mut first = None;
    for pin in ["first", "second"] {
        let cis = ["x", "y", "z"].map(|name| ci(name, &format!("name={name}")));
        let relations =
            [format!("x uses y pin={pin} port=1"), format!("z uses x pin={pin}"), format!("y uses z pin={pin}")];
        let report = test.ingest("a", &["a"], &payload(cis, &relations.each_ref().map(String::as_str))).await.unwrap();
        first = report.placements[0].ci;
    }
    assert_eq!(test.admin().erase(Erasure { ci: first, ..erasure("pin") }).await.unwrap().value_count, 4);
    for (moment, left) in [(None, "second"), (Some(Moment::AfterChangeset(1)), "first")] {
        let edges: BTreeMap<_, _> = read(&test, &["a"], moment).await.into_values().flat_map(|it| it.1).collect();
        let values = edges.values().flat_map(Record::attributes).flat_map(|(_, value)| value.items());
        assert_eq!(values.collect_vec(), ["1", left]);
    }
    assert_eq!(test.viewer().changeset(2).await.unwrap().unwrap().counts.relations_changed, 1);
}
