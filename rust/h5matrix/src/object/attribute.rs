//! The small named values that any object can carry.

use bytes::Bytes;
use ndarray::{Array, Dimension};

use super::dataset::numbers_in;
use super::strings::{check_strings, strings};
use super::value::Decoder;
use super::{Object, Value, list_names, zeroed_array};
use crate::element::{Conversion, Element, Transform};
use crate::error::{Error, Result, error};
use crate::format::attribute::{AttributeMessage, attributes};
use crate::format::dataspace::Dataspace;
use crate::format::datatype::Datatype;
use crate::format::text;

/// A small named array on a group, dataset or committed type.
#[derive(Clone, Debug)]
pub struct Attribute {
    owner: Object,
    name: String,
    datatype: Datatype,
    pub(crate) space: Dataspace,
    pub(crate) data: Bytes,
}

impl Object {
    /// Every attribute by name, in the byte order of the names. One that cannot be read does not hide the others.
    pub fn attributes(&self) -> Result<Vec<(String, Result<Attribute>)>> {
        let mut messages = attributes(self.container(), &self.header, None).map_err(|error| self.blame(error))?;
        messages.sort_by(|a, b| a.name.cmp(&b.name));
        let meter = self.container().meter("the attributes");
        let open = |message: &AttributeMessage| {
            let attribute = Attribute::new(self, message);
            let datatype = attribute.as_ref().map_or(0, |attribute| attribute.datatype.weight());
            let weight = datatype + self.path().len() + 6 * message.name.len() + 2 * size_of::<Attribute>();
            meter.allocate(weight).map_err(|error| self.blame(error))?;
            Ok((text(&message.name), attribute))
        };
        messages.iter().map(open).collect()
    }

    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Result<Attribute> {
        if let Some(attribute) = self.find_attribute(name)? {
            return Ok(attribute);
        }
        let mut all = self.attributes()?;
        // A name that is not UTF-8 is found only by the spelling that the listing gives it.
        if let Some(index) = all.iter().position(|(listed, _)| listed == name) {
            return all.swap_remove(index).1;
        }
        let others = if all.is_empty() { "none".into() } else { list_names(all.iter().map(|(name, _)| name)) };
        Err(self.blame(error!(NotFound, "no attribute {name:?}; it has {others}")))
    }

    /// The attribute of this name, if there is one.
    pub fn find_attribute(&self, name: &str) -> Result<Option<Attribute>> {
        let found = self.header.find_attribute(self.container(), name.as_bytes()).map_err(|error| self.blame(error))?;
        found.map(|message| Attribute::new(self, &message)).transpose()
    }
}

fn blame(owner: &Object, name: &str, error: Error) -> Error {
    owner.blame(error.within(format_args!("attribute {name:?}")))
}

impl Attribute {
    fn new(owner: &Object, message: &AttributeMessage) -> Result<Self> {
        let name = text(&message.name);
        let (datatype, space, data) = message.content(owner.container()).map_err(|error| blame(owner, &name, error))?;
        Ok(Self { owner: owner.clone(), name, datatype, space, data })
    }

    /// The attribute's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of the elements.
    pub fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    /// The extent of each axis. It is empty for a scalar, and for a [null](Attribute::is_null) attribute.
    pub fn shape(&self) -> &[u64] {
        &self.space.shape
    }

    /// Whether the attribute has no shape and no element. It reads as an empty vector.
    pub fn is_null(&self) -> bool {
        self.space.is_null
    }

    /// Reads numbers, as [`Dataset::read`](crate::Dataset::read) does.
    pub fn read<T: Element, D: Dimension>(&self) -> Result<Array<T, D>> {
        self.blamed(|| {
            let (number, inner_axes) = numbers_in(&self.datatype)?;
            let mut array =
                zeroed_array::<T, D>(&[if self.is_null() { &[0] } else { self.shape() }, &inner_axes].concat())?;
            // SAFETY: the array is new, so its elements are consecutive. A conversion to `T::TYPE` writes only
            // valid values of `T`.
            let bytes =
                unsafe { std::slice::from_raw_parts_mut(array.as_mut_ptr().cast(), array.len() * size_of::<T>()) };
            Conversion::new(number, T::TYPE)?.apply(&self.data, bytes).map(|()| array)
        })
    }

    /// Reads strings, flat and in row order.
    pub fn read_strings(&self) -> Result<Vec<String>> {
        self.blamed(|| {
            check_strings(&self.datatype).and_then(|()| strings(self.owner.container(), &self.datatype, &self.data))
        })
    }

    /// Reads elements of any type, flat and in row order.
    pub fn read_values(&self) -> Result<Vec<Value>> {
        self.values(false)
    }

    /// As [`Attribute::read_values`], but with the bytes of what a value would change, like
    /// [`Dataset::exact_values`](crate::Dataset::exact_values).
    pub fn read_exact_values(&self) -> Result<Vec<Value>> {
        self.values(true)
    }

    fn values(&self, is_exact: bool) -> Result<Vec<Value>> {
        self.blamed(|| Decoder::new(self.owner.file(), is_exact).elements(&self.datatype, &self.data))
    }

    fn blamed<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        read().map_err(|error| blame(&self.owner, &self.name, error))
    }
}
