//! Ingests files, by their format's converter or by a context.

use stratigraph_model::{ALL_LAYERS, Code, Error, Extent, Payload, Result};
use stratigraph_sources::records::{self, Destination};
use stratigraph_sources::{Conversion, File, MAX_FILES, context};

use crate::{IngestOptions, Report, SCAN_MEMORY_DAYS, Session, compute};

#[derive(Default)]
pub struct FileOptions {
    pub conversion: Conversion,
    /// A context brings its own layers, so `ingest` must then name none.
    pub context: Option<String>,
    pub allow_empty: bool,
    pub ingest: IngestOptions,
}

impl Session {
    pub async fn ingest_files(&self, mut options: FileOptions, files: Result<Vec<File>>) -> Result<Report> {
        let too_many = || Error::new(Code::LimitExceeded, "an ingest has at most 100,000 files");
        let files = files.and_then(|files| if files.len() > MAX_FILES { Err(too_many()) } else { Ok(files) });
        let conversion = options.conversion.clone();
        let is_patch = options.ingest.extent == Extent::Patch;
        let Some(id) = &options.context else {
            if conversion.reads_records() {
                options.prepare_for_records(files.as_deref().unwrap_or_default());
            }
            let layer = options.ingest.write_layer.clone();
            let destination = Destination { layer, is_patch, allows_empty: options.allow_empty };
            return self.ingest_converted(options, move || conversion.convert(&files?, &destination)).await;
        };
        if !options.ingest.write_layer.is_empty() || options.ingest.read_layers.is_some() {
            return Err(Error::invalid("a context has its own layers; name either a context or layers"));
        }
        if conversion.reads_records() {
            return Err(Error::invalid("a context converts the files itself; name either a context or a key"));
        }
        let context = self.usable_context(id).await?;
        options.ingest.write_layer = context.write_layer;
        options.ingest.read_layers = Some(context.read_layers).filter(|layers| !layers.is_empty());
        let convert = move || {
            let mut payload = context::convert(&context.expression, conversion.format, &files?)?;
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
        let FileOptions { conversion, context, allow_empty, mut ingest } = options;
        if ingest.write_layer.is_empty() {
            return Err(Error::invalid("writeLayerID is missing: name the layer to write, or a context"));
        }
        self.check_write(&ingest.write_layer)?;
        if conversion.is_scan() && context.is_none() {
            ingest.read_layers.get_or_insert_default().insert(0, ingest.write_layer.clone());
        }
        if conversion.is_scan() && ingest.remember_days == 0 {
            ingest.remember_days = SCAN_MEMORY_DAYS;
        }
        ingest.needs_a_ci = !allow_empty && (conversion.is_scan() || context.is_some());
        self.ingest(ingest, compute(convert).await).await
    }
}

impl FileOptions {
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
