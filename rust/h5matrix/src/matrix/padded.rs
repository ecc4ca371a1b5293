//! A dataset that is padded with missing values to a larger shape, like a netCDF variable that is shorter than its
//! unlimited dimension.

use super::dense::{DenseStore, grain};
use super::store::{DenseTarget, Store};
use crate::element::{Conversion, ElementType};
use crate::error::{Result, ensure};
use crate::format::element_count;
use crate::object::Object;
use crate::pipeline::{self, Axis, Picks, Placement, Request, Run, Runs, Stored};
use crate::storage::memory::{check_fits, reserve};

pub(super) struct PaddedStore {
    stored: DenseStore,
    /// Of the dataset's rank, and nowhere smaller than its shape.
    shape: Vec<u64>,
}

impl PaddedStore {
    pub(super) fn new(stored: DenseStore, shape: Vec<u64>) -> Result<Self> {
        let not_empty = Vec::from_iter(shape.iter().map(|&extent| extent.max(1)));
        ensure!(element_count(&not_empty).is_some(), TooLarge, "the shape {shape:?} has too many elements");
        Ok(Self { stored, shape })
    }

    /// The picks that are stored, as indices of the dataset, and the others.
    fn divide(&self, axis: usize, picks: &Picks) -> Result<[Vec<Run>; 2]> {
        let (whole, stored) =
            (self.stored.split(&self.shape)[axis], self.stored.split(self.stored.dataset.shape())[axis]);
        // From the last short axis on, the axes form lines whose start is stored.
        let Some(last) = (0..whole.len()).rfind(|&axis| whole[axis] != stored[axis]) else {
            return Ok([picks.runs().collect(), Vec::new()]);
        };
        let [line, stored_line] = [whole, stored].map(|shape| shape[last..].iter().product::<u64>());
        let stored_start = |mut number: u64| {
            let (mut start, mut stride) = (0, stored_line);
            for axis in (0..last).rev() {
                start += Some(number % whole[axis]).filter(|&index| index < stored[axis])? * stride;
                (number, stride) = (number / whole[axis], stride * stored[axis]);
            }
            Some(start)
        };
        let mut divided = [Vec::new(), Vec::new()];
        let lines = picks.runs().map(|run| run.count.min((run.last() - run.start) / line)).sum();
        check_fits(lines, 8 * size_of::<Run>())?;
        for run in picks.runs() {
            let mut done = 0;
            while done < run.count {
                let index = run.start + done * run.step;
                let (along, start) = (index % line, stored_start(index / line).filter(|_| index % line < stored_line));
                let end = if start.is_some() { stored_line } else { line };
                let part = run.part(done, (end - along).div_ceil(run.step).min(run.count - done));
                let side = &mut divided[usize::from(start.is_none())];
                reserve(side, 1)?;
                side.push(Run { start: start.map_or(index, |start| start + along), ..part });
                done += part.count;
            }
        }
        Ok(divided)
    }

    fn pad(&self, [rows, cols]: [Runs<'_>; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let (file, fill) = (self.stored.dataset.container(), Some(&f64::NAN.to_ne_bytes()[..]));
        pipeline::read(
            &Stored {
                file,
                medium: &file.medium,
                shape: &self.shape(),
                element_size: 8,
                fill,
                placement: Placement::Unwritten,
            },
            &Request {
                axes: &[Axis::new(1, rows, target.strides[0]), Axis::new(1, cols, target.strides[1])],
                transform: &Conversion::new(ElementType::Float64.number(), target.kind)?,
                destination: target.destination,
                origin: target.origin,
                counts: target.counts_non_zeros.then_some(target.kind),
                options: target.options,
            },
        )
    }
}

impl Store for PaddedStore {
    fn object(&self) -> &Object {
        self.stored.object()
    }

    fn shape(&self) -> [u64; 2] {
        self.stored.split(&self.shape).map(|axes| axes.iter().product())
    }

    fn grain(&self, axis: usize) -> u64 {
        let Some(chunk_shape) = self.stored.dataset.chunk_shape() else { return 1 };
        grain(self.stored.split(chunk_shape)[axis], self.stored.split(&self.shape)[axis])
    }

    fn element_type(&self, cols: &Picks) -> ElementType {
        self.stored.element_type(cols).with_nan()
    }

    fn array_shape(&self) -> Option<&[u64]> {
        self.stored.array_shape().map(|_| &self.shape[..])
    }

    fn read_dense(&self, [rows, cols]: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        if rows.len() == 0 || cols.len() == 0 {
            return Ok(0);
        }
        let ([stored_rows, other_rows], [stored_cols, other_cols]) = (self.divide(0, rows)?, self.divide(1, cols)?);
        let total = rows.len() * cols.len();
        let (padding, reading) = (&target.options.for_step(0, 0, total), &target.options.for_step(0, total, total));
        let padding = &DenseTarget { options: padding, ..*target };
        Ok(self.pad([other_rows.into(), cols.into()], padding)?
            + self.pad([stored_rows[..].into(), other_cols.into()], padding)?
            + self
                .stored
                .read_runs([stored_rows.into(), stored_cols.into()], &DenseTarget { options: reading, ..*target })?)
    }
}
