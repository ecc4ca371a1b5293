//! Generates the Rust side.

use crate::table::{Call, Definition, Kind, Passing, Table, Type, Variant, primitive};
use crate::{HEADER, join};

/// The types, with `Encode` for those that go to Java and `Decode` for those that come from it.
pub(crate) fn wire(table: &Table) -> String {
    let (to_java, to_rust) = (table.sent_to_java(), table.sent_to_rust());
    let mut code = format!("{HEADER}\npub(crate) const FINGERPRINT: i64 = {};\n", table.fingerprint());
    for definition in &table.definitions {
        code += &declaration(definition);
        if to_java.contains(definition.name) {
            code += &encode(definition);
        }
        if to_rust.contains(definition.name) {
            code += &decode(definition);
        }
    }
    code
}

/// A function for each call, and `register`, which binds them to the native methods.
pub(crate) fn exports(table: &Table) -> String {
    let exports = join(&table.calls, "", |call| export(table, call));
    let methods = join(&table.calls, "", |call| {
        let (name, signature) = (call.name, signature(table, call));
        format!("            method(jni_str!(\"{name}_\"), jni_str!(\"{signature}\"), {name} as *mut c_void),\n")
    });
    format!(
        "{HEADER}{exports}
pub(crate) fn register(env: &mut Env, class: &JClass) -> jni::errors::Result<()> {{
    let method = NativeMethod::from_raw_parts;
    // SAFETY: each signature is generated with its function, and every native method of the class is static.
    unsafe {{
        env.register_native_methods(class, &[
{methods}        ])
    }}
}}
"
    )
}

fn type_name(of: &Type) -> String {
    match of {
        Type::BuiltIn(built_in) => built_in.rust.to_owned(),
        Type::Named(name) => format!("crate::wire::{name}"),
        Type::List(inner) => format!("Vec<{}>", type_name(inner)),
        Type::Optional(inner) => format!("Option<{}>", type_name(inner)),
        Type::Boxed(inner) => format!("Box<{}>", type_name(inner)),
    }
}

fn declaration(definition: &Definition) -> String {
    let name = definition.name;
    if let Some(existing) = definition.rust {
        return format!("\npub(crate) type {name} = {existing};\n");
    }
    let fields = |variant: &Variant, visibility: &str| {
        join(&variant.fields, ", ", |field| format!("{visibility}{}: {}", field.name, type_name(&field.of)))
    };
    let variants = join(&definition.variants, "", |variant| match fields(variant, "").as_str() {
        "" => format!("    {},\n", variant.name),
        fields => format!("    {} {{ {fields} }},\n", variant.name),
    });
    match definition.kind {
        Kind::Enum => format!("\n#[derive(Clone, Copy, PartialEq)]\npub(crate) enum {name} {{\n{variants}}}\n"),
        Kind::Choice => format!("\npub(crate) enum {name} {{\n{variants}}}\n"),
        Kind::Record => {
            format!("\npub(crate) struct {name} {{ {} }}\n", fields(&definition.variants[0], "pub(crate) "))
        }
    }
}

/// A pattern or a value of the variant, with `rest` after the name of each field.
fn literal(definition: &Definition, variant: &Variant, rest: &str) -> String {
    let path = if definition.kind == Kind::Record { "Self".to_owned() } else { format!("Self::{}", variant.name) };
    match join(&variant.fields, ", ", |field| format!("{}{rest}", field.name)).as_str() {
        "" => path,
        fields => format!("{path} {{ {fields} }}"),
    }
}

fn encode(definition: &Definition) -> String {
    let mut arms = join(definition.variants.iter().enumerate(), "", |(tag, variant)| {
        let tag = if definition.kind == Kind::Record { String::new() } else { format!("encoder.tag({tag}); ") };
        let fields = join(&variant.fields, "", |field| format!("{}.encode(encoder); ", field.name));
        format!("            {} => {{ {tag}{fields}}}\n", literal(definition, variant, ""))
    });
    if definition.rust.is_some() {
        arms += "            #[allow(unreachable_patterns)]\n            _ => unlisted(),\n";
    }
    format!(
        "
impl Encode for {} {{
    fn encode(&self, encoder: &mut Encoder) {{
        match self {{
{arms}        }}
    }}
}}
",
        definition.name
    )
}

