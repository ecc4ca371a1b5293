//! Copies an object, and everything below it, from a file to the one being written.

mod elements;
mod layout;
mod ledger;
mod objects;
mod options;
mod placeholders;
mod rechunk;
mod root;
mod survey;
mod translation;

pub(super) use self::ledger::{Ledger, Original, Provenance};
use self::objects::Copier;
pub(crate) use self::options::{CopyOptions, NewStorage};
pub(super) use self::placeholders::replace_placeholders;
pub(super) use self::translation::fitted;
use super::Writer;
use super::tree::{Member, New, names};
use crate::error::{Result, ensure};
use crate::format::Container;
use crate::format::link::Target;
use crate::matrix::conventions::names::{beside, companion, is_beside};
use crate::object::Object;
use crate::pipeline::Output;
use crate::storage::{Identity, Medium};

impl Writer {
    /// Copies a dataset, a committed type, or a group with everything below it, to `path`, making the groups above
    /// that. The source may be in the file that is being added to. A group that is copied to `/` gives its members and
    /// attributes to the root, so copying `/` to `/` of a new file copies the whole file, with its user block.
    ///
    /// Attributes, layout and filters are kept, and chunks are not recompressed unless they hold variable-length
    /// values or references. What is shared within the source stays shared. Soft and external links are copied, not
    /// followed. If this fails, nothing is added and the writer can still be used.
    ///
    /// A reference to an object within the source leads to that object's copy. Within one file, any other keeps its
    /// target. From another file, it leads to the copy that this writer makes of its target, before or after this
    /// call. If there is none, the commit makes it null, or drops it if it attaches a dimension scale, and warns
    /// through the `log` crate. A dataset `X` brings the names `X_row_names` and `X_col_names` that are attached to it.
    ///
    /// ```
    /// use h5matrix::{File, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("runs.h5");
    /// # let mut out = Writer::create(&path)?;
    /// # out.write("/latest/loss", &[0.9, 0.4], &Default::default())?;
    /// # out.commit()?;
    /// let mut out = Writer::append(&path)?;
    /// out.copy(&File::open(&path)?.object("/latest")?, "/archive/monday")?;
    /// out.commit()?;
    /// assert_eq!(File::open(&path)?.dataset("/archive/monday/loss")?.shape(), [2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn copy(&mut self, source: &Object, path: &str) -> Result<()> {
        if is_root(path) {
            return self.copy_to_root(source, &CopyOptions::default());
        }
        let mut vectors = [companion(source, 0)?, companion(source, 1)?];
        if vectors.iter().any(Option::is_some) && self.objection_to_names(path)?.is_some() {
            vectors = [None, None];
        }
        self.atomically(|writer| {
            if writer.replaces {
                writer.delete_names(path)?;
            }
            writer.copy_object(source, path)?;
            let call = writer.ledger.calls.saturating_sub(1);
            for (axis, vector) in vectors.iter().enumerate() {
                let Some(vector) = vector else { continue };
                let (original, copy) = writer.copy_object(vector, &beside(path, axis))?;
                writer.ledger.brought.insert((call, original), copy);
            }
            Ok(())
        })
    }

    /// Gives the address of the copy. Names that their dataset has brought along are not copied again, so that a
    /// caller can copy the members of a group one by one.
    fn copy_object(&mut self, source: &Object, path: &str) -> Result<(Original, u64)> {
        self.change(path, |writer, output| {
            let original = Original { file: writer.other_file(output, source)?, address: source.address() };
            if is_beside(path)
                && let Ok((_, _, Member::Link(Target::Hard(address)))) = writer.tree.link_at(path)
                && writer.ledger.with_dimensions.get(&address).is_some_and(|copy| copy.original == original)
            {
                return Ok((original, address));
            }
            writer.tree.vacancy(path, writer.replaces)?;
            writer.tree.check_unpromised(path)?;
            let address = writer.copier(output, source, path)?.run()?;
            writer.tree.insert(path, writer.replaces, New::Link(Target::Hard(address))).map(|()| (original, address))
        })
    }

    /// Whether the group that would hold `path` exists.
    pub(crate) fn has_parent(&mut self, path: &str) -> Result<bool> {
        self.change(path, |writer, _| Ok(is_root(path) || writer.tree.vacancy(path, true)?.1.len() == 1))
    }

    /// Lets the attributes of `node` be read, with the strings that this writer has given it.
    pub(super) fn read_back(&mut self, node: usize, output: &Output) -> Result<()> {
        if self.tree.nodes[node].attributes.is_empty() { self.read_copies_back(output) } else { self.show_heap(output) }
    }

    /// Lets the attributes of this writer's copies be read.
    pub(super) fn read_copies_back(&mut self, output: &Output) -> Result<()> {
        if self.ledger.is_empty() { Ok(()) } else { self.show_heap(output) }
    }

    pub(super) fn show_heap(&mut self, mut output: &Output) -> Result<()> {
        self.heap.flush(&mut output)?;
        // A collection is cached once it is read, so it gets no more.
        self.heap = Default::default();
        self.open_for_reading(output)?.medium.measure().map(drop)
    }

    /// The file being written, from which copies are read back.
    pub(super) fn open_for_reading(&mut self, output: &Output) -> Result<&Container> {
        match &mut self.tree.file {
            Some(own) => Ok(own),
            none => Ok(none.insert(Container::unfinished(Medium::local(output.file.clone())?, output.base).into())),
        }
    }

    fn copier<'a>(&'a mut self, output: &'a Output, source: &'a Object, path: &'a str) -> Result<Copier<'a>> {
        let other_file = self.other_file(output, source)?;
        Copier::new(source, other_file, path, output, &mut self.heap, &mut self.ledger)
    }

    /// The file that `source` lies in, unless it is the one being written.
    fn other_file(&mut self, output: &Output, source: &Object) -> Result<Option<Identity>> {
        ensure!(output.gap().is_empty(), Unsupported, "nothing can be copied into a file that is joined from parts");
        let own = self.open_for_reading(output)?.medium.identity()?;
        let identity = source.container().medium.identity()?;
        Ok((!identity.is_same_file(own)).then_some(identity))
    }
}

/// An empty path is more likely a mistake than the root.
fn is_root(path: &str) -> bool {
    path.starts_with('/') && names(path).is_empty()
}
