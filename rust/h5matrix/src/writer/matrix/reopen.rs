//! Opens a matrix that exists to change it, under the rules of the convention by which it is read.

use std::sync::Arc;

use super::OpenMatrix;
use super::open::{Form, no_tiles};
use super::sparse_rows::{End, OpenGroup};
use crate::element::{Conversion, ElementType, Transform};
use crate::error::{Error, ErrorKind, Result, bail, ensure, error};
use crate::format::Description;
use crate::format::datatype::Datatype;
use crate::matrix::conventions::anndata::layout::{Encoding, SPARSE_ARRAYS, shape_attribute};
use crate::matrix::conventions::names::usual_paths;
use crate::matrix::conventions::{Attributes, matlab, netcdf, octave, r, seurat};
use crate::matrix::sparse::check_line_length;
use crate::matrix::{Scalar, ValueEncoding};
use crate::object::join;
use crate::storage::memory::zeroed;
use crate::writer::dataset::StoredVector;
use crate::writer::tree::{AttributesOf, Places, ROOT, names};
use crate::writer::{OpenDataset, Writer};

const REMEDY: &str = "to add rows, read the matrix as CSR and write it again as sparse";

/// What a path leads to.
enum Found {
    /// With the path under which it is stored.
    Dataset(usize, String),
    Csr(usize),
    OtherSparse,
}

impl Writer {
    pub(crate) fn open_to_extend(&mut self, path: &str) -> Result<OpenMatrix> {
        Ok(match self.find_matrix(path)? {
            Found::Dataset(node, path) => {
                self.reopen_for_rows(&path).and_then(|open| self.encoded(node, &path, open))?
            }
            Found::Csr(node) => {
                self.change(path, |writer, output| writer.check_growth_in_mudata(output, path))?;
                OpenMatrix(Form::Sparse(self.reopen_csr(node, path).map_err(|error| self.blame(path, error))?))
            }
            Found::OtherSparse => {
                let refusal = error!(Unsupported, "of sparse matrices, only AnnData's CSR groups take rows; {REMEDY}");
                return Err(self.blame(path, refusal));
            }
        })
    }

    /// As [`Writer::open_to_extend`], for elements that are given as they are stored.
    pub(in crate::writer) fn open_to_extend_values(&mut self, path: &str) -> Result<Arc<OpenDataset>> {
        let Found::Dataset(_, stored) = self.find_matrix(path)? else {
            return Err(self.blame(path, error!(WrongKind, "this is a sparse matrix, which takes rows of numbers")));
        };
        self.reopen_for_rows_of(&stored, |_| Ok(()))
    }

    /// As [`Writer::open_to_extend`], also for a dataset whose elements are not numbers.
    pub(crate) fn open_to_extend_any(&mut self, path: &str) -> Result<OpenMatrix> {
        self.open_to_extend(path).or_else(|error| match error.kind() {
            ErrorKind::WrongType => self.open_to_extend_values(path).map(OpenMatrix::from).map_err(|_| error),
            _ => Err(error),
        })
    }

    pub(crate) fn open_to_update(&mut self, path: &str) -> Result<OpenMatrix> {
        match self.find_matrix(path)? {
            Found::Dataset(node, path) => self.reopen_for_tiles(&path).and_then(|open| self.encoded(node, &path, open)),
            Found::Csr(_) | Found::OtherSparse => Err(self.blame(path, no_tiles())),
        }
    }

