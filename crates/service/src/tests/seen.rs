//! Last-seen times and expiry.

use chrono::{TimeDelta, Utc};
use stratigraph_plan::Merge;

use super::*;

async fn last_seen(test: &TestService) -> BTreeMap<CiId, Option<Time>> {
    let viewer = test.viewer();
    let view = Arc::new(viewer.view(Some(&["a".to_owned()]), None).await.unwrap());
    let mut times = BTreeMap::new();
    for ci in viewer.cis(view, Page { after: None, limit: 1000 }).await.unwrap() {
        times.insert(ci.id(), ci.sources().await.unwrap()[0].last_seen);
    }
    times
}

async fn send(test: &TestService, payload: Payload, days_ago: i64) -> Report {
    test.ingest("a", &["a"], &payload.observed(TimeDelta::days(days_ago))).await.unwrap()
}

async fn expire(test: &TestService, days: u16, dry_run: bool, max_removal_percent: Option<f64>) -> Result<Expired> {
    test.writer("a").expire(Expiry { days, dry_run, max_removal_percent }).await
}

/// The plain model has a time for each CI.
#[tokio::test]
async fn each_ci_was_last_seen_when_it_was_last_a_target() {
    for seed in 0..5 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut model = BTreeMap::new();
        for days_ago in (1..50).rev() {
            let mut payload = random_partial_payload(rng).observed(TimeDelta::days(days_ago));
            if let (Extent::Scope(scope), true) = (&mut payload.coverage.extent, rng.random_bool(0.3)) {
                scope.attribute = "serial".into();
            }
            let Ok(report) = test.ingest("a", &["a"], &payload).await else { continue };
            let targets = payload.cis.iter().zip(&report.placements).filter(|(candidate, _)| !candidate.is_removal);
            model.extend(targets.filter_map(|(_, placement)| Some((placement.ci?, payload.observed_at))));

            let times = last_seen(&test).await;
            assert!(times.iter().all(|(ci, time)| model[ci] == *time), "seed {seed}");
            let since = Utc::now() - TimeDelta::hours(days_ago * 24 + 50);
            let expected = times.iter().filter(|(_, time)| **time < Some(since)).map(|(ci, _)| *ci).collect_vec();
            let few = Where::And(vec![Where::Ids(times.keys().copied().collect()), Where::NotSeenSince(since)]);
            for filter in [Where::NotSeenSince(since), few] {
                let viewer = test.viewer();
                let question = Question::of(filter);
                let view = Arc::new(viewer.view(None, None).await.unwrap());
                let found = viewer.search(view, &question, Page::ALL).await.unwrap().items;
                assert_eq!(found.iter().map(|(cursor, _)| cursor.ci).collect_vec(), expected, "seed {seed}");
            }
        }
    }
}

#[tokio::test]
async fn a_time_is_stored_for_the_layer_and_each_label_and_not_for_each_ci() {
    let test = TestService::start().await;
    let hosts = || payload((0..100).map(|n| ci(&n.to_string(), &format!("name={n} site={}", n % 2))), &[]);
    for (payload, rows) in [(hosts(), 1), (hosts().scoped(&[]), 3), (hosts(), 1)] {
        let report = test.ingest("a", &["a"], &payload).await.unwrap();
        let viewer = test.viewer();
        assert_eq!(viewer.reader().await.unwrap().sightings(&report.layer, None).await.unwrap().times.len(), rows);
    }
}

#[tokio::test]
async fn expiry_removes_the_silent_under_the_layers_limit_and_can_be_reverted() {
    let test = TestService::start().await;
    let retired = [ci("old", "name=old site=old x=#?"), ci("hub", "name=hub")];
    send(&test, payload(retired, &["old uses hub"]).scoped(&[]), 40).await;
    send(&test, payload([ci("new", "name=new site=new"), ci("hub", "name=hub")], &["new uses hub"]).scoped(&[]), 1)
        .await;
    let limit = LayerPatch { max_removal_percent: Some(Some(40.0)), ..LayerPatch::default() };
    test.admin().upsert_layer("a", limit).await.unwrap();

    assert_eq!(expire(&test, 30, false, None).await.err().unwrap().code, Code::RemovalLimit);
    assert_eq!(expire(&test, 30, true, Some(50.0)).await.unwrap().ci_count, 1);
    assert_eq!(last_seen(&test).await.len(), 3);
    let changeset = expire(&test, 30, false, Some(50.0)).await.unwrap().change.changeset.unwrap();
    assert_eq!((changeset.counts.attributes_removed, changeset.counts.relations_removed), (2, 1));
    let viewer = test.viewer();
    assert_eq!(viewer.layer_status(&viewer.layers().await.unwrap()[0]).await.unwrap().open_issues, 0);

    test.revert(changeset.number, false).await.unwrap();
    assert_eq!(expire(&test, 30, false, None).await.unwrap().ci_count, 0);
}

#[tokio::test]
async fn a_merged_ci_was_last_seen_when_either_part_was() {
    let test = TestService::start().await;
    let into = send(&test, payload([ci("t", "name=old")], &[]).patch(), 40).await.placements[0].ci.unwrap();
    let from =
        send(&test, payload([ci("t", "serial=1").by(by("serial"))], &[]).patch(), 1).await.placements[0].ci.unwrap();
    let before = last_seen(&test).await;
    test.admin().merge(Merge { from, into, prefer: None }, false).await.unwrap();
    assert_eq!(last_seen(&test).await, BTreeMap::from([(into, before[&from])]));
}

#[tokio::test]
async fn an_old_observation_turns_no_time_back() {
    let site =
        |site: &str| payload([ci("t", &format!("name={site} site={site}")), ci("hub", "name=hub")], &["t uses hub"]);
    for old in
        [site("a"), site("a").scoped(&[]), site("a").patch(), payload([ci("hub", "name=hub")], &[]).scoped(&["b"])]
    {
        let test = TestService::start().await;
        test.ingest("a", &["a"], &site("a").scoped(&[])).await.unwrap();
        send(&test, old, 40).await;
        assert_eq!(expire(&test, 30, false, None).await.unwrap().ci_count, 0);
    }
}

#[tokio::test]
async fn a_revert_protects_the_cis_of_which_the_layer_has_only_relations() {
    let test = TestService::start().await;
    test.ingest("b", &["b"], &payload([ci("x", "name=x"), ci("y", "name=y")], &[])).await.unwrap();
    let ends = ["x", "y"].map(|name| ci(name, "").by(by_data("name", name)));
    test.ingest("a", &["b"], &payload(ends, &["x calls y"]).observed(TimeDelta::days(40))).await.unwrap();
    let expired = expire(&test, 30, false, None).await.unwrap();
    test.revert(expired.change.changeset.unwrap().number, false).await.unwrap();
    assert_eq!((expired.ci_count, expire(&test, 30, false, None).await.unwrap().ci_count), (2, 0));
}
