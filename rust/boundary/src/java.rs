//! Generates the Java side.

use crate::table::{Call, Definition, Field, Kind, Passing, Table, Type, Variant, primitive};
use crate::{HEADER, join};

/// The class `Wire`: the generated types, and a method that reads or writes each type that crosses.
pub(crate) fn wire(table: &Table) -> String {
    let (to_java, to_rust) = (table.sent_to_java(), table.sent_to_rust());
    let mut members = String::new();
    for definition in &table.definitions {
        if definition.java.is_none() {
            members += &declaration(table, definition);
        }
        if to_java.contains(definition.name) {
            members += &reader(definition);
        }
        if to_rust.contains(definition.name) {
            members += &writer(table, definition);
        }
    }
    class("Wire", "The types that cross to and from the native library.", &members)
}

/// The class `Native`: a method for each call.
pub(crate) fn native(table: &Table) -> String {
    let fingerprint = format!("\n  private static final long FINGERPRINT = {}L;\n", table.fingerprint());
    let summary = "The calls into the native library. Before one that takes no handle, call NativeLibrary.require.";
    class("Native", summary, &(fingerprint + &join(&table.calls, "", |call| method(table, call))))
}

/// The class `Table`, against which a test checks what the compiler cannot see in the hand-written types.
pub(crate) fn listing(table: &Table) -> String {
    let entry = |class: String, items: String| format!("\n      java.util.Map.entry({class}.class, List.of({items}))");
    let written = || table.definitions.iter().filter(|it| it.java.is_some() && it.kind != Kind::Enum);
    let variants = written().flat_map(|it| it.variants.iter().map(move |variant| (it, variant)));
    let fields = join(variants, ",", |(definition, variant)| {
        let names = join(&variant.fields, ", ", |field| format!("\"{}\"", camel_case(field.name)));
        entry(variant_class(definition, variant), names)
    });
    let choices = join(written().filter(|it| it.kind == Kind::Choice), ",", |it| {
        entry(class_of(it), join(&it.variants, ", ", |variant| variant_class(it, variant) + ".class"))
    });
    let members = format!(
        "
  static final java.util.Map<Class<?>, List<String>> FIELDS = java.util.Map.ofEntries({fields});

  static final java.util.Map<Class<?>, List<Class<?>>> VARIANTS = java.util.Map.ofEntries({choices});
"
    );
    class("Table", "What the table says about the hand-written types.", &members)
}

fn class(name: &str, summary: &str, members: &str) -> String {
    format!(
        "{HEADER}package io.h5matrix;

import java.util.List;
import java.util.Optional;

/** {summary} */
final class {name} {{
  private {name}() {{}}
{members}}}
"
    )
}

fn camel_case(snake_case: &str) -> String {
    let word = |(index, word): (usize, &str)| match index {
        0 => word.to_owned(),
        _ => word[..1].to_uppercase() + &word[1..],
    };
    join(snake_case.split('_').enumerate(), "", word)
}

fn constant(variant: &Variant) -> String {
    let letter = |(index, letter): (usize, char)| {
        format!("{}{}", if index > 0 && letter.is_uppercase() { "_" } else { "" }, letter.to_uppercase())
    };
    variant.java.map_or_else(|| join(variant.name.char_indices(), "", letter), str::to_owned)
}

/// Hand-written types are named in full, since a generated one may have the same simple name.
fn class_of(definition: &Definition) -> String {
    definition.java.map_or_else(|| format!("Wire.{}", definition.name), |name| format!("io.h5matrix.{name}"))
}

fn variant_class(definition: &Definition, variant: &Variant) -> String {
    match (definition.kind, variant.java) {
        (Kind::Record | Kind::Enum, _) => class_of(definition),
        (Kind::Choice, Some(name)) => format!("io.h5matrix.{name}"),
        (Kind::Choice, None) => format!("{}.{}", class_of(definition), variant.name),
    }
}

fn type_name(table: &Table, of: &Type) -> String {
    let boxed = |inner| {
        let name = type_name(table, inner);
        primitive(&name).map_or(name, |primitive| primitive.boxed.to_owned())
    };
    match (of, table.passing(of)) {
        (_, Passing::Object(object)) => object.java.to_owned(),
        (Type::BuiltIn(built_in), _) => built_in.java.to_owned(),
        (Type::Named(name), _) => class_of(table.definition(name)),
        (Type::List(inner), _) => format!("List<{}>", boxed(inner)),
        (Type::Optional(inner), _) => format!("Optional<{}>", boxed(inner)),
        (Type::Boxed(inner), _) => type_name(table, inner),
    }
}

fn parameter(table: &Table, field: &Field) -> String {
    format!("{} {}", type_name(table, &field.of), camel_case(field.name))
}

fn declaration(table: &Table, definition: &Definition) -> String {
    let name = definition.name;
    let record = |it: &Variant| format!("record {}({})", it.name, join(&it.fields, ", ", |it| parameter(table, it)));
    match definition.kind {
        Kind::Enum => format!("\n  enum {name} {{ {} }}\n", join(&definition.variants, ", ", constant)),
        Kind::Record => format!("\n  {} {{}}\n", record(&definition.variants[0])),
        Kind::Choice => {
            let records = join(&definition.variants, "", |it| format!("    {} implements {name} {{}}\n", record(it)));
            format!("\n  sealed interface {name} {{\n{records}  }}\n")
        }
    }
}

