//! Ingests files, by their format's converter or by a context.

use super::{IngestOptions, Report, SCAN_MEMORY_DAYS, Session, compute};
use crate::model::{Code, Error, Extent, Payload, Result};
use crate::sources::{File, Format, MAX_FILES, ansible, context};

#[derive(Default)]
pub struct FileOptions {
    pub format: Format,
    /// A context brings its own layers, so `ingest` must then name none.
    pub context: Option<String>,
    pub allow_empty: bool,
    pub ansible: ansible::Options,
    pub ingest: IngestOptions,
}

impl Session {
    pub async fn ingest_files(&self, mut options: FileOptions, files: Result<Vec<File>>) -> Result<Report> {
        let too_many = || Error::new(Code::LimitExceeded, "an ingest has at most 100,000 files");
        let files = files.and_then(|files| if files.len() > MAX_FILES { Err(too_many()) } else { Ok(files) });
        let format = options.format;
        let Some(id) = &options.context else {
            let ansible = options.ansible.clone();
            return self.ingest_converted(options, move || format.convert(&files?, &ansible)).await;
        };
        if !options.ingest.write_layer.is_empty() || options.ingest.read_layers.is_some() {
            return Err(Error::invalid("a context has its own layers; name either a context or layers"));
        }
        let context = self.usable_context(id).await?;
        options.ingest.write_layer = context.write_layer;
        options.ingest.read_layers = Some(context.read_layers).filter(|layers| !layers.is_empty());
        let is_patch = options.ingest.extent == Extent::Patch;
        let convert = move || {
            let mut payload = context::convert(&context.expression, format, &files?)?;
            // In a patch, null is an instruction.
            if !is_patch && !payload.coverage.is_patch() {
                let warnings = context::always_null(&payload);
                payload.source_issues.extend(warnings);
            }
            Ok(payload)
        };
        self.ingest_converted(options, convert).await
    }

    /// Ingests what `convert` makes of files in the options' format.
    pub async fn ingest_converted(
        &self,
        options: FileOptions,
        convert: impl FnOnce() -> Result<Payload> + Send + 'static,
    ) -> Result<Report> {
        let FileOptions { format, context, allow_empty, mut ingest, .. } = options;
        if ingest.write_layer.is_empty() {
            return Err(Error::invalid("writeLayerID is missing: name the layer to write, or a context"));
        }
        self.check_write(&ingest.write_layer)?;
        if format.is_scan() && context.is_none() {
            ingest.read_layers.get_or_insert_default().insert(0, ingest.write_layer.clone());
        }
        if format.is_scan() && ingest.remember_days == 0 {
            ingest.remember_days = SCAN_MEMORY_DAYS;
        }
        ingest.needs_a_ci = !allow_empty && (format.is_scan() || context.is_some());
        self.ingest(ingest, compute(convert).await).await
    }
}
