//! Writes and deletes attributes.

use super::attribute_value::Elements;
use super::tree::AttributesOf;
use super::value_encoder::storable;
use super::{AttributeValue, ValueEncoder, Writer, scales};
use crate::error::{Result, ensure};
use crate::format::attribute::AttributeMessage;
use crate::format::dataspace::Dataspace;
use crate::format::datatype::Datatype;
use crate::format::global_heap::NewGlobalHeap;
use crate::format::object_header::{Message, kind};
use crate::format::reference::Maker;
use crate::matrix::conventions::Attributes;
use crate::object::Value;
use crate::pipeline::Output;
use crate::storage::memory::zeroed;

impl Writer {
    /// Sets an attribute of the object at `path`, which may be one that the file had, in place of any of that name.
    ///
    /// ```
    /// use h5matrix::ndarray::array;
    /// use h5matrix::{WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("out.h5");
    /// let mut out = Writer::create(&path)?;
    /// out.write("/X", &array![[1.0, 2.0]], &WriteOptions::default())?;
    /// out.attribute("/X", "units", ["m", "kg"])?;
    /// out.attribute("/X", "rotation", array![[0, -1], [1, 0]])?;
    /// out.attribute("/", "seed", 7u64)?;
    /// out.commit()?;
    /// let x = h5matrix::File::open(&path)?.dataset("/X")?;
    /// assert_eq!(x.attribute("units")?.read_strings()?, ["m", "kg"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn attribute(&mut self, path: &str, name: &str, value: impl Into<AttributeValue>) -> Result<()> {
        let value = value.into();
        self.change(path, |writer, output| {
            let node = writer.tree.find(path)?;
            let message = writer
                .encoder(output)
                .attribute(name, value)
                .map_err(|error| error.within(format_args!("attribute {name:?}")))?;
            writer.tree.set_attribute(node, message);
            Ok(())
        })
    }

    /// Removes an attribute from the object at `path`. Without its `DIMENSION_LIST`, a dataset is detached from its
    /// dimension scales. The attributes that make a scale one are refused while it is in use, and so are those that
    /// anndata needs.
    pub fn delete_attribute(&mut self, path: &str, name: &str) -> Result<()> {
        self.alter(path, |writer, output| {
            let node = writer.tree.find(path)?;
            ensure!(AttributesOf(&writer.tree, node).has(name)?, NotFound, "no attribute {name:?}");
            writer.check_anndata_attribute(output, path, node, name)?;
            scales::prepare_attribute_deletion(&mut writer.tree, node, name)?;
            writer.tree.change_attribute(node, name.to_owned().into(), None);
            Ok(())
        })
    }
}

/// For a value that holds no reference.
pub(super) fn encode_attribute(
    heap: &mut NewGlobalHeap,
    output: &Output,
    name: &str,
    value: AttributeValue,
) -> Result<AttributeMessage> {
    ValueEncoder { heap, diverted: None, output, maker: Maker::default() }.attribute(name, value)
}

impl ValueEncoder<'_> {
    fn attribute(&mut self, name: &str, value: AttributeValue) -> Result<AttributeMessage> {
        ensure!(
            !name.is_empty() && !name.contains('\0'),
            InvalidArgument,
            "a name cannot be empty or hold a zero byte"
        );
        value.check()?;
        let (sizes, mut space) = (self.output.sizes, Dataspace::fixed(&value.shape));
        let (datatype, data) = match value.elements {
            Elements::Numbers(kind, bytes) => (Datatype::of(kind), bytes),
            Elements::Values(datatype, values) => {
                let datatype = storable(&datatype, sizes)?;
                let data = self.elements(&datatype, &value.shape, &values)?;
                (datatype, data)
            }
            Elements::Null(datatype) => {
                space.is_null = true;
                (storable(&datatype, sizes)?, Vec::new())
            }
        };
        let datatype = Message::new(kind::DATATYPE, 0, datatype.encode(sizes));
        AttributeMessage::new(name.to_owned().into(), false, datatype, space.encode(sizes)?, &data)
    }

    fn elements(&mut self, datatype: &Datatype, shape: &[u64], values: &[Value]) -> Result<Vec<u8>> {
        let mut data = zeroed((values.len() as u64).saturating_mul(datatype.size() as u64))?;
        self.values(datatype, (shape, 0), values, &mut data).map(|()| data)
    }
}
