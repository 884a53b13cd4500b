//! Tells the user what has become of one part of a run.

use indicatif::HumanCount;
use serde_json::json;
use stratigraph_model::{StepResult, StepStatus};
use stratigraph_steps::{Part, Run};

use crate::cli::{print, render};
use crate::http::report::ReportBody;

/// What became of one part of a run.
pub struct Outcome {
    /// `None` if it failed before its steps could start.
    pub run: Option<Run>,
    pub report: anyhow::Result<ReportBody>,
}

impl Outcome {
    pub fn steps(&self) -> Vec<StepResult> {
        self.run.as_ref().map(Run::results).unwrap_or_default()
    }

    fn has_failed_steps(&self) -> bool {
        self.steps().iter().any(|step| step.status != StepStatus::Success)
    }

    pub fn is_whole(&self) -> bool {
        self.report.as_ref().is_ok_and(|report| !report.partial) && !self.has_failed_steps()
    }

    fn scope(&self) -> Option<String> {
        self.run.as_ref()?.integration().extent().scope()?.labels().next().map(str::to_owned)
    }

    pub fn to_json(&self, part: &Part) -> serde_json::Value {
        let error = self.report.as_ref().err().map(|error| format!("{error:#}"));
        let report = self.report.as_ref().ok();
        json!({"inputs": part.title, "scope": self.scope(), "steps": self.steps(), "report": report, "error": error})
    }

    pub fn show(&self, part: &Part) -> anyhow::Result<()> {
        if let Some(scope) = self.scope() {
            let origin = if part.title.is_empty() { String::new() } else { format!(", from {}", part.title) };
            let is_partial = self.run.as_ref().is_some_and(|run| run.integration().is_partial());
            let remark = if is_partial { ". It may be only a part, so nothing is removed" } else { "" };
            print(&render::one_line(&format!("Scope {scope}{origin}{remark}")))?;
        }
        if self.has_failed_steps() {
            print(&table(&self.steps()))?;
            print("")?;
        }
        match &self.report {
            Ok(report) => print(render::report(report).trim_end()),
            Err(error) => {
                eprintln!("error: {}", render::printable(&format!("{error:#}")));
                Ok(())
            }
        }
    }
}

pub fn table(results: &[StepResult]) -> String {
    let rows = results.iter().map(|step| {
        let [requests, entities, relationships] =
            [step.requests, step.entities, step.relationships].map(|count| HumanCount(count as u64).to_string());
        let time =
            if step.status.has_ended() { format!("{:.1} s", step.milliseconds as f64 / 1000.0) } else { String::new() };
        [step.id.clone(), <&str>::from(step.status).to_owned(), requests, entities, relationships, time]
    });
    render::table(["Step", "Status", ">Requests", ">Entities", ">Relationships", ">Time"], rows)
}
