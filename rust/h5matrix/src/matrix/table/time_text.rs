//! Spells dates and durations as pandas does.

use std::io::Write;

use chrono::{DateTime, Timelike};

use super::times::seconds_and_nanoseconds;
use super::{Column, ColumnValues, TimeUnit};
use crate::error::{Result, error};

const DAY_SECONDS: i64 = 86_400;

/// How much of a time is spelled: `None` for only the day, or else the digits after the seconds. pandas takes the form of
/// a column's first date for all, so they must agree.
pub(crate) type Precision = Option<u32>;

fn digits_for(nanos: u32) -> u32 {
    [0, 3, 6].into_iter().find(|digits| nanos.is_multiple_of(10u32.pow(9 - digits))).unwrap_or(9)
}

/// The least that spells all dates of a column exactly.
pub(crate) fn precision(column: &Column) -> Precision {
    match column.values() {
        ColumnValues::Categories { labels, .. } => precision(labels),
        ColumnValues::Dates { ticks, unit, is_utc } => {
            let present = ticks.iter().enumerate().filter(|&(row, _)| !column.is_missing(row));
            let needed = |(seconds, nanos): (i64, u32)| {
                (*is_utc || nanos != 0 || seconds % DAY_SECONDS != 0).then(|| digits_for(nanos))
            };
            present.filter_map(|(_, &ticks)| needed(seconds_and_nanoseconds(ticks, *unit))).max()
        }
        _ => None,
    }
}

fn push_clock(seconds: u32, nanos: u32, digits: u32, out: &mut Vec<u8>) -> Result<()> {
    write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    if digits > 0 {
        write!(out, ".{:01$}", nanos / 10u32.pow(9 - digits), digits as usize)?;
    }
    Ok(())
}

pub(crate) fn push_date(
    ticks: i64,
    unit: TimeUnit,
    is_utc: bool,
    precision: Precision,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (seconds, nanos) = seconds_and_nanoseconds(ticks, unit);
    let too_far = || error!(Conversion, "the date {seconds} seconds from 1970 is too far away to be spelled");
    let time = DateTime::from_timestamp(seconds, 0).ok_or_else(too_far)?.naive_utc();
    write!(out, "{}", time.date())?;
    let Some(digits) = precision else { return Ok(()) };
    out.push(b' ');
    push_clock(time.num_seconds_from_midnight(), nanos, digits, out)?;
    Ok(out.write_all(if is_utc { b"+00:00" } else { b"" })?)
}

/// A negative duration is negative days plus a time, such as `-1 days +23:59:59`.
pub(crate) fn push_duration(ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) -> Result<()> {
    let (seconds, nanos) = seconds_and_nanoseconds(ticks, unit);
    write!(out, "{} days {}", seconds.div_euclid(DAY_SECONDS), if seconds < 0 { "+" } else { "" })?;
    push_clock(seconds.rem_euclid(DAY_SECONDS) as u32, nanos, digits_for(nanos), out)
}

/// A date on its own, as `2024-02-29 12:00:00`, with `+00:00` if it is in UTC. One beyond the calendar stays a number.
pub fn date_text(ticks: i64, unit: TimeUnit, is_utc: bool) -> String {
    let digits = digits_for(seconds_and_nanoseconds(ticks, unit).1);
    text_or(ticks, |out| push_date(ticks, unit, is_utc, Some(digits), out))
}

/// A duration as `1 days 02:03:04`.
pub fn duration_text(ticks: i64, unit: TimeUnit) -> String {
    text_or(ticks, |out| push_duration(ticks, unit, out))
}

fn text_or(ticks: i64, push: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> String {
    let mut text = Vec::new();
    push(&mut text).ok().and_then(|()| String::from_utf8(text).ok()).unwrap_or_else(|| ticks.to_string())
}

#[test]
fn a_date_on_its_own_is_spelled_as_chrono_spells_it() {
    for nanos in [0, -1, 1_000, 1_500_000_000, i64::MAX] {
        let expected = DateTime::from_timestamp_nanos(nanos).naive_utc();
        assert_eq!(date_text(nanos, TimeUnit::Nanoseconds, true), format!("{expected}+00:00"));
    }
    assert_eq!(date_text(253_402_300_800, TimeUnit::Seconds, false), "+10000-01-01 00:00:00");
    assert_eq!(date_text(i64::MAX, TimeUnit::Seconds, false), i64::MAX.to_string());
}
