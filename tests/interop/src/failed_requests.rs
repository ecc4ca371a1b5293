//! A request that fails gives an error, and never another answer.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use h5matrix::{Convention, ErrorKind, File, Matrix, OpenOptions, Result, Source, SourceProfile, Summary, Table};
use rayon::prelude::*;

use crate::libhdf5::Libhdf5;

/// The second is how a source says that its file was replaced.
const FAILURES: [io::ErrorKind; 2] = [io::ErrorKind::Other, io::ErrorKind::StaleNetworkFileHandle];

/// Fails the one request at which the countdown is 0.
struct Flaky {
    bytes: Arc<[u8]>,
    cache_bytes: u64,
    failure: io::ErrorKind,
    countdown: Arc<AtomicI64>,
}

impl Source for Flaky {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.bytes.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if self.countdown.fetch_sub(1, Relaxed) == 0 {
            return Err(io::Error::new(self.failure, "the request has failed"));
        }
        buffer.copy_from_slice(&self.bytes[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn profile(&self) -> SourceProfile {
        SourceProfile::default().page_bytes(0).merge_gap_bytes(0).cache_bytes(self.cache_bytes)
    }
}

/// The answer as text, which may be a refusal. Only a failure of the source stays an error.
fn shown(answer: Result<String>) -> Result<String> {
    match answer {
        Err(error) if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Stale) => Ok(format!("{:?}", error.kind())),
        answer => answer,
    }
}

fn listed<T>(entries: Vec<(String, Result<T>)>, show: fn(T) -> String) -> Result<String> {
    entries.into_iter().map(|(path, entry)| Ok(format!("{path}: {}\n", shown(entry.map(show))?))).collect()
}

fn outline(x: Matrix) -> String {
    format!("{} {} x {} {}", x.object().path(), x.rows(), x.cols(), x.element_type())
}

fn summary(mut summary: Summary) -> String {
    // A look for signs is given up when the source fails.
    summary.suspicion = None;
    format!("{summary:?}")
}

fn content(table: Table) -> Result<String> {
    Ok(format!("{} {:?}", table.convention(), table.read()?))
}

fn annotations(x: Matrix) -> Result<String> {
    [x.row_table()?, x.col_table()?].into_iter().flatten().map(content).collect()
}

type Question = (&'static str, fn(&File, &str) -> Result<String>);

const OF_FILES: [Question; 3] = [
    ("main matrix", |file, _| file.matrix("*").map(outline)),
    ("listing", |file, _| listed(file.matrices(), outline)),
    ("summaries", |file, path| listed(file.summaries(path)?, summary)),
];

const OF_PATHS: [Question; 4] = [
    ("values", |file, path| Ok(format!("{:?}", file.matrix(path)?.read::<f64>()?))),
    ("names", |file, path| file.matrix(path).and_then(|x| Ok(format!("{:?}", [x.row_names()?, x.col_names()?])))),
    ("annotations", |file, path| annotations(file.matrix(path)?)),
    ("table", |file, path| content(file.table(path)?)),
];

/// Fails each request of each question in turn, and describes the first wrong answer to each.
fn wrong_answers(name: &str, bytes: &Arc<[u8]>, cache_bytes: u64, options: &OpenOptions) -> Vec<String> {
    let open = |failing: i64, failure| {
        let countdown = Arc::new(AtomicI64::new(-1));
        let source = Flaky { bytes: bytes.clone(), cache_bytes, failure, countdown: countdown.clone() };
        let file = File::from_source_with(name, source, options).unwrap();
        countdown.store(failing, Relaxed);
        (file, countdown)
    };
    let paths = Vec::from_iter(open(-1, FAILURES[0]).0.summaries("/").unwrap().into_iter().map(|(path, _)| path));
    assert!(!paths.is_empty(), "{name}");
    let mut cases = Vec::from_iter(OF_FILES.map(|question| (question, "/")));
    // Further paths are mostly like the first ones.
    cases.extend(paths.iter().take(3).flat_map(|path| OF_PATHS.map(|question| (question, &**path))));
    let check = |((what, ask), path): (Question, &str)| {
        let (file, countdown) = open(-1, FAILURES[0]);
        let clean = shown(ask(&file, path)).unwrap();
        let requests = -1 - countdown.load(Relaxed);
        let trials = Vec::from_iter((0..requests).flat_map(|failing| FAILURES.map(|failure| (failing, failure))));
        trials.into_par_iter().find_map_first(|(failing, failure)| {
            let (file, countdown) = open(failing, failure);
            let during = shown(ask(&file, path));
            countdown.store(-1, Relaxed);
            let after = shown(ask(&file, path)).unwrap();
            let wrong = during.into_iter().chain([after]).find(|answer| *answer != clean)?;
            Some(format!(
                "{name}: {what} of {path}, if request {failing} gives {failure}:\n{wrong}\ninstead of\n{clean}"
            ))
        })
    };
    cases.into_par_iter().filter_map(check).collect()
}

#[test]
fn a_failed_request_gives_an_error_and_leaves_no_wrong_fact_behind() {
    let (files, mut wrong) = (Libhdf5::written_by("ecosystem_files.py"), Vec::new());
    for entry in fs::read_dir(files.folder()).unwrap().map(Result::unwrap) {
        let (name, bytes) = (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap().into());
        wrong.extend(wrong_answers(&name, &bytes, 1 << 24, &OpenOptions::default()));
        // Without a cache a second look at an object can fail too, but all files would take a minute so. Naming MATLAB
        // transposes a dataset, unless another convention has it.
        if name == "anndata_0.6.h5" {
            wrong.extend(wrong_answers(&name, &bytes, 0, &OpenOptions::default().convention(Convention::Matlab)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
