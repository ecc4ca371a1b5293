//! At a commit, writes what the open datasets still hold, and tells the tree what becomes of them.

use std::sync::Arc;

use super::OpenDataset;
use super::merge::Merger;
use super::overwrite::{Overwriting, piece_shape};
use crate::error::Result;
use crate::format::change::Revision;
use crate::format::chunk_index::{Chunk, keep_latest};
use crate::format::data_layout::DataLayout;
use crate::format::global_heap::HeapStream;
use crate::format::{Container, Description};
use crate::pipeline::Output;
use crate::pipeline::parallel::lock;
use crate::writer::Writer;
use crate::writer::commit::FreeSpace;
use crate::writer::tree::Body;

/// What a dataset gains in one commit.
pub(in crate::writer) struct Progress {
    /// The dataset as it will be, apart from its chunk index.
    pub description: Description,
    /// Sorted by number.
    pub chunks: Vec<Chunk>,
    pub revision: Revision,
}

impl OpenDataset {
    /// `stored` is what the file has of the dataset, unless it is new.
    fn settle(
        &self,
        output: &Output,
        stored: Option<(&Container, &Description)>,
        free: &mut FreeSpace,
        is_last: bool,
    ) -> Result<Progress> {
        let (mut description, is_complete) = (self.description.clone(), is_last && stored.is_none());
        std::mem::take(&mut *lock(&self.heap)).flush(&mut { output })?;
        lock(&self.diverted).as_mut().map_or(Ok(()), HeapStream::finish)?;
        let mut has_stream = false;
        if let Some(stream) = &mut *lock(&self.stream) {
            self.finish_stream(&mut description, output, stream, (is_last, is_complete))?;
            has_stream = true;
        }
        let (mut chunks, patches) =
            (std::mem::take(&mut lock(&self.written).chunks), std::mem::take(&mut *lock(&self.patches)));
        keep_latest(&mut chunks);
        let mut progress = Progress { description: description.clone(), chunks, revision: Revision::default() };
        match (&description.layout, stored.map(|(_, stored)| &stored.layout)) {
            (DataLayout::Chunked(layout), _) => {
                let (space, committed_rows) = (&description.space, self.committed_rows());
                let is_growing = has_stream && !is_complete && space.max_shape[0] != Some(space.shape[0]);
                let (description, patches, encoding) = (&description, &patches, self.encoding());
                let merger = Merger { output, description, layout, patches, encoding, committed_rows, is_growing };
                if stored.is_some() || !patches.is_empty() {
                    merger.run(stored, free, &mut progress)?;
                }
                progress.chunks.retain(|chunk| chunk.length > 0);
            }
            (_, Some(DataLayout::Compact(old))) => {
                let mut elements = old.to_vec();
                patches.of(0, &piece_shape(&description), self.element_size()).apply(0, &mut elements)?;
                progress.description.layout = DataLayout::Compact(elements.into());
            }
            (&DataLayout::Contiguous { address: Some(address), .. }, _) if !patches.is_empty() => {
                let piece_shape = piece_shape(&self.description);
                Overwriting { description, address, piece_shape, patches }.revise(output, &mut progress.revision)?;
            }
            _ => {}
        }
        Ok(progress)
    }
}

impl Writer {
    /// Whether a commit has anything to do.
    pub(in crate::writer) fn has_changes(&self, is_last: bool) -> bool {
        !self.tree.is_empty()
            || self.open.values().any(|dataset| dataset.is_changed() || is_last && dataset.lacks_rows())
    }

    /// Gives each open dataset that the commit has a part in, with its node.
    pub(in crate::writer) fn settle_datasets(
        &mut self,
        output: &Output,
        free: &mut FreeSpace,
        is_last: bool,
    ) -> Result<Vec<(usize, Arc<OpenDataset>)>> {
        let mut settled = Vec::new();
        for (number, node) in self.tree.nodes.iter_mut().enumerate() {
            let Body::Open(dataset) = &node.body else { continue };
            let progress = dataset.settle(output, None, free, is_last).map_err(|error| dataset.blame(error))?;
            settled.push((number, Arc::clone(dataset)));
            node.body = Body::Complete { description: progress.description.into(), unindexed: progress.chunks };
        }
        for (address, dataset) in std::mem::take(&mut self.open) {
            if self.tree.by_address.get(&address).is_some_and(|&node| self.tree.nodes[node].is_orphan()) {
                dataset.close();
            } else if dataset.is_changed() || is_last && dataset.lacks_rows() {
                let number = self.tree.load(address)?;
                let (file, Some(header)) = (self.tree.file()?, self.tree.nodes[number].header()) else { continue };
                let settle =
                    || dataset.settle(output, Some((file, &Description::decode(file, header)?)), free, is_last);
                let progress = { settle }().map_err(|error| dataset.blame(error))?;
                let node = &mut self.tree.nodes[number];
                (node.progress, node.path) = (Some(progress.into()), Some(dataset.path.clone()));
                settled.push((number, dataset));
            } else if Arc::strong_count(&dataset) > 1 || dataset.lacks_rows() {
                self.open.insert(address, dataset);
            }
        }
        Ok(settled)
    }

    /// After a checkpoint, keeps the datasets open that can still be given elements.
    pub(in crate::writer) fn go_on_with_datasets(&mut self, settled: Vec<(usize, Arc<OpenDataset>)>) {
        for (node, dataset) in settled {
            dataset.mark_committed();
            if Arc::strong_count(&dataset) > 1 || dataset.lacks_rows() {
                self.open.extend(self.tree.nodes[node].address.get().map(|address| (address, dataset)));
            }
        }
    }
}
