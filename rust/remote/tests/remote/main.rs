//! Reads from servers on loopback, which each test starts for itself.

mod faults;
mod manual;
mod reading;
mod secrets;
mod server;

use std::sync::LazyLock;
use std::time::Duration;

use h5matrix::ndarray::Array2;
use h5matrix::{Error, ErrorKind, File, OpenOptions, Result, WriteOptions, Writer};
use h5matrix_remote::RemoteOptions;

use crate::server::Server;

/// More than the first request brings.
fn values(first: f64) -> Array2<f64> {
    Array2::from_shape_fn((400, 100), |(row, col)| first + (row * 100 + col) as f64)
}

fn file_of(values: &Array2<f64>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.h5");
    let mut out = Writer::create(&path).unwrap();
    out.write("/X", values, &WriteOptions::default()).unwrap();
    out.commit().unwrap();
    std::fs::read(path).unwrap()
}

static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| file_of(&values(0.0)));

const KEYS: [(&str, &str); 3] =
    [("AWS_ACCESS_KEY_ID", "hush-id"), ("AWS_SECRET_ACCESS_KEY", "hush-key"), ("AWS_SESSION_TOKEN", "hush-token")];

/// Options under which `s3` URLs lead to the server, and a busy machine causes no timeout.
fn options_for(server: &Server) -> RemoteOptions {
    let variables = KEYS.into_iter().chain([("AWS_ENDPOINT_URL", server.url.as_str())]);
    RemoteOptions::default().aws_variables(variables).timeout(Duration::from_secs(3600))
}

/// The two URLs of the same file on the server.
fn urls(server: &Server) -> [String; 2] {
    [format!("{}/bucket/x.h5", server.url), "s3://bucket/x.h5".into()]
}

fn open(url: &str, options: &RemoteOptions) -> Result<File> {
    h5matrix_remote::open_with(url, options, &OpenOptions::default())
}

fn read(file: &File) -> Result<Array2<f64>> {
    file.matrix("/X")?.read()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let error = outcome.err().expect("an error");
    assert!(error.kind() == kind && error.to_string().contains(words), "{:?}: {error}", error.kind());
    error
}
