//! Spells dates and durations as pandas does.

use std::io::Write;

use chrono::{DateTime, Datelike, Timelike};

use crate::error::{Result, error};
use crate::matrix::{Column, ColumnValues, TimeUnit};

const SECOND: i64 = 1_000_000_000;
const DAY_SECONDS: i64 = 86_400;

/// How much of a time is spelled: `None` for only the day, or else the digits after the seconds. pandas takes the form of
/// a column's first date for all, so they must agree.
pub(super) type Precision = Option<u32>;

/// Whole seconds, and the nanoseconds after them.
fn split(ticks: i64, unit: TimeUnit) -> (i64, u32) {
    let in_second = match unit {
        TimeUnit::Seconds => 1,
        TimeUnit::Milliseconds => 1_000,
        TimeUnit::Microseconds => 1_000_000,
        TimeUnit::Nanoseconds => SECOND,
    };
    (ticks.div_euclid(in_second), (ticks.rem_euclid(in_second) * (SECOND / in_second)) as u32)
}

fn digits_for(nanos: u32) -> u32 {
    [0, 3, 6].into_iter().find(|digits| nanos.is_multiple_of(10u32.pow(9 - digits))).unwrap_or(9)
}

/// The least that spells all dates of a column exactly.
pub(super) fn precision(column: &Column) -> Precision {
    match column.values() {
        ColumnValues::Categories { labels, .. } => precision(labels),
        ColumnValues::Dates { ticks, unit, is_utc } => {
            let present = ticks.iter().enumerate().filter(|&(row, _)| !column.is_missing(row));
            let needed = |(seconds, nanos): (i64, u32)| {
                (*is_utc || nanos != 0 || seconds % DAY_SECONDS != 0).then(|| digits_for(nanos))
            };
            present.filter_map(|(_, &ticks)| needed(split(ticks, *unit))).max()
        }
        _ => None,
    }
}

fn push_fraction(nanos: u32, digits: u32, out: &mut Vec<u8>) -> Result<()> {
    if digits > 0 {
        write!(out, ".{:01$}", nanos / 10u32.pow(9 - digits), digits as usize)?;
    }
    Ok(())
}

pub(super) fn push_date(
    ticks: i64,
    unit: TimeUnit,
    is_utc: bool,
    precision: Precision,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (seconds, nanos) = split(ticks, unit);
    let too_far = || error!(Conversion, "the date {seconds} seconds from 1970 is too far away to be spelled");
    let time = DateTime::from_timestamp(seconds, 0).ok_or_else(too_far)?.naive_utc();
    write!(out, "{:04}-{:02}-{:02}", time.year(), time.month(), time.day())?;
    let Some(digits) = precision else { return Ok(()) };
    write!(out, " {:02}:{:02}:{:02}", time.hour(), time.minute(), time.second())?;
    push_fraction(nanos, digits, out)?;
    Ok(out.write_all(if is_utc { b"+00:00" } else { b"" })?)
}

/// A negative duration is negative days plus a time, such as `-1 days +23:59:59`.
pub(super) fn push_duration(ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) -> Result<()> {
    let (seconds, nanos) = split(ticks, unit);
    let (days, rest) = (seconds.div_euclid(DAY_SECONDS), seconds.rem_euclid(DAY_SECONDS));
    let plus = if days < 0 { "+" } else { "" };
    write!(out, "{days} days {plus}{:02}:{:02}:{:02}", rest / 3600, rest / 60 % 60, rest % 60)?;
    push_fraction(nanos, digits_for(nanos), out)
}
