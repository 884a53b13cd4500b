//! The right to do one job, which runs out unless it is renewed.

use std::time::Duration;

use chrono::Utc;
use stratigraph_model::{Code, Error, Result, StoredLease};
use stratigraph_store::Writer;

use super::Job;
use crate::Service;

const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct Lease {
    service: Service,
    job: String,
    holder: String,
    length: Duration,
}

impl Lease {
    /// `None` while another has it, or while the job rests.
    pub async fn take<J: Job>(service: &Service, job: &J) -> Result<Option<Self>> {
        let holder = uuid::Uuid::new_v4().to_string();
        let lease = Self { service: service.clone(), job: job.name(), holder, length: J::LEASE };
        let (writer, stored) = lease.lock_row().await?;
        if stored.as_ref().is_some_and(|stored| stored.busy_until > Utc::now()) {
            return Ok(None);
        }
        writer.save_lease(lease.renewed(stored.and_then(|stored| stored.error))).await?;
        writer.commit().await?;
        Ok(Some(lease))
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    /// A transaction for the job's own progress, which renews the lease too. It fails with `CONFLICT` if the lease is
    /// lost, so a server that was slow cannot undo the progress of the next.
    pub async fn lock(&self) -> Result<Writer> {
        let (writer, stored) = self.lock_row().await?;
        let Some(own) = stored.filter(|stored| stored.holder.as_ref() == Some(&self.holder)) else {
            return Err(Error::new(Code::Conflict, "the job was silent for too long, and another took its place"));
        };
        writer.save_lease(self.renewed(own.error)).await?;
        Ok(writer)
    }

    /// Runs the job, gives the lease up, and hands the job back as it has ended.
    pub async fn carry_out<J: Job>(self, mut job: J) -> J {
        let outcome = tokio::select! {
            lost = self.keep_renewing() => Err(lost),
            outcome = job.run(&self) => outcome,
        };
        if let Err(error) = &outcome {
            tracing::warn!(job = self.job, error = error.to_string(), "a job failed");
        }
        // If this fails, the lease runs out instead.
        self.give_up(&job, outcome).await.ok();
        job
    }

    /// `outcome` is how long the job rests, or why it failed.
    pub async fn give_up<J: Job>(&self, job: &J, outcome: Result<Duration>) -> Result<()> {
        let writer = self.lock().await?;
        job.finish(&writer).await?;
        let rest = outcome.as_ref().map_or(J::REST_AFTER_FAILURE, |rest| *rest);
        if rest.is_zero() {
            writer.delete_lease(&self.job).await?;
        } else {
            let error = outcome.err().map(|error| error.to_string());
            writer
                .save_lease(StoredLease { job: self.job.clone(), holder: None, busy_until: Utc::now() + rest, error })
                .await?;
        }
        Ok(writer.commit().await?)
    }

    /// Ends only when the lease is lost. An outage of the database does not end it, as nobody can take it meanwhile.
    async fn keep_renewing(&self) -> Error {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let renewal = async { Ok::<_, Error>(self.lock().await?.commit().await?) };
            if let Some(lost) = renewal.await.err().filter(|error| error.code == Code::Conflict) {
                return lost;
            }
        }
    }

    async fn lock_row(&self) -> Result<(Writer, Option<StoredLease>)> {
        let writer = self.service.store.write(&[&lock_of(&self.job)], &[]).await?;
        let stored = writer.lease(&self.job).await?;
        Ok((writer, stored))
    }

    fn renewed(&self, error: Option<String>) -> StoredLease {
        StoredLease {
            job: self.job.clone(),
            holder: Some(self.holder.clone()),
            busy_until: Utc::now() + self.length,
            error,
        }
    }
}

/// The lock under which a job's lease changes. No layer has this ID.
pub fn lock_of(job: &str) -> String {
    format!("({job})")
}
