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
        if !matches!(path, "" | "*") {
            return conventions::open(self, path)?.held_to_named();
        }
        match conventions::main_path(self)? {
            Some(path) => conventions::open(self, &path)?.held_to_named(),
            None => match self.only_or_default()? {
                Some((_, matrix)) => matrix?.held_to_named(),
                None => self.only(self.matrices()),
            },
        }
    }

    /// The dataset at `path` as a matrix, exactly as it is stored. An empty path or `*` means the file's only
    /// dataset of numbers.
    pub fn raw_matrix(&self, path: &str) -> Result<Matrix> {
        if !matches!(path, "" | "*") {
            return self.dataset(path)?.as_matrix();
        }
        self.only(self.list(|object| {
            let matrix = (object.kind() == ObjectKind::Dataset).then(|| object.clone().into_dataset()?.as_matrix());
            let matrix = matrix.filter(|matrix| !matches!(matrix, Err(error) if error.kind() == ErrorKind::WrongType));
            Listed {
                matrices: Vec::from_iter(matrix.map(|matrix| (object.path().into(), matrix))),
                hides_members: false,
            }
        }))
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
        if let Some(path) = conventions::main_path(self)? {
            return Ok(path);
        }
        let mut tables = Vec::new();
        let matrices = self.list(|object| {
            let listed = conventions::list(object);
            if listed.matrices.is_empty() && Table::open(object).is_ok() {
                tables.push(object.path().to_owned());
            }
            listed
        });
        let (last_resorts, matrices): (Vec<_>, _) = self.unless_cut_off(matrices)?.into_iter().partition(gives_way);
        tables.extend(matrices.into_iter().map(|(path, _)| path));
        if let Some(path) = conventions::default_path(self, (tables.len() == 1).then(|| &*tables[0]))? {
            return Ok(path);
        }
        if tables.len() != 1 {
            tables.extend(last_resorts.into_iter().map(|(path, _)| path));
        }
        self.sole(tables, |path| path, ["table or matrix", "tables or matrices"])
    }

    /// The path of what `*` means to [`File::matrix`], or in a file without matrices, of its only table. The search ends
    /// with a second matrix, or a little later in a netCDF file.
    pub(super) fn main_matrix_path(&self) -> Option<String> {
        conventions::main_path(self).ok()?.or_else(|| {
            if let Some((path, _)) = self.only_or_default().ok()? {
                return Some(path);
            }
            let mut paths = listing(&self.root(), conventions::list).map(|(path, _)| path);
            paths.next().map_or_else(|| self.main_path().ok(), |first| paths.next().is_none().then_some(first))
        })
    }

    /// The matrix that the file's ecosystem prefers, or else its only one.
    fn only_or_default(&self) -> Result<Option<(String, Result<Matrix>)>> {
        let listed = listing(&self.root(), conventions::list).filter(|listed| !gives_way(listed));
        let only = <[_; 1]>::try_from(self.unless_cut_off(listed.take(2).collect())?).ok().map(|[only]| only);
        let preferred = conventions::default_path(self, only.as_ref().map(|(path, _)| &**path))?;
        Ok(preferred.map(|path| (path.clone(), conventions::open(self, &path))).or(only))
    }

    fn list(&self, judge: impl FnMut(&Object) -> Listed) -> Vec<(String, Result<Matrix>)> {
        listing(&self.root(), judge).collect()
    }

    /// Fails if the listing may be incomplete, because the source has failed.
    pub(crate) fn unless_cut_off(
        &self,
        listed: Vec<(String, Result<Matrix>)>,
    ) -> Result<Vec<(String, Result<Matrix>)>> {
        let check = |(path, matrix)| match matrix {
            Err(error) if self.is_cut_off_by(&error) => Err(error),
            matrix => Ok((path, matrix)),
        };
        listed.into_iter().map(check).collect()
    }

    /// What cannot be read may be a matrix too, so no other is known to be the only one.
    fn only(&self, listed: Vec<(String, Result<Matrix>)>) -> Result<Matrix> {
        let mut listed = self.unless_cut_off(listed)?;
        if listed.iter().filter(|listed| !gives_way(listed)).count() == 1 {
            listed.retain(|listed| !gives_way(listed));
        }
        self.sole(listed, |(path, _)| path, ["matrix", "matrices"])?.1
    }

    fn sole<T>(&self, listed: Vec<T>, path_of: fn(&T) -> &String, [one, many]: [&str; 2]) -> Result<T> {
        let refusal = match <[_; 1]>::try_from(listed) {
            Ok([only]) => return Ok(only),
            Err(none) if none.is_empty() => {
                error!(NotFound, "the file holds no {one}; {}", self.root().describe_members())
            }
            Err(several) => {
                let paths = list_names(several.iter().map(path_of));
                error!(InvalidArgument, "the file holds several {many}, so name one of {paths}")
            }
        };
        Err(refusal.in_file(self.name()))
    }
}

/// Whether `*` passes over a matrix if there is just one other. It does so for those that 0.1.0 did not list, so that `*`
/// keeps its meaning in every file.
fn gives_way((_, matrix): &(String, Result<Matrix>)) -> bool {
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
