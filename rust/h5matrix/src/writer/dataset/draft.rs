//! A dataset is written as a draft that nothing leads to, and then linked. A call that fails before it links its
//! drafts therefore adds nothing to the file, and leaves the writer usable.

use std::sync::Arc;

use super::open::row_count;
use super::tiles::Given;
use super::{Filling, OpenDataset, describe, stored_number};
use crate::element::ElementType;
use crate::error::{Result, ensure};
use crate::format::datatype::Datatype;
use crate::format::object_header::MAX_MESSAGE;
use crate::object::Value;
use crate::pipeline::{InputArray, Output};
use crate::writer::tree::{Body, New};
use crate::writer::value_encoder::storable;
use crate::writer::{WriteOptions, Writer, scales};

/// The message has eight bytes before the value.
const LARGEST_FILL_VALUE: usize = MAX_MESSAGE - 8;

impl Writer {
    /// Refuses a path or options that no values could make right, so that none are read in vain.
    pub(in crate::writer) fn check_request(&mut self, path: &str, shape: &[u64], options: &WriteOptions) -> Result<()> {
        self.check_path(path, options)?;
        // Packing may not have chosen the type yet, and the narrowest allows the most.
        let narrowest = Datatype::of(options.stored_as.unwrap_or(ElementType::UInt8));
        describe(narrowest, shape, false, options).map(drop).map_err(|error| self.blame(path, error))
    }

    pub(crate) fn check_path(&mut self, path: &str, options: &WriteOptions) -> Result<()> {
        self.change(path, |writer, _| writer.tree.vacancy(path, options.replace || writer.replaces).map(drop))
    }

    /// Starts a dataset that errors call `path`, and writes `whole` to it if that is given.
    pub(in crate::writer) fn draft(
        &mut self,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        filling: Filling,
        options: &WriteOptions,
        whole: Option<&InputArray<'_>>,
    ) -> Result<Arc<OpenDataset>> {
        let datatype = options.datatype_for(kind);
        stored_number(&datatype).map_err(|error| self.blame(path, error))?;
        let dataset = self.draft_of(path, &datatype, shape, whole.map_or(filling, |_| Filling::Whole), options)?;
        if let Some(array) = whole {
            self.change(path, |_, output| {
                let transform = dataset.storing_in_draft(array)?;
                let whole = Given(array.clone(), &*transform);
                dataset.put(&dataset.description, output, &vec![0; shape.len()], &whole, Some(row_count(shape)))
            })?;
        }
        Ok(dataset)
    }

    /// Starts a dataset of any type that errors call `path`.
    pub(super) fn draft_of(
        &mut self,
        path: &str,
        datatype: &Datatype,
        shape: &[u64],
        filling: Filling,
        options: &WriteOptions,
    ) -> Result<Arc<OpenDataset>> {
        let is_open_ended = filling == Filling::OpenEndedRows;
        let options = &self.options_at(path, shape, is_open_ended, options);
        self.change(path, |writer, output| {
            let mut description = describe(storable(datatype, output.sizes)?, shape, is_open_ended, options)?;
            if let Some(value) = &options.fill_value {
                let fill = writer.encode_fill_value(output, &description.datatype, value);
                description.fill = fill.map_err(|error| error.within("the fill value"))?;
            }
            OpenDataset::new(&writer.shared, output, path, description, filling, options).map(Arc::new)
        })
    }

    fn encode_fill_value(&mut self, output: &Output, datatype: &Datatype, value: &Value) -> Result<Option<Vec<u8>>> {
        ensure!(datatype.size() <= LARGEST_FILL_VALUE, TooLarge, "it exceeds the 64 KiB that a header can hold");
        let mut element = vec![0; datatype.size()];
        self.encoder(output).value(datatype, value, &mut element)?;
        Ok(element.iter().any(|&byte| byte != 0).then_some(element))
    }

    /// The options with the unlimited axes of a netCDF variable or dimension that is replaced, unless they say otherwise.
    pub(super) fn options_at(
        &mut self,
        path: &str,
        shape: &[u64],
        is_open_ended: bool,
        options: &WriteOptions,
    ) -> WriteOptions {
        let inherits = (options.replace || self.replaces) && options.max_shape.is_none();
        match inherits.then(|| scales::unlimited_axes(&mut self.tree, path)).flatten() {
            Some(mut is_unlimited) if is_unlimited.len() == shape.len() && is_unlimited.contains(&true) => {
                is_unlimited[0] |= is_open_ended;
                let most =
                    shape.iter().zip(is_unlimited).map(|(&extent, is_unlimited)| (!is_unlimited).then_some(extent));
                options.clone().max_shape(&Vec::from_iter(most))
            }
            _ => options.clone(),
        }
    }

    /// Makes a draft the dataset at `path`.
    pub(in crate::writer) fn link_draft(
        &mut self,
        path: &str,
        draft: &Arc<OpenDataset>,
        options: &WriteOptions,
    ) -> Result<()> {
        let dataset = New::Object(Body::Open(Arc::clone(draft)));
        self.change(path, |writer, _| writer.tree.insert(path, options.replace || writer.replaces, dataset))
    }
}
