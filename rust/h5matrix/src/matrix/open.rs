//! Finds the matrices in a file.

use super::conventions::{self, Listed};
use super::dense::DenseStore;
use super::{Convention, Matrix, Table};
use crate::error::{ErrorKind, Result, error};
use crate::object::{Dataset, File, Found, Object, ObjectKind, Walk, list_names};

impl File {
    /// The matrix at `path`, as the file's own ecosystem would load it: see [`Convention`]. It
    /// reads no values.
    ///
    /// An empty path or `*` means the file's main matrix, such as `/X` in AnnData, or else its only one. The table in
    /// `docs/conventions.md` has the main matrix of each ecosystem.
    ///
    /// An AnnData without `X` opens by its own path, such as `/`, with its shape and names but no values, so that it can
    /// be [subset](crate::Writer::write_anndata). A modality of a MuData, such as `/mod/rna`, stands for its `X`.
    pub fn matrix(&self, path: &str) -> Result<Matrix> {
        let matrix = match matches!(path, "" | "*").then(|| self.main(conventions::list)).transpose()? {
            None => conventions::open(self, path),
            Some(Main::Preferred(path)) => conventions::open(self, &path),
            Some(Main::Among(candidates)) => candidates.only(MATRICES)?.1,
        };
        matrix?.held_to_named()
    }

    /// The dataset at `path` as a matrix, exactly as it is stored. An empty path or `*` means the file's only
    /// dataset of numbers.
    pub fn raw_matrix(&self, path: &str) -> Result<Matrix> {
        if !matches!(path, "" | "*") {
            return self.dataset(path)?.as_matrix();
        }
        Candidates::of(self, list_raw)?.only(MATRICES)?.1
    }

    /// Every matrix with its path, in the order of a [walk](crate::Group::walk), without the parts that a
    /// convention builds one from. What cannot be opened is listed with its error, and does not hide the others.
    ///
    /// ```no_run
    /// for (path, matrix) in h5matrix::File::open("cells.h5ad")?.matrices() {
    ///     let x = matrix?;
    ///     println!("{path}: {} x {}, {}, sparse: {}", x.rows(), x.cols(), x.convention(), x.is_sparse());
    /// }
    /// # Ok::<(), h5matrix::Error>(())
    /// ```
    pub fn matrices(&self) -> Vec<(String, Result<Matrix>)> {
        let listed = listing(&self.root(), conventions::list);
        listed.map(|(path, matrix)| (path, matrix.and_then(Matrix::held_to_named))).collect()
    }

    /// The path of what `*` means to [`File::matrix`], if tables count as matrices.
    pub(crate) fn main_path(&self) -> Result<String> {
        match self.main(list_with_tables)? {
            Main::Preferred(path) => Ok(path),
            Main::Among(candidates) => Ok(candidates.only(["table or matrix", "tables or matrices"])?.0),
        }
    }

    /// The path of what `*` means to [`File::matrix`], or in a file without matrices, of its only table. The search ends
    /// with a second matrix, or a little later in a netCDF file.
    pub(super) fn main_matrix_path(&self) -> Result<Option<String>> {
        self.unless_unreadable(self.main(conventions::list).and_then(|main| match main {
            Main::Preferred(path) => Ok(Some(path)),
            Main::Among(candidates) if candidates.seen.is_empty() => self.main_path().map(Some),
            Main::Among(candidates) => Ok(candidates.place_of_only().map(|place| candidates.seen[place].0.clone())),
        }))
    }

    /// What `*` means. The file is listed only if its ecosystem has no fixed place for the main matrix.
    fn main(&self, judge: fn(&Object) -> Listed) -> Result<Main<'_>> {
        if let Some(path) = conventions::main_path(self)? {
            return Ok(Main::Preferred(path));
        }
        let candidates = Candidates::of(self, judge)?;
        let only = candidates.place_of_only().map(|place| &candidates.seen[place]).filter(|only| !gives_way(only));
        let preferred = conventions::default_path(self, only.map(|(path, _)| &**path))?;
        Ok(preferred.map_or(Main::Among(candidates), Main::Preferred))
    }

    /// Fails if the listing may be incomplete, because the source has failed.
    pub(crate) fn unless_cut_off(&self, listed: impl IntoIterator<Item = Entry>) -> Result<Vec<Entry>> {
        let check = |(path, matrix)| match matrix {
            Err(error) if self.is_fault_of_source(&error) => Err(error),
            matrix => Ok((path, matrix)),
        };
        listed.into_iter().map(check).collect()
    }
}

type Entry = (String, Result<Matrix>);

const MATRICES: [&str; 2] = ["matrix", "matrices"];

