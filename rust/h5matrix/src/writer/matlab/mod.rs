//! Writes the variables of a MATLAB 7.3 file.

mod guard;

use ndarray::{ArrayView1, AsArray, Dimension};

use super::matrix::Parts;
use super::{AttributeValue, ElementDraft, RowSource, Rows, WriteOptions, Writer};
use crate::element::{Element, ElementType, with_element};
use crate::error::{Result, ensure};
use crate::format::datatype::{Datatype, Padding};
use crate::matrix::conventions::matlab::layout::{self, CLASS, EMPTY, INT_DECODE, SPARSE, SPARSE_ARRAYS};
use crate::matrix::sparse::{Lines, Transposition, check_line_length};
use crate::matrix::{CscArray, CsrArray, Matrix, RowCursor};
use crate::object::join;
use crate::pipeline::{Borrowed, InputArray, Order, Output, gather_all, try_elements};
use crate::storage::memory::zeroed;

/// How many complex numbers are put together from their parts at once, unless one column has more.
const COMPLEX_BAND: u64 = 1 << 19;

/// Adds variables to a MATLAB 7.3 file, so that MATLAB's `A(i + 1, j + 1)` is the cell `(i, j)`. The [`Writer`] commits
/// them. A call that fails adds nothing.
///
/// A variable's class is the type of its values, or the one that they are [stored as](WriteOptions::stored_as). The
/// options for gzip, shuffle, the checksum, chunks, threads and replacing apply; the others are refused.
///
/// ```
/// use h5matrix::ndarray::array;
/// use h5matrix::{WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("fit.mat");
/// let mut out = Writer::create(&path)?;
/// let mut mat = out.matlab()?;
/// mat.write("A", &array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], &WriteOptions::default().gzip(4))?;
/// mat.write_text("method", "least squares")?;
/// out.commit()?;
/// assert_eq!(h5matrix::File::open(&path)?.matrix("A")?.read::<f64>()?[[0, 2]], 3.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct MatlabWriter<'a>(&'a mut Writer);

/// What the elements of a variable are.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Numbers(ElementType),
    Text,
}

impl Class {
    fn stored_type(self) -> ElementType {
        match self {
            Self::Numbers(kind) => layout::stored_type(kind),
            Self::Text => ElementType::UInt16,
        }
    }

    fn attributes(self, is_empty: bool) -> Result<Vec<(&'static str, AttributeValue)>> {
        let name = if let Self::Numbers(kind) = self { layout::class_of(kind) } else { layout::TEXT_CLASS.into() };
        let text = Datatype::fixed_string(name.len())?.with_padding(Padding::Terminated)?.ascii()?;
        let mut all = vec![(CLASS, AttributeValue::of(&text, &[], [name]))];
        if is_empty {
            all.push((EMPTY, 1u8.into()));
        }
        // Without it, matio does not know the class of an empty logical array.
        if self == Self::Numbers(ElementType::Bool) || (self == Self::Text && !is_empty) {
            all.push((INT_DECODE, (self.stored_type().size() as i32).into()));
        }
        Ok(all)
    }
}

impl Writer {
    /// Gives the calls that write MATLAB's variables. A new file gets MATLAB's header, so this must come before anything
    /// else is written to it. Any other file must have that header.
    pub fn matlab(&mut self) -> Result<MatlabWriter<'_>> {
        if self.change("/", |writer, output| Ok(writer.tree.is_empty() && writer.has_written_nothing(output)))? {
            self.set_user_block(&layout::header())?;
        }
        self.change("/", |writer, output| {
            ensure!(
                writer.has_matlab_header(output)?,
                InvalidArgument,
                "the file lacks MATLAB's header, which only a new file can get, before anything else is written"
            );
            Ok(())
        })?;
        Ok(MatlabWriter(self))
    }

    fn has_matlab_header(&mut self, output: &Output) -> Result<bool> {
        if output.base == 0 {
            return Ok(false);
        }
        let medium = &self.open_for_reading(output)?.medium;
        medium.measure().and_then(|_| medium.read_vec(0, layout::HEADER_BYTES)).map(|start| layout::is_header(&start))
    }
}

/// MATLAB has at least two dimensions, and none of length 1 at the end beyond those.
fn rank_in_matlab(shape: &[u64]) -> usize {
    shape.iter().rposition(|&extent| extent != 1).map_or(0, |last| last + 1).max(2)
}

