//! Writes variable-length strings.

use super::describe::{allocate, describe};
use crate::element::Identity;
use crate::error::{Result, ensure};
use crate::format::Space;
use crate::format::datatype::Datatype;
use crate::format::global_heap::NewGlobalHeap;
use crate::pipeline::{self, Borrowed, Encoding, Order, Output, Strided};
use crate::writer::tree::{Body, New};
use crate::writer::{WriteOptions, Writer};

impl Writer {
    /// Writes a vector of variable-length UTF-8 strings, such as the names of rows. A string cannot hold a zero
    /// byte. HDF5 keeps the text outside the dataset, so filters compress only the pointers to it.
    pub fn write_strings(
        &mut self,
        path: &str,
        strings: impl IntoIterator<Item = impl AsRef<str>>,
        options: &WriteOptions,
    ) -> Result<()> {
        self.change(path, |writer, mut output| {
            let replace = options.replace || writer.replaces;
            writer.tree.vacancy(path, replace)?;
            let datatype = Datatype::of_strings(output.sizes);
            let elements = store_strings(&mut writer.heap, output, strings)?;
            let length = (elements.len() / datatype.size()) as u64;
            let options = writer.options_at(path, &[length], false, options);
            let (size, mut description) = (datatype.size(), describe(datatype, &[length], false, &options)?);
            allocate(&mut description, output)?;
            let (origin, encoding) =
                (Borrowed::of_bytes(&elements, size), Encoding { skips_zeros: false, ..options.encoding() });
            let array = Strided::new(&origin, &[length], Order::Rows);
            let (chunks, ranks) =
                (pipeline::write(output, &description, &[0], &array, &Identity(size), encoding)?, output.ranks);
            description.write_index(&mut output, ranks, &chunks)?;
            let dataset = Body::Complete { description: description.into(), unindexed: Vec::new() };
            writer.tree.insert(path, replace, New::Object(dataset))
        })
    }
}

/// Puts the text on the heap, and gives the elements that point to it.
pub(in crate::writer) fn store_strings(
    heap: &mut NewGlobalHeap,
    mut output: &Output,
    strings: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<u8>> {
    let mut elements = output.encoder();
    for (index, string) in strings.into_iter().enumerate() {
        let text = string.as_ref().as_bytes();
        ensure!(!text.contains(&0), InvalidArgument, "string {index} holds a zero byte, at which HDF5 would end it");
        heap.add_sequence(&mut output, text.len() as u32, text, &mut elements)?;
    }
    Ok(elements.finish())
}
