//! A caller's choice of a part of a dataset.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use ndarray::{Dimension, SliceInfo, SliceInfoElem};

use crate::error::{Result, ensure};
use crate::pipeline::Picks;

/// A hyperslab: a range or an index for each of a dataset's first axes. Axes left out are taken whole.
///
/// It is made from ndarray's [`s!`](ndarray::s), with steps and negative positions as ndarray has them, from one
/// plain range, or from a tuple or vector of ranges and indices: `s![..;2, -1]`, `10..20`, `(0..100, 5)`.
#[derive(Clone, Debug)]
pub struct Slab(Vec<SlabAxis>);

/// One axis of a [`Slab`], made from a range or an index.
#[derive(Clone, Copy, Debug)]
pub struct SlabAxis(Choice);

#[derive(Clone, Copy, Debug)]
enum Choice {
    Range { start: i128, end: Option<i128>, step: i128 },
    Index(i128),
    NewAxis,
}

/// What a slab takes from one of the dataset's axes.
pub(super) struct Taken {
    pub picks: Picks,
    /// The axis of the result, unless an index dropped it.
    pub result_axis: Option<usize>,
    pub is_reversed: bool,
}

impl Slab {
    /// What is taken from each axis, and the shape of the result.
    pub(super) fn resolve(&self, shape: &[u64]) -> Result<(Vec<Taken>, Vec<u64>)> {
        let given = self.0.iter().filter(|axis| !matches!(axis.0, Choice::NewAxis)).count();
        ensure!(
            given <= shape.len(),
            OutOfRange,
            "the slice has {given} axes, and the dataset has the shape {shape:?}"
        );
        let (mut taken, mut result) = (Vec::with_capacity(shape.len()), Vec::with_capacity(shape.len()));
        for SlabAxis(choice) in self.0.iter().copied().chain(std::iter::repeat_n((..).into(), shape.len() - given)) {
            let axis = taken.len();
            let extent = shape.get(axis).map_or(0, |&extent| i128::from(extent));
            let from_start = |position: i128| if position < 0 { position + extent } else { position };
            match choice {
                Choice::NewAxis => result.push(1),
                Choice::Index(index) => {
                    let at = from_start(index);
                    ensure!(
                        (0..extent).contains(&at),
                        OutOfRange,
                        "index {index} is outside axis {axis} of the shape {shape:?}"
                    );
                    taken.push(Taken { picks: Picks::strided(at as u64, 1, 1), result_axis: None, is_reversed: false });
                }
                Choice::Range { start, end, step } => {
                    let end = end.unwrap_or(extent);
                    let (low, high) = (from_start(start), from_start(end));
                    let is_inside = 0 <= low && low <= high && high <= extent;
                    ensure!(is_inside, OutOfRange, "{start}..{end} is outside axis {axis} of the shape {shape:?}");
                    ensure!(step != 0, InvalidArgument, "the step on axis {axis} is zero");
                    let count = (high - low + step.abs() - 1) / step.abs();
                    let first = if step < 0 && count > 0 { high - 1 + (count - 1) * step } else { low };
                    let picks = Picks::strided(first as u64, step.unsigned_abs() as u64, count as u64);
                    taken.push(Taken { picks, result_axis: Some(result.len()), is_reversed: step < 0 });
                    result.push(count as u64);
                }
            }
        }
        Ok((taken, result))
    }
}

impl SlabAxis {
    /// Every `step`th index of a range, whose ends need not fit an `isize` as those of `s!` must.
    pub fn strided(range: Range<u64>, step: u64) -> Self {
        Self(Choice::Range { start: range.start.into(), end: Some(range.end.into()), step: step.into() })
    }

    /// What it takes from an axis of this extent, and whether that is one index.
    pub(crate) fn positions(self, extent: u64) -> Result<(Picks, bool)> {
        let (mut taken, shape) = Slab(vec![self]).resolve(&[extent])?;
        Ok((taken.swap_remove(0).picks, shape.is_empty()))
    }

    fn range(start: i128, end: Option<i128>) -> Self {
        Self(Choice::Range { start, end, step: 1 })
    }
}

impl From<RangeFull> for SlabAxis {
    fn from(_: RangeFull) -> Self {
        Self::range(0, None)
    }
}

/// The end that includes position `last`, which may count from the end.
fn past(last: i128) -> Option<i128> {
    (last != -1).then_some(last + 1)
}

macro_rules! axes_from {
    ($($type:ty),*) => {$(
        axes_from!(@one $type, |index| Self(Choice::Index(index as i128)));
        axes_from!(@one Range<$type>, |range| Self::range(range.start as i128, Some(range.end as i128)));
        axes_from!(@one RangeFrom<$type>, |range| Self::range(range.start as i128, None));
        axes_from!(@one RangeTo<$type>, |range| Self::range(0, Some(range.end as i128)));
        axes_from!(@one RangeInclusive<$type>, |range| Self::range(*range.start() as i128, past(*range.end() as i128)));
        axes_from!(@one RangeToInclusive<$type>, |range| Self::range(0, past(range.end as i128)));
    )*};
    (@one $from:ty, |$value:ident| $body:expr) => {
        impl From<$from> for SlabAxis {
            fn from($value: $from) -> Self {
                $body
            }
        }
    };
}
// `i32` is there for literals without a suffix.
axes_from!(u64, usize, i32);

impl<A: Into<SlabAxis>> From<A> for Slab {
    fn from(axis: A) -> Self {
        Self(vec![axis.into()])
    }
}

impl<A: Into<SlabAxis>> From<Vec<A>> for Slab {
    fn from(axes: Vec<A>) -> Self {
        Self(axes.into_iter().map(Into::into).collect())
    }
}

macro_rules! slabs_from_tuples {
    ($(($($A:ident $index:tt),*))*) => {$(
        impl<$($A: Into<SlabAxis>),*> From<($($A,)*)> for Slab {
            fn from(#[allow(unused_variables, reason = "the empty tuple has no axis")] axes: ($($A,)*)) -> Self {
                Self(vec![$(axes.$index.into()),*])
            }
        }
    )*};
}
slabs_from_tuples!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

impl<T: AsRef<[SliceInfoElem]>, In: Dimension, Out: Dimension> From<SliceInfo<T, In, Out>> for Slab {
    fn from(slice: SliceInfo<T, In, Out>) -> Self {
        let choice = |element: &SliceInfoElem| match *element {
            SliceInfoElem::Slice { start, end, step } => {
                Choice::Range { start: start as i128, end: end.map(|end| end as i128), step: step as i128 }
            }
            SliceInfoElem::Index(index) => Choice::Index(index as i128),
            SliceInfoElem::NewAxis => Choice::NewAxis,
        };
        Self(AsRef::<[SliceInfoElem]>::as_ref(&slice).iter().map(choice).map(SlabAxis).collect())
    }
}
