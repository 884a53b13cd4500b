//! Integrations: small steps that read a REST API, files or commands, and end in one ingest.
//!
//! Nothing is deleted on incomplete knowledge. If a step fails, the types that it and its dependents
//! declare keep all that is stored, and the failure becomes an issue.
//!
//! ```no_run
//! use serde_json::json;
//! use stratigraph::steps::{Api, Entity, Integration, Job, Step, StepError};
//!
//! async fn fetch_users(job: Job) -> Result<(), StepError> {
//!     let api = Api::new(json!({"baseUrl": "${ACME_BASE_URL}", "items": "items", "paging": {"style": "link"}}))?;
//!     for user in job.list(&api, "/users").await? {
//!         job.add_entity(Entity::new("acme_user", user["id"].as_str().ok_or("a user has no ID")?).properties(user));
//!     }
//!     Ok(())
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     stratigraph::run(Integration::new("acme").step(Step::new("fetch-users", fetch_users).entity("acme_user")))
//! }
//! ```

pub use stratigraph_steps::{Api, Entity, Integration, Job, Relationship, Step, StepError};