/// An expression that reads a value from `decoder`.
fn read(of: &Type) -> String {
    match of {
        Type::BuiltIn(built_in) => format!("decoder.read{}()", built_in.method),
        Type::Named(name) => format!("Wire.read{name}(decoder)"),
        Type::List(inner) => format!("decoder.readList(() -> {})", read(inner)),
        Type::Optional(inner) => format!("decoder.readOptional(() -> {})", read(inner)),
        Type::Boxed(inner) => read(inner),
    }
}

/// An expression that writes `value` to `encoder`. The depth keeps the parameters of nested lambdas apart.
fn write(of: &Type, value: &str, depth: usize) -> String {
    let each = |inner| format!("item{depth} -> {}", write(inner, &format!("item{depth}"), depth + 1));
    match of {
        Type::BuiltIn(built_in) => format!("encoder.write{}({value})", built_in.method),
        Type::Named(name) => format!("Wire.write{name}(encoder, {value})"),
        Type::List(inner) => format!("encoder.writeList({value}, {})", each(inner)),
        Type::Optional(inner) => format!("encoder.writeOptional({value}, {})", each(inner)),
        Type::Boxed(inner) => write(inner, value, depth),
    }
}

fn reader(definition: &Definition) -> String {
    let name = definition.name;
    let value = |variant: &Variant| match definition.kind {
        Kind::Enum => format!("{}.{}", class_of(definition), constant(variant)),
        Kind::Record | Kind::Choice => {
            format!("new {}({})", variant_class(definition, variant), join(&variant.fields, ", ", |it| read(&it.of)))
        }
    };
    let result = if definition.kind == Kind::Record {
        value(&definition.variants[0])
    } else {
        let variants = definition.variants.iter().enumerate();
        let cases = join(variants, "", |(tag, variant)| format!("      case {tag} -> {};\n", value(variant)));
        format!("switch (decoder.readTag()) {{\n{cases}      default -> throw Decoder.unlisted(\"{name}\");\n    }}")
    };
    let count = if definition.kind == Kind::Enum { "" } else { "decoder.countObjects(1);\n    " };
    format!("\n  static {} read{name}(Decoder decoder) {{\n    {count}return {result};\n  }}\n", class_of(definition))
}

fn writer(table: &Table, definition: &Definition) -> String {
    let name = definition.name;
    let variants = definition.variants.iter().enumerate();
    let fields = |variant: &Variant, owner: &str, indent: &str| {
        let field = |it: &Field| write(&it.of, &format!("{owner}.{}()", camel_case(it.name)), 0);
        join(&variant.fields, "", |it| format!("{indent}{};\n", field(it)))
    };
    let body = match definition.kind {
        Kind::Record => fields(&definition.variants[0], "value", "    "),
        // The switch has no default, so a constant that the table lacks does not compile.
        Kind::Enum => {
            let cases = join(variants, "", |(tag, variant)| format!("      case {} -> {tag};\n", constant(variant)));
            format!("    encoder.writeTag(switch (value) {{\n{cases}    }});\n")
        }
        Kind::Choice => {
            let branches = join(variants, " else ", |(tag, variant)| {
                let (class, fields) = (variant_class(definition, variant), fields(variant, "it", "      "));
                format!("if (value instanceof {class} it) {{\n      encoder.writeTag({tag});\n{fields}    }}")
            });
            format!("    {branches} else {{\n      throw Decoder.unlisted(\"{name}\");\n    }}\n")
        }
    };
    // Only text, paths and values can be refused.
    let held = table.names_in(definition.field_types());
    let throws = if ["String", "Path", "GivenValue"].iter().any(|name| held.contains(name)) {
        " throws H5Exception"
    } else {
        ""
    };
    format!("\n  static void write{name}(Encoder encoder, {} value){throws} {{\n{body}  }}\n", class_of(definition))
}

fn method(table: &Table, call: &Call) -> String {
    let (encoded, direct): (Vec<_>, Vec<_>) = call.parameters.iter().partition(|it| table.is_encoded(&it.of));
    let mut arguments = Vec::from_iter(direct.iter().map(|it| camel_case(it.name)));
    let mut native_parameters = Vec::from_iter(direct.iter().map(|it| parameter(table, it)));
    let mut encoding = String::new();
    if !encoded.is_empty() {
        encoding += "    var encoder = new Encoder();\n";
        encoding += &join(encoded, "", |it| format!("    {};\n", write(&it.of, &camel_case(it.name), 0)));
        arguments.push("encoder.toBytes()".to_owned());
        native_parameters.push("byte[] encoded".to_owned());
    }
    let invocation = format!("{}_({})", call.name, arguments.join(", "));
    let body = match &call.result {
        None => invocation,
        Some(of) if table.is_encoded(of) => {
            let has_handles = table.names_in([of]).contains("Derived");
            let parent = if has_handles { format!(", {}", arguments[0]) } else { String::new() };
            format!("var decoder = new Decoder({invocation}{parent});\n    return {}", read(of))
        }
        Some(_) => format!("return {invocation}"),
    };
    format!(
        "
  static {} {}({}){throws} {{
{encoding}    {body};
  }}

  private static native {} {}_({}){throws};
",
        call.result.as_ref().map_or("void".to_owned(), |of| type_name(table, of)),
        camel_case(call.name),
        join(&call.parameters, ", ", |it| parameter(table, it)),
        call.result.as_ref().map_or("void", |of| table.passing(of).java()),
        call.name,
        native_parameters.join(", "),
        throws = if call.is_checked { " throws H5Exception" } else { "" },
    )
}
