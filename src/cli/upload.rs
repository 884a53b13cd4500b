//! Sends an ingest's body, with a progress bar if standard error is a terminal.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::Method;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use stratigraph_sources::File;

use super::client::{Client, Query};
use crate::http::report::ReportBody;

const CHUNK_BYTES: usize = 1 << 18;

impl Client {
    pub async fn upload_json(&self, route: &str, query: Query<'_>, json: Bytes) -> anyhow::Result<ReportBody> {
        self.upload(route, query, "application/json", vec![json]).await
    }

    /// The body is written here, because the library's multipart body recurses once for each part, and so overflows
    /// the stack with thousands of files.
    pub async fn upload_files(&self, route: &str, query: Query<'_>, files: Vec<File>) -> anyhow::Result<ReportBody> {
        let boundary = uuid::Uuid::new_v4().simple();
        let mut pieces = Vec::new();
        for File { name, bytes } in files {
            // These would end the header, or the quotes within it.
            let name = name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
            let disposition = format!("Content-Disposition: form-data; name=\"files\"; filename=\"{name}\"");
            pieces.extend([format!("--{boundary}\r\n{disposition}\r\n\r\n").into(), bytes, "\r\n".into()]);
        }
        pieces.push(format!("--{boundary}--\r\n").into());
        self.upload(route, query, &format!("multipart/form-data; boundary={boundary}"), pieces).await
    }

    async fn upload(
        &self,
        route: &str,
        query: Query<'_>,
        content_type: &str,
        pieces: Vec<Bytes>,
    ) -> anyhow::Result<ReportBody> {
        let length: usize = pieces.iter().map(Bytes::len).sum();
        let bar = ProgressBar::new(length as u64);
        bar.set_style(ProgressStyle::with_template("{spinner} {msg:9} {wide_bar} {bytes}/{total_bytes} {elapsed}")?);
        bar.enable_steady_tick(Duration::from_millis(100));

        let progress = bar.clone();
        let chunks = stream::iter(pieces.into_iter().flat_map(chunks_of)).map(move |chunk| {
            progress.inc(chunk.len() as u64);
            progress.set_message(if progress.position() < length as u64 { "Sending" } else { "Ingesting" });
            Ok::<_, std::io::Error>(chunk)
        });
        let request = self.request(Method::POST, route)?.query(query);
        let request = request.header(CONTENT_TYPE, content_type).header(CONTENT_LENGTH, length);
        let report = self.send(request.body(reqwest::Body::wrap_stream(chunks))).await;
        bar.finish_and_clear();
        report
    }
}

/// The progress bar moves by one of these at a time.
fn chunks_of(piece: Bytes) -> impl Iterator<Item = Bytes> {
    (0..piece.len()).step_by(CHUNK_BYTES).map(move |start| piece.slice(start..piece.len().min(start + CHUNK_BYTES)))
}
