//! What the table declares.

use std::collections::BTreeSet;

pub(crate) type Name = &'static str;

#[derive(Debug, Default)]
pub(crate) struct Table {
    pub(crate) objects: Vec<Object>,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) calls: Vec<Call>,
    /// The types that cross outside a call's parameters and result.
    pub(crate) to_java: Vec<Type>,
    pub(crate) to_rust: Vec<Type>,
}

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) name: Name,
    pub(crate) rust: Name,
    pub(crate) java: Name,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Enum,
    Record,
    Choice,
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) kind: Kind,
    pub(crate) name: Name,
    /// The type on each side, unless it is generated.
    pub(crate) rust: Option<Name>,
    pub(crate) java: Option<Name>,
    /// A record has one. In an enum or a choice, a variant's position is its tag.
    pub(crate) variants: Vec<Variant>,
}

#[derive(Debug)]
pub(crate) struct Variant {
    pub(crate) name: Name,
    pub(crate) java: Option<Name>,
    pub(crate) fields: Vec<Field>,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) name: Name,
    pub(crate) of: Type,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) module: Name,
    pub(crate) name: Name,
    pub(crate) is_checked: bool,
    pub(crate) parameters: Vec<Field>,
    pub(crate) result: Option<Type>,
}

#[derive(Debug)]
pub(crate) enum Type {
    BuiltIn(&'static BuiltIn),
    /// An object or a definition.
    Named(Name),
    List(Box<Type>),
    Optional(Box<Type>),
    Boxed(Box<Type>),
}

/// A type that the codecs know by themselves: `codec.rs` in Rust, and `Encoder` and `Decoder` in Java.
#[derive(Debug)]
pub(crate) struct BuiltIn {
    pub(crate) name: Name,
    pub(crate) rust: Name,
    pub(crate) java: Name,
    /// What follows `read` and `write` in the names of Java's methods.
    pub(crate) method: Name,
}

const fn built_in(name: Name, rust: Name, java: Name, method: Name) -> BuiltIn {
    BuiltIn { name, rust, java, method }
}

pub(crate) const BUILT_INS: &[BuiltIn] = &[
    built_in("bool", "bool", "boolean", "Boolean"),
    built_in("i32", "i32", "int", "Int"),
    built_in("u32", "u32", "int", "Int"),
    built_in("i64", "i64", "long", "Long"),
    built_in("u64", "u64", "long", "Long"),
    built_in("f64", "f64", "double", "Double"),
    built_in("i128", "i128", "java.math.BigInteger", "BigInteger"),
    built_in("String", "String", "String", "String"),
    built_in("Path", "std::path::PathBuf", "java.nio.file.Path", "Path"),
    built_in("[bool]", "Vec<bool>", "boolean[]", "Booleans"),
    built_in("[u8]", "crate::codec::ByteArray", "byte[]", "Bytes"),
    built_in("[i32]", "Vec<i32>", "int[]", "Ints"),
    built_in("[i64]", "Vec<i64>", "long[]", "Longs"),
    built_in("[u64]", "Vec<u64>", "long[]", "Longs"),
    built_in("[f64]", "Vec<f64>", "double[]", "Doubles"),
    built_in("Bits", "crate::codec::Bits", "java.util.BitSet", "Bits"),
    built_in("Derived", "i64", "Handle", "Derived"),
    built_in("Values", "Vec<h5matrix::Value>", "Decoder", "Values"),
    built_in("GivenType", "crate::datatype::GivenType", "io.h5matrix.Datatype", "Datatype"),
    built_in("GivenValue", "crate::values::GivenValue", "io.h5matrix.Value", "Value"),
];

/// A primitive type of Java.
pub(crate) struct Primitive {
    pub(crate) java: Name,
    pub(crate) boxed: Name,
    pub(crate) descriptor: Name,
    /// Its layout in Rust.
    pub(crate) rust: Name,
}

pub(crate) fn primitive(java: &str) -> Option<&'static Primitive> {
    const ALL: &[Primitive] = &[
        Primitive { java: "boolean", boxed: "Boolean", descriptor: "Z", rust: "bool" },
        Primitive { java: "byte", boxed: "Byte", descriptor: "B", rust: "i8" },
        Primitive { java: "short", boxed: "Short", descriptor: "S", rust: "i16" },
        Primitive { java: "int", boxed: "Integer", descriptor: "I", rust: "i32" },
        Primitive { java: "long", boxed: "Long", descriptor: "J", rust: "i64" },
        Primitive { java: "float", boxed: "Float", descriptor: "F", rust: "f32" },
        Primitive { java: "double", boxed: "Double", descriptor: "D", rust: "f64" },
    ];
    ALL.iter().find(|primitive| primitive.java == java)
}

