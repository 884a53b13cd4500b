//! JupiterOne's jobs and integrations' runs that nobody finishes.

use stratigraph_steps::{Integration, Step};
use stratigraph_store::testing::execute;

use super::*;
use crate::jobs::Lease;
use crate::writing::integration_runs::{AbandonedRun, RunJob};
use crate::writing::uploads::OverdueUpload;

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
    do_due::<OverdueUpload>(&test.service).await;
    assert_eq!(stored_uploads(&test, &job).await, 1);

    backdate(&test, "upload_job", "started_at", 2 * HOUR);
    assert!(test.session().job(&job.id).await.unwrap().finalize(Vec::new()).await.is_err());
    do_due::<OverdueUpload>(&test.service).await;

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
async fn a_silent_run_holds_its_lease_for_two_minutes_and_is_then_a_failed_run_of_its_layer() {
    let test = TestService::with(vec![Integration::new("feed").step(Step::new("s", async |_| Ok(())))]).await;
    // As a server would that then hangs.
    let integration = test.service.integrations().remove(0);
    let mut silent = RunJob::on_request(&test.writer("feed"), integration, RunOptions::default());
    let lease = Lease::take(&test.service, &silent).await.unwrap().unwrap();
    silent.begin(&lease).await.unwrap();

    backdate(&test, "lease", "busy_until", MINUTE);
    do_due::<AbandonedRun>(&test.service).await;
    assert_eq!(
        test.session().start_integration("feed", RunOptions::default()).await.err().unwrap().code,
        Code::Conflict
    );
    assert!(test.status("feed").await.latest_run.is_none());

    backdate(&test, "lease", "busy_until", 2 * MINUTE);
    do_due::<AbandonedRun>(&test.service).await;
    let crash = Some("its server stopped before it ended".into());
    assert_eq!(test.status("feed").await.latest_run.unwrap().error, crash);
    test.session().start_integration("feed", RunOptions::default()).await.unwrap().finished().await.unwrap();
    let runs = test.viewer().reader().await.unwrap().integration_runs("feed", Page::first(9)).await.unwrap();
    assert_eq!(runs[1].error, crash);
    assert_eq!(lease.lock().await.err().unwrap().code, Code::Conflict);
}

#[tokio::test]
async fn an_upload_beyond_its_budget_ends_the_job() {
    let test = TestService::start().await;
    let job = job_with_an_upload(&test).await;
    let session = test.session();
    let writer = session.job(&job.id).await.unwrap();
    session.budget().end(Error::new(Code::LimitExceeded, "too slow"));

    assert_eq!(writer.upload(Ok(b"{}".to_vec()), usize::MAX).await.unwrap_err().code, Code::LimitExceeded);
    assert!(test.session().job(&job.id).await.unwrap().finalize(Vec::new()).await.is_err());
}
