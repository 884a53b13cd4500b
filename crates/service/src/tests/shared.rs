//! Claims in the store, of which a scoped ingest loads only a part.

use chrono::TimeDelta;
use stratigraph_plan::{Merge, Side};

use super::*;

async fn stored(test: &TestService) -> Content {
    let reader = test.service.store.read().await.unwrap();
    reader.content(reader.layers().await.unwrap()[0].key).await.unwrap()
}

#[tokio::test]
async fn a_layer_has_just_what_its_scopes_last_reported_also_after_merges() {
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut last = BTreeMap::new();
        for step in 0..20 {
            let site = pick(rng, &["m", "n", "o"]);
            last.insert(site, random_shared_report(rng, site));
            let from = test.ingest("a", &["a"], &last[site]).await.unwrap().placements[0].ci.unwrap();
            if rng.random_bool(0.3) {
                let other = payload([ci("other", &format!("name=other{step}"))], &[]).patch();
                let into = test.ingest("b", &["b"], &other).await.unwrap().placements[0].ci.unwrap();
                test.admin().merge(Merge { from, into, prefer: Some(Side::Into) }, false).await.unwrap();
            }
            assert_eq!(statements(&stored(&test).await), statements_of_all(last.values()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn an_expiry_drops_what_only_a_retired_scope_reported() {
    for seed in 0..10 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let retired = random_shared_report(rng, "m").observed(TimeDelta::days(9));
        test.ingest("a", &["a"], &retired).await.unwrap();
        for _ in 0..2 {
            let living = random_shared_report(rng, "n");
            test.ingest("a", &["a"], &living).await.unwrap();
            test.writer("a").expire(Expiry { days: 7, dry_run: false, max_removal_percent: None }).await.unwrap();
            assert_eq!(statements(&stored(&test).await), statements_of_all([&living].into_iter()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn a_revert_brings_the_claims_back_with_what_they_are_on() {
    for seed in 0..10 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut last = BTreeMap::new();
        for _ in 0..12 {
            let site = pick(rng, &["m", "n"]);
            let report = random_shared_report(rng, site);
            let changeset = test.ingest("a", &["a"], &report).await.unwrap().changeset.take();
            if let Some(changeset) = changeset.filter(|_| last.contains_key(site) && rng.random()) {
                test.revert(changeset.number, false).await.unwrap();
                last.insert(site, random_shared_report(rng, site));
                test.ingest("a", &["a"], &last[site]).await.unwrap();
            } else {
                last.insert(site, report);
            }
            assert_eq!(statements(&stored(&test).await), statements_of_all(last.values()), "seed {seed}");
        }
    }
}

#[tokio::test]
async fn an_expiry_keeps_the_shared_relations_that_a_whole_ingest_has_just_sent() {
    let test = TestService::start().await;
    let cis = [ci("h", "name=h site=m"), ci("i", "name=i _shared=true"), ci("p", "name=p _shared=true")];
    let report = payload(cis, &["h runs i", "i has p"]);
    test.ingest("a", &["a"], &report.clone().scoped(&["m"])).await.unwrap();
    test.ingest("a", &["a"], &report).await.unwrap();
    // This gives the expiry something to do.
    let old = Candidate { seen_at: Some(chrono::Utc::now() - TimeDelta::days(9)), ..ci("old", "name=old") };
    let with_old = Payload { cis: Arc::new([report.cis.as_slice(), &[old]].concat()), ..report.clone() };
    test.ingest("a", &["a"], &with_old).await.unwrap();

    let expired = test.writer("a").expire(Expiry { days: 7, dry_run: false, max_removal_percent: None }).await.unwrap();
    assert_eq!((expired.ci_count, stored(&test).await.edges.len()), (1, 2));
}