/// How a parameter or a result crosses.
pub(crate) enum Passing<'t> {
    Number(&'t BuiltIn, &'t Primitive),
    Object(&'t Object),
    Encoded,
}

impl Passing<'_> {
    /// The type in the declaration of the native method.
    pub(crate) fn java(&self) -> Name {
        match self {
            Self::Number(_, primitive) => primitive.java,
            Self::Object(object) => object.java,
            Self::Encoded => "byte[]",
        }
    }
}

impl Table {
    pub(crate) fn definition(&self, name: Name) -> &Definition {
        let found = self.definitions.iter().find(|definition| definition.name == name);
        found.unwrap_or_else(|| panic!("table.txt: there is no enum, record or choice {name}"))
    }

    pub(crate) fn passing(&self, of: &Type) -> Passing<'_> {
        let direct = match of {
            Type::BuiltIn(built_in) => primitive(built_in.java).map(|primitive| Passing::Number(built_in, primitive)),
            Type::Named(name) => self.objects.iter().find(|object| object.name == *name).map(Passing::Object),
            Type::List(_) | Type::Optional(_) | Type::Boxed(_) => None,
        };
        direct.unwrap_or(Passing::Encoded)
    }

    pub(crate) fn is_encoded(&self, of: &Type) -> bool {
        matches!(self.passing(of), Passing::Encoded)
    }

    /// The names of these types and of all that they hold.
    pub(crate) fn names_in<'t>(&'t self, types: impl IntoIterator<Item = &'t Type>) -> BTreeSet<Name> {
        let (mut names, mut waiting) = (BTreeSet::new(), Vec::from_iter(types));
        while let Some(next) = waiting.pop() {
            match next {
                Type::BuiltIn(built_in) => _ = names.insert(built_in.name),
                Type::Named(name) if names.insert(name) => waiting.extend(self.definition(name).field_types()),
                Type::Named(_) => {}
                Type::List(inner) | Type::Optional(inner) | Type::Boxed(inner) => waiting.push(inner),
            }
        }
        names
    }

    /// The types that Java encodes and Rust decodes.
    pub(crate) fn sent_to_rust(&self) -> BTreeSet<Name> {
        let parameters = self.calls.iter().flat_map(|call| &call.parameters).map(|parameter| &parameter.of);
        self.names_in(parameters.filter(|of| self.is_encoded(of)).chain(&self.to_rust))
    }

    /// The types that Rust encodes and Java decodes.
    pub(crate) fn sent_to_java(&self) -> BTreeSet<Name> {
        let results = self.calls.iter().filter_map(|call| call.result.as_ref());
        self.names_in(results.filter(|of| self.is_encoded(of)).chain(&self.to_java))
    }

    /// The FNV-1a hash of the declarations. The library refuses to serve a jar that has another.
    pub(crate) fn fingerprint(&self) -> i64 {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        format!("{self:?}").bytes().fold(0xcbf2_9ce4_8422_2325, step) as i64
    }
}

impl Definition {
    pub(crate) fn field_types(&self) -> impl Iterator<Item = &Type> {
        self.variants.iter().flat_map(|variant| &variant.fields).map(|field| &field.of)
    }
}
