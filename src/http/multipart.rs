//! Reads the files of an upload.

use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use stratigraph_model::{Error, Result, quoted};
use stratigraph_service::Session;
use stratigraph_sources::{File, MAX_FILES};

use super::{App, body};

/// Reads the parts named `files` or `file`. It stops at the first that is one too many.
pub async fn read_files(app: &App, session: &Session, request: Request) -> Result<Vec<File>> {
    let mut whole = Request::default();
    whole.headers_mut().clone_from(request.headers());
    *whole.body_mut() = body::read(app, session, request).await?.into();
    DefaultBodyLimit::disable().apply(&mut whole);

    let not_multipart = |_| Error::invalid("send the files as multipart/form-data, in parts named files");
    let broken = |error: MultipartError| Error::invalid(error.body_text()).at("cannot read the multipart body");
    let mut parts = Multipart::from_request(whole, &()).await.map_err(not_multipart)?;
    let mut files = Vec::new();
    while let Some(part) = parts.next_field().await.map_err(broken)?.filter(|_| files.len() <= MAX_FILES) {
        let name = part.name().unwrap_or_default();
        if !["files", "file"].iter().any(|known| name.eq_ignore_ascii_case(known)) {
            return Err(Error::invalid(format_args!("a part is named {}; name each one files", quoted(name))));
        }
        let name = part.file_name().unwrap_or(name).to_owned();
        files.push(File { name, bytes: part.bytes().await.map_err(broken)? });
    }
    Ok(files)
}
