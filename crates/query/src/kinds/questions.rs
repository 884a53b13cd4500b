//! Saved questions, which stand in a file of kinds.

use std::sync::Arc;

use indexmap::IndexMap;
use stratigraph_model::{Code, Error, Layer, Result, check_layer_id, check_length};

use super::Kinds;
use crate::bind::unknown;
use crate::question::TableRequest;
use crate::{Binder, Setting};

/// Each question by its name.
pub type Questions = IndexMap<String, TableRequest>;

/// `/metrics` asks them all.
pub(super) const MAX_QUESTIONS: usize = 200;
const MAX_NAME_BYTES: usize = 100;
const MAX_STORED_BYTES: usize = 64 << 10;

impl Kinds {
    pub fn question(&self, name: &str) -> Result<&TableRequest> {
        let names = self.questions.keys().map(String::as_str);
        let advice = if self.questions.is_empty() { ". `stratigraph kind save --standard` saves some" } else { "" };
        let missing = || Error::new(Code::NotFound, format_args!("{}{advice}", unknown("question", name, names)));
        self.questions.get(name).ok_or_else(missing)
    }

    /// Finds each mistake that does not depend on the CIs. Layers and attributes may come later, so any will do.
    pub fn check_question(self: &Arc<Self>, request: &TableRequest) -> Result<()> {
        let mut setting = Setting { allows_any_attribute: true, ..Setting::default() };
        for id in request.in_layer.iter().chain(&request.not_in_layer) {
            check_layer_id(id)?;
            setting.layers.push(Arc::new(Layer { id: id.clone(), ..Layer::default() }));
        }
        if let Some(series) = request.series()? {
            series.times(setting.time)?;
            setting.is_past = true;
        }
        Binder::new(Arc::clone(self), setting).bind(&request.question()?)?.search.filter.check()
    }
}

pub(super) fn check_saved(kinds: &Arc<Kinds>, name: &str, request: &TableRequest) -> Result<()> {
    check_length(name, MAX_NAME_BYTES)?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if !is_plain || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Err(Error::invalid("a name starts with a letter, and has only letters, digits, _ and -"));
    }
    if serde_json::to_vec(request).map_err(Error::internal)?.len() > MAX_STORED_BYTES {
        return Err(Error::new(Code::LimitExceeded, "a question may have 64 KiB"));
    }
    kinds.check_question(request)
}
