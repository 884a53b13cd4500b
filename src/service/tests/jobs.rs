//! JupiterOne's jobs that nobody finishes.

use super::*;
use crate::service::RunFilter;
use crate::service::testing::database::execute;

#[tokio::test]
async fn a_job_that_expires_leaves_a_failed_run() {
    let test = TestService::start().await;
    let job = test.session().start_job("a", false).await.unwrap();
    execute(&test.database.url, "UPDATE upload_job SET started_at = started_at - 90000000000");
    test.session().start_job("b", false).await.unwrap();

    let runs = test
        .service
        .store
        .read()
        .await
        .unwrap()
        .runs(&RunFilter { layers: vec![1, 2, 3], only_faulty: false }, Page { after: None, limit: 9 })
        .await
        .unwrap();
    let errors = runs.iter().filter_map(|run| run.error.as_deref()).collect_vec();
    assert_eq!(errors, [format!("the job {} ingested nothing, as it was not finalized within 24 hours", job.id)]);
}