enum Main<'a> {
    /// The file's ecosystem has named it.
    Preferred(String),
    Among(Candidates<'a>),
}

/// A listing that has gone just far enough to tell whether the file has only one matrix. What cannot be read counts,
/// since it may be a matrix too.
struct Candidates<'a> {
    file: &'a File,
    seen: Vec<Entry>,
    rest: Box<dyn Iterator<Item = Entry>>,
}

impl<'a> Candidates<'a> {
    fn of(file: &'a File, judge: fn(&Object) -> Listed) -> Result<Self> {
        let (mut seen, mut rest, mut count) = (Vec::new(), listing(&file.root(), judge), 0);
        while count < 2
            && let Some(entry) = rest.next()
        {
            count += usize::from(!gives_way(&entry));
            seen.push(entry);
        }
        Ok(Self { file, seen: file.unless_cut_off(seen)?, rest: Box::new(rest) })
    }

    fn place_of_only(&self) -> Option<usize> {
        let mut places = (0..self.seen.len()).filter(|&place| self.seen.len() == 1 || !gives_way(&self.seen[place]));
        places.next().filter(|_| places.next().is_none())
    }

    /// The only one. Otherwise the listing goes on to its end, so that the refusal has all paths.
    fn only(mut self, [one, many]: [&str; 2]) -> Result<Entry> {
        let (file, paths) = (self.file, |entries: &[Entry]| list_names(entries.iter().map(|(path, _)| path)));
        if let Some(place) = self.place_of_only() {
            let only = self.seen.remove(place);
            // The warning is about the whole file, so it takes an address that no object has.
            if !self.seen.is_empty() && file.is_first_warning_about(u64::MAX) {
                log::warn!("{}: * means {:?}, although the file also holds {}", file.name(), only.0, paths(&self.seen));
            }
            return Ok(only);
        }
        let refusal = match &file.unless_cut_off(self.seen.into_iter().chain(self.rest))?[..] {
            [] => error!(NotFound, "the file holds no {one}; {}", file.root().describe_members()),
            all => error!(InvalidArgument, "the file holds several {many}, so name one of {}", paths(all)),
        };
        Err(refusal.in_file(file.name()))
    }
}

fn list_raw(object: &Object) -> Listed {
    match (object.kind() == ObjectKind::Dataset).then(|| object.clone().into_dataset()?.as_matrix()) {
        Some(Err(error)) if error.kind() == ErrorKind::WrongType => Listed::passed_over(),
        Some(matrix) => Listed::one(object.path(), matrix),
        None => Listed::passed_over(),
    }
}

/// A table that is no matrix is listed with an error, since only its path is wanted.
fn list_with_tables(object: &Object) -> Listed {
    let mut listed = conventions::list(object);
    if listed.matrices.is_empty() {
        let refusal = Table::open(object).map(|_| Some(error!(WrongType, "this table is no matrix")));
        let error = object.file().unless_unreadable(refusal).unwrap_or_else(Some);
        listed.matrices.extend(error.map(|error| (object.path().into(), Err(error))));
    }
    listed
}

/// Whether `*` passes over a matrix if there is just one other. It does so for those that 0.1.0 did not list, so that `*`
/// keeps its meaning in every file.
fn gives_way((_, matrix): &Entry) -> bool {
    matrix.as_ref().is_ok_and(|matrix| match matrix.store.as_dense().and_then(|store| store.dataset.folded()) {
        Some(arrays) => matrix.convention.is_none() || arrays.shape().len() > 1,
        None => matrix.convention == Some(Convention::Keras),
    })
}

/// What `judge` makes of `start` and of the objects below it.
pub(super) fn listing<T, Judge: FnMut(&Object) -> Listed<T>>(
    start: &Object,
    mut judge: Judge,
) -> impl Iterator<Item = (String, Result<T>)> + use<T, Judge> {
    let mut walk = Walk::new(start);
    let step = move || {
        let entry = walk.next()?;
        Some(match entry.found {
            Found::Object(object) => {
                let listed = judge(&object);
                if listed.hides_members {
                    walk.skip_members();
                }
                listed.matrices
            }
            Found::Unreadable(error) | Found::Unlistable(error) => vec![(entry.path, Err(error))],
            _ => Vec::new(),
        })
    };
    std::iter::from_fn(step).flatten()
}

impl Dataset {
    /// The stored numbers as a matrix. A scalar is one cell, a vector one column, and beyond rank 2 the axes after
    /// the first are joined in row order. The axes of elements that are arrays follow those, in the columns.
    pub fn as_matrix(&self) -> Result<Matrix> {
        Ok(Matrix::new(DenseStore::unfolding(self.clone())?).with_options(self.options.clone()))
    }
}
