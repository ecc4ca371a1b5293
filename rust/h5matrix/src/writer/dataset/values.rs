//! Writes whole datasets of any type, and committed types.

use super::{ElementDraft, describe};
use crate::error::Result;
use crate::format::datatype::Datatype;
use crate::object::Value;
use crate::pipeline::Output;
use crate::storage::memory::reserve;
use crate::writer::tree::{Body, New};
use crate::writer::value_encoder::{at_element, storable};
use crate::writer::{WriteOptions, Writer};

impl Writer {
    /// Writes a dataset of any type from its elements, flat and in row order. An empty `shape` is a scalar. The values
    /// are taken as they come, so memory stays bounded. If one does not fit, the error says which, the dataset is left
    /// out, and the writer can still be used.
    ///
    /// ```
    /// use h5matrix::{Datatype, ElementType, Value, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("out.h5");
    /// let sample = Datatype::compound([("name", Datatype::string()), ("mass", Datatype::of(ElementType::Float32))])?;
    /// let samples = (0..3).map(|n| Value::compound([("name", format!("s{n}").into()), ("mass", 0.5.into())]));
    /// let mut out = Writer::create(&path)?;
    /// out.write_values("/samples", &sample, &[3], samples, &WriteOptions::default())?;
    /// out.commit()?;
    /// assert_eq!(h5matrix::File::open(&path)?.dataset("/samples")?.datatype(), &sample);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_values(
        &mut self,
        path: &str,
        datatype: &Datatype,
        shape: &[u64],
        values: impl IntoIterator<Item = impl Into<Value>>,
        options: &WriteOptions,
    ) -> Result<()> {
        let mut draft = ElementDraft::new(self, path, datatype, shape, options)?;
        draft.add(self, values).and_then(|()| draft.finish(self))
    }

    /// Writes a vector of variable-length UTF-8 strings, such as the names of rows. A string cannot hold a zero
    /// byte. HDF5 keeps the text outside the dataset, so filters compress only the pointers to it.
    pub fn write_strings(
        &mut self,
        path: &str,
        strings: impl IntoIterator<Item = impl AsRef<str>>,
        options: &WriteOptions,
    ) -> Result<()> {
        self.check_path(path, options)?;
        // The shape is known only once the text is on the heap.
        let (datatype, elements) = self.change(path, |writer, output| {
            let (datatype, mut elements) = (Datatype::of_strings(output.sizes), Vec::new());
            for (index, text) in (0..).zip(strings) {
                let start = elements.len();
                reserve(&mut elements, datatype.size() as u64)?;
                elements.resize(start + datatype.size(), 0);
                let encoded = writer.encoder(output).string(&datatype, text.as_ref(), &mut elements[start..]);
                encoded.map_err(|error| at_element(&[index + 1], index, error))?;
            }
            Ok((datatype, elements))
        })?;
        let count = (elements.len() / datatype.size()) as u64;
        let mut draft = ElementDraft::new(self, path, &datatype, &[count], options)?;
        for part in elements.chunks(datatype.size() << 16) {
            draft.add_encoded(self, (part.len() / datatype.size()) as u64, |_, out| {
                out.copy_from_slice(part);
                Ok(())
            })?;
        }
        draft.finish(self)
    }

    /// Writes a dataset that has a type but no shape and no element, which is h5py's `Empty`.
    pub fn write_null(&mut self, path: &str, datatype: &Datatype) -> Result<()> {
        self.add_body(path, |output| {
            let mut description = describe(storable(datatype, output.sizes)?, &[], false, &WriteOptions::default())?;
            description.space.is_null = true;
            Ok(Body::Complete { description: description.into(), unindexed: Vec::new() })
        })
    }

    /// Gives a type a name in the file, which makes it a committed type. Datasets and attributes that are written with
    /// it have an equal type of their own.
    pub fn write_datatype(&mut self, path: &str, datatype: &Datatype) -> Result<()> {
        self.add_body(path, |output| storable(datatype, output.sizes).map(Body::Datatype))
    }

    fn add_body(&mut self, path: &str, body: impl FnOnce(&Output) -> Result<Body>) -> Result<()> {
        self.change(path, |writer, output| writer.tree.insert(path, writer.replaces, New::Object(body(output)?)))
    }
}
