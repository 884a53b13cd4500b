//! Sends an ingest's body, with a progress bar if standard error is a terminal.

use std::io::Write;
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
        self.upload(route, query, "application/json", json).await
    }

    /// The body is written here, because the library's multipart body recurses once for each part, and so overflows
    /// the stack with thousands of files.
    pub async fn upload_files(&self, route: &str, query: Query<'_>, files: Vec<File>) -> anyhow::Result<ReportBody> {
        let boundary = uuid::Uuid::new_v4().simple();
        let mut body = Vec::new();
        for File { name, bytes } in files {
            // These would end the header, or the quotes within it.
            let name = name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
            write!(body, "--{boundary}\r\n")?;
            write!(body, "Content-Disposition: form-data; name=\"files\"; filename=\"{name}\"\r\n\r\n")?;
            body.extend_from_slice(&bytes);
            body.extend(b"\r\n");
        }
        write!(body, "--{boundary}--\r\n")?;
        self.upload(route, query, &format!("multipart/form-data; boundary={boundary}"), body.into()).await
    }

    async fn upload(
        &self,
        route: &str,
        query: Query<'_>,
        content_type: &str,
        body: Bytes,
    ) -> anyhow::Result<ReportBody> {
        let length = body.len();
        let bar = ProgressBar::new(length as u64);
        bar.set_style(ProgressStyle::with_template("{spinner} {msg:9} {wide_bar} {bytes}/{total_bytes} {elapsed}")?);
        bar.enable_steady_tick(Duration::from_millis(100));

        let progress = bar.clone();
        let chunks = stream::iter((0..length).step_by(CHUNK_BYTES)).map(move |start| {
            let end = length.min(start + CHUNK_BYTES);
            progress.set_position(end as u64);
            progress.set_message(if end < length { "Sending" } else { "Ingesting" });
            Ok::<_, std::io::Error>(body.slice(start..end))
        });
        let request = self.request(Method::POST, route)?.query(query);
        let request = request.header(CONTENT_TYPE, content_type).header(CONTENT_LENGTH, length);
        let report = self.send(request.body(reqwest::Body::wrap_stream(chunks))).await;
        bar.finish_and_clear();
        report
    }
}
