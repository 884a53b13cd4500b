//! The folder of `serve --integrations`, whose changes a running server follows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use stratigraph_model::Cause;
use stratigraph_service::Service;
use stratigraph_steps::Integration;
use stratigraph_steps::file::{self, Host, Overrides};

use super::files;

const POLL: Duration = Duration::from_secs(1);

/// The content of each YAML file, by its path.
type Contents = BTreeMap<PathBuf, Vec<u8>>;

pub struct Folder {
    path: PathBuf,
    /// What `integrations` were last made of.
    loaded: Contents,
    integrations: BTreeMap<PathBuf, Arc<Integration>>,
}

impl Folder {
    /// At the start, any mistake is an error, as the operator is there to see it.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let mut folder = Self { path: path.to_owned(), loaded: Contents::new(), integrations: BTreeMap::new() };
        let first_fault = folder.take(read(path)?).into_iter().next();
        first_fault.map_or(Ok(folder), Err)
    }

    /// Gives the service its integrations, now and after each change.
    pub fn keep_serving(mut self, service: Service) {
        service.set_integrations(self.integrations.values().cloned().collect());
        std::thread::spawn(move || {
            let mut last_look = None;
            loop {
                std::thread::sleep(POLL);
                let look = Some(read(&self.path).map_err(|error| format!("{error:#}")));
                match &look {
                    Some(Err(error)) if look != last_look => {
                        tracing::error!(error, "the integrations stay as they are")
                    }
                    // A file that is still being written may be valid and lack steps, so it must look the same twice.
                    Some(Ok(contents)) if look == last_look && *contents != self.loaded => {
                        self.reload(contents.clone(), &service);
                    }
                    _ => {}
                }
                last_look = look;
            }
        });
    }

    fn reload(&mut self, contents: Contents, service: &Service) {
        for error in self.take(contents) {
            tracing::error!(error = format!("{error:#}"), "this file is not loaded; any earlier version stays in use");
        }
        tracing::info!(count = self.integrations.len(), "the integrations have changed");
        service.set_integrations(self.integrations.values().cloned().collect());
    }

    /// Gives the fault of each file that it could not take.
    fn take(&mut self, contents: Contents) -> Vec<anyhow::Error> {
        self.integrations.retain(|path, _| contents.contains_key(path));
        let mut faults = Vec::new();
        for (path, bytes) in &contents {
            let is_current = self.loaded.get(path) == Some(bytes) && self.integrations.contains_key(path);
            if !is_current {
                faults.extend(self.add(path, bytes).with_context(|| path.display().to_string()).err());
            }
        }
        self.loaded = contents;
        faults
    }

    fn add(&mut self, path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
        let new = file::load(Host::Server, bytes, path, Overrides::default())?;
        let mut others = self.integrations.iter().filter(|(other, _)| *other != path).map(|(_, other)| other);
        ensure!(
            !others.any(|other| other.id() == new.id() || other.overlaps(&new)),
            "another integration has the same ID or layer. To share a layer, each needs a scope of its own"
        );
        match new.check() {
            Err(error) if error.cause == Cause::MissingValue => {
                tracing::warn!(integration.id = new.id(), %error, "its runs will fail");
            }
            outcome => outcome?,
        }
        self.integrations.insert(path.to_owned(), Arc::new(new));
        Ok(())
    }
}

fn read(folder: &Path) -> anyhow::Result<Contents> {
    let is_yaml = |path: &PathBuf| {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
    };
    files::list(folder)?.into_iter().filter(is_yaml).map(|path| files::read(&path).map(|bytes| (path, bytes))).collect()
}
