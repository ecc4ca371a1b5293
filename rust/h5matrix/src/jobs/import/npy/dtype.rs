//! Turns NumPy's description of a type into the type that h5py would store for it.

use super::literal::Literal;
use crate::element::{ByteOrder, ElementType, NumberEncoding, NumberLayout, QUADRUPLE, X86};
use crate::error::{Error, Result, bail, ensure, error};
use crate::format::datatype::{Datatype, Member, TypeClass};

/// A tile holds at least one element, so a header must not claim any size for it.
const LARGEST_ELEMENT: usize = 16 << 20;

pub(super) fn datatype_of(description: &Literal) -> Result<Datatype> {
    match description {
        Literal::Text(code) => number(code),
        Literal::Items(fields) => record(fields),
        _ => Err(malformed()),
    }
}

fn malformed() -> Error {
    error!(Corrupt, "\"descr\" in the header does not describe a type")
}

/// Splits a code such as `<f8`.
fn parts(code: &str) -> (ByteOrder, char, Option<usize>) {
    let order = match code.chars().next() {
        Some('<') => ByteOrder::Little,
        Some('>') => ByteOrder::Big,
        _ => ByteOrder::NATIVE,
    };
    let mut rest = code.strip_prefix(['<', '>', '|', '=']).unwrap_or(code).chars();
    (order, rest.next().unwrap_or_default(), rest.as_str().parse().ok())
}

fn number(code: &str) -> Result<Datatype> {
    let refuse = |what: &str, remedy: &str| error!(WrongType, "it holds {what} ({code:?}), and not numbers{remedy}");
    let unknown = || error!(Unsupported, "the type {code:?} is not known");
    let (order, class, size) = parts(code);
    let integer = |encoding| {
        let is_it = |kind: &ElementType| Some(kind.size()) == size && kind.number().encoding == encoding;
        ElementType::NUMBERS.into_iter().find(is_it).map(Datatype::of).ok_or_else(unknown)
    };
    // The order of a single byte is kept out of its type.
    let order = if size == Some(1) { ByteOrder::NATIVE } else { order };
    match class {
        'b' if size == Some(1) => Ok(Datatype::of(ElementType::Bool)),
        'i' => integer(NumberEncoding::Signed)?.with_byte_order(order),
        'u' => integer(NumberEncoding::Unsigned)?.with_byte_order(order),
        'f' => size.and_then(float).ok_or_else(unknown)?.with_byte_order(order),
        'c' => {
            let part = size.filter(|size| size.is_multiple_of(8)).and_then(|size| float(size / 2));
            Datatype::complex(&part.ok_or_else(unknown)?.with_byte_order(order)?)
        }
        'O' => Err(refuse("pickled Python objects", "")),
        'S' | 'U' | 'a' => Err(refuse("strings", "")),
        'M' | 'm' => Err(refuse("dates or durations", "; save them as int64")),
        'V' => Err(refuse("raw bytes", "")),
        _ => Err(unknown()),
    }
}

/// The file does not say which long double it has, so NumPy takes that of the machine, and so does this.
fn float(size: usize) -> Option<Datatype> {
    let has_quadruple = cfg!(all(target_os = "linux", not(any(target_arch = "x86", target_arch = "x86_64"))));
    let (layout, precision) = match size {
        2 => return Some(Datatype::float16()),
        4 => return Some(Datatype::of(ElementType::Float32)),
        8 => return Some(Datatype::of(ElementType::Float64)),
        16 if has_quadruple => (QUADRUPLE, 128),
        12 | 16 => (X86, 80),
        _ => return None,
    };
    let number =
        NumberLayout { size, precision, encoding: NumberEncoding::Float(layout), ..ElementType::Float64.number() };
    Some(Datatype::new(size, TypeClass::Float(number)))
}

/// Each field is its name, its type and perhaps a shape. One without a name is padding.
fn record(fields: &[Literal]) -> Result<Datatype> {
    let (mut members, mut size) = (Vec::new(), 0usize);
    for field in fields {
        let Literal::Items(field) = field else { return Err(malformed()) };
        let (name, description, shape) = match &field[..] {
            [name, description] => (name, description, Vec::new()),
            [name, description, shape] => (name, description, shape.counts().ok_or_else(malformed)?),
            _ => return Err(malformed()),
        };
        // A field may have a title before its name.
        let name = if let Literal::Items(names) = name { names.last() } else { Some(name) };
        let Some(Literal::Text(name)) = name else { return Err(malformed()) };
        let datatype = member(description, &shape).map_err(|error| error.about(format_args!("field {name:?}")))?;
        let offset = size;
        size = size.saturating_add(datatype.size());
        if !name.is_empty() || !matches!(datatype.type_class(), TypeClass::Opaque(_)) {
            members.push(Member { name: name.clone(), offset, datatype });
        }
    }
    ensure!(size <= LARGEST_ELEMENT, TooLarge, "a record of {size} bytes exceeds 16 MiB");
    // This checks the names and the depth, but would close the gaps.
    if let Err(error) = Datatype::compound(members.iter().map(|member| (&member.name, member.datatype.clone()))) {
        bail!(Unsupported, "HDF5 has no such record: {}", error.reason());
    }
    Ok(Datatype::new(size, TypeClass::Compound(members)))
}

fn member(description: &Literal, shape: &[u64]) -> Result<Datatype> {
    let base = match if let Literal::Text(code) = description { Some(parts(code)) } else { None } {
        Some((_, 'S', Some(size))) => Datatype::fixed_string(size)?.ascii(),
        Some((_, 'V', Some(size))) => Datatype::opaque(size, ""),
        _ => datatype_of(description),
    }?;
    if shape.is_empty() { Ok(base) } else { Datatype::array(&base, shape) }
}
