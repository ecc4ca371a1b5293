//! Keeps an export from destroying what it reads.

use std::path::Path;

use h5matrix::internal::{self, RoundingWatch, is_same_file};
use h5matrix::{ElementType, Entry, Error, ErrorKind, File, Found, Matrix, Object, ObjectKind, Result, TypeClass};

use super::format::{Container, Format, Type};

pub(super) struct Guard<'a> {
    pub input: &'a File,
    /// The matrix's path, as the user gave it.
    pub path: &'a str,
    pub whole: &'a Matrix,
    /// The part of it that is exported.
    pub matrix: &'a Matrix,
    pub element_type: Option<Type>,
    pub rounding: &'a RoundingWatch,
    /// `None` for standard output.
    pub out: Option<&'a Path>,
    pub format: Format,
}

impl Guard<'_> {
    /// Refuses to replace the output if that would lose anything of the input. Virtual sources, external storage
    /// and rounding show only while the values are read, so this is called before the export and again after it.
    pub(super) fn check(&self) -> Result<()> {
        let Some(out) = self.out else { return Ok(()) };
        self.objection(out)?.map_or(Ok(()), |cause| Err(refusal(out, &cause)))
    }

    fn objection(&self, out: &Path) -> Result<Option<String>> {
        let source = self.matrix.object();
        let is_out = |file: &File| internal::local_path(file).is_some_and(|path| is_same_file(path, out));
        let (file, path) = if is_out(self.input) {
            (self.input, self.path)
        } else if is_out(source.file()) && source.path() == "/data" && self.format == Format::Hdf5(Container::Plain) {
            // The external link that leads here will lead to the exported matrix.
            (source.file(), source.path())
        } else {
            let is_read = internal::files_followed(self.input).iter().any(|path| is_same_file(path, out));
            return Ok(
                is_read.then(|| format!("{} reads the matrix from this file, and would break", self.input.name()))
            );
        };
        let held = is_out(source.file()).then_some(source);
        let loss = match held.and_then(|_| self.loss_of_values()) {
            None if internal::user_block_length(file) > 0 => Some("its user block".into()),
            None => Contents::new(file, path, held, self.matrix.is_sparse()).first_loss()?,
            loss => loss,
        };
        Ok(loss.map(|loss| format!("the matrix is read from this file, and replacing it would lose {loss}")))
    }

    fn loss_of_values(&self) -> Option<String> {
        let cells = |matrix: &Matrix| u128::from(matrix.rows()) * u128::from(matrix.cols());
        if cells(self.matrix) < cells(self.whole) {
            return Some("the rows or columns that are left out".into());
        }
        // Any other type refuses a value that it cannot hold, and doubles are watched.
        let own = self.matrix.element_type();
        if self.element_type == Some(Type::Named(ElementType::Float32)) && own.size() > 2 && own != ElementType::Float32
        {
            return Some(format!("the digits of {own} that float32 does not hold"));
        }
        self.rounding.example().map(|example| format!("the last digits of integers such as {example}"))
    }
}

/// As [`Guard::check`], for a table. Its text never holds all that its file does.
pub(super) fn check_table(input: &File, out: &Path) -> Result<()> {
    let followed = internal::files_followed(input);
    let mut read = internal::local_path(input).into_iter().chain(followed.iter().map(|path| &**path));
    match read.any(|path| is_same_file(path, out)) {
        true => {
            Err(refusal(out, "the table is read from this file, and replacing it would lose the types of its columns"))
        }
        false => Ok(()),
    }
}

fn refusal(out: &Path, cause: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("{cause}; export to another file")).in_file(out.display())
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).collect()
}

/// A file, and where the matrix is in it.
struct Contents<'a> {
    file: &'a File,
    given_path: &'a str,
    /// The path without soft links, unless the matrix is in another file.
    stored_path: Option<String>,
    is_sparse: bool,
}

impl<'a> Contents<'a> {
    fn new(file: &'a File, given_path: &'a str, matrix: Option<&Object>, is_sparse: bool) -> Self {
        let find = |matrix: &Object| {
            let is_matrix = |found: &Found| matches!(found, Found::Object(it) if it.address() == matrix.address());
            file.root().walk().find(|entry| is_matrix(&entry.found)).map(|entry| entry.path)
        };
        Self { file, given_path, stored_path: matrix.and_then(find), is_sparse }
    }

    /// Describes the first thing in the file that is neither the matrix nor a name on the way to it.
    fn first_loss(&self) -> Result<Option<String>> {
        self.file.root().walk().find_map(|entry| self.loss_at(entry).transpose()).transpose()
    }

    fn loss_at(&self, Entry { path, found, .. }: Entry) -> Result<Option<String>> {
        let (own, stored) = (names(&path), self.stored_path.as_deref().map(names));
        let is_on_the_way =
            names(self.given_path).starts_with(&own) || stored.as_ref().is_some_and(|stored| stored.starts_with(&own));
        let is_part = own.split_last().is_some_and(|(name, group)| {
            self.is_sparse && stored.as_deref() == Some(group) && internal::SPARSE_ARRAYS.contains(name)
        });
        let object = match found {
            _ if !is_on_the_way && !is_part => return Ok(Some(path)),
            Found::Object(object) => object,
            Found::Again { .. } | Found::Link(_) => return Ok(None),
            _ => return Ok(Some(path)),
        };
        let is_matrix = stored == Some(own);
        let is_expected = |name: &str| is_matrix && internal::tells_storage(name, self.is_sparse);
        if let Some((name, _)) = object.attributes()?.iter().find(|(name, _)| !is_expected(name)) {
            return Ok(Some(format!("the attribute {name:?} of {path}")));
        }
        if object.kind() != ObjectKind::Dataset {
            return Ok(None);
        }
        let dataset = object.into_dataset()?;
        Ok(match dataset.datatype().type_class() {
            TypeClass::Compound(_) => Some(format!("the names of the members of {path}")),
            TypeClass::Enum { .. } if dataset.as_matrix()?.element_type() != ElementType::Bool => {
                Some(format!("the names of the values of {path}"))
            }
            _ => None,
        })
    }
}
