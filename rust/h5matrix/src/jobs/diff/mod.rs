//! Compares two files or objects by what they hold, however that is stored.
//!
//! [`pairs`] walks both hierarchies and pairs the objects that have the same path. Only then are the [`objects`]
//! compared, since a reference is judged by the pair that it leads to. A dataset's [`values`] are read in [`boxes`] that
//! suit the chunks of both, and a [`rule`] made from the two types says how their [`elements`] are compared.

mod boxes;
mod difference;
mod elements;
mod matrices;
mod number;
mod objects;
mod options;
mod pairs;
mod references;
mod rule;
mod tally;
mod values;

pub use self::difference::{Difference, DifferenceKind};
pub use self::options::DiffOptions;
use self::pairs::{Pair, Pairing};
use self::references::Targets;
use crate::error::{ErrorKind, Result};
use crate::object::{File, Object};
use crate::pipeline::ReadOptions;
use crate::pipeline::parallel::in_order;

/// Datasets up to this size are not shared among threads. Several of them are compared at once instead.
const SMALL_BYTES: u64 = 2 << 20;
/// The most memory for the values of all tasks that are under way.
const WINDOW_BYTES: u64 = 96 << 20;

/// Lists what differs between two objects and all that is below them, in the order of the paths. For whole files, pass
/// their roots. The list is empty only if everything could be read and is equal.
///
/// Members, links, shapes, types, attributes and values count. Storage does not: layout, chunks, filters, fill values,
/// byte order, padding and addresses. If one of the two is a sparse matrix, they are compared cell by cell.
///
/// ```
/// use h5matrix::{DiffOptions, File};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/old", &h5matrix::ndarray::array![1.0, 2.0], &Default::default())?;
/// # out.write("/new", &h5matrix::ndarray::array![1.0, 2.5], &Default::default())?;
/// # out.commit()?;
/// let file = File::open(&path)?;
/// let found = h5matrix::diff(&file.object("/old")?, &file.object("/new")?, &DiffOptions::default())?;
/// assert_eq!((found[0].count, found[0].largest), (1, Some(0.5)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn diff(a: &Object, b: &Object, options: &DiffOptions) -> Result<Vec<Difference>> {
    options.tolerance.check()?;
    let (mut pairing, mut found) = (Pairing::new([a.file(), b.file()], &options.reading), Vec::new());
    let matrices = matrices::of([a, b])?;
    let mut pairs = if matrices.is_some() { Vec::new() } else { pairing.walk([a.clone(), b.clone()], &mut found)? };
    let comparison = Comparison { files: [a.file(), b.file()], targets: Targets::new([a, b], &pairs), options };
    if let Some(matrices) = &matrices {
        let outcome = comparison.matrices(matrices, &mut found);
        note_fault(comparison.files, a.path(), outcome, &mut found)?;
    }
    let mut done = 0;
    loop {
        done = comparison.run(&pairs, done, &mut found)?;
        pairs.clear();
        for objects in comparison.targets.take_outside() {
            pairs.extend(pairing.walk(objects, &mut found)?.into_iter().map(Pair::outside));
        }
        if pairs.is_empty() {
            break;
        }
    }
    found.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
    Ok(found)
}

/// What all steps of one call share.
struct Comparison<'a> {
    files: [&'a File; 2],
    targets: Targets<'a>,
    options: &'a DiffOptions,
}

impl Comparison<'_> {
    /// A slow source is asked only by the calling thread, which requests much at once.
    fn is_slow(&self) -> bool {
        self.files.iter().any(|file| file.container().medium.profile.is_slow())
    }

    /// Compares the pairs. `done` counts the elements for progress, and is given back with theirs added.
    fn run(&self, pairs: &[Pair], mut done: u64, found: &mut Vec<Difference>) -> Result<u64> {
        let reading = &self.options.reading;
        let total = pairs.iter().fold(done, |total, pair| total.saturating_add(pair.elements));
        let (small, large): (Vec<_>, Vec<_>) =
            pairs.iter().partition(|pair| pair.bytes <= SMALL_BYTES && !self.is_slow());
        let alone = &reading.for_one_thread();
        let tasks = small.into_iter().map(|pair| {
            (2 * pair.bytes + (64 << 10), move || self.pair(pair, alone).map(|differences| (pair, differences)))
        });
        in_order(reading.threads, WINDOW_BYTES, tasks, |(pair, differences): (&Pair, Vec<Difference>)| {
            found.extend(differences);
            done = done.saturating_add(pair.elements);
            reading.report(done, total)
        })?;
        for pair in large {
            found.extend(self.pair(pair, &reading.for_step(done, pair.elements, total))?);
            done = done.saturating_add(pair.elements);
            reading.report(done, total)?;
        }
        Ok(done)
    }

    fn pair(&self, pair: &Pair, reading: &ReadOptions) -> Result<Vec<Difference>> {
        let mut found = Vec::new();
        let outcome = self.objects(pair, reading, &mut found);
        note_fault(self.files, &pair.paths[0], outcome, &mut found).map(|()| found)
    }
}

/// A fault in one object becomes a difference, so that it does not hide the others. One that would recur ends the call.
fn note_fault(files: [&File; 2], path: &str, outcome: Result<()>, found: &mut Vec<Difference>) -> Result<()> {
    let Err(error) = outcome else { return Ok(()) };
    if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Closed)
        || files.iter().any(|file| file.is_cut_off_by(&error))
    {
        return Err(error);
    }
    found.push(Difference::new(path, DifferenceKind::Unreadable, format!("cannot be read: {error}")));
    Ok(())
}

/// Both results, or the first error.
fn both<T>([a, b]: [Result<T>; 2]) -> Result<[T; 2]> {
    Ok([a?, b?])
}

/// Joins two lists that are sorted by `key`. Each step has an item of one of them, or of both.
fn merged<T, K: Ord + ?Sized>(lists: [Vec<T>; 2], key: fn(&T) -> &K) -> impl Iterator<Item = [Option<T>; 2]> {
    let [mut a, mut b] = lists.map(|list| list.into_iter().peekable());
    std::iter::from_fn(move || {
        let order = match (a.peek(), b.peek()) {
            (Some(a), Some(b)) => key(a).cmp(key(b)),
            (None, None) => return None,
            (a, b) => a.is_none().cmp(&b.is_none()),
        };
        Some([a.next_if(|_| order.is_le()), b.next_if(|_| order.is_ge())])
    })
}
