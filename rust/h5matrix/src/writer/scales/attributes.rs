//! The attributes in which HDF5's dimension scales, and netCDF's dimensions, are recorded.

use bytes::Bytes;

use crate::element::{Conversion, ElementType, Transform};
use crate::error::Result;
use crate::format::attribute::AttributeMessage;
use crate::format::dataspace::Dataspace;
use crate::format::datatype::{Datatype, Member, Padding, ReferenceFormat, StringFormat, TypeClass};
use crate::format::global_heap::{HeapId, NewGlobalHeap};
use crate::format::object_header::{Message, kind};
use crate::format::reference::StoredReference;
use crate::format::{Container, MAX_RANK, Space, until_zero};
use crate::matrix::conventions::netcdf;
use crate::pipeline::Output;
use crate::writer::tree::Tree;

pub(super) const CLASS: &str = "CLASS";
const SCALE_CLASS: &[u8] = b"DIMENSION_SCALE";
pub(super) const NAME: &str = "NAME";
pub(super) const SCALES: &str = "DIMENSION_LIST";
pub(super) const USERS: &str = "REFERENCE_LIST";
pub(super) const ID: &str = netcdf::layout::DIMENSION_ID;
pub(super) const AXIS_IDS: &str = netcdf::layout::AXIS_IDS;
pub(super) const NAMES: [&str; 6] = [CLASS, NAME, SCALES, USERS, ID, AXIS_IDS];
/// What a null reference is decoded as. No object lies where the superblock does.
pub(super) const NOWHERE: u64 = 0;

pub(in crate::writer) fn is_about_dimensions(attribute: &AttributeMessage) -> bool {
    let is_named = |name: &str| attribute.name == name.as_bytes();
    is_named(CLASS) && until_zero(&attribute.data) == SCALE_CLASS || is_named(SCALES) || is_named(AXIS_IDS)
}

/// What one dataset's attributes say. Objects are given by their addresses.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Dimensions {
    pub is_scale: bool,
    /// A scale's own name, which is apart from its path.
    pub name: Option<Bytes>,
    /// For each axis, the scales that are attached to it.
    pub scales: Option<Vec<Vec<u64>>>,
    /// The datasets that a scale is attached to, each with its axis.
    pub users: Vec<(u64, i32)>,
    /// netCDF's number for the dimension that a scale is. It must be unique in the file.
    pub id: Option<i32>,
    /// netCDF's number for the dimension of each axis, which it trusts more than the attached scales.
    pub axis_ids: Option<Vec<i32>>,
}

impl Dimensions {
    /// What the attributes of a stored object will say.
    pub(super) fn of(tree: &Tree, node: usize) -> Self {
        match (tree.nodes[node].header(), tree.file()) {
            (Some(_), Ok(file)) => Self::decode(file, &tree.attributes(node).unwrap_or_default()),
            _ => Self::default(),
        }
    }

