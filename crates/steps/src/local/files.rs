//! Finds and reads the files that a step names.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use itertools::Itertools;
use jmespath::Rcvar;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::File;

use super::places::fill;
use crate::template::{Piece, Template, Values};

/// The paths or globs that a step's `path` stands for. Only inputs are filled in, as a path is shown in messages.
pub fn patterns(path: &Template, values: &Values, parent: Option<&Rcvar>) -> Result<Vec<String>> {
    if let Some(input) = path.only_input(values).filter(|input| !input.values.is_empty()) {
        return Ok(input.values.clone());
    }
    let text = |piece: Piece| match piece {
        Piece::Text(text) => fill(text, parent, within_one_name),
        Piece::Place(place) if values.inputs.contains_key(place.name) => Ok(place.fill(values)?.text),
        Piece::Place(place) => Ok(place.as_written.to_owned()),
    };
    Ok(vec![path.pieces().into_iter().map(text).try_collect()?])
}

pub async fn read_all(folder: &Path, patterns: Vec<String>) -> Result<Vec<File>> {
    let folder = folder.to_owned();
    let read_all = move || {
        let paths = patterns.iter().map(|pattern| paths_of(&folder, pattern)).flatten_ok();
        paths.map(|path| read(&folder, &path?)).collect()
    };
    tokio::task::spawn_blocking(read_all).await.map_err(Error::internal)?
}

/// A parent's value comes from outside, so it may neither leave its folder nor match other files.
fn within_one_name(value: &str) -> Result<String> {
    if value.contains(['/', '\\']) || value.chars().all(|letter| letter == '.') {
        return Err(Error::invalid(format_args!("{} cannot be part of a file's name", quoted(value))));
    }
    Ok(Pattern::escape(value))
}

/// The files that a path, a glob or a folder stands for. There is at least one.
pub fn paths_of(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    // A real name may have brackets.
    let named = folder.join(pattern);
    let whole = match named.metadata() {
        Ok(found) if found.is_dir() => Path::new(&Pattern::escape(&named.to_string_lossy())).join("*"),
        Ok(_) => return Ok(vec![named]),
        Err(_) => Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern),
    };
    let fault = |cause: &dyn std::fmt::Display| Error::invalid(cause).at(quoted(pattern));
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let matches = glob::glob_with(&whole.to_string_lossy(), options).map_err(|error| fault(&error))?;
    let mut paths: Vec<PathBuf> = matches.collect::<Result<_, _>>().map_err(|error| fault(&error))?;
    paths.retain(|path| !path.is_dir() && !path.file_name().is_some_and(File::is_incidental));
    if paths.is_empty() { Err(fault(&"there is no such file")) } else { Ok(paths) }
}

fn read(folder: &Path, path: &Path) -> Result<File> {
    let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
    let bytes = std::fs::read(path).map_err(|error| Error::invalid(error).at(quoted(&name)))?;
    Ok(File { name, bytes: bytes.into() })
}