    fn find_matrix(&mut self, path: &str) -> Result<Found> {
        self.change(path, |writer, output| {
            let node = writer.tree.find(path)?;
            writer.read_back(node, output)?;
            let owner = match names(path).split_last() {
                Some((&octave::layout::VALUE, above)) => writer.tree.find(&format!("/{}", above.join("/")))?,
                _ => node,
            };
            [node, owner].into_iter().try_for_each(|it| octave::check_changeable(&AttributesOf(&writer.tree, it)))?;
            let (tree, object) = (&writer.tree, &AttributesOf(&writer.tree, node));
            if tree.nodes[node].is_group() {
                if Encoding::of(object)? == Some(Encoding::Csr) {
                    return Ok(Found::Csr(node));
                }
                let has_pointers = tree
                    .member(node, b"indptr")?
                    .or(tree.member(node, matlab::layout::SPARSE_ARRAYS[2].as_bytes())?)
                    .is_some();
                ensure!(has_pointers, WrongKind, "this is not a dataset, nor a group of CSR arrays");
                return Ok(Found::OtherSparse);
            }
            seurat::check_changeable(path, &AttributesOf(tree, ROOT))?;
            let (names, is_placeholder) = (names(path), netcdf::is_placeholder(object));
            let Some((name, above)) = names.split_last().filter(|_| is_placeholder) else {
                return Ok(Found::Dataset(node, path.into()));
            };
            let stored = join(&format!("/{}", above.join("/")), &[netcdf::DISPLACED, name].concat());
            let Some(node) = writer.tree.lookup(&stored)? else {
                bail!(WrongType, "this is a netCDF dimension without a variable; it grows with the variables along it")
            };
            writer.read_back(node, output).map(|()| Found::Dataset(node, stored))
        })
    }

    fn encoded(&mut self, node: usize, path: &str, dataset: Arc<OpenDataset>) -> Result<OpenMatrix> {
        let encoding = self.change(path, |writer, _| writer.encoding_of(node, path, &dataset.description))?;
        Ok(OpenMatrix(Form::Dense(dataset, encoding.map(Arc::new))))
    }

    /// The conventions are tried in the order in which a read tries them.
    fn encoding_of(&mut self, node: usize, path: &str, description: &Description) -> Result<Option<ValueEncoding>> {
        let (datatype, dataset) = (&description.datatype, &AttributesOf(&self.tree, node));
        let warn = |message: &str| log::warn!("{}: {path}: {message}", self.shared.name);
        if matlab::is_transposed(dataset)? {
            warn("rows and tiles are taken as they are stored, and MATLAB sees the axes in reverse order");
            return Ok(None);
        }
        if *datatype == Datatype::of(ElementType::Bool) {
            return Ok(None);
        }
        if dataset.has("categories")? && dataset.text("categories")?.is_none() {
            warn("it holds the codes of categories, so values are taken as codes");
        }
        // Without these, only what NaN is stored as depends on the answer, which is not worth a walk through the file.
        let (is_packed, mut needs_walk) = (dataset.has_any(&netcdf::PACKING_ATTRIBUTES)?, false);
        let is_there = |path: &String| self.tree.lookup(path).is_ok_and(|node| node.is_some());
        let has_names = is_packed && usual_paths(path).iter().any(is_there);
        let dataset = &AttributesOf(&self.tree, node);
        let has_dimensions = || {
            needs_walk = is_packed;
            Ok(netcdf::is_dimension(dataset))
        };
        let is_variable = netcdf::says_so(&AttributesOf(&self.tree, ROOT))
            || netcdf::is_older_variable(dataset, description, || Ok(has_names), has_dimensions)?
            || needs_walk && self.has_netcdf_dimensions()?;
        let encoding = if is_variable { netcdf::encoding } else { r::encoding };
        encoding(&AttributesOf(&self.tree, node), datatype)
    }

    fn has_netcdf_dimensions(&mut self) -> Result<bool> {
        let (places, tree) = (Places::of(&mut self.tree)?, &self.tree);
        Ok((0..tree.nodes.len()).any(|node| places.has(node) && netcdf::is_dimension(&AttributesOf(tree, node))))
    }