    pub(super) fn is_placeholder(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name.starts_with(netcdf::PLACEHOLDER.as_bytes()))
    }

    /// An attribute that has one of these names but another type is someone else's, and is passed over.
    pub(super) fn decode(file: &Container, attributes: &[AttributeMessage]) -> Self {
        let content = |name: &str| attributes.iter().find(|found| found.name == name.as_bytes())?.content(file).ok();
        let string = |name| {
            let (datatype, _, data) = content(name)?;
            matches!(datatype.type_class(), TypeClass::FixedString(_)).then(|| data.slice_ref(until_zero(&data)))
        };
        let numbers = |name| content(name).and_then(|(datatype, _, data)| integers(&datatype, &data));
        let mut found = Self {
            is_scale: string(CLASS).is_some_and(|class| class == SCALE_CLASS),
            scales: content(SCALES).and_then(|(datatype, _, data)| decode_scales(file, &datatype, &data)),
            axis_ids: numbers(AXIS_IDS).filter(|ids| ids.len() <= MAX_RANK),
            ..Self::default()
        };
        if found.is_scale {
            let users = content(USERS).and_then(|(datatype, _, data)| decode_users(file, &datatype, &data));
            (found.name, found.users) = (string(NAME), users.unwrap_or_default());
            found.id = numbers(ID).and_then(|ids| ids.first().copied());
        }
        found
    }

    /// The attributes that differ from those of `old`, by name. `None` is one to remove.
    pub(super) fn changes(
        &self,
        old: &Self,
        heap: &mut NewGlobalHeap,
        mut output: &Output,
    ) -> Result<Vec<(&'static str, Option<AttributeMessage>)>> {
        let sizes = output.sizes;
        let reference = Datatype::new(sizes.address, TypeClass::Reference(ReferenceFormat::Object));
        let int32 = Datatype::of(ElementType::Int32);
        let string = |text: &[u8]| {
            let format = StringFormat { padding: Padding::Terminated, is_utf8: false };
            (Datatype::new(text.len() + 1, TypeClass::FixedString(format)), vec![], [text, &[0]].concat())
        };
        let mut changed = Vec::new();
        if self.is_scale != old.is_scale {
            changed.push((CLASS, self.is_scale.then(|| string(SCALE_CLASS))));
        }
        if self.name != old.name {
            changed.push((NAME, self.name.as_deref().map(string)));
        }
        if self.id != old.id {
            changed.push((ID, self.id.map(|id| (int32.clone(), vec![], id.to_ne_bytes().to_vec()))));
        }
        if self.axis_ids != old.axis_ids {
            let encode = |ids: &Vec<i32>| (int32.clone(), vec![ids.len() as u64], bytemuck::cast_slice(ids).to_vec());
            changed.push((AXIS_IDS, self.axis_ids.as_ref().map(encode)));
        }
        if self.scales != old.scales {
            let mut elements = output.encoder();
            for scales in self.scales.iter().flatten() {
                let entries = Vec::from_iter(scales.iter().flat_map(|&scale| output.encoder().address(scale).finish()));
                match scales.len() {
                    0 => drop(elements.zeros(8 + sizes.address)),
                    count => heap.add_sequence(&mut output, count as u32, &entries, &mut elements)?,
                }
            }
            let datatype = Datatype::new(8 + sizes.address, TypeClass::Sequence(reference.clone()));
            changed.push((
                SCALES,
                self.scales.as_ref().map(|axes| (datatype, vec![axes.len() as u64], elements.finish())),
            ));
        }
        if self.users != old.users {
            let member = |name: &str, offset, datatype| Member { name: name.into(), offset, datatype };
            let members = vec![member("dataset", 0, reference), member("dimension", sizes.address, int32)];
            let mut elements = output.encoder();
            for &(user, axis) in &self.users {
                elements.address(user).put(&axis.to_ne_bytes());
            }
            let datatype = Datatype::new(sizes.address + 4, TypeClass::Compound(members));
            let count = self.users.len() as u64;
            changed.push((USERS, (count > 0).then(|| (datatype, vec![count], elements.finish()))));
        }
        let encode = |name: &'static str, (datatype, shape, data): (Datatype, Vec<u64>, Vec<u8>)| {
            let datatype = Message::new(kind::DATATYPE, 0, datatype.encode(sizes));
            AttributeMessage::new(name.into(), false, datatype, Dataspace::fixed(&shape).encode(sizes)?, &data)
        };
        changed
            .into_iter()
            .map(|(name, value)| Ok((name, value.map(|value| encode(name, value)).transpose()?)))
            .collect()
    }
}

fn integers(datatype: &Datatype, data: &[u8]) -> Option<Vec<i32>> {
    let mut values = vec![0; data.len() / datatype.size()];
    Conversion::new(datatype.number()?, ElementType::Int32)
        .ok()?
        .apply(data, bytemuck::cast_slice_mut(&mut values))
        .ok()?;
    Some(values)
}

fn target(file: &Container, datatype: &Datatype, element: &[u8]) -> Option<u64> {
    let TypeClass::Reference(format) = datatype.type_class() else { return None };
    let reference = StoredReference::decode(file, *format, element).ok()?;
    Some(reference.filter(|reference| !reference.is_external).map_or(NOWHERE, |reference| reference.address))
}

fn decode_scales(file: &Container, datatype: &Datatype, data: &[u8]) -> Option<Vec<Vec<u64>>> {
    let TypeClass::Sequence(entry) = datatype.type_class() else { return None };
    let of_axis = |element: &[u8]| {
        let mut cursor = file.cursor(element, "variable-length value", 0);
        let (count @ 1.., Some(id)) = (cursor.u32().ok()?, HeapId::decode(&mut cursor).ok()?) else {
            return Some(Vec::new());
        };
        let entries = id.read(file).ok()?;
        entries.chunks_exact(entry.size()).take(count as usize).map(|bytes| target(file, entry, bytes)).collect()
    };
    let axes = data.chunks_exact(datatype.size());
    (axes.len() <= MAX_RANK).then(|| axes.map(of_axis).collect())?
}

fn decode_users(file: &Container, datatype: &Datatype, data: &[u8]) -> Option<Vec<(u64, i32)>> {
    let TypeClass::Compound(members) = datatype.type_class() else { return None };
    let [dataset, axis] = &members[..] else { return None };
    let user = |element: &[u8]| {
        let field = |member: &Member| element.get(member.offset..)?.get(..member.datatype.size());
        Some((target(file, &dataset.datatype, field(dataset)?)?, *integers(&axis.datatype, field(axis)?)?.first()?))
    };
    data.chunks_exact(datatype.size()).map(user).collect()
}
