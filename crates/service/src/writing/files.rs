//! Ingests files, by their format's converter or by a context.

use std::sync::Arc;

use stratigraph_model::{ALL_LAYERS, Budget, Code, Error, Extent, Payload, Result, SourceKind, Time};
use stratigraph_sources::records::Destination;
use stratigraph_sources::{Conversion, File, MAX_FILES, context};

use crate::administration::layers::find;
use crate::{IngestOptions, LayerWriter, Report, Session};

#[derive(Default)]
pub struct FileOptions {
    pub conversion: Conversion,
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
        options: FileOptions,
        convert: impl FnOnce(&Conversion, &Budget) -> Result<Payload> + Send + 'static,
    ) -> Result<Report> {
        let FileOptions { mut conversion, mut ingest } = options;
        // The ID methods of any other format are ours, and expect the write layer to be read first.
        if conversion.source() != SourceKind::Raw {
            ingest.source = conversion.source();
            ingest.read_layers.get_or_insert_default().insert(0, self.layer().to_owned());
        }
        if ingest.source == SourceKind::Ansible {
            conversion.ansible.gathered_since = self.expired_before().await?;
        }
        self.ingest(ingest, self.session().convert(move |budget| convert(&conversion, budget)).await).await
    }

    async fn ingest_by_format(&self, mut options: FileOptions, files: Result<Vec<File>>) -> Result<Report> {
        if options.conversion.reads_records() {
            options.prepare_for_records(files.as_deref().unwrap_or_default());
        }
        let destination = Destination {
            layer: self.layer().to_owned(),
            is_patch: options.ingest.extent == Extent::Patch,
            allows_empty: options.ingest.allow_empty,
            known: self.session().known_items(),
        };
        self.ingest_converted(options, move |conversion, budget| conversion.convert(&files?, &destination, budget))
            .await
    }

    async fn ingest_by_expression(
        &self,
        expression: String,
        options: FileOptions,
        files: Result<Vec<File>>,
    ) -> Result<Report> {
        let FileOptions { conversion, ingest } = options;
        let is_patch = ingest.extent == Extent::Patch;
        let convert =
            move |budget: &Budget| context::convert_for_ingest(&expression, &conversion, &files?, is_patch, budget);
        let payload = self.session().convert(convert).await;
        self.ingest(IngestOptions { source: SourceKind::Context, ..ingest }, payload).await
    }

    async fn expired_before(&self) -> Result<Option<Time>> {
        let viewer = self.session().viewer();
        Ok(find(viewer.layers().await?, self.layer()).ok().and_then(|layer| layer.expired_before))
    }
}

impl FileOptions {
    fn prepare_for_records(&mut self, files: &[File]) {
        let Self { conversion, ingest } = self;
        ingest.record_settings = Some(Arc::new(conversion.records.to_settings(&ingest.extent)));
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
