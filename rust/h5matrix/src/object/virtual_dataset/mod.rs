//! Reads a virtual dataset, whose elements are mapped from other datasets, its *sources*.
//!
//! The request is split along its first axis into bands. Each band is assembled in a buffer from the sources, in the
//! dataset's own type, and then passes through the pipeline like any stored bytes.

mod recast;
mod region_index;
mod sources;

use std::ops::Range;

use self::recast::Recast;
pub(super) use self::sources::{Nesting, VirtualSource, resolve, source_bytes};
use super::{Dataset, Lookahead, Upcoming};
use crate::error::{Result, ensure};
use crate::format::Cost;
use crate::pipeline::{self, Axis, Memory, Placement, ReadOptions, Request, Run, Runs, Stored, Watched};
use crate::storage::Medium;
use crate::storage::memory::{reserve, zeroed};

const BAND_BYTES: u64 = 32 << 20;
/// A band is also limited in its stretches, each of which takes more memory than an element.
const BAND_STRETCHES: u64 = 1 << 19;
/// How many sources are open at once, if a slow source lets them be opened and read side by side.
const OPEN_SOURCES: usize = 64;

pub(super) fn read(dataset: &Dataset, request: &Request<'_>) -> Result<u64> {
    let scalar = [Axis { folded: 0, runs: vec![Run { start: 0, step: 1, count: 1, at: 0 }].into(), stride: 1 }];
    let axes = if request.axes.is_empty() { &scalar[..] } else { request.axes };
    let mut shape: Vec<u64> = axes.iter().map(Axis::count).collect();
    let (total, per_index) = (shape.iter().product::<u64>(), shape[1..].iter().product::<u64>());
    if total == 0 {
        return Ok(0);
    }
    let (size, last) = (request.transform.input_size(), &axes[axes.len() - 1]);
    let (file, mapped) = (dataset.container(), dataset.stored.mapped_elements());
    file.meter("the read").charge(Cost::Visited, total.saturating_sub(mapped).saturating_mul(size as u64))?;
    // The sources may never have been written either, and each is read only a band at a time.
    dataset.check_pass(total.saturating_mul(size as u64))?;
    let stretches_per_row = last.runs.iter().map(|run| if run.step == 1 { 1 } else { run.count }).sum::<u64>();
    let elements = (BAND_BYTES / size as u64).min(BAND_STRETCHES.saturating_mul(last.count() / stretches_per_row));

    let (mut band, mut done, mut non_zeros) = (axes.to_vec(), 0, 0);
    for runs in bands(&axes[0].runs, (elements / per_index).max(1)) {
        band[0].runs = runs.into();
        shape[0] = band[0].count();
        let count = shape[0] * per_index;
        let mut bytes = zeroed(count.saturating_mul(size as u64))?;
        pipeline::fill(&mut bytes, dataset.stored.fill.as_deref());
        let wanted = stretches(&band, dataset.shape())?;
        let options = request.options.for_step(done, 0, total);
        match dataset.indirect_source() {
            Some(arrays) => arrays.assemble(&wanted, &mut bytes, &options)?,
            None => assemble(dataset, &wanted, &mut bytes, &options)?,
        }
        let (medium, placement) = (&Medium::memory(bytes.into()), Placement::Contiguous { offset: 0 });
        let (axes, options) =
            (&band.iter().map(packed).collect::<Vec<_>>(), &request.options.for_step(done, count, total));
        let stored = Stored { file, medium, shape: &shape, element_size: size, fill: None, placement };
        non_zeros += pipeline::read(&stored, &Request { axes, options, ..*request })?;
        done += count;
    }
    Ok(non_zeros)
}

/// Splits runs into lists of at most `length` indices.
fn bands(runs: &Runs<'_>, length: u64) -> impl Iterator<Item = Vec<Run>> {
    let (mut runs, mut skip) = (runs.iter().peekable(), 0);
    std::iter::from_fn(move || {
        let (mut band, mut room) = (Vec::new(), length);
        while let Some(&run) = runs.peek().filter(|_| room > 0) {
            let part = run.part(skip, room.min(run.count - skip));
            (room, skip) = (room - part.count, (skip + part.count) % run.count);
            runs.next_if(|_| skip == 0);
            band.push(part);
        }
        (!band.is_empty()).then_some(band)
    })
}

/// The same places in the result, taken from a buffer that holds only what is wanted.
fn packed<'a>(axis: &Axis<'_>) -> Axis<'a> {
    let runs = axis
        .runs
        .iter()
        .scan(0, |next, run| Some(Run { start: std::mem::replace(next, *next + run.count), step: 1, ..run }));
    Axis { folded: 1, runs: Vec::from_iter(runs).into(), stride: axis.stride }
}

