//! Partial ingests in the database: what they load, their issues, and `observedAt`.

use chrono::TimeDelta;
use stratigraph_plan::Guards;

use super::*;

async fn send(test: &TestService, payload: Payload) -> Result<Report> {
    test.ingest("a", &["a"], &payload).await
}

async fn open_issues(test: &TestService) -> Vec<String> {
    let viewer = test.viewer();
    let filter = IssueFilter { layers: viewer.scope(None).await.unwrap(), kind: None, ci: None, resolved: false };
    let issues = viewer.issues(&filter, Page { after: None, limit: 1000 }).await.unwrap();
    issues.into_iter().map(|stored| stored.issue.subject).sorted().collect()
}

fn failing(mut payload: Payload, subject: &str) -> Payload {
    payload.source_issues.push(SourceIssue { subject: subject.to_owned(), message: "It failed.".to_owned() });
    payload
}

fn host(name: &str, more: &str) -> Payload {
    payload([ci(name, &format!("name={name} {more}"))], &[])
}

/// The server loads only a part of the write layer; in memory the planner has all of it.
#[tokio::test]
async fn a_part_of_the_layer_gives_the_plan_that_all_of_it_gives() {
    for seed in 0..8 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let test = TestService::start().await;
        let mut world = World::default();
        let mut same_ci = BTreeMap::from([(None, None)]);
        for _ in 0..70 {
            let ((layer, reads), payload) = (random_layers(rng), random_partial_payload(rng));
            let plan = world.ingest_into(layer, &reads, &payload, Guards::default());
            let report = test.ingest(layer, &reads, &payload).await;
            assert_eq!(plan.as_ref().err().map(|it| it.code), report.as_ref().err().map(|it| it.code), "seed {seed}");
            let (Ok(plan), Ok(report)) = (plan, report) else { continue };
            for (expected, placed) in plan.placements.iter().zip(&report.placements) {
                let ci = *same_ci.entry(expected.ci).or_insert(placed.ci);
                assert_eq!((expected.outcome, ci), (placed.outcome, placed.ci), "seed {seed}");
            }
            assert_eq!((plan.counts, plan.issues.len()), (report.counts, report.issues.len()), "seed {seed}");
            let content = world.content(layer);
            let size = content.records.values().map(|it| it.iter().count()).sum::<usize>() + content.edges.len();
            assert_eq!(report.layer.content_size, size);
        }
    }
}

#[tokio::test]
async fn no_partial_ingest_makes_a_second_changeset_when_it_is_repeated() {
    let rng = &mut StdRng::seed_from_u64(0);
    let test = TestService::start().await;
    for _ in 0..100 {
        let ((layer, reads), payload) = (random_layers(rng), random_partial_payload(rng));
        if test.ingest(layer, &reads, &payload).await.is_ok() {
            assert!(test.ingest(layer, &reads, &payload).await.unwrap().changeset.is_none());
        }
    }
}

