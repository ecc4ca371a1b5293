//! What an attribute can be set to.

use ndarray::{ArrayBase, Data, Dimension};

use crate::element::{Element, ElementType};
use crate::error::{Result, ensure};
use crate::format::datatype::Datatype;
use crate::format::{MAX_RANK, element_count};
use crate::object::Value;

/// The value of an attribute: a number, a `bool` or a string, or an array of one of these.
///
/// It is made [`From`] an [`Element`], a `&str` or a `String`, which give a scalar; from a slice, array or `Vec` of
/// them; or from an [`ndarray`] array of them, of any rank. Strings are stored as variable-length UTF-8.
/// [`AttributeValue::of`] takes any other type.
#[derive(Clone, Debug)]
pub struct AttributeValue {
    pub(super) shape: Vec<u64>,
    pub(super) elements: Elements,
}

/// Flat, and in row order.
#[derive(Clone, Debug)]
pub enum Elements {
    /// In this machine's byte order.
    Numbers(ElementType, Vec<u8>),
    Values(Datatype, Vec<Value>),
    Null(Datatype),
}

/// What an attribute's elements can be. No other crate can name it, so it is sealed.
pub trait Scalar: Sized {
    fn collect<'a>(values: impl Iterator<Item = &'a Self>) -> Elements
    where
        Self: 'a;
}

impl<T: Element> Scalar for T {
    fn collect<'a>(values: impl Iterator<Item = &'a T>) -> Elements {
        Elements::Numbers(T::TYPE, values.flat_map(bytemuck::bytes_of).copied().collect())
    }
}

macro_rules! strings {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            fn collect<'a>(values: impl Iterator<Item = &'a Self>) -> Elements
            where
                Self: 'a,
            {
                Elements::Values(Datatype::string(), values.map(|text| text.to_string().into()).collect())
            }
        }
    )*};
}
strings!(&str, String, &String);

impl AttributeValue {
    /// Elements of any type, flat and in row order. An empty `shape` is a scalar.
    pub fn of(datatype: &Datatype, shape: &[u64], values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        Self { shape: shape.to_vec(), elements: Elements::Values(datatype.clone(), values) }
    }

    /// A type with no shape and no element, which is h5py's `Empty`.
    pub fn null(datatype: &Datatype) -> Self {
        Self { shape: Vec::new(), elements: Elements::Null(datatype.clone()) }
    }

    /// Numbers of `kind` in row order and this machine's byte order. An empty `shape` is a scalar.
    pub(crate) fn from_bytes(kind: ElementType, shape: &[u64], bytes: Vec<u8>) -> Self {
        Self { shape: shape.to_vec(), elements: Elements::Numbers(kind, bytes) }
    }

    /// Strings in row order. An empty `shape` is a scalar.
    pub(crate) fn from_strings(shape: &[u64], strings: Vec<String>) -> Self {
        Self::of(&Datatype::string(), shape, strings)
    }

    pub(super) fn check(&self) -> Result<()> {
        let shape = &self.shape;
        ensure!(shape.len() <= MAX_RANK, InvalidArgument, "{} axes are more than HDF5's {MAX_RANK}", shape.len());
        let (length, unit) = match &self.elements {
            Elements::Numbers(kind, bytes) => (bytes.len(), kind.size()),
            Elements::Values(_, values) => (values.len(), 1),
            Elements::Null(_) => return Ok(()),
        };
        let fits = element_count(shape).and_then(|count| count.checked_mul(unit as u64)) == Some(length as u64);
        ensure!(fits, InvalidArgument, "{} elements do not have the shape {shape:?}", length / unit);
        Ok(())
    }
}

impl<T: Scalar> From<T> for AttributeValue {
    fn from(value: T) -> Self {
        Self { shape: Vec::new(), elements: T::collect([&value].into_iter()) }
    }
}

impl<T: Scalar> From<&[T]> for AttributeValue {
    fn from(values: &[T]) -> Self {
        Self { shape: vec![values.len() as u64], elements: T::collect(values.iter()) }
    }
}

impl<T: Scalar, const N: usize> From<[T; N]> for AttributeValue {
    fn from(values: [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<T: Scalar, const N: usize> From<&[T; N]> for AttributeValue {
    fn from(values: &[T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<T: Scalar> From<Vec<T>> for AttributeValue {
    fn from(values: Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<T: Scalar> From<&Vec<T>> for AttributeValue {
    fn from(values: &Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<T: Scalar, S: Data<Elem = T>, D: Dimension> From<&ArrayBase<S, D>> for AttributeValue {
    fn from(array: &ArrayBase<S, D>) -> Self {
        Self { shape: array.shape().iter().map(|&extent| extent as u64).collect(), elements: T::collect(array.iter()) }
    }
}

impl<T: Scalar, S: Data<Elem = T>, D: Dimension> From<ArrayBase<S, D>> for AttributeValue {
    fn from(array: ArrayBase<S, D>) -> Self {
        (&array).into()
    }
}