fn decode(definition: &Definition) -> String {
    let name = definition.name;
    let value = |variant| format!("Ok({})", literal(definition, variant, ": decoder.next()?"));
    let body = if definition.kind == Kind::Record {
        value(&definition.variants[0])
    } else {
        let variants = definition.variants.iter().enumerate();
        let arms = join(variants, "", |(tag, variant)| format!("            {tag} => {},\n", value(variant)));
        format!("match decoder.tag()? {{\n{arms}            tag => Err(unknown_tag(\"{name}\", tag)),\n        }}")
    };
    format!(
        "
impl Decode for {name} {{
    fn decode(decoder: &mut Decoder) -> Result<Self> {{
        {body}
    }}
}}
"
    )
}

fn jni_type(passing: &Passing) -> String {
    match passing {
        Passing::Number(_, primitive) => primitive.rust.to_owned(),
        Passing::Object(object) => format!("{}<'l>", object.rust),
        Passing::Encoded => "JByteArray<'l>".to_owned(),
    }
}

fn export(table: &Table, call: &Call) -> String {
    let (mut parameters, mut arguments, mut decoding) = (String::new(), String::new(), "");
    for parameter in &call.parameters {
        let (name, passing) = (parameter.name, table.passing(&parameter.of));
        arguments += &match passing {
            Passing::Number(number, primitive) if number.rust != primitive.rust => {
                format!(", unsigned::<_, {}>({name})?", number.rust)
            }
            Passing::Number(..) | Passing::Object(_) => format!(", {name}"),
            Passing::Encoded => format!(", decoder.next::<{}>()?", type_name(&parameter.of)),
        };
        match passing {
            Passing::Number(..) | Passing::Object(_) => parameters += &format!(", {name}: {}", jni_type(&passing)),
            Passing::Encoded => decoding = "let mut decoder = Decoder::receive(env, &encoded)?;\n        ",
        }
    }
    if !decoding.is_empty() {
        parameters += ", encoded: JByteArray<'l>";
    }
    let (name, outcome) = (call.name, format!("crate::{}::{}(env{arguments})", call.module, call.name));
    let body = match call.result.as_ref().map(|of| (of, table.passing(of))) {
        Some((_, Passing::Number(number, primitive))) if number.rust != primitive.rust => {
            format!("{outcome}.map({}::cast_signed)", number.rust)
        }
        Some((of, Passing::Encoded)) => format!("Reply::<{}>::send({outcome}?, env)", type_name(of)),
        Some((_, Passing::Number(..) | Passing::Object(_))) | None => outcome,
    };
    let result = call.result.as_ref().map_or(String::new(), |of| format!(" -> {}", jni_type(&table.passing(of))));
    format!(
        "
extern \"system\" fn {name}<'l>(env: EnvUnowned<'l>, _: JClass<'l>{parameters}){result} {{
    guard(env, |env| {{
        {decoding}{body}
    }})
}}
"
    )
}

/// The JNI signature of the native method. The encoded parameters come last, in one array.
fn signature(table: &Table, call: &Call) -> String {
    let (encoded, direct): (Vec<_>, Vec<_>) = call.parameters.iter().partition(|it| table.is_encoded(&it.of));
    let of = |of: &Type| descriptor(table.passing(of).java());
    let parameters = join(direct.iter().chain(encoded.first()), "", |parameter| of(&parameter.of));
    format!("({parameters}){}", call.result.as_ref().map_or("V".to_owned(), of))
}

fn descriptor(java: &str) -> String {
    match (java.strip_suffix("[]"), primitive(java)) {
        (Some(element), _) => format!("[{}", descriptor(element)),
        (None, Some(primitive)) => primitive.descriptor.to_owned(),
        (None, None) => format!("Lio/h5matrix/{java};"),
    }
}
