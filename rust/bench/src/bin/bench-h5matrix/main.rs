//! h5matrix's Rust API as a peer of the benchmark.

mod changes;

use std::io::Read;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bench_protocol::{Digest, Request, load, serve, warm};
use h5matrix::ndarray::{Array2, ArrayView2, ArrayViewMut2};
use h5matrix::{Element, File, Matrix, ReadOptions, WriteOptions, Writer};

fn main() -> Result<()> {
    serve(|request| match request.text("operation")? {
        "read" => read::<f64>(request),
        "read-floats" => read::<f32>(request),
        "read-into" => read_into(request),
        "read-many" => read_many(request),
        "read-csr" | "read-rows" => read_csr(request),
        "read-tiles" => read_tiles(request),
        "share-tiles" => share_tiles(request),
        "read-streamed" => read_streamed(request),
        "write" => write(request),
        "write-streamed" => write_streamed(request),
        "subset" => subset(request),
        "log" => changes::log(request),
        "add" => changes::add(request),
        "extend" => changes::extend(request),
        "update" => changes::update(request),
        other => bail!("no operation {other}"),
    })
}

fn threads(request: &Request) -> Result<Option<usize>> {
    request.has("threads").then(|| request.number("threads")).transpose()
}

fn limited(matrix: Matrix, threads: Option<usize>) -> Matrix {
    threads.map(|threads| matrix.with_options(ReadOptions::default().threads(threads))).unwrap_or(matrix)
}

fn open_file(request: &Request) -> Result<File> {
    let path = request.text("file")?;
    if !request.has("mapped") {
        return Ok(File::open(path)?);
    }
    // SAFETY: nothing changes an input once it has its name.
    Ok(File::from_bytes(path, unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?)? })?)
}

fn open(request: &Request) -> Result<Matrix> {
    Ok(limited(open_file(request)?.matrix("/data")?, threads(request)?))
}

fn shape(request: &Request) -> Result<(usize, usize)> {
    let shape = request.numbers("shape")?;
    Ok((shape[0], shape[1]))
}

fn add<T: Copy + Into<f64>>(digest: Digest, matrix: &Array2<T>) -> Result<Digest> {
    Ok(digest.cells(matrix.as_slice().context("the result is not in row order")?))
}

fn read<T: Element + Into<f64>>(request: &Request) -> Result<Digest> {
    add(Digest::default(), &request.timed(|| Ok(open(request)?.read::<T>()?))?)
}

fn read_into(request: &Request) -> Result<Digest> {
    let (rows, cols) = shape(request)?;
    let mut cells = warm::<f64>(rows * cols);
    request.timed(|| Ok(open(request)?.read_into(ArrayViewMut2::from_shape((rows, cols), &mut cells)?)?))?;
    Ok(Digest::default().cells(&cells))
}

fn read_many(request: &Request) -> Result<Digest> {
    let (count, threads) = (request.number::<u32>("count")?, threads(request)?);
    let matrices: Vec<Array2<f64>> = request.timed(|| {
        let file = open_file(request)?;
        (0..count).map(|number| Ok(limited(file.matrix(&format!("/data/m{number:06}"))?, threads).read()?)).collect()
    })?;
    matrices.iter().try_fold(Digest::default(), add)
}

fn read_csr(request: &Request) -> Result<Digest> {
    let rows = request.has("rows").then(|| request.numbers("rows")).transpose()?;
    let csr = request.timed(|| match &rows {
        Some(rows) => Ok(open(request)?.select_rows(rows)?.read_csr()?),
        None => Ok(open(request)?.read_csr()?),
    })?;
    Ok(Digest::default().csr(csr.values(), csr.indices(), csr.pointers()))
}

fn tile(matrix: &Matrix, corner: &[u64], side: u64) -> Result<Array2<f64>> {
    Ok(matrix.slice(corner[0]..corner[0] + side, corner[1]..corner[1] + side)?.read()?)
}

