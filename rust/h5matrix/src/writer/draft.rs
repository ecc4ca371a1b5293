//! A dataset is written as a draft that nothing leads to, and then linked. A call that fails before it links its
//! drafts therefore adds nothing to the file, and leaves the writer usable.

use std::sync::Arc;

use super::blueprint::Blueprint;
use super::slot::Filling;
use super::tree::{Body, New};
use super::{Slot, WriteOptions, Writer};
use crate::element::ElementType;
use crate::error::Result;
use crate::pipeline::Block;

impl Writer {
    /// Refuses a path or options that no values could make right, so that none are read in vain.
    pub(super) fn check_request(&mut self, path: &str, shape: &[u64], options: &WriteOptions) -> Result<()> {
        self.check_path(path, options)?;
        // Packing may not have chosen the type yet, and the narrowest allows the most.
        Blueprint::new(ElementType::UInt8, shape, false, options).map(drop).map_err(|error| self.blame(path, error))
    }

    pub(super) fn check_path(&mut self, path: &str, options: &WriteOptions) -> Result<()> {
        self.change(path, |writer, _| writer.tree.vacancy(path, options.replace || writer.replaces).map(drop))
    }

    /// Starts a dataset that errors call `path`, and writes `whole` to it if that is given.
    pub(super) fn draft(
        &mut self,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        filling: Filling,
        options: &WriteOptions,
        whole: Option<&Block<'_>>,
    ) -> Result<Arc<Slot>> {
        let is_open_ended = filling == Filling::OpenEndedRows;
        let options = &self.options_at(path, shape, is_open_ended, options);
        self.change(path, |writer, output| {
            let mut blueprint = Blueprint::new(kind, shape, is_open_ended, options)?;
            // A shape that this file's lengths cannot hold would otherwise fail the commit.
            blueprint.space.encode(output.sizes)?;
            blueprint.allocate(output)?;
            let slot = Arc::new(Slot::new(&writer.shared, path, blueprint.clone(), filling));
            if let Some(block) = whole {
                slot.write(&blueprint, output, &vec![0; shape.len()], block)?;
            }
            Ok(slot)
        })
    }

    /// Makes a draft the dataset at `path`.
    pub(super) fn link_draft(&mut self, path: &str, draft: &Arc<Slot>, options: &WriteOptions) -> Result<()> {
        let dataset = New::Object(Body::Dataset(Arc::clone(draft)));
        self.change(path, |writer, _| writer.tree.insert(path, options.replace || writer.replaces, dataset))
    }
}
