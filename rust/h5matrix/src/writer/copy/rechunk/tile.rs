//! A part of a dataset in memory.

use std::ops::Range;

use crate::element::Identity;
use crate::error::Result;
use crate::format::Description;
use crate::pipeline::grid::{Region, corner_in, count_of, shape_of};
use crate::pipeline::{
    self, Axis, Borrowed, Memory, Order, Output, Picks, ReadOptions, Request, Stored, Strided, write_contiguous,
};
use crate::storage::memory::zeroed;

pub(super) struct Tile {
    pub region: Region,
    /// In row order.
    pub elements: Vec<u8>,
    pub element_size: usize,
}

impl Tile {
    /// A tile of fill values.
    pub(super) fn blank(dataset: &Description, region: Region) -> Result<Self> {
        let element_size = dataset.datatype.size();
        let mut elements = zeroed(count_of(&shape_of(&region)).saturating_mul(element_size as u64))?;
        if dataset.fill.is_some() {
            pipeline::fill(&mut elements, dataset.fill.as_deref());
        }
        Ok(Self { region, elements, element_size })
    }

    /// Reads `part` from an array that holds the region `held` of the dataset.
    pub(super) fn read(
        &mut self,
        part: &[Range<u64>],
        (stored, held): (&Stored<'_>, &[Range<u64>]),
        options: &ReadOptions,
    ) -> Result<()> {
        let strides = Order::Rows.strides(&shape_of(&self.region));
        let within = |(part, held): (&Range<u64>, &Range<u64>)| part.start - held.start..part.end - held.start;
        let picks = Vec::from_iter(part.iter().zip(held).map(within).map(Picks::range));
        let request = Request {
            axes: &Vec::from_iter(picks.iter().zip(&strides).map(|(picks, &stride)| Axis::new(1, picks, stride))),
            transform: &Identity(self.element_size),
            destination: &Memory::of_bytes(&mut self.elements, self.element_size),
            origin: corner_in(&self.region, part).iter().zip(&strides).map(|(&at, stride)| at as i64 * stride).sum(),
            counts: None,
            options,
        };
        pipeline::read(stored, &request).map(drop)
    }

    /// Writes `part` to a contiguous array at `address`, which holds the region `held` of the dataset.
    pub(super) fn write(&self, part: &[Range<u64>], output: &Output, address: u64, held: &[Range<u64>]) -> Result<()> {
        let origin = Borrowed::of_bytes(&self.elements, self.element_size);
        let array = Strided::new(&origin, &shape_of(&self.region), Order::Rows);
        let (array, corner) = (array.part(&corner_in(&self.region, part), shape_of(part)), corner_in(held, part));
        write_contiguous(output, (address, &shape_of(held)), &corner, &array, &Identity(self.element_size), 1)
    }
}
