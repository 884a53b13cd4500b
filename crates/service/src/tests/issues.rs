//! The CIs of issues and of failed runs: how they are found, concealed and forgotten.

use chrono::Utc;
use stratigraph_steps::{Integration, Step};

use super::*;

const CONCEALED: &str = "(a CI of another layer)";

/// The layer `b` gets two CIs of one name. A candidate of `a` finds both, and so shares the first.
async fn raise_an_issue(test: &TestService) -> [CiId; 2] {
    let twins = ["1", "2"].map(|id| ci(id, &format!("id={id} name=twin")).by(by("id")));
    let report = test.ingest("b", &["b"], &payload(twins, &[])).await.unwrap();
    test.ingest("a", &["a", "b"], &payload([ci("t", "name=twin")], &[])).await.unwrap();
    [0, 1].map(|position| report.placements[position].ci.unwrap())
}

async fn issues_of(viewer: &Viewer, ci: Option<CiId>, resolved: bool) -> Vec<Issue> {
    let filter = IssueFilter { layers: viewer.scope(None).await.unwrap(), kind: None, ci, resolved };
    let found = viewer.issues(&filter, Page::first(9)).await.unwrap();
    assert_eq!(viewer.count_issues(&filter).await.unwrap(), found.len());
    found.into_iter().map(|stored| stored.issue).collect()
}

async fn issue_ci_rows(test: &TestService) -> usize {
    let copied = copy_database(&test.database.url, &stratigraph_store::testing::TestDatabase::sqlite().url).await;
    copied.unwrap().into_iter().find(|(table, _)| *table == "issue_ci").unwrap().1
}

fn reader_of_a(test: &TestService) -> Arc<Viewer> {
    let grants = Grants { read: vec!["a".to_owned()], ..Grants::default() };
    test.service.session(Caller { grants: vec![grants], ..Caller::admin("reader") }).viewer()
}

#[tokio::test]
async fn an_issue_is_found_by_the_cis_that_it_now_concerns() {
    let test = TestService::start().await;
    let [first, second] = raise_an_issue(&test).await;
    assert_eq!(issues_of(&test.viewer(), Some(second), false).await[0].cis, [first, second]);

    let twins = ["1", "3"].map(|id| ci(id, &format!("id={id} name=twin")).by(by("id")));
    let third = test.ingest("b", &["b"], &payload(twins, &[])).await.unwrap().placements[1].ci.unwrap();
    test.ingest("a", &["a", "b"], &payload([ci("t", "name=twin")], &[])).await.unwrap();
    assert_eq!(issues_of(&test.viewer(), Some(second), false).await, []);
    assert_eq!(issues_of(&test.viewer(), Some(third), false).await[0].cis, [first, third]);
}

#[tokio::test]
async fn an_issues_cis_go_when_it_is_pruned_or_its_layer_deleted() {
    let test = TestService::start().await;
    let [first, _] = raise_an_issue(&test).await;
    test.ingest("a", &["a"], &payload([], &[])).await.unwrap();
    assert_eq!(issues_of(&test.viewer(), Some(first), true).await.len(), 1);
    raise_an_issue(&test).await;
    assert_eq!(issue_ci_rows(&test).await, 4);

    test.admin().prune(Utc::now(), false).await.unwrap();
    assert_eq!(issue_ci_rows(&test).await, 2);
    test.admin().delete_layer("a", true).await.unwrap();
    assert_eq!(issue_ci_rows(&test).await, 0);
}

#[tokio::test]
async fn a_ci_of_another_layer_is_concealed_in_issues_and_in_failed_runs() {
    let test = TestService::start().await;
    let [shared, hidden] = raise_an_issue(&test).await;
    let options = IngestOptions { read_layers: Some(vec!["b".to_owned()]), strict: true, ..IngestOptions::default() };
    assert!(test.writer("a").ingest(options, Ok(payload([ci("t", "name=twin")], &[]))).await.is_err());
    test.writer("a").report_failure(&Extent::Whole, &format!("The server said: {shared}, {hidden}.")).await.unwrap();

    for (viewer, second) in [(test.viewer(), hidden.to_string()), (reader_of_a(&test), CONCEALED.to_owned())] {
        let filter = RunFilter { layers: viewer.scope(None).await.unwrap(), only_faulty: true };
        let mut messages =
            viewer.runs(&filter, Page::first(9)).await.unwrap().into_iter().filter_map(|run| run.error).collect_vec();
        messages.extend(issues_of(&viewer, None, false).await.into_iter().map(|issue| issue.message));
        assert_eq!(messages.len(), 3);
        for text in messages.iter().map(Message::text) {
            assert!(text.contains(&format!("{shared}, {second}.")), "{text}");
        }
    }
    assert_eq!(issues_of(&reader_of_a(&test), None, false).await[0].cis, [shared]);
    assert_eq!(issues_of(&reader_of_a(&test), Some(hidden), false).await, []);
}

#[tokio::test]
async fn a_ci_of_another_layer_is_concealed_in_the_runs_of_an_integration() {
    let test = TestService::with(vec![Integration::new("a").step(Step::new("s", async |_| Ok(())))]).await;
    let [_, hidden] = raise_an_issue(&test).await;
    let writer = test.service.store.write(&["a"], &[]).await.unwrap();
    let run = writer.start_integration_run("a", None, Vec::new()).await.unwrap();
    writer.save_integration_run(&IntegrationRun { error: Some(hidden.into()), ..run }).await.unwrap();
    writer.commit().await.unwrap();

    for (viewer, expected) in [(test.viewer(), Message::from(hidden)), (reader_of_a(&test), CONCEALED.into())] {
        let runs = viewer.integration_runs(&viewer.integrations().next().unwrap(), Page::first(1)).await.unwrap();
        assert_eq!(runs[0].error, Some(expected));
    }
}
