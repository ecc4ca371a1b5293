//! Gives attributes the forms that netCDF has.

use super::NetCdfWriter;
use super::dimensions::displaced;
use crate::error::{Result, bail, ensure};
use crate::format::datatype::{Datatype, Padding, TypeClass};
use crate::matrix::conventions::netcdf::{self, layout};
use crate::object::{Attribute, Value};
use crate::writer::AttributeValue;
use crate::writer::attribute_value::Elements;
use crate::writer::tree::AttributesOf;

impl NetCdfWriter<'_> {
    /// Sets an attribute of a variable or a group, in place of any of that name. One string becomes netCDF's text, and
    /// a vector of them its type `string`. Numbers are a scalar or a vector, and `bool` becomes a byte.
    ///
    /// Attributes such as `scale_factor` do not change values that are written already. They apply to those that
    /// [`extend`](crate::Writer::extend) and [`update`](crate::Writer::update) are given later.
    pub fn attribute(&mut self, path: &str, name: &str, value: impl Into<AttributeValue>) -> Result<()> {
        let (value, is_classic) = (value.into(), self.is_classic);
        let (path, value) = self.writer.change(path, |writer, _| {
            let value = in_netcdf_form(name, value, is_classic)
                .map_err(|error| error.within(format_args!("attribute {name:?}")))?;
            let tree = &mut writer.tree;
            if !tree.lookup(path)?.is_some_and(|node| netcdf::is_placeholder(&AttributesOf(tree, node))) {
                return Ok((path.to_owned(), value));
            }
            let path = displaced(path);
            ensure!(
                tree.lookup(&path)?.is_some(),
                WrongKind,
                "a netCDF dimension without a variable has no attributes"
            );
            Ok((path, value))
        })?;
        self.writer.attribute(&path, name, value)
    }
}

/// netCDF's `char`: one string that fills its type.
pub(super) fn text(text: &str) -> Result<AttributeValue> {
    Ok(AttributeValue::of(&characters(text.len().max(1))?, &[], [text]))
}

pub(super) fn characters(count: usize) -> Result<Datatype> {
    Datatype::fixed_string(count)?.with_padding(Padding::Terminated)?.ascii()
}

/// The value of an attribute in a file. netCDF gives empty text no shape.
pub(super) fn value_of_attribute(attribute: &Attribute) -> Result<AttributeValue> {
    Ok(match attribute.is_null() {
        true if matches!(attribute.datatype().type_class(), TypeClass::FixedString(_)) => "".into(),
        true => AttributeValue::null(attribute.datatype()),
        false => AttributeValue::of(attribute.datatype(), attribute.shape(), attribute.read_values()?),
    })
}

fn in_netcdf_form(name: &str, value: AttributeValue, is_classic: bool) -> Result<AttributeValue> {
    layout::check_name(name)?;
    ensure!(!layout::RESERVED_ATTRIBUTES.contains(&name), InvalidArgument, "netCDF reserves this name");
    ensure!(name != layout::FILL_VALUE, InvalidArgument, "it is set with the variable, by the option for a fill value");
    value.check()?;
    let AttributeValue { shape, elements } = value;
    ensure!(shape.len() < 2, InvalidArgument, "netCDF's attributes are vectors, not of the shape {shape:?}");
    let (datatype, elements) = match elements {
        Elements::Numbers(kind, bytes) => {
            let kind = layout::stored_type(kind);
            (Datatype::of(kind), Elements::Numbers(kind, bytes))
        }
        Elements::Values(datatype, values) if is_string(&datatype) => match (&shape[..], &values[..]) {
            ([], [Value::String(only)]) => return text(only),
            _ => (Datatype::string(), Elements::Values(Datatype::string(), values)),
        },
        Elements::Values(ref datatype, _) | Elements::Null(ref datatype) => (datatype.clone(), elements),
    };
    let kind = match datatype.type_class() {
        TypeClass::Integer(number) | TypeClass::Float(number) if number.element_type().is_some() => {
            number.element_type()
        }
        _ if is_string(&datatype) => None,
        _ => bail!(InvalidArgument, "netCDF has no attributes of the type {datatype}"),
    };
    let is_allowed = !is_classic || kind.is_some_and(layout::is_classic_type);
    ensure!(is_allowed, InvalidArgument, "netCDF's classic model has no attributes of the type {datatype}");
    Ok(match (shape.first(), elements) {
        (Some(0), _) | (_, Elements::Null(_)) => AttributeValue::null(&datatype),
        (count, elements) => AttributeValue { shape: vec![count.copied().unwrap_or(1)], elements },
    })
}

fn is_string(datatype: &Datatype) -> bool {
    matches!(datatype.type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_))
}
