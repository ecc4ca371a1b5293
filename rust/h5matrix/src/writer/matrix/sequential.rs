//! Writes a file of one matrix whose values arrive in row order, to a path or to a stream that cannot seek.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use crate::element::ElementType;
use crate::error::{Result, ensure};
use crate::format::data_layout::DataLayout;
use crate::format::datatype::Datatype;
use crate::format::superblock::{NodeRanks, Superblock};
use crate::format::{Description, Sizes};
use crate::pipeline::{Borrowed, InputArray, Metadata, Order, gather_all};
use crate::storage::memory::reserve;
use crate::writer::commit::write_headers;
use crate::writer::dataset::describe;
use crate::writer::tree::{Body, New, Tree};
use crate::writer::{FIRST_DATA_ADDRESS, OpenDataset, WriteOptions, Writer};

/// How many values are brought into row order at once.
const STEP: u64 = 32 << 10;

/// Where a file of the H5 calls goes.
pub enum SequentialTarget {
    /// A local file, replaced all or nothing.
    Path(PathBuf),
    /// A stream. Contiguous data follows its header straight away; chunks are spooled to the folder first.
    Stream {
        /// Takes the bytes, and is flushed after the last.
        stream: Box<dyn Write + Send>,
        /// The folder for the spool.
        spool_folder: PathBuf,
    },
}

/// A file of one matrix of doubles. It is complete as soon as its last value is given.
pub struct Sequential {
    name: String,
    path: String,
    cols: u64,
    missing: u64,
    /// Values on their way out; for a writer, the start of a row.
    held: Vec<u8>,
    /// `None` once the file is complete, or has failed.
    sink: Option<Sink>,
}

enum Sink {
    Direct(Box<dyn Write + Send>),
    Writer { writer: Box<Writer>, dataset: Arc<OpenDataset> },
}

fn describe_matrix(shape: [u64; 2], options: &WriteOptions) -> Result<Description> {
    describe(Datatype::of(options.stored_as.unwrap_or(ElementType::Float64)), &shape, false, options)
}

/// Everything that precedes the data of one contiguous dataset.
fn header(path: &str, description: &Description) -> Result<Vec<u8>> {
    let encode = |data: u64| {
        let (mut tree, size) = (Tree::new(), description.plain_size());
        let layout = DataLayout::Contiguous { address: (size > 0).then_some(data), length: None };
        let description = Description { layout, ..description.clone() }.into();
        tree.insert(path, false, New::Object(Body::Complete { description, unindexed: Vec::new() }))?;
        let mut metadata = Metadata::new(Superblock::length(0, Sizes::USUAL), Sizes::USUAL);
        let outcome = write_headers(&mut tree, &mut metadata, NodeRanks::USUAL)?;
        let superblock = Superblock::encode(0, outcome.root, outcome.root_table, data + size);
        Ok::<_, crate::Error>([superblock, metadata.bytes].concat())
    };
    // The header's length does not depend on the address of the data.
    let length = encode(0)?.len().next_multiple_of(FIRST_DATA_ADDRESS as usize);
    let mut bytes = encode(length as u64)?;
    bytes.resize(length, 0);
    Ok(bytes)
}

impl Sequential {
    /// Refuses what [`Sequential::begin`] would, without writing anything.
    pub(crate) fn check(path: &str, shape: [u64; 2], options: &WriteOptions) -> Result<()> {
        Tree::new().vacancy(path, false)?;
        describe_matrix(shape, options).map(drop)
    }

