//! Notices an expression that gives null for every item, which is then most likely mistyped.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use jmespath::Rcvar;
use stratigraph_model::{Result, quoted};

use crate::Job;
use crate::api::settings::Path;

/// For each expression of one step, whether any item had something for it.
#[derive(Default)]
pub struct NullWatch<'a>(Mutex<BTreeMap<&'a str, bool>>);

impl<'a> NullWatch<'a> {
    pub fn evaluate(&self, path: &'a Path, item: &Rcvar) -> Result<Rcvar> {
        let value = path.of(item)?;
        // An API that writes `"rack": null` has the field, and whoever writes `||` expects that it may be missing.
        let is_known = !value.is_null() || path.meets_null(item) || path.text().contains("||");
        *self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(path.text()).or_default() |= is_known;
        Ok(value)
    }

    pub fn report(self, job: &Job) {
        let watched = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (text, _) in watched.into_iter().filter(|(_, is_known)| !is_known) {
            let advice = "Check its spelling; if the field is only rare, add || `null` to it";
            job.report(
                &format!("null {text}"),
                format_args!("got null for {} from every item. {advice}", quoted(text)),
            );
        }
    }
}
