//! Reads the files and folders that a command names.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use stratigraph_sources::File;

/// The files that are named, and those in the folders that are.
pub fn gather(paths: &[PathBuf]) -> anyhow::Result<Vec<File>> {
    let mut files = Vec::new();
    for path in paths {
        for file in if path.is_dir() { list(path)? } else { vec![path.clone()] } {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            files.push(File { name, bytes: read(&file)?.into() });
        }
    }
    Ok(files)
}

/// `-` is standard input.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut input = Vec::new();
    let bytes = if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut input).map(|_| input)
    } else {
        std::fs::read(path)
    };
    bytes.with_context(|| format!("cannot read {}", path.display()))
}

/// The files of a folder in order of name, but for hidden ones and editors' backups.
pub fn list(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?.into_iter();
    let visible = entries.filter(|entry| !File::is_incidental(&entry.file_name()));
    let mut paths: Vec<PathBuf> = visible.map(|entry| entry.path()).filter(|path| !path.is_dir()).collect();
    paths.sort();
    Ok(paths)
}

/// The one value that a file holds, without the line end that editors add.
pub fn read_secret(file: &Path) -> anyhow::Result<String> {
    let bytes = read(file)?;
    let secret = stratigraph_text::decode(&bytes).with_context(|| file.display().to_string())?.trim().to_owned();
    anyhow::ensure!(!secret.is_empty(), "{} is empty", file.display());
    Ok(secret)
}