    /// All handles of one group share its state.
    fn reopen_csr(&mut self, node: usize, path: &str) -> Result<Arc<OpenGroup>> {
        let paths = SPARSE_ARRAYS.map(|name| join(path, name));
        let [indices, values, pointers] = paths.each_ref().map(|path| self.reopen_array(path));
        let arrays = [indices?, values?, pointers?];
        let is_same = |open: &OpenGroup| open.arrays.iter().zip(&arrays).all(|(a, b)| Arc::ptr_eq(a, b));
        if let Some(group) = self.sparse_groups.iter().find(|group| is_same(&group.open)) {
            return Ok(Arc::clone(&group.open));
        }
        let are_apart = (0..3).all(|at| !Arc::ptr_eq(&arrays[at], &arrays[(at + 1) % 3]));
        ensure!(are_apart, Unsupported, "two of its arrays are one dataset; {REMEDY}");
        let [rows, cols] = stated_shape(&AttributesOf(&self.tree, node))?;
        let [indices, values, pointers] = arrays.each_ref().map(|array| array.rows());
        check_line_length(cols)?;
        ensure!(pointers == rows + 1, Corrupt, "there are {pointers} pointers, but {rows} rows need {}", rows + 1);
        ensure!(indices == values, Corrupt, "there are {values} values, but {indices} indices");

        let pointers = self.tree.find(&paths[2])?;
        let Some(header) = self.tree.nodes[pointers].header().filter(|_| !arrays[2].is_changed()) else {
            bail!(InvalidArgument, "its pointers were written on their own; make a checkpoint before it is extended")
        };
        let file = self.tree.file()?;
        let entries = Description::decode(file, header).and_then(|pointers| {
            last_pointer(&StoredVector { file, address: header.address, description: &pointers }, indices)
        });
        let entries = entries.map_err(|error| arrays[2].blame(error))?;
        ensure!(entries <= indices, Corrupt, "pointer {rows} is {entries}, outside the {indices} entries");
        let (shared, end) = (Arc::clone(&self.shared), End { rows, entries }.into());
        Ok(self.track(node, OpenGroup { shared, path: path.into(), arrays, cols, declared_rows: None, end }))
    }

    fn reopen_array(&mut self, path: &str) -> Result<Arc<OpenDataset>> {
        let array = self.reopen_for_rows(path).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => self.blame(path, error!(InvalidArgument, "this array cannot grow; {REMEDY}")),
            _ => error,
        })?;
        let Description { space, datatype, .. } = &array.description;
        // A float would round a large index or pointer without a word.
        let is_rounding = !path.ends_with("/data") && datatype.number().is_none_or(|number| number.is_float());
        if space.shape.len() != 1 || is_rounding {
            let cause = format!("an array of {datatype} and rank {} is not extended; {REMEDY}", space.shape.len());
            return Err(array.blame(Error::new(ErrorKind::Unsupported, cause)));
        }
        Ok(array)
    }
}

pub(in crate::writer) fn extent_of(value: Scalar) -> Option<u64> {
    match value.exactly(ElementType::Int64)? {
        Scalar::Integer(extent) => u64::try_from(extent).ok(),
        Scalar::Float(_) => None,
    }
}

pub(in crate::writer) fn stated_shape(group: &dyn Attributes) -> Result<[u64; 2]> {
    let name = shape_attribute(group)?;
    let extents =
        group.numbers(name)?.and_then(|(values, _)| values.into_iter().map(extent_of).collect::<Option<Vec<_>>>());
    let shape = extents.and_then(|extents| extents.try_into().ok());
    shape.ok_or_else(|| error!(Corrupt, "attribute {name:?}: it must hold the counts of rows and columns"))
}

/// The last of a group's pointers, of which there must be one. The group has `stored` entries.
fn last_pointer(pointers: &StoredVector<'_>, stored: u64) -> Result<u64> {
    let (count, datatype) = (pointers.description.space.count(), &pointers.description.datatype);
    let number = datatype.number().ok_or_else(|| error!(Corrupt, "it is not a vector of numbers"))?;
    let conversion = Conversion::new(number, ElementType::UInt64)?;
    let greatest_of = |elements: &[u8]| -> Result<u64> {
        let mut values = zeroed::<u64>((elements.len() / number.size) as u64)?;
        conversion.apply(elements, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values.into_iter().max().unwrap_or(0))
    };
    let last = greatest_of(&pointers.read(count - 1..count)?)?;
    // New entries overwrite those beyond it, so no row may have any there.
    if last < stored {
        pointers.in_bands(count, |_, band| {
            let greatest = greatest_of(band)?;
            ensure!(greatest <= last, Corrupt, "the last pointer is {last}, but an earlier one is {greatest}");
            Ok(())
        })?;
    }
    Ok(last)
}
