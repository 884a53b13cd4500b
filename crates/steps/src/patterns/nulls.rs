//! Notices an expression whose field no item has. It is mistyped, or the source has lost that field.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jmespath::Rcvar;
use stratigraph_model::{Result, quoted};
use stratigraph_sources::records::Item;

use crate::Job;
use crate::api::settings::Path;

pub const ADVICE: &str = "Check its spelling; if the field is only rare, add || `null` to it";

/// For each expression of one step, whether any item had its field.
#[derive(Default)]
pub struct NullWatch<'a>(Mutex<BTreeMap<&'a str, bool>>);

impl<'a> NullWatch<'a> {
    pub fn evaluate(&self, path: &'a Path, item: &Item) -> Result<Rcvar> {
        let value = path.of_item(item)?;
        // An API that writes `"rack": null` has the field.
        let has_field = !value.is_null() || path.meets_null(&item.data);
        *self.watched().entry(path.text()).or_default() |= has_field;
        Ok(value)
    }

    /// Whether there were items, and none had its field.
    pub fn has_missed(&self, path: &Path) -> bool {
        self.watched().get(path.text()) == Some(&false)
    }

    /// Whether it has missed a field that was to be expected. It is then the caller's to report.
    pub fn take_if_suspect(&self, path: &Path) -> bool {
        self.has_missed(path) && !expects_missing(path.text()) && self.watched().remove(path.text()).is_some()
    }

    pub fn report(self, job: &Job) {
        for (text, _) in self.watched().iter().filter(|(text, has_field)| !**has_field && !expects_missing(text)) {
            job.report(
                &format!("null {text}"),
                format_args!("got null for {} from every item. {ADVICE}", quoted(text)),
            );
        }
    }

    fn watched(&self) -> MutexGuard<'_, BTreeMap<&'a str, bool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whoever writes `||` expects that a field may be missing.
pub fn expects_missing(expression: &str) -> bool {
    expression.contains("||")
}
