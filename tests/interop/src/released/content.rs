//! All that a file holds, as text. Releases have recorded such text, so its form must stay.

use h5matrix::{File, Found, LinkTarget, Object, ObjectKind, Result, Value};

/// Reads every object and attribute, and gives a line for each.
pub fn of(file: &File) -> Result<String> {
    let mut lines = Vec::new();
    for entry in file.root().walk() {
        let text = match entry.found {
            Found::Object(object) => describe(object)?,
            Found::Again { first_path, .. } => format!("is {first_path}"),
            Found::Link(LinkTarget::Soft(target)) => format!("leads to {target}"),
            Found::Unreadable(error) | Found::Unlistable(error) => return Err(error),
            _ => "leads elsewhere".into(),
        };
        lines.push(format!("{} {text}\n", entry.path));
    }
    Ok(lines.concat())
}

fn describe(object: Object) -> Result<String> {
    let mut text = format!("has {} names", object.link_count());
    if object.kind() == ObjectKind::Dataset {
        let dataset = object.clone().into_dataset()?;
        text += &format!(" {:?} {}", dataset.shape(), list(&dataset.values().collect::<Result<Vec<_>>>()?));
    }
    for (name, attribute) in object.attributes()? {
        text += &format!("\n  {name} {}", list(&attribute?.read_values()?));
    }
    Ok(text)
}

fn list<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    format!("({})", Vec::from_iter(values.into_iter().map(show)).join(" "))
}

fn show(value: &Value) -> String {
    match value {
        Value::Integer(value) | Value::Enum { value, .. } => value.to_string(),
        Value::Float(value) => value.to_string(),
        Value::Complex(real, imaginary) => format!("{real}+{imaginary}i"),
        Value::String(text) => format!("'{text}'"),
        Value::Opaque(bytes) => format!("{bytes:?}"),
        Value::Compound(members) => list(members.iter().map(|(_, member)| member)),
        Value::List(values) => list(values),
        Value::Reference(reference) => reference.as_ref().map_or("null".into(), |it| format!("@{}", it.address)),
        other => panic!("{other:?} needs a text"),
    }
}
