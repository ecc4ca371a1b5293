//! The attributes of an object, as far as the conventions need them to read it and to change it.

use super::lookup;
use crate::element::NumberLayout;
use crate::error::Result;
use crate::matrix::decoding::Scalar;
use crate::object::{Object, Value};

/// Those of an object in an open file, or those that a writer's object will have.
pub(crate) trait Attributes {
    fn has(&self, name: &str) -> Result<bool>;

    /// The attribute's text, if it is one string.
    fn text(&self, name: &str) -> Result<Option<String>>;

    /// The attribute's values and their type, if they are numbers.
    fn numbers(&self, name: &str) -> Result<Option<(Vec<Scalar>, NumberLayout)>>;

    fn has_any(&self, names: &[&str]) -> Result<bool> {
        names.iter().try_fold(false, |any, name| if any { Ok(true) } else { self.has(name) })
    }
}

impl Attributes for Object {
    fn has(&self, name: &str) -> Result<bool> {
        lookup::has(self, name)
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        lookup::text(self, name)
    }

    fn numbers(&self, name: &str) -> Result<Option<(Vec<Scalar>, NumberLayout)>> {
        let Some(attribute) = self.find_attribute(name)? else { return Ok(None) };
        let Some(number) = attribute.datatype().number() else { return Ok(None) };
        let scalar = |value: &Value| value.as_integer().map(Scalar::Integer).or(value.as_f64().map(Scalar::Float));
        Ok(Some((attribute.read_values()?.iter().filter_map(scalar).collect(), number)))
    }
}
