//! A variable whose parts are chosen by the names of its dimensions.

use std::sync::Arc;

use ndarray::{Array, Dimension};

use super::dimensions::scales_of;
use super::{matrix_of, padded_shape, stored_variable, try_is_placeholder};
use crate::element::Element;
use crate::error::{Result, ensure, error};
use crate::matrix::Matrix;
use crate::matrix::arranged::{Arrangement, Cut};
use crate::matrix::conventions::lookup::{collected, split_path};
use crate::object::{Dataset, File, Object, SlabAxis, list_names, zeroed_array};
use crate::pipeline::{Picks, ReadOptions};
use crate::storage::memory::reserve;

/// A netCDF variable, or a part of one, with the values that netCDF4-python gives it: masked and scaled. It holds no
/// values, and is cheap to clone.
///
/// ```
/// use h5matrix::ndarray::{Array2, Array3};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("air.nc");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # let mut nc = out.netcdf()?;
/// # [("time", 4), ("lev", 3), ("lat", 2)].into_iter().try_for_each(|(name, length)| nc.dimension(name, Some(length)))?;
/// # nc.write("air", &["time", "lev", "lat"], &Array3::<f32>::ones((4, 3, 2)), &Default::default())?;
/// # out.commit()?;
/// let level = h5matrix::File::open(&path)?.variable("air")?.select("lev", 2)?;
/// let slab: Array2<f32> = level.select("time", 1..4)?.read()?;
/// let by_latitude = level.matrix(&["lat"])?;
/// assert_eq!((slab.dim(), by_latitude.rows(), by_latitude.cols()), ((3, 2), 2, 4));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct NetCdfVariable {
    dataset: Dataset,
    /// One for each of the dataset's.
    pub(super) axes: Vec<NamedAxis>,
}

/// A dimension of a [`NetCdfVariable`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NetCdfDimension {
    /// Its name, without the path of its group. An axis that has no dimension is `phony_dim_` and the axis's number.
    pub name: String,
    /// How many of its indices the variable has, or what is selected of it.
    pub length: u64,
    /// Whether it can grow.
    pub is_unlimited: bool,
}

#[derive(Clone, Debug)]
pub(super) struct NamedAxis {
    pub name: String,
    pub cut: Cut,
    is_unlimited: bool,
    /// Whether one index is selected, so that the variable no longer has this dimension.
    pub is_fixed: bool,
    pub scale: Option<Dataset>,
}

impl NamedAxis {
    pub(super) fn dimension(&self) -> NetCdfDimension {
        NetCdfDimension { name: self.name.clone(), length: self.cut.count, is_unlimited: self.is_unlimited }
    }

    pub(super) fn coordinates(&self) -> Result<Option<NetCdfVariable>> {
        let Some(scale) = self.scale.clone() else { return Ok(None) };
        // HDF5 lets a scale have any shape.
        let fits = matches!(*scale.shape(), [length] if length == self.cut.extent || (self.is_unlimited && length < self.cut.extent));
        Ok((fits && !try_is_placeholder(&*scale)?).then(|| NetCdfVariable { dataset: scale, axes: vec![self.clone()] }))
    }
}

impl File {
    /// The dataset at `path` as a netCDF variable, whatever wrote the file. It reads no values.
    pub fn variable(&self, path: &str) -> Result<NetCdfVariable> {
        let dataset = self.dataset(path)?;
        stored_variable(&dataset).and_then(NetCdfVariable::new).map_err(|error| dataset.blame(error))
    }
}

impl NetCdfVariable {
    pub(super) fn new(dataset: Dataset) -> Result<Self> {
        ensure!(!dataset.is_null(), WrongType, "it has no shape, so it is no netCDF variable");
        let (shape, mut axes) = (padded_shape(&dataset)?, Vec::new());
        for (number, scale) in scales_of(&dataset)?.into_iter().enumerate() {
            let name = scale.as_ref().map_or(format!("phony_dim_{number}"), |scale| split_path(scale.path()).1.into());
            let is_unlimited = dataset.max_shape()[number].is_none();
            axes.push(NamedAxis { name, cut: Cut::whole(shape[number]), is_unlimited, is_fixed: false, scale });
        }
        Ok(Self { dataset, axes })
    }

    /// The variable behind a matrix of this convention, and the axes that make its store's rows and columns.
    pub(super) fn behind(object: &Object, arrangement: Option<&Arrangement>) -> Result<(Self, Arrangement)> {
        let mut variable = Self::new(object.clone().into_dataset()?)?;
        let arrangement = arrangement.cloned().unwrap_or_else(|| Arrangement::of(variable.dataset.shape()));
        ensure!(arrangement.cuts.len() == variable.axes.len(), Stale, "its rank has changed since it was opened");
        for (number, (axis, &cut)) in variable.axes.iter_mut().zip(&arrangement.cuts).enumerate() {
            (axis.cut, axis.is_fixed) = (cut, arrangement.is_fixed(number));
        }
        Ok((variable, arrangement))
    }

    /// The dataset that stores all of the variable, and has its attributes. Its numbers are neither masked nor scaled.
    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    /// The dimensions in their order, without those of which one index is selected.
    pub fn dimensions(&self) -> Vec<NetCdfDimension> {
        self.free_axes().map(|axis| self.axes[axis].dimension()).collect()
    }

    /// The coordinate variable of a dimension, if it has one, as far as it is selected. That of a dimension of which one
    /// index is selected is a scalar.
    pub fn coordinates(&self, dimension: &str) -> Result<Option<Self>> {
        self.axes[self.find(dimension, self.free_axes().chain(0..self.axes.len()))?].coordinates()
    }

