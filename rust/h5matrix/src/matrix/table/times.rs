//! Dates and durations as h5py stores NumPy's: eight opaque bytes, with a tag such as `NUMPY:<M8[ns]`.

use super::column::NO_TIME;
use super::{ColumnValues, TimeUnit};
use crate::element::{ByteOrder, ElementType};
use crate::error::{Result, error};
use crate::format::datatype::{Datatype, TypeClass};
use crate::storage::memory::reserve;

/// The attribute of a compound dataset that lists the columns whose dates are in UTC, since NumPy's have no zone.
pub(crate) const UTC_COLUMNS: &str = "utc-columns";

const TAG_START: &str = "NUMPY:";
const SECOND: i64 = 1_000_000_000;

/// One of NumPy's units: its name, its nanoseconds, and the unit of the column that it is read as.
type Tick = (&'static str, i64, TimeUnit);

/// Months and years are left out, since their length varies. A column is written in the first that has its unit.
const TICKS: [Tick; 8] = [
    ("ns", 1, TimeUnit::Nanoseconds),
    ("us", 1000, TimeUnit::Microseconds),
    ("ms", 1_000_000, TimeUnit::Milliseconds),
    ("s", SECOND, TimeUnit::Seconds),
    ("m", 60 * SECOND, TimeUnit::Seconds),
    ("h", 3600 * SECOND, TimeUnit::Seconds),
    ("D", 86_400 * SECOND, TimeUnit::Seconds),
    ("W", 604_800 * SECOND, TimeUnit::Seconds),
];

fn tick_of(unit: TimeUnit) -> Tick {
    TICKS.into_iter().find(|tick| tick.2 == unit).unwrap_or(TICKS[0])
}

pub(crate) fn seconds_and_nanoseconds(ticks: i64, unit: TimeUnit) -> (i64, u32) {
    let length = tick_of(unit).1;
    (ticks.div_euclid(SECOND / length), (ticks.rem_euclid(SECOND / length) * length) as u32)
}

/// What a tag says.
#[derive(Clone, Copy)]
pub(crate) struct TimeFormat {
    pub is_duration: bool,
    order: ByteOrder,
    tick: Tick,
}

impl TimeFormat {
    pub(crate) fn new(is_duration: bool, unit: TimeUnit) -> Self {
        Self { is_duration, order: ByteOrder::NATIVE, tick: tick_of(unit) }
    }

    pub(crate) fn of(datatype: &Datatype) -> Option<Self> {
        let (TypeClass::Opaque(tag), 8) = (datatype.type_class(), datatype.size()) else { return None };
        let (code, unit) = tag.strip_prefix(TAG_START)?.strip_suffix(']')?.split_once("8[")?;
        let (order, is_duration) = match code {
            "<M" | "<m" => (ByteOrder::Little, code.ends_with('m')),
            ">M" | ">m" => (ByteOrder::Big, code.ends_with('m')),
            _ => return None,
        };
        Some(Self { is_duration, order, tick: TICKS.into_iter().find(|tick| tick.0 == unit)? })
    }

    pub(crate) fn datatype(self) -> Result<Datatype> {
        let order = if self.order == ByteOrder::Big { '>' } else { '<' };
        let code = if self.is_duration { 'm' } else { 'M' };
        Datatype::opaque(8, &format!("{TAG_START}{order}{code}8[{}]", self.tick.0))
    }

    /// The integer that the bytes are.
    pub(crate) fn integer(self) -> Result<Datatype> {
        Datatype::of(ElementType::Int64).with_byte_order(self.order)
    }

    /// The column that these stored ticks make.
    pub(super) fn decode(self, stored: Vec<i64>, is_utc: bool) -> Result<ColumnValues> {
        let (own, unit) = (tick_of(self.tick.2), self.tick.2);
        let ticks = if own == self.tick { stored } else { recounted(&stored, self.tick, own)? };
        Ok(match self.is_duration {
            true => ColumnValues::Durations { ticks, unit },
            false => ColumnValues::Dates { ticks, unit, is_utc },
        })
    }

    /// The ticks to store for those of a column.
    pub(crate) fn encode(self, ticks: &[i64], unit: TimeUnit) -> Result<Vec<i64>> {
        recounted(ticks, tick_of(unit), self.tick)
    }
}

/// The same times in another unit, which must hold each exactly.
fn recounted(counts: &[i64], from: Tick, to: Tick) -> Result<Vec<i64>> {
    let recount = |count: i64| match from.1.cmp(&to.1) {
        _ if count == NO_TIME => Some(count),
        std::cmp::Ordering::Equal => Some(count),
        std::cmp::Ordering::Greater => count.checked_mul(from.1 / to.1),
        std::cmp::Ordering::Less => (count % (to.1 / from.1) == 0).then_some(count / (to.1 / from.1)),
    };
    let mut all = Vec::new();
    reserve(&mut all, counts.len() as u64)?;
    for &count in counts {
        let misfit = || error!(Conversion, "the time {count} {} cannot be counted in the unit {}", from.0, to.0);
        all.push(recount(count).ok_or_else(misfit)?);
    }
    Ok(all)
}