#[tokio::test]
async fn a_scope_loads_as_much_of_a_large_layer_as_of_a_small_one() {
    let site = |site: usize| {
        let host = format!("h{site}");
        let port = format!("p{site}");
        let of_host = IdMethod::Intersect(vec![related(&host, "has", Direction::Incoming), by("port")]);
        let cis =
            [ci(&host, &format!("name={host} site={site}")), ci(&port, &format!("port=0 site={site}")).by(of_host)];
        (cis, [format!("{host} has {port}"), format!("hub has {host}"), format!("{host} uses hub")])
    };
    let fleet = |sites: usize| {
        let (cis, relations): (Vec<_>, Vec<_>) = (0..sites).map(site).unzip();
        let cis = [ci("hub", "name=hub")].into_iter().chain(cis.into_iter().flatten());
        payload(cis, &relations.iter().flatten().map(String::as_str).collect_vec())
    };
    let mut loaded = Vec::new();
    for sites in [3, 300] {
        let test = TestService::start().await;
        let one = fleet(1).scoped(&["0"]);
        send(&test, fleet(sites)).await.unwrap();
        assert!(send(&test, one.clone()).await.unwrap().changeset.is_none());

        let viewer = test.viewer();
        let reader = viewer.reader().await.unwrap();
        let layers = [Layer::clone(&viewer.layers().await.unwrap()[0])];
        let request = stratigraph_store::SnapshotRequest {
            write_layer: &layers[0],
            read_layers: &layers,
            payload: &one,
            named: &Default::default(),
            first_new: CiId(i64::MAX),
            remember_days: 0,
            cached_content: None,
        };
        let mut snapshot = reader.snapshot(request).await.unwrap();
        let placed = stratigraph_plan::place(&snapshot, &one, &stratigraph_plan::Outline::of(&one)).unwrap();
        reader.load_needs(&layers[0], placed.needs(&one), &mut snapshot.stored).await.unwrap();
        loaded.push((snapshot.stored.records.len(), snapshot.stored.edges.len()));
    }
    assert_eq!(loaded, [(3, 5); 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn scopes_and_patches_that_race_from_two_servers_all_arrive() {
    let test = TestService::start().await;
    let servers = [test.service.clone(), test.twin(0).await];
    let sends = (0..16).map(|n| {
        let payload = if n < 8 {
            host(&format!("h{n}"), &format!("site={n}")).scoped(&[])
        } else {
            host("shared", &format!("a{n}=1")).patch()
        };
        let writer = servers[n % 2].session(Caller::admin("test")).writer("a").unwrap();
        async move { writer.ingest(IngestOptions::default(), Ok(payload)).await }
    });
    futures_util::future::try_join_all(sends).await.unwrap();
    let layer = Arc::clone(&test.viewer().layers().await.unwrap()[0]);
    assert_eq!((layer.size, layer.content_size), (9, 8 * 2 + 9));
}

#[tokio::test]
async fn one_scopes_success_does_not_resolve_anothers_failure() {
    let test = TestService::start().await;
    let account = |site: &str| host(site, &format!("site={site}")).scoped(&[]);
    send(&test, failing(account("a"), "users")).await.unwrap();
    send(&test, failing(account("b"), "users")).await.unwrap();
    send(&test, failing(payload([], &[]).scoped(&["c", "d"]), "login")).await.unwrap();
    assert_eq!(open_issues(&test).await, ["login", "users", "users"]);

    for (site, expected) in [("a", &["login", "users"][..]), ("c", &["login", "users"]), ("d", &["users"]), ("b", &[])]
    {
        send(&test, account(site)).await.unwrap();
        assert_eq!(open_issues(&test).await, expected);
    }
}

#[tokio::test]
async fn a_partial_ingest_resolves_the_issues_of_a_whole_one_about_what_it_covers() {
    let test = TestService::start().await;
    let cis = [ci("a", "name=a site=a x=#? y=#?"), ci("b", "name=b site=b x=#?")];
    send(&test, failing(payload(cis, &[]), "export")).await.unwrap();

    send(&test, host("b", "site=b").scoped(&[])).await.unwrap();
    assert_eq!(open_issues(&test).await, ["a/x", "a/y", "export"]);
    send(&test, host("a", "x=#1").patch()).await.unwrap();
    assert_eq!(open_issues(&test).await, ["a/y", "export"]);
    send(&test, host("a", "")).await.unwrap();
    assert!(open_issues(&test).await.is_empty());
}

#[tokio::test]
async fn an_issue_about_a_label_that_was_kept_waits_for_that_label() {
    let test = TestService::start().await;
    let mut scan = failing(host("a", "site=a"), "b").scoped(&[]);
    scan.coverage.gaps.push(unread_cis("site", "b"));
    for _ in 0..2 {
        send(&test, scan.clone()).await.unwrap();
    }
    send(&test, host("a", "site=a").scoped(&[])).await.unwrap();
    assert_eq!(open_issues(&test).await, ["b"]);
    send(&test, host("b", "site=b").scoped(&[])).await.unwrap();
    assert!(open_issues(&test).await.is_empty());
}

#[tokio::test]
async fn no_issue_waits_for_a_ci_that_no_scope_can_cover() {
    let test = TestService::start().await;
    let flawed = host("a", "site=a x=#?").scoped(&[]);
    let created = send(&test, flawed.clone()).await.unwrap().changeset.take().unwrap();
    test.revert(created.number, false).await.unwrap();
    assert!(open_issues(&test).await.is_empty());

    send(&test, payload([ci("a", "site=a")], &[])).await.unwrap();
    assert_eq!(open_issues(&test).await, ["a"]);
    send(&test, flawed).await.unwrap();
    assert_eq!(open_issues(&test).await, ["a/x"]);
}

#[tokio::test]
async fn what_was_not_read_resolves_nothing() {
    let test = TestService::start().await;
    send(&test, host("a", "site=a x=#?").scoped(&[])).await.unwrap();
    send(&test, failing(payload([], &[]).scoped(&[]), "c")).await.unwrap();
    let mut only_kept = payload([], &[]).scoped(&["a"]);
    only_kept.coverage.gaps.push(unread_cis("name", "a"));
    send(&test, only_kept).await.unwrap();
    assert_eq!(open_issues(&test).await, ["a/x", "c"]);
}

#[tokio::test]
async fn a_late_ingest_fails_exactly_where_a_newer_one_has_covered_the_same() {
    let whole = || host("a1", "site=a os=1");
    let scope = |site: &str| host(&format!("{site}1"), &format!("site={site} os=2")).scoped(&[]);
    let patch = |name: &str| host(name, "os=3").patch();
    let removal = |name: &str| payload([ci(name, &format!("name={name}")).removed()], &[]).patch();
    let runs_on = |name: &str| {
        payload([ci(name, &format!("name={name}")), ci("b1", "name=b1")], &[&format!("{name} runs_on b1")]).patch()
    };
    for (newer, older, is_late) in [
        (whole(), whole(), true),
        (whole(), scope("b"), true),
        (whole(), patch("b1"), true),
        (scope("a"), whole(), true),
        (scope("a"), scope("a"), true),
        (scope("a"), scope("b"), false),
        (scope("a"), patch("a1"), true),
        (scope("a"), patch("b1"), false),
        (host("a1", "site=b").scoped(&[]), scope("a"), true),
        (payload([], &[]).scoped(&["a"]), host("a1", "site=a").patch(), true),
        (patch("a1"), whole(), true),
        (patch("a1"), scope("a"), true),
        (patch("a1"), scope("b"), false),
        (patch("a1"), patch("a1"), true),
        (patch("a1"), patch("b1"), false),
        (patch("a1"), removal("a1"), true),
        (removal("a1"), patch("a1"), true),
        (removal("a1"), scope("a"), true),
        (removal("new"), patch("new"), true),
        (runs_on("a1"), runs_on("new"), false),
    ] {
        let test = TestService::start().await;
        send(&test, payload([ci("a1", "name=a1 site=a"), ci("b1", "name=b1 site=b")], &[])).await.unwrap();
        let case = format!("{newer:?} and then {older:?}");
        for _ in 0..2 {
            send(&test, newer.clone().observed(TimeDelta::hours(1))).await.unwrap();
        }
        let late = send(&test, older.observed(TimeDelta::hours(2))).await;
        assert_eq!(late.err().map(|error| error.code), is_late.then_some(Code::Conflict), "{case}");
    }
}

#[tokio::test]
async fn an_observation_from_the_future_is_refused() {
    let error = send(&TestService::start().await, host("a", "").observed(TimeDelta::days(-2))).await.err().unwrap();
    assert!(error.code == Code::InvalidInput && error.to_string().starts_with("observedAt"));
}