    /// Starts the file, which errors call `name`, with its dataset at `path`.
    pub fn begin(
        name: &str,
        target: SequentialTarget,
        path: &str,
        shape: [u64; 2],
        options: &WriteOptions,
    ) -> Result<Self> {
        let start = || {
            let description = describe_matrix(shape, options)?;
            let mut writer = match target {
                SequentialTarget::Path(file) => Writer::create(file)?,
                SequentialTarget::Stream { mut stream, .. }
                    if description.chunk_shape().is_none()
                        && description.datatype == Datatype::of(ElementType::Float64) =>
                {
                    stream.write_all(&header(path, &description)?)?;
                    return Ok(Sink::Direct(stream));
                }
                SequentialTarget::Stream { stream, spool_folder } => Writer::spooled(name, stream, &spool_folder)?,
            };
            let dataset = writer.start_rows(path, ElementType::Float64, Some(shape[0]), &shape[1..], options)?;
            Ok(Sink::Writer { writer: writer.into(), dataset })
        };
        let sink = start().map_err(|error: crate::Error| error.in_object(path).in_file(name))?;
        let mut file = Self {
            name: name.into(),
            path: path.into(),
            cols: shape[1],
            missing: shape[0] * shape[1],
            held: Vec::new(),
            sink: Some(sink),
        };
        if file.missing == 0 {
            file.write(&InputArray::new(&Borrowed::of_bytes(&[], 8), ElementType::Float64, &shape, Order::Rows))?;
        }
        Ok(file)
    }

    /// How many values are still to come.
    pub fn missing(&self) -> u64 {
        self.missing
    }

    /// Appends the elements of an array of rank 1 or more, in row order. They need not be whole rows.
    pub fn write(&mut self, values: &InputArray<'_>) -> Result<()> {
        let mut write = || {
            ensure!(
                values.count() <= self.missing,
                OutOfRange,
                "{} values were given, but only {} are missing",
                values.count(),
                self.missing
            );
            let Some(mut sink) = self.sink.take() else {
                ensure!(self.missing == 0, Closed, "an earlier write failed");
                return Ok(());
            };
            if let Err(error) = self.pass_on(&mut sink, values) {
                sink.abort();
                return Err(error);
            }
            if values.count() == self.missing {
                sink.complete()?;
            } else {
                self.sink = Some(sink);
            }
            self.missing -= values.count();
            Ok(())
        };
        write().map_err(|error| error.in_object(&self.path).in_file(&self.name))
    }

    fn pass_on(&mut self, sink: &mut Sink, values: &InputArray<'_>) -> Result<()> {
        if let Sink::Writer { dataset, .. } = sink
            && self.held.is_empty()
            && values.shape()[1..] == [self.cols]
        {
            return dataset.append(values);
        }
        if values.count() == 0 {
            return Ok(());
        }
        let step = (STEP / (values.count() / values.shape()[0])).max(1);
        for start in (0..values.shape()[0]).step_by(step as usize) {
            let (part, used) = (values.rows(start..values.shape()[0].min(start + step)), self.held.len());
            reserve(&mut self.held, 8 * part.count())?;
            self.held.resize(used + 8 * part.count() as usize, 0);
            gather_all(&part, ElementType::Float64, &mut self.held[used..])?;
            let passed = match sink {
                Sink::Direct(stream) => stream.write_all(&self.held).map(|()| self.held.len())?,
                Sink::Writer { dataset, .. } => {
                    let shape = [self.held.len() as u64 / 8 / self.cols, self.cols];
                    dataset.append(&InputArray::new(
                        &Borrowed::of_bytes(&self.held, 8),
                        ElementType::Float64,
                        &shape,
                        Order::Rows,
                    ))?;
                    (8 * shape[0] * shape[1]) as usize
                }
            };
            self.held.drain(..passed);
        }
        Ok(())
    }

    /// Gives up on a file that is not complete.
    pub fn abort(mut self) {
        if let Some(sink) = self.sink.take() {
            sink.abort();
        }
    }
}

impl Sink {
    fn complete(self) -> Result<()> {
        match self {
            Self::Direct(mut stream) => Ok(stream.flush()?),
            Self::Writer { writer, .. } => writer.commit(),
        }
    }

    fn abort(self) {
        if let Self::Writer { writer, .. } = self {
            writer.abort();
        }
    }
}