fn read_tiles(request: &Request) -> Result<Digest> {
    let (corners, side) = (request.numbers("corners")?, request.number("side")?);
    let tiles: Vec<_> = request.timed(|| {
        let matrix = open(request)?;
        corners.chunks(2).map(|corner| tile(&matrix, corner, side)).collect()
    })?;
    tiles.iter().try_fold(Digest::default(), add)
}

/// A thread for each corner reads its tile again and again. Tiles that end after the time is up do not count.
fn share_tiles(request: &Request) -> Result<Digest> {
    let (corners, side) = (request.numbers("corners")?, request.number("side")?);
    let (matrix, duration) = (open(request)?, Duration::from_millis(request.number("milliseconds")?));
    let start = Barrier::new(corners.len() / 2);
    let deadline = std::sync::OnceLock::new();
    let repeat = |corner| {
        start.wait();
        let deadline = *deadline.get_or_init(|| Instant::now() + duration);
        let mut count = 0;
        loop {
            let last = tile(&matrix, corner, side)?;
            if Instant::now() > deadline {
                return Ok((count, last));
            }
            count += 1;
        }
    };
    let results: Vec<(u32, _)> = request.timed(|| {
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(corners.chunks(2).map(|corner| scope.spawn(move || repeat(corner))));
            threads.into_iter().map(|thread| thread.join().ok().context("a thread panicked")?).collect()
        })
    })?;
    request.tell("counts", Vec::from_iter(results.iter().map(|(count, _)| count.to_string())).join(","));
    results.iter().map(|(_, last)| last).try_fold(Digest::default(), add)
}

fn read_streamed(request: &Request) -> Result<Digest> {
    request.timed(|| {
        open(request)?.row_blocks::<f64>().try_fold(Digest::default(), |digest, block| add(digest, &block?.values))
    })
}

fn write_with(request: &Request, fill: impl FnOnce(&mut Writer, &WriteOptions) -> Result<()>) -> Result<Digest> {
    let mut options = WriteOptions::default();
    if request.has("gzip") {
        options = options.chunks(&request.numbers("chunks")?).shuffle().gzip(request.number("gzip")?);
    }
    if let Some(threads) = threads(request)? {
        options = options.threads(threads);
    }
    request.timed(|| {
        let mut out = Writer::create(request.text("target")?)?;
        fill(&mut out, &options)?;
        Ok(if request.has("sync") { out.commit() } else { out.commit_without_sync() }?)
    })?;
    Ok(Digest::default())
}

fn write(request: &Request) -> Result<Digest> {
    let cells = load::<f64>(request.text("source")?)?;
    let matrix = ArrayView2::from_shape(shape(request)?, &cells)?;
    write_with(request, |out, options| Ok(out.write("/data", matrix, options)?))
}

fn write_streamed(request: &Request) -> Result<Digest> {
    let ((rows, cols), height) = (shape(request)?, request.number::<usize>("height")?);
    let mut source = std::fs::File::open(request.text("source")?)?;
    write_with(request, |out, options| {
        let mut stream = out.stream::<f64>("/data", None, &[cols as u64], options)?;
        let mut block = vec![0.0; height * cols];
        for first in (0..rows).step_by(height) {
            let block = &mut block[..height.min(rows - first) * cols];
            source.read_exact(bytemuck::cast_slice_mut(block))?;
            stream.append(ArrayView2::from_shape((block.len() / cols, cols), block)?)?;
        }
        Ok(())
    })
}

/// harness/subsets.py describes the request.
fn subset(request: &Request) -> Result<Digest> {
    let (rows, options) = (load::<u64>(request.text("order")?)?, WriteOptions::default().gzip(request.number("gzip")?));
    request.timed(|| {
        let mut cells = File::open(request.text("source")?)?.matrix("/X")?.select_rows(&rows)?;
        if request.has("step") {
            cells = cells.select_cols(&Vec::from_iter((0..cells.cols()).step_by(request.number("step")?)))?;
        }
        let mut out = Writer::create(request.text("target")?)?;
        out.write_anndata("/", &cells, &options)?;
        Ok(out.commit_without_sync()?)
    })?;
    Ok(Digest::default())
}
