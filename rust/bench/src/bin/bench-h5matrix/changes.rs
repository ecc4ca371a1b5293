//! Our part in the suite `changes`, whose operations java/bench/harness/changes.py describes.

use std::time::Instant;

use anyhow::Result;
use bench_protocol::{Digest, Request, load};
use h5matrix::ndarray::ArrayView2;
use h5matrix::{WriteOptions, Writer};

use crate::shape;

fn blocks<'c>(request: &Request, cells: &'c [f64]) -> Result<Vec<ArrayView2<'c, f64>>> {
    let ((rows, cols), count) = (shape(request)?, request.number("count")?);
    cells.chunks_exact(rows * cols).take(count).map(|block| Ok(ArrayView2::from_shape((rows, cols), block)?)).collect()
}

pub(crate) fn log(request: &Request) -> Result<Digest> {
    let cells = load(request.text("source")?)?;
    let (blocks, sync, mut options) = (blocks(request, &cells)?, request.has("sync"), WriteOptions::default());
    if request.has("chunks") {
        options = options.chunks(&request.numbers("chunks")?);
    }
    if request.has("gzip") {
        options = options.shuffle().gzip(request.number("gzip")?);
    }
    let mut steps = Vec::with_capacity(blocks.len());
    request.timed(|| {
        let mut out = Writer::open(request.text("target")?)?;
        let mut log = out.stream("/data", None, &[shape(request)?.1 as u64], &options)?;
        for block in &blocks {
            let start = Instant::now();
            log.append(block)?;
            if sync { out.checkpoint() } else { out.checkpoint_without_sync() }?;
            steps.push(start.elapsed().as_nanos());
        }
        Ok(out.commit_without_sync()?)
    })?;
    request.tell("steps", Vec::from_iter(steps.iter().map(u128::to_string)).join(","));
    Ok(Digest::default())
}

fn commit_each(
    request: &Request,
    change: impl Fn(&mut Writer, usize, ArrayView2<'_, f64>) -> h5matrix::Result<()>,
) -> Result<Digest> {
    let (cells, untimed) = (load(request.text("source")?)?, request.number("untimed")?);
    let blocks = blocks(request, &cells)?;
    let commit = |number: usize| {
        let mut out = Writer::open(request.text("target")?)?;
        change(&mut out, number, blocks[number])?;
        anyhow::Ok(out.commit_without_sync()?)
    };
    (0..untimed).try_for_each(commit)?;
    request.timed(|| (untimed..blocks.len()).try_for_each(commit))?;
    Ok(Digest::default())
}

pub(crate) fn add(request: &Request) -> Result<Digest> {
    let (groups, options) = (request.number::<u32>("groups")?, WriteOptions::default());
    commit_each(request, |out, number, block| {
        (0..groups).try_for_each(|group| out.write(&format!("/g{group}/m{number:06}"), block, &options))
    })
}

pub(crate) fn extend(request: &Request) -> Result<Digest> {
    commit_each(request, |out, _, block| out.extend("/data")?.append(block))
}

pub(crate) fn update(request: &Request) -> Result<Digest> {
    let corner = request.numbers("corner")?;
    commit_each(request, |out, _, block| out.update("/data")?.write(&corner, block))
}