/// The positions in row order that the axes take, in the order of the band.
fn stretches(axes: &[Axis<'_>], shape: &[u64]) -> Result<Vec<Range<u64>>> {
    let (mut stretches, mut folded) = (Vec::from_iter(std::iter::once(0..1)), 0);
    // Each axis refines the stretches so far, which count positions among the axes up to it.
    for axis in axes {
        let extent: u64 = shape[folded..folded + axis.folded].iter().product();
        folded += axis.folded;
        if matches!(axis.runs.only(), Some(Run { start: 0, count, .. }) if count == extent) {
            stretches.iter_mut().for_each(|stretch| *stretch = stretch.start * extent..stretch.end * extent);
            continue;
        }
        let mut finer = Vec::new();
        for (outer, run) in
            stretches.into_iter().flatten().flat_map(|outer| axis.runs.iter().map(move |run| (outer, run)))
        {
            let (count, length) = if run.step == 1 { (1, run.count) } else { (run.count, 1) };
            reserve(&mut finer, count)?;
            finer.extend(
                (0..count)
                    .map(|index| outer * extent + run.start + index * run.step)
                    .map(|start| start..start + length),
            );
        }
        stretches = finer;
    }
    Ok(stretches)
}

/// Copies the `wanted` positions from their sources. Where mappings overlap, the last one that has a source
/// counts.
fn assemble(dataset: &Dataset, wanted: &[Range<u64>], band: &mut [u8], options: &ReadOptions) -> Result<()> {
    let (medium, mut sources) = (&dataset.container().medium, dataset.stored.sources.iter());
    let most = if medium.profile.is_slow() { OPEN_SOURCES } else { 1 };
    loop {
        let (mut group, mut runs) = (Vec::new(), 0);
        while group.len() < most
            && runs < BAND_STRETCHES
            && let Some(mapped) = sources.next()
        {
            let shared = shared_runs(mapped, wanted).map_err(|error| mapped.blame(error))?;
            runs += shared.len() as u64;
            group.extend((!shared.is_empty()).then_some((mapped, shared)));
        }
        if group.is_empty() {
            return Ok(());
        }
        let watched = medium.profile.is_slow().then(|| Watched::new(options, 1));
        // Errors are passed on as results, so that the one reported does not depend on the threads.
        let opened = medium.side_by_side(&group, |(mapped, shared)| match open_source(dataset, mapped, shared) {
            Err(error) if !error.is_in_content() => Err(mapped.blame(error)),
            opened => Ok(opened.map_err(|error| mapped.blame(error))),
        })?;
        drop(watched);
        let opened = opened.into_iter().collect::<Result<Vec<_>>>()?;
        let opened = Vec::from_iter(group.iter().zip(opened).filter_map(|((mapped, _), it)| Some((*mapped, it?))));
        let mut lookahead = Lookahead::default();
        for (step, (mapped, (source, runs))) in (0..).zip(&opened) {
            if opened.len() > 1 {
                let advanced = lookahead.advance(step..opened.len() as u64, options, |step| {
                    let (_, (source, runs)) = &opened[step as usize];
                    Ok(Vec::from_iter(Upcoming::flat(source, &runs[..])))
                });
                advanced.map_err(|error| error.within("a virtual source"))?;
            }
            copy_from_source(dataset, mapped, source, runs, band, options).map_err(|error| mapped.blame(error))?;
        }
    }
}

/// Runs of ordinals within the mapping, with their places in the band.
fn shared_runs(mapped: &VirtualSource, wanted: &[Range<u64>]) -> Result<Vec<Run>> {
    let target = &mapped.target;
    let (mut shared, mut at, bounds) = (Vec::new(), 0, target.bounds());
    for stretch in wanted {
        if stretch.start < bounds.end && bounds.start < stretch.end {
            let (mut ordinal, end) = (target.count_before(stretch.start), target.count_before(stretch.end));
            while ordinal < end {
                let positions = target.stretch_from(ordinal);
                let count = (positions.end - positions.start).min(end - ordinal);
                reserve(&mut shared, 1)?;
                shared.push(Run { start: ordinal, step: 1, count, at: at + positions.start - stretch.start });
                ordinal += count;
            }
        }
        at += stretch.end - stretch.start;
    }
    Ok(shared)
}

/// Opens a source unless it is missing, and turns the `shared` ordinals into its own positions.
fn open_source(dataset: &Dataset, mapped: &VirtualSource, shared: &[Run]) -> Result<Option<(Dataset, Vec<Run>)>> {
    let Some((source, origin)) = mapped.open(dataset)? else { return Ok(None) };
    let mut runs = Vec::new();
    for run in shared {
        let mut done = 0;
        while done < run.count {
            let positions = origin.stretch_from(run.start + done);
            let count = (positions.end - positions.start).min(run.count - done);
            reserve(&mut runs, 1)?;
            runs.push(Run { start: positions.start, step: 1, count, at: run.at + done });
            done += count;
        }
    }
    Ok(Some((source, runs)))
}

fn copy_from_source(
    dataset: &Dataset,
    mapped: &VirtualSource,
    source: &Dataset,
    runs: &[Run],
    band: &mut [u8],
    options: &ReadOptions,
) -> Result<()> {
    let own_type = &dataset.stored.datatype;
    let is_portable = mapped.is_in_same_file() || !own_type.points_into_file();
    ensure!(is_portable, Unsupported, "variable-length values and references from another file are not supported");
    let transform = &Recast::new(source.datatype(), own_type)?;
    let axes = &[Axis { folded: source.shape().len(), runs: runs.into(), stride: 1 }];
    let destination = &Memory::of_bytes(band, own_type.size());
    source.run(&Request { axes, transform, destination, origin: 0, counts: None, options }).map(drop)
}
