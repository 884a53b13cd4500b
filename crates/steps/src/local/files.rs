//! Finds and reads the files that a step names.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde_json::Value;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::File;

use super::places::fill;

pub struct Files {
    pattern: String,
}

impl Files {
    pub fn new(pattern: String) -> Self {
        Self { pattern }
    }

    pub async fn read(&self, folder: &Path, parent: Option<&Value>) -> Result<Vec<File>> {
        let pattern = fill(&self.pattern, parent, within_one_name)?;
        let folder = folder.to_owned();
        let read = move || find(&folder, &pattern)?.iter().map(|path| read(&folder, path)).collect();
        tokio::task::spawn_blocking(read).await.map_err(Error::internal)?
    }
}

/// A parent's value comes from outside, so it may neither leave its folder nor match other files.
fn within_one_name(value: &str) -> Result<String> {
    if value.contains(['/', '\\']) || value.chars().all(|letter| letter == '.') {
        return Err(Error::invalid(format_args!("{} cannot be part of a file's name", quoted(value))));
    }
    Ok(Pattern::escape(value))
}

fn find(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    // A real name may have brackets.
    if folder.join(pattern).is_file() {
        return Ok(vec![folder.join(pattern)]);
    }
    let fault = |cause: &dyn std::fmt::Display| Error::invalid(cause).at(quoted(pattern));
    let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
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
