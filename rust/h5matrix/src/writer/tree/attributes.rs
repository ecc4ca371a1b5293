//! Shows the conventions the attributes that an object will have.

use super::Tree;
use crate::element::{Conversion, NumberLayout, Transform};
use crate::error::{Result, error};
use crate::format::attribute::{AttributeMessage, attributes};
use crate::format::dataspace::Dataspace;
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::global_heap::HeapId;
use crate::format::{text, until_zero};
use crate::matrix::conventions::Attributes;
use crate::matrix::{Scalar, widest};
use crate::object::strings;
use crate::storage::memory::zeroed;

/// The strings that a writer was given can be read only after `Writer::read_back`.
pub(in crate::writer) struct AttributesOf<'a>(pub &'a Tree, pub usize);

impl AttributesOf<'_> {
    pub(in crate::writer) fn find(&self, name: &str) -> Result<Option<AttributeMessage>> {
        let node = &self.0.nodes[self.1];
        match (node.attributes.get(name.as_bytes()), node.header()) {
            (Some((_, given)), _) => Ok(given.clone()),
            (None, Some(header)) => Ok(attributes(self.0.file()?, header, Some(name.as_bytes()))?.pop()),
            (None, None) => Ok(None),
        }
    }

    pub(in crate::writer) fn content(&self, name: &str) -> Result<Option<(Datatype, Dataspace, bytes::Bytes)>> {
        let content = self.find(name)?.map(|attribute| attribute.content(self.0.file()?)).transpose();
        content.map_err(|error| error.within(format_args!("attribute {name:?}")))
    }

    /// The strings of an attribute that must exist. An empty list may be of any type.
    pub(in crate::writer) fn texts(&self, name: &str) -> Result<Vec<String>> {
        match self.content(name)?.ok_or_else(|| error!(NotFound, "no attribute {name:?}"))? {
            (_, space, _) if space.count() == 0 => Ok(Vec::new()),
            (datatype, _, data) => strings(self.0.file()?, &datatype, &data),
        }
    }
}

impl Attributes for AttributesOf<'_> {
    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.find(name)?.is_some())
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        let Some((datatype, _, data)) = self.content(name)?.filter(|(_, space, _)| space.count() == 1) else {
            return Ok(None);
        };
        let bytes = match datatype.type_class() {
            TypeClass::FixedString(_) => data,
            TypeClass::VariableString(_) => match HeapId::of_element(self.0.file()?, &data)? {
                Some((id, length)) => id.read(self.0.file()?).map(|all| all.slice(..all.len().min(length as usize)))?,
                None => Default::default(),
            },
            _ => return Ok(None),
        };
        Ok(Some(text(until_zero(&bytes)).trim_end_matches(' ').into()))
    }

    fn numbers(&self, name: &str) -> Result<Option<(Vec<Scalar>, NumberLayout)>> {
        let Some((datatype, space, data)) = self.content(name)? else { return Ok(None) };
        let Some(number) = datatype.number().filter(|number| number.size == datatype.size()) else { return Ok(None) };
        let (wide, mut words) = (widest(number), zeroed::<u64>(space.count())?);
        Conversion::new(number, wide)?.apply(&data, bytemuck::cast_slice_mut(&mut words))?;
        Ok(Some((words.into_iter().map(|word| Scalar::from_bits(word, wide)).collect(), number)))
    }
}
