//! Subsets dense arrays of any type and rank.

use std::sync::Arc;

use crate::error::Result;
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::conventions::anndata::layout::Encoding;
use crate::object::Dataset;
use crate::pipeline::{Picks, Reorder};
use crate::writer::{ElementDraft, WriteOptions, Writer};

/// The stored bytes that are read at once.
const BAND_BYTES: u64 = 32 << 20;
/// The stored bytes that are passed on at once. Decoding makes them several times as large.
const BLOCK_BYTES: u64 = 2 << 20;

/// Whether a matrix of these elements keeps their type.
pub(super) fn stored_exactly_as_read(datatype: &Datatype) -> bool {
    datatype.element_type().is_some_and(|kind| kind.size() == datatype.size())
}

/// Whether a table's column of these elements keeps their type.
pub(super) fn is_ordinary(datatype: &Datatype) -> bool {
    stored_exactly_as_read(datatype) || is_text(datatype)
}

fn is_text(datatype: &Datatype) -> bool {
    matches!(datatype.type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_))
}

/// The encoding that anndata gives a dataset.
pub(super) fn encoding_for(datatype: &Datatype, shape: &[u64]) -> Encoding {
    let is_record = match datatype.type_class() {
        // h5py takes these two for a complex number.
        TypeClass::Compound(members) => !members.iter().map(|member| member.name.as_str()).eq(["r", "i"]),
        _ => false,
    };
    match (is_text(datatype), shape) {
        _ if is_record => Encoding::RecordArray,
        (true, []) => Encoding::String,
        (true, _) => Encoding::StringArray,
        (false, []) => Encoding::Number,
        (false, _) => Encoding::Array,
    }
}

/// An element that is an array itself adds its axes, as in NumPy.
fn unfolded(datatype: &Datatype) -> (&Datatype, &[u64]) {
    match datatype.type_class() {
        TypeClass::Array { base, shape } => (base, shape),
        _ => (datatype, &[]),
    }
}

/// The shape that [`Writer::write_picked`] writes.
pub(super) fn picked_shape(source: &Dataset, picks: &[Arc<Picks>], swaps: bool) -> Vec<u64> {
    let mut shape = [source.shape(), unfolded(source.datatype()).1].concat();
    shape.iter_mut().zip(picks).for_each(|(extent, picks)| *extent = picks.len());
    if swaps {
        shape.swap(0, 1);
    }
    shape
}

impl Writer {
    /// Writes the picks of the first axes of `source`, which must have them and at least one axis. With `swaps`, the
    /// first two change places.
    pub(super) fn write_picked(
        &mut self,
        path: &str,
        source: &Dataset,
        picks: &[Arc<Picks>],
        swaps: bool,
        options: &WriteOptions,
    ) -> Result<()> {
        let ((stored, _), shape) = (unfolded(source.datatype()), picked_shape(source, picks, swaps));
        let encoding = Encoding::of(&**source)?.unwrap_or(encoding_for(stored, &shape));
        let datatype = if encoding == Encoding::StringArray { Datatype::string() } else { stored.clone() };
        let is_decoded = datatype != *stored || stored.points_into_file();

        let whole = source.shape()[picks.len()..].iter().map(|&extent| Arc::new(Picks::range(0..extent)));
        let (mut picks, outer) = (Vec::from_iter(picks.iter().cloned().chain(whole)), usize::from(swaps));
        let row_bytes = shape[1..].iter().fold(stored.size() as u64, |bytes, &extent| bytes.saturating_mul(extent));
        source.check_pass(row_bytes.saturating_mul(shape[0]))?;
        let (folder, mut draft) =
            (self.shared.folder.clone(), ElementDraft::new(self, path, &datatype, &shape, options)?);
        let mut add = |bytes: &[u8]| match is_decoded {
            true => source.decode(stored, bytes).and_then(|values| draft.add(self, values)),
            false => draft.add_encoded(self, (bytes.len() / stored.size()) as u64, |_, out| {
                out.copy_from_slice(bytes);
                Ok(())
            }),
        };
        let (mut rows, height) = (Arc::clone(&picks[outer]), (BAND_BYTES / row_bytes.max(1)).max(1));
        let mut reorder = None;
        // Each band of shuffled rows would take a pass over the chunks.
        if shape[0] > height && source.chunk_shape().is_some() && !rows.is_ascending() {
            let (started, sorted) = Reorder::new(&rows, &folder)?;
            (reorder, rows) = (Some(started), sorted.into());
        }
        let block_bytes = (BLOCK_BYTES as usize / stored.size()).max(1) * stored.size();
        for top in (0..if row_bytes == 0 { 0 } else { shape[0] }).step_by(height as usize) {
            picks[outer] = Arc::new(rows.slice(top..shape[0].min(top + height)));
            let bytes = source.bytes_of_picks(&picks, swaps)?;
            match &mut reorder {
                Some(reorder) => bytes.chunks(row_bytes as usize).try_for_each(|row| reorder.push(&[row]))?,
                None => bytes.chunks(block_bytes).try_for_each(&mut add)?,
            }
        }
        if let Some(reorder) = reorder {
            reorder.finish(&mut |row| row.chunks(block_bytes).try_for_each(&mut add))?;
        }
        draft.finish(self)?;
        self.mark_encoding(path, encoding)
    }
}
