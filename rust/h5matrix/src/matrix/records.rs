//! A dataset of records as a matrix: a row for each record, and a column for each number in it.

use super::decoding::Decoding;
use super::dense::grain;
use super::joined::Stretches;
use super::relay::{Grid, Relay, Span};
use super::store::{DenseTarget, Store, common_layout};
use crate::element::{ElementType, FloatLayout, NumberLayout, Transform};
use crate::error::Result;
use crate::object::{Dataset, Object, Upcoming};
use crate::pipeline::{Axis, Picks, Request};

/// The bytes of the stack buffers in which narrow fields are converted.
const STACK_BYTES: usize = 4096;
/// Fields of this many bytes are converted where they are, record by record.
const WIDE_FIELD: usize = 128;

/// Numbers of one type that lie side by side in a record.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub offset: usize,
    pub number: NumberLayout,
    pub is_boolean: bool,
    /// Integers outside these bounds are missing.
    pub valid: Option<[i64; 2]>,
}

impl Field {
    fn decoding(&self) -> Decoding {
        self.valid.map_or_else(|| Decoding::plain(self.number), |valid| Decoding::within(self.number, valid))
    }
}

pub(super) struct RecordStore {
    pub object: Object,
    pub dataset: Dataset,
    /// They lie inside the dataset's elements.
    pub columns: Stretches<Field>,
}

impl Store for RecordStore {
    fn object(&self) -> &Object {
        &self.object
    }

    fn shape(&self) -> [u64; 2] {
        [self.dataset.element_count(), self.columns.len()]
    }

    fn datasets(&self) -> Vec<&Dataset> {
        vec![&self.dataset]
    }

    fn grain(&self, axis: usize) -> u64 {
        match self.dataset.chunk_shape() {
            _ if axis == 1 => self.columns.len().max(1),
            Some(chunk_shape) => grain(chunk_shape, self.dataset.shape()),
            None => 1,
        }
    }

    fn element_type(&self, cols: &Picks) -> ElementType {
        let kind = |field: &Field| if field.is_boolean { ElementType::Bool } else { field.number.holding_type() };
        let kinds = self.columns.split(cols).map(|(field, _)| field.decoding().element_type(kind(field)));
        kinds.reduce(ElementType::promoted).unwrap_or(ElementType::Float64)
    }

    fn narrow_float(&self, cols: &Picks) -> Option<FloatLayout> {
        common_layout(self.columns.split(cols).map(|(field, _)| field.number.narrow_float()))
    }

    fn offsets_of(&self, cells: &[[u64; 2]]) -> Result<Vec<Option<u64>>> {
        self.dataset.offsets_of(&Vec::from_iter(cells.iter().map(|[row, _]| *row)))
    }

    fn upcoming(&self, [rows, cols]: [&Picks; 2]) -> Result<Vec<Upcoming>> {
        Ok(Vec::from_iter(Upcoming::flat(&self.dataset, rows).filter(|_| cols.len() > 0)))
    }

    /// To the pipeline, a whole row of the result is one cell.
    fn read_dense(&self, [rows, cols]: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        if rows.len() == 0 || cols.len() == 0 {
            return target.options.report(0, 0).map(|()| 0);
        }
        let (size, width, total) = (target.kind.size(), cols.len(), rows.len() * cols.len());
        let transform = &Rows::new(self, cols, target)?;
        let spans = [Span { first: 0, count: width, at: 0 }];
        let grid = Grid::new(rows.len(), &spans, target);
        let destination = &Relay {
            to: target.destination,
            keeps_zero: true,
            forward: &|port, row, cells, scratch| {
                if !grid.is_by_columns || width == 1 {
                    return grid.put(port, row * width, cells);
                }
                let column = scratch.take(cells.len() / width as usize)?;
                for col in 0..width {
                    copy_strided(size, cells, [transform.row_size, col as usize * size], column, [size, 0]);
                    grid.put(port, col * rows.len() + row, column)?;
                }
                Ok(())
            },
        };
        self.dataset.run(&Request {
            axes: &[Axis::new(self.dataset.shape().len(), rows, 1)],
            transform,
            destination,
            origin: 0,
            counts: target.counts_non_zeros.then_some(target.kind),
            options: &target.options.for_step(0, total, total),
        })
    }
}