    /// A range of a dimension, or one index, which drops the dimension. If the variable has it twice, the first is meant.
    pub fn select(&self, dimension: &str, part: impl Into<SlabAxis>) -> Result<Self> {
        let mut selected = self.clone();
        let axis = &mut selected.axes[self.find(dimension, self.free_axes())?];
        let outside = |error: crate::Error| self.dataset.blame(error.within(format_args!("dimension {dimension:?}")));
        let (positions, is_index) = part.into().positions(axis.cut.count).map_err(outside)?;
        (axis.cut, axis.is_fixed) = (axis.cut.part(&positions), is_index);
        Ok(selected)
    }

    /// The same variable, read with these options.
    pub fn with_options(&self, options: ReadOptions) -> Self {
        Self { dataset: self.dataset.with_options(options), axes: self.axes.clone() }
    }

    /// The matrix that has a row for each combination of these dimensions, and a column for each of the others. The last
    /// dimension changes fastest. Coordinates give it [names](Matrix::row_names).
    pub fn matrix(&self, rows: &[&str]) -> Result<Matrix> {
        let mut sides = [Vec::new(), Vec::from_iter(self.free_axes())];
        for dimension in rows {
            let axis = self.find(dimension, sides[1].iter().copied())?;
            sides[0].push(axis);
            sides[1].retain(|&other| other != axis);
        }
        self.arranged(sides)
    }

    /// Reads the values as `T`, with NaN where one is missing. `D` is the number of [dimensions](Self::dimensions), or
    /// [`IxDyn`](type@ndarray::IxDyn) for any.
    pub fn read<T: Element, D: Dimension>(&self) -> Result<Array<T, D>> {
        let shape = Vec::from_iter(self.free_axes().map(|axis| self.axes[axis].cut.count));
        let (matrix, blame) = (self.by_first_dimension()?, |error| self.dataset.blame(error));
        let mut array = zeroed_array::<T, D>(&shape).map_err(blame)?;
        let cells = array.view_mut().into_shape_with_order((matrix.rows() as usize, matrix.cols() as usize));
        matrix.read_into(cells.map_err(|_| blame(error!(TooLarge, "the shape {shape:?} has too many cells")))?)?;
        Ok(array)
    }

    /// Reads a variable of strings, flat and in row order. Beyond its own end, they are empty.
    pub fn read_strings(&self) -> Result<Vec<String>> {
        let count = self.axes.iter().fold(1, |count: u64, axis| count.saturating_mul(axis.cut.count));
        self.strings_at(&Picks::range(0..count))
    }

    /// `positions` count the selected elements in row order.
    pub(super) fn strings_at(&self, positions: &Picks) -> Result<Vec<String>> {
        let stored = |mut position: u64| {
            let (mut index, mut stride) = (0, 1);
            for (NamedAxis { cut, .. }, &extent) in self.axes.iter().zip(self.dataset.shape()).rev() {
                index += Some(cut.start + position % cut.count * cut.step).filter(|&at| at < extent)? * stride;
                (position, stride) = (position / cut.count, stride * extent);
            }
            Some(index)
        };
        let read = || {
            let present = picks_of(positions.len(), positions.indices().filter_map(stored))?;
            let mut strings = self.dataset.strings_at(&present)?.into_iter();
            let string = |position| Ok(stored(position).and_then(|_| strings.next()).unwrap_or_default());
            collected(positions.len(), positions.indices().map(string))
        };
        read().map_err(|error| self.dataset.blame(error))
    }

    /// The values at these positions of a vector or a scalar, as one column.
    pub(super) fn column(&self, positions: &Picks) -> Result<Matrix> {
        let mut column = self.by_first_dimension()?;
        column.picks[0] = Arc::new(positions.clone());
        Ok(column)
    }

    fn by_first_dimension(&self) -> Result<Matrix> {
        self.arranged([self.free_axes().take(1).collect(), self.free_axes().skip(1).collect()])
    }

    pub(super) fn arranged(&self, sides: [Vec<usize>; 2]) -> Result<Matrix> {
        let arrangement = Arrangement { cuts: self.axes.iter().map(|axis| axis.cut).collect(), sides };
        let matrix = matrix_of(self.dataset.clone(), arrangement).map_err(|error| self.dataset.blame(error))?;
        Ok(matrix.with_options(self.dataset.options.clone()))
    }

    fn free_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.axes.len()).filter(|&axis| !self.axes[axis].is_fixed)
    }

    fn find(&self, dimension: &str, among: impl Iterator<Item = usize>) -> Result<usize> {
        let among = Vec::from_iter(among);
        among.iter().copied().find(|&axis| self.axes[axis].name == dimension).ok_or_else(|| {
            let left = Vec::from_iter(self.free_axes().filter(|axis| among.contains(axis)));
            let names = if left.is_empty() {
                "none".into()
            } else {
                list_names(left.iter().map(|&axis| &self.axes[axis].name))
            };
            self.dataset.blame(error!(NotFound, "no dimension {dimension:?}; there is {names} to choose from"))
        })
    }
}

/// Collects at most `count` indices.
pub(super) fn picks_of(count: u64, indices: impl Iterator<Item = u64>) -> Result<Picks> {
    let mut all = Vec::new();
    reserve(&mut all, count)?;
    all.extend(indices);
    Ok(Picks::of_indices(all))
}
