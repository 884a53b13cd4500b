//! Ingests files, by their format's converter or by a context.

use std::sync::Arc;

use stratigraph_model::{ALL_LAYERS, Code, Error, Extent, Payload, Result};
use stratigraph_sources::records::{self, Destination};
use stratigraph_sources::{Conversion, File, MAX_FILES, context};

use crate::{IngestOptions, LayerWriter, Report, SCAN_MEMORY_DAYS, Session, compute};

#[derive(Default)]
pub struct FileOptions {
    pub conversion: Conversion,
    pub allow_empty: bool,
    pub ingest: IngestOptions,
}

/// Where a request sends its files. It must name one of the two.
pub struct FileTarget {
    /// Empty if it is not given.
    pub layer: String,
    pub context: Option<String>,
}

impl Session {
    /// Finds the writer for the target, and ingests the files with that.
    pub async fn ingest_files(
        self: &Arc<Self>,
        target: FileTarget,
        mut options: FileOptions,
        files: Result<Vec<File>>,
    ) -> Result<Report> {
        let too_many = || Error::new(Code::LimitExceeded, "an ingest has at most 100,000 files");
        let files = files.and_then(|files| if files.len() > MAX_FILES { Err(too_many()) } else { Ok(files) });
        let Some(id) = &target.context else {
            return self.named_writer(&target.layer)?.ingest_by_format(options, files).await;
        };
        if !target.layer.is_empty() || options.ingest.read_layers.is_some() {
            return Err(Error::invalid("a context has its own layers; name either a context or layers"));
        }
        if options.conversion.reads_records() {
            return Err(Error::invalid("a context converts the files itself; name either a context or a key"));
        }
        let (context, writer) = self.context_and_writer(id).await?;
        options.ingest.read_layers = Some(context.read_layers).filter(|layers| !layers.is_empty());
        writer.ingest_by_expression(context.expression, options, files).await
    }

    /// As [`Self::writer`], for a request that may have left the layer out.
    pub fn named_writer(self: &Arc<Self>, layer: &str) -> Result<LayerWriter> {
        if layer.is_empty() {
            return Err(Error::invalid("writeLayerID is missing: name the layer to write, or a context"));
        }
        self.writer(layer)
    }
}

impl LayerWriter {
    /// Ingests what `convert` makes of a body in the options' format.
    pub async fn ingest_converted(
        &self,
        mut options: FileOptions,
        convert: impl FnOnce() -> Result<Payload> + Send + 'static,
    ) -> Result<Report> {
        if options.conversion.is_scan() {
            options.ingest.read_layers.get_or_insert_default().insert(0, self.layer().to_owned());
        }
        self.ingest(options.into_ingest(), compute(convert).await).await
    }

    async fn ingest_by_format(&self, mut options: FileOptions, files: Result<Vec<File>>) -> Result<Report> {
        let conversion = options.conversion.clone();
        if conversion.reads_records() {
            options.prepare_for_records(files.as_deref().unwrap_or_default());
        }
        let destination = Destination {
            layer: self.layer().to_owned(),
            is_patch: options.ingest.extent == Extent::Patch,
            allows_empty: options.allow_empty,
        };
        self.ingest_converted(options, move || conversion.convert(&files?, &destination)).await
    }

    async fn ingest_by_expression(
        &self,
        expression: String,
        options: FileOptions,
        files: Result<Vec<File>>,
    ) -> Result<Report> {
        let format = options.conversion.format;
        let is_patch = options.ingest.extent == Extent::Patch;
        let convert = move || {
            let mut payload = context::convert(&expression, format, &files?)?;
            // In a patch, null is an instruction.
            if !is_patch && !payload.coverage.is_patch() {
                let warnings = context::always_null(&payload);
                payload.source_issues.extend(warnings);
            }
            Ok(payload)
        };
        let ingest = IngestOptions { needs_a_ci: !options.allow_empty, ..options.into_ingest() };
        self.ingest(ingest, compute(convert).await).await
    }
}

impl FileOptions {
    fn into_ingest(self) -> IngestOptions {
        let Self { conversion, allow_empty, mut ingest } = self;
        if conversion.is_scan() && ingest.remember_days == 0 {
            ingest.remember_days = SCAN_MEMORY_DAYS;
        }
        ingest.needs_a_ci = conversion.is_scan() && !allow_empty;
        ingest
    }

    fn prepare_for_records(&mut self, files: &[File]) {
        let Self { conversion, ingest, .. } = self;
        ingest.layer_removal_percent.get_or_insert(records::REMOVAL_PERCENT);
        ingest.limits_scope = matches!(ingest.extent, Extent::Scope(_));
        if !conversion.records.matches.is_empty() {
            ingest.read_layers.get_or_insert_with(|| vec![ALL_LAYERS.to_owned()]);
        }
        // Options that do not parse are refused by the conversion, which leaves a failed run.
        if let Extent::Scope(scope) = &mut ingest.extent
            && files.iter().all(|file| conversion.reads_table(file))
            && let Ok(name) = conversion.records.attribute_of_heading(&scope.attribute)
        {
            scope.attribute = name.into();
        }
    }
}