impl MatlabWriter<'_> {
    /// Writes an array of any rank and memory order. A scalar is 1 x 1, a vector a column, and `bool` is logical. With
    /// [`WriteOptions::sparse`], a matrix becomes a sparse one.
    pub fn write<'a, T: Element, D: Dimension>(
        &mut self,
        name: &str,
        array: impl AsArray<'a, T, D>,
        options: &WriteOptions,
    ) -> Result<()> {
        Borrowed::with_view(array.into(), |array| self.write_array(name, array, options))
    }

    /// Writes a dense array of complex numbers from its two parts, as MATLAB's `complex(real, imaginary)` makes one.
    pub fn write_complex<'a, T: Element, D: Dimension>(
        &mut self,
        name: &str,
        real: impl AsArray<'a, T, D>,
        imaginary: impl AsArray<'a, T, D>,
        options: &WriteOptions,
    ) -> Result<()> {
        Borrowed::with_view(real.into(), |real| {
            Borrowed::with_view(imaginary.into(), |imaginary| self.write_parts(name, [real, imaginary], options))
        })
    }

    /// Writes a sparse matrix, which is logical if its values are `bool`, and otherwise double. MATLAB stores columns, so
    /// this takes memory for a little more than one further copy of the entries.
    pub fn write_csr<T: Element>(&mut self, name: &str, matrix: &CsrArray<T>, options: &WriteOptions) -> Result<()> {
        self.write_rows(name, matrix.shape, Order::Rows, options, &mut |take| take(Rows::Sparse(matrix)))
    }

    /// Writes a sparse matrix, which is logical if its values are `bool`, and otherwise double.
    pub fn write_csc<T: Element>(&mut self, name: &str, matrix: &CscArray<T>, options: &WriteOptions) -> Result<()> {
        self.write_sparse(name, matrix.shape, T::TYPE, options, &mut |take| take(&matrix.lines))
    }

    /// Streams a matrix of another file into this one, in bounded memory and in its own
    /// [element type](Matrix::element_type). Sparse storage stays sparse, and is then logical or double.
    pub fn write_matrix(&mut self, name: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        let (path, mut shape) = (self.check(name, options)?, options.shape_for(matrix));
        // The array in a scalar is written as the one row that it is read as.
        if shape.first().is_some_and(|&rows| rows != matrix.rows()) {
            shape.insert(0, 1);
        }
        shape.resize(rank_in_matlab(&shape), 1);
        let (columns, mut options) = (&matrix.transposed(), options.clone());
        // The columns are written as rows, which have no axes of their own to keep.
        options.keeps_rank = false;
        let options = &options;
        if options.sparse || matrix.is_sparse() {
            let given = matrix.element_type();
            return match options.stored_as.unwrap_or(given) {
                ElementType::Bool => self.write_sparse_columns::<bool>(name, columns, given, options),
                _ if options.stored_as.is_some() => self.write_sparse_columns::<f64>(name, columns, given, options),
                _ => columns
                    .with_rounding_warning(|columns| self.write_sparse_columns::<f64>(name, columns, given, options)),
            };
        }
        let (kind, is_asked_for) =
            (options.stored_as.map_or_else(|| matrix.type_to_keep(), Ok)?, options.stored_as.is_some());
        self.write_dense(&path, &shape, Class::Numbers(kind), options, |writer, options| match kind {
            _ if shape.len() > 2 => matrix.with_rounding_warning(|matrix| {
                let height = RowCursor::new(matrix.clone()).block_height(kind);
                with_element!(kind, T => writer.write_reversed::<T>(&path, matrix, &shape[1..], height, options))
            }),
            // Reading them as `bool` refuses what is neither true nor false.
            ElementType::Bool => writer.write_matrix_as::<bool>(&path, columns, options),
            _ if is_asked_for => writer.write_matrix(&path, columns, options),
            _ => columns.with_rounding_warning(|columns| writer.write_matrix(&path, columns, options)),
        })
    }

    /// Writes a row of characters, as MATLAB's `'text'` is.
    pub fn write_text(&mut self, name: &str, text: &str) -> Result<()> {
        let (options, units) = (&WriteOptions::default(), Vec::from_iter(text.encode_utf16()));
        let (path, shape) = (self.check(name, options)?, [u64::from(!units.is_empty()), units.len() as u64]);
        self.write_dense(&path, &shape, Class::Text, options, |writer, options| {
            Borrowed::with_view(ArrayView1::from(&units).insert_axis(ndarray::Axis(1)), |column| {
                writer.write_dataset(&path, column, options)
            })
        })
    }

    pub(crate) fn write_array(&mut self, name: &str, array: &InputArray<'_>, options: &WriteOptions) -> Result<()> {
        let path = self.check(name, options)?;
        let rank = rank_in_matlab(array.shape());
        let (array, kind) = (array.with_rank(rank), options.stored_as.unwrap_or(array.kind));
        let (shape, reversed) = (array.shape(), array.reversed());
        if options.sparse {
            let blame = |error| self.0.blame(&path, error);
            let as_matrix = || {
                ensure!(rank == 2, InvalidArgument, "only a matrix can be sparse, not the shape {shape:?}");
                Ok([shape[0], shape[1]])
            };
            let shape = as_matrix().map_err(blame)?;
            return with_element!(array.kind, T => {
                self.write_rows::<T>(name, shape, Order::Columns, options, &mut |take| take(Rows::Dense(&reversed)))
            });
        }
        self.write_dense(&path, shape, Class::Numbers(kind), options, |writer, options| {
            check_fit(&array, kind, options)?;
            writer.write_dataset(&path, &reversed, options)
        })
    }

    pub(crate) fn write_parts(
        &mut self,
        name: &str,
        parts: [&InputArray<'_>; 2],
        options: &WriteOptions,
    ) -> Result<()> {
        let (path, [real, imaginary]) = (self.check(name, options)?, parts);
        let (rank, kind) = (rank_in_matlab(real.shape()), options.stored_as.unwrap_or(real.kind));
        self.0.change(&path, |_, _| {
            let (shapes, kinds) = (parts.map(InputArray::shape), [real.kind, imaginary.kind]);
            ensure!(shapes[0] == shapes[1], InvalidArgument, "the parts have the different shapes {shapes:?}");
            let has_type = kinds[0] == kinds[1] || options.stored_as.is_some();
            ensure!(has_type, InvalidArgument, "the parts are {} and {}; name one type to store", kinds[0], kinds[1]);
            ensure!(kind != ElementType::Bool, InvalidArgument, "MATLAB's logicals cannot be complex");
            ensure!(!options.sparse, InvalidArgument, "complex numbers are written only as dense arrays");
            Ok(())
        })?;
        let parts = parts.map(|part| part.with_rank(rank).reversed());
        self.write_dense(&path, real.with_rank(rank).shape(), Class::Numbers(kind), options, |writer, options| {
            let datatype = Datatype::compound(layout::COMPLEX_PARTS.map(|name| (name, Datatype::of(kind))))?;
            let (shape, size) = (parts[0].shape(), kind.size());
            let mut draft = ElementDraft::new(writer, &path, &datatype, shape, options)?;
            let height = (COMPLEX_BAND / (real.count() / shape[0])).max(1);
            for top in (0..shape[0]).step_by(height as usize) {
                let bands = parts.each_ref().map(|part| part.rows(top..shape[0].min(top + height)));
                let mut numbers = zeroed(bands[0].count() * size as u64)?;
                draft.add_encoded(writer, bands[0].count(), |_, out| {
                    for (offset, band) in [0, size].into_iter().zip(&bands) {
                        gather_all(band, kind, &mut numbers)?;
                        let places = out.chunks_exact_mut(2 * size).map(|element| &mut element[offset..][..size]);
                        places
                            .zip(numbers.chunks_exact(size))
                            .for_each(|(place, number)| place.copy_from_slice(number));
                    }
                    Ok(())
                })?;
            }
            draft.finish(writer)
        })
    }

    /// Writes a sparse matrix. With [`Order::Columns`], the source gives the rows of the transposed one.
    pub(crate) fn write_rows<T: Element>(
        &mut self,
        name: &str,
        shape: [u64; 2],
        order: Order,
        options: &WriteOptions,
        source: &mut RowSource<'_, T>,
    ) -> Result<()> {
        self.write_sparse::<T>(name, shape, T::TYPE, options, &mut |take| {
            if order == Order::Columns {
                return source(&mut |columns| columns.give_lines(options.threads, take));
            }
            let mut columns = Transposition::new(shape, options.threads);
            source(&mut |block| block.give_lines(options.threads, &mut |band| columns.add(band)))?;
            columns.finish(take)
        })
    }

    fn write_sparse_columns<T: Element>(
        &mut self,
        name: &str,
        columns: &Matrix,
        given: ElementType,
        options: &WriteOptions,
    ) -> Result<()> {
        let folder = self.0.shared.folder.clone();
        self.write_sparse::<T>(name, [columns.cols(), columns.rows()], given, options, &mut |take| {
            columns.copy_lines::<T>(&folder, false, &mut |block| take(&block.lines))
        })
    }

    /// Gives the variable's path.
    fn check(&mut self, name: &str, options: &WriteOptions) -> Result<String> {
        let name = name.strip_prefix('/').unwrap_or(name);
        let path = join("/", name);
        self.0.change(&path, |_, _| {
            layout::check_name(name)?;
            ensure!(!options.needs_plug_in(), InvalidArgument, "MATLAB cannot read LZ4 or Zstandard; use gzip");
            let keeps_class = !options.pack && options.datatype.is_none();
            ensure!(keeps_class, InvalidArgument, "only stored_as can change the class of a MATLAB variable");
            let is_final = options.max_shape.is_none() && options.fill_value.is_none();
            ensure!(is_final, InvalidArgument, "a MATLAB variable has no maximum shape and no fill value");
            Ok(())
        })?;
        self.0.check_path(&path, options).map(|()| path)
    }

    /// `write` adds the dataset, with its axes reversed, unless the array is empty.
    fn write_dense(
        &mut self,
        path: &str,
        shape: &[u64],
        class: Class,
        options: &WriteOptions,
        write: impl FnOnce(&mut Writer, &WriteOptions) -> Result<()>,
    ) -> Result<()> {
        let is_empty = shape.contains(&0);
        self.add(path, class.attributes(is_empty), |writer| {
            if is_empty {
                let plain = WriteOptions::default();
                return writer.write(path, shape, &if options.replace { plain.replace() } else { plain });
            }
            let mut options = options.clone().stored_as(class.stored_type());
            if let Some(chunks) = &mut options.chunks {
                chunks.resize(shape.len(), 1);
                chunks.reverse();
            }
            write(writer, &options)
        })
    }

    /// The values are of the type `given`, before any conversion by their source.
    fn write_sparse<T: Element>(
        &mut self,
        name: &str,
        shape: [u64; 2],
        given: ElementType,
        options: &WriteOptions,
        columns: &mut Parts<'_, Lines<T>>,
    ) -> Result<()> {
        let path = &self.check(name, options)?;
        let kind = options.stored_as.unwrap_or(if given == ElementType::Bool { given } else { ElementType::Float64 });
        let attributes =
            Class::Numbers(kind).attributes(false).map(|all| [all, vec![(SPARSE, shape[0].into())]].concat());
        self.add(path, attributes, |writer| {
            let is_allowed = matches!(kind, ElementType::Float64 | ElementType::Bool);
            ensure!(is_allowed, InvalidArgument, "MATLAB's sparse matrices are double or logical, not {kind}");
            check_line_length(shape[0])?;
            let parts = &options.for_parts().indexed_by(ElementType::UInt64);
            let (for_values, mut is_rounded) = (&parts.clone().stored_as(layout::stored_type(kind)), false);
            let arrays =
                writer.draft_sparse_arrays::<T>(path, shape, Order::Columns, [for_values, parts], &mut |take| {
                    columns(&mut |band| {
                        is_rounded |= options.stored_as.is_none() && exceeds_doubles(&band.values);
                        Borrowed::with_view(ArrayView1::from(&band.values), |values| check_fit(values, kind, options))?;
                        take(band)
                    })
                })?;
            if is_rounded {
                log::warn!("{}: {path}: integers beyond 2^53 were rounded to float64", writer.shared.name);
            }
            writer.new_group(path, options)?;
            let mut named = SPARSE_ARRAYS.iter().zip(&arrays).skip(if arrays[0].rows() == 0 { 2 } else { 0 });
            named.try_for_each(|(name, draft)| writer.link_draft(&join(path, name), draft, &WriteOptions::default()))
        })
    }

    /// `write` adds the object that gets the attributes.
    fn add(
        &mut self,
        path: &str,
        attributes: Result<Vec<(&str, AttributeValue)>>,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let added = self.0.atomically(|writer| {
            write(writer)?;
            attributes?.into_iter().try_for_each(|(name, value)| writer.attribute(path, name, value))
        });
        added.map_err(|error| self.0.blame(path, error))
    }
}

/// The bytes in which logicals are stored would take other numbers than 0 and 1.
fn check_fit(values: &InputArray<'_>, kind: ElementType, options: &WriteOptions) -> Result<()> {
    if kind != ElementType::Bool || values.kind == kind {
        return Ok(());
    }
    try_elements(values, &values.conversion_to(kind)?, options.threads)
}

/// Whether a double would round any of these.
fn exceeds_doubles<T: Element>(values: &[T]) -> bool {
    let rounds = |value: i128| value as f64 as i128 != value;
    let words = || bytemuck::cast_slice::<T, u64>(values).iter();
    match T::TYPE {
        ElementType::Int64 => words().any(|word| rounds(word.cast_signed().into())),
        ElementType::UInt64 => words().any(|&word| rounds(word.into())),
        _ => false,
    }
}
