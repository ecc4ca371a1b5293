//! Runs libhdf5, through the Python scripts, in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};

use h5matrix::Element;
use h5matrix::ndarray::{ArrayView, Dimension};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::python::run;

pub struct Libhdf5 {
    folder: TempDir,
    manifest: Vec<Value>,
}

impl Libhdf5 {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), manifest: Vec::new() }
    }

    /// A folder with the files of `tests/fixtures.py`.
    pub fn with_fixtures() -> Self {
        Self::written_by("fixtures.py")
    }

    /// A folder that a script in `tests` has filled.
    pub fn written_by(script: &str) -> Self {
        let this = Self::new();
        run(script, this.folder());
        this
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// Lists a dataset for [`Libhdf5::write`] or [`Libhdf5::judge`]. `more` has further keys of their manifest.
    pub fn add<T: Element, D: Dimension>(&mut self, file: &str, path: &str, values: ArrayView<'_, T, D>, more: Value) {
        let raw = self.path(&format!("values-{}", self.manifest.len()));
        let little_endian = |value: &T| {
            let mut bytes = bytemuck::bytes_of(value).to_vec();
            if cfg!(target_endian = "big") {
                bytes.reverse();
            }
            bytes
        };
        fs::write(&raw, values.iter().flat_map(little_endian).collect::<Vec<_>>()).unwrap();
        let kind = T::TYPE.to_string();
        let mut entry = json!({"file": self.path(file), "path": path, "shape": values.shape(), "values": raw, "dtype": kind, "source": kind});
        entry.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.manifest.push(entry);
    }

    /// Has libhdf5 write the listed datasets.
    pub fn write(&mut self) {
        self.run_on_manifest("author.py");
    }

    /// Has libhdf5, old and new, check the listed datasets.
    pub fn judge(&mut self) {
        self.run_on_manifest("judge.py");
    }

    fn run_on_manifest(&mut self, script: &str) {
        assert!(!self.manifest.is_empty());
        let manifest = self.path("manifest");
        fs::write(&manifest, self.manifest.drain(..).map(|entry| entry.to_string() + "\n").collect::<String>())
            .unwrap();
        run(script, &manifest);
    }
}
