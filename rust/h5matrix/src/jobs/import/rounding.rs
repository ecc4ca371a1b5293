//! Warns when values are added to floats that cannot hold them exactly.

use crate::element::{Conversion, ElementType, NumberLayout, StoredNumber, Transform};
use crate::format::datatype::Datatype;

const BATCH: usize = 4096;

pub(super) struct RoundingCheck {
    /// `None` once there is nothing to warn of.
    stored: Option<NumberLayout>,
    warning: String,
}

impl RoundingCheck {
    pub(super) fn none() -> Self {
        Self { stored: None, warning: String::new() }
    }

    /// An integer type needs no check, since it refuses what it cannot hold.
    pub(super) fn of(datatype: &Datatype, place: &str) -> Self {
        let warning = format!("{place}: some values were rounded to its type, which is {datatype}");
        Self { stored: datatype.number().filter(NumberLayout::is_float), warning }
    }

    pub(super) fn check(&mut self, given: NumberLayout, values: &[u8]) {
        if self.stored.is_some_and(|stored| stored != given && is_rounded(given, stored, values) == Some(true)) {
            log::warn!("{}", self.warning);
            self.stored = None;
        }
    }
}

/// Whether a value comes back as another. It is `None` for one that cannot be stored at all, which the write refuses.
fn is_rounded(given: NumberLayout, stored: NumberLayout, values: &[u8]) -> Option<bool> {
    // No type in memory could tell for long doubles.
    let kind = given.holding_type();
    if given.size > kind.size() {
        return Some(stored.size < given.size);
    }
    let widening = Conversion::new(given, kind).ok()?;
    let (there, back) = (StoredNumber::of(stored)?.transform_from(kind).ok()?, Conversion::new(stored, kind).ok()?);
    let (mut before, mut between, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for batch in values.chunks(BATCH * given.size) {
        let count = batch.len() / given.size;
        before.resize(count * kind.size(), 0);
        between.resize(count * stored.size, 0);
        after.resize(count * kind.size(), 0);
        widening.apply(batch, &mut before).and_then(|()| there.apply(&before, &mut between)).ok()?;
        if back.apply(&between, &mut after).is_err() || before != after && differ(kind, &before, &after) {
            return Some(true);
        }
    }
    Some(false)
}

/// A NaN may come back with other bits.
fn differ(kind: ElementType, before: &[u8], after: &[u8]) -> bool {
    let is_nan = |bytes: &[u8]| match kind {
        ElementType::Float32 => bytemuck::pod_read_unaligned::<f32>(bytes).is_nan(),
        ElementType::Float64 => bytemuck::pod_read_unaligned::<f64>(bytes).is_nan(),
        _ => false,
    };
    before.chunks(kind.size()).zip(after.chunks(kind.size())).any(|(before, after)| before != after && !is_nan(before))
}
