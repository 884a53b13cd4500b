//! JupiterOne's jobs and integrations' runs that nobody finishes.

use stratigraph_steps::{Integration, Step};
use stratigraph_store::testing::execute;

use super::*;

const MINUTE: i64 = 60_000_000;
const HOUR: i64 = 60 * MINUTE;

fn backdate(test: &TestService, table: &str, column: &str, microseconds: i64) {
    execute(&test.database.url, &format!("UPDATE {table} SET {column} = {column} - {microseconds}"));
}

async fn job_with_an_upload(test: &TestService) -> UploadJob {
    let job = test.session().start_job("a", false).await.unwrap();
    let body = br#"{"entities": [{"_key": "k", "_type": "host", "_class": "Host"}]}"#;
    test.session().job(&job.id).await.unwrap().upload(Ok(body.to_vec()), usize::MAX).await.unwrap()
}

async fn stored_uploads(test: &TestService, job: &UploadJob) -> usize {
    test.viewer().reader().await.unwrap().uploads(&job.id).await.unwrap().len()
}

#[tokio::test]
async fn a_job_that_expires_loses_its_uploads_and_leaves_a_failed_run() {
    let test = TestService::start().await;
    let job = job_with_an_upload(&test).await;
    backdate(&test, "upload_job", "started_at", 23 * HOUR);
    test.session().start_job("b", false).await.unwrap();
    assert_eq!(stored_uploads(&test, &job).await, 1);

    backdate(&test, "upload_job", "started_at", 2 * HOUR);
    assert!(test.session().job(&job.id).await.unwrap().finalize(Vec::new()).await.is_err());
    test.session().start_job("b", false).await.unwrap();

    assert_eq!(stored_uploads(&test, &job).await, 0);
    let filter = RunFilter { layers: test.viewer().scope(None).await.unwrap(), only_faulty: false };
    let runs = test.viewer().runs(&filter, Page::first(9)).await.unwrap();
    let errors = runs.iter().map(|run| run.error.as_ref().unwrap().text()).collect_vec();
    assert_eq!(errors, [format!("the job {} ingested nothing, as it was not finalized within 24 hours", job.id)]);
}

#[tokio::test]
async fn a_job_is_forgotten_after_two_days() {
    let test = TestService::start().await;
    let job = job_with_an_upload(&test).await;
    backdate(&test, "upload_job", "started_at", 47 * HOUR);
    test.session().start_job("b", false).await.unwrap();
    assert!(test.session().job(&job.id).await.unwrap().state.status == JobStatus::Aborted);

    backdate(&test, "upload_job", "started_at", 2 * HOUR);
    test.session().start_job("b", false).await.unwrap();
    assert_eq!(test.session().job(&job.id).await.err().unwrap().code, Code::NotFound);
}

#[tokio::test]
async fn a_silent_run_holds_its_lease_for_two_minutes_and_cannot_take_it_back() {
    let test = TestService::with(vec![Integration::new("feed").step(Step::new("s", async |_| Ok(())))]).await;
    // As a server would that then hangs.
    let writer = test.service.store.write(&["feed"], &[]).await.unwrap();
    let silent = writer.start_integration_run("feed", None, Vec::new()).await.unwrap();
    writer.commit().await.unwrap();

    backdate(&test, "integration_run", "seen_at", MINUTE);
    assert_eq!(test.session().start_integration("feed", None).await.err().unwrap().code, Code::Conflict);
    backdate(&test, "integration_run", "seen_at", 2 * MINUTE);
    test.session().start_integration("feed", None).await.unwrap().finished().await.unwrap();

    let runs = test.viewer().reader().await.unwrap().integration_runs("feed", Page::first(9)).await.unwrap();
    assert_eq!(runs[1].error, Some("its server stopped before it ended".into()));
    let writer = test.service.store.write(&["feed"], &[]).await.unwrap();
    assert_eq!(Error::from(writer.save_integration_run(&silent).await.unwrap_err()).code, Code::Conflict);
}
