//! The right to do a job, which one server has at a time.

use super::Time;

#[derive(Clone, Debug)]
pub struct StoredLease {
    pub job: String,
    /// `None` while the job rests.
    pub holder: Option<String>,
    /// The end of the lease, or of the rest.
    pub busy_until: Time,
    /// Why its last turn failed.
    pub error: Option<String>,
}