/// Turns records into rows.
struct Rows {
    record_size: usize,
    row_size: usize,
    pieces: Vec<Piece>,
}

/// Numbers that are neighbours both in the record and in the row. All but `field` counts bytes.
struct Piece {
    field: Field,
    stored_length: usize,
    at: usize,
    length: usize,
    conversion: Box<dyn Transform>,
}

impl Rows {
    fn new(store: &RecordStore, cols: &Picks, target: &DenseTarget<'_>) -> Result<Self> {
        let (mut pieces, size) = (Vec::<Piece>::new(), target.kind.size());
        for (&field @ Field { offset, number, .. }, run) in store.columns.split(cols) {
            let offset = offset + run.start as usize * number.size;
            let (stored_length, length) = (run.count as usize * number.size, run.count as usize * size);
            match pieces.last_mut() {
                Some(last)
                    if (last.field.number, last.field.valid) == (number, field.valid)
                        && last.field.offset + last.stored_length == offset =>
                {
                    (last.stored_length, last.length) = (last.stored_length + stored_length, last.length + length);
                }
                _ => {
                    let (at, conversion) =
                        (run.at as usize * size, field.decoding().transform(target.kind, &target.options.rounding)?);
                    pieces.push(Piece { field: Field { offset, ..field }, stored_length, at, length, conversion });
                }
            }
        }
        Ok(Self { record_size: store.dataset.datatype().size(), row_size: cols.len() as usize * size, pieces })
    }

    /// The conversion that does everything, if records and rows hold the same numbers in the same order.
    fn whole(&self) -> Option<&dyn Transform> {
        match &self.pieces[..] {
            [piece] if piece.stored_length == self.record_size => Some(&*piece.conversion),
            _ => None,
        }
    }
}

impl Transform for Rows {
    fn input_size(&self) -> usize {
        self.record_size
    }

    fn output_size(&self) -> usize {
        self.row_size
    }

    fn is_identity(&self) -> bool {
        self.whole().is_some_and(Transform::is_identity)
    }

    fn keeps_zero(&self) -> bool {
        self.pieces.iter().all(|piece| piece.conversion.keeps_zero())
    }

    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        if let Some(conversion) = self.whole() {
            return conversion.apply(stored, out);
        }
        let (mut gathered, mut converted) = ([0; STACK_BYTES], [0; STACK_BYTES]);
        for &Piece { field: Field { offset, .. }, stored_length, at, length, ref conversion } in &self.pieces {
            let longer = stored_length.max(length);
            let together = if longer < WIDE_FIELD { STACK_BYTES / longer } else { 1 };
            let batches = stored.chunks(together.saturating_mul(self.record_size));
            for (records, rows) in batches.zip(out.chunks_mut(together.saturating_mul(self.row_size))) {
                if together == 1 {
                    conversion.apply(&records[offset..][..stored_length], &mut rows[at..][..length])?;
                    continue;
                }
                let count = records.len() / self.record_size;
                let (gathered, converted) = (&mut gathered[..count * stored_length], &mut converted[..count * length]);
                copy_strided(stored_length, records, [self.record_size, offset], gathered, [stored_length, 0]);
                conversion.apply(gathered, converted)?;
                copy_strided(length, converted, [length, 0], rows, [self.row_size, at]);
            }
        }
        Ok(())
    }
}

/// Copies `length` bytes from every element of one buffer to that of another. Each comes with the size of its elements,
/// and the offset in them.
pub(crate) fn copy_strided(
    length: usize,
    from: &[u8],
    [from_size, from_at]: [usize; 2],
    to: &mut [u8],
    [to_size, to_at]: [usize; 2],
) {
    macro_rules! copy {
        ($length:expr) => {
            for (from, to) in from.chunks_exact(from_size).zip(to.chunks_exact_mut(to_size)) {
                to[to_at..][..$length].copy_from_slice(&from[from_at..][..$length]);
            }
        };
    }
    // A length that the compiler knows is one move, not a call.
    match length {
        1 => copy!(1),
        2 => copy!(2),
        4 => copy!(4),
        8 => copy!(8),
        _ => copy!(length),
    }
}
