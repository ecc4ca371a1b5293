//! Says what a file holds, in the form that tests/content.py also has libhdf5 give.

use h5matrix::ndarray::ArrayD;
use h5matrix::{File, LinkTarget, ObjectKind, Result};
use serde_json::{Map, Value, json};

/// Saves each object's link count, attributes, and members or elements, by its path. Hard links must form no cycle.
pub(crate) fn save(path: &str, destination: &str) -> Result<()> {
    let (file, mut pending, mut content) = (File::open(path)?, vec![String::from("/")], Map::new());
    while let Some(path) = pending.pop() {
        let (object, mut attributes) = (file.object(&path)?, Map::new());
        for (name, attribute) in object.attributes()? {
            attributes.insert(name, attribute?.read_values()?.iter().filter_map(plain).collect());
        }
        let links = object.link_count();
        let body = if object.kind() == ObjectKind::Dataset {
            let dataset = object.into_dataset()?;
            let numbers = || dataset.read().map(|numbers| json!(digest(&numbers)));
            json!([dataset.shape(), dataset.read_strings().map_or_else(|_| numbers(), |texts| Ok(json!(texts)))?])
        } else {
            let members = object.into_group()?.links()?;
            let hard = members.iter().filter(|link| matches!(link.target, LinkTarget::Hard(_)));
            pending.extend(hard.map(|link| format!("{}/{}", path.trim_end_matches('/'), link.name)));
            members.into_iter().map(|link| link.name).collect()
        };
        content.insert(path, json!([links, attributes, body]));
    }
    std::fs::write(destination, Value::Object(content).to_string()).unwrap();
    Ok(())
}

fn plain(value: &h5matrix::Value) -> Option<Value> {
    match value {
        h5matrix::Value::String(text) => Some(json!(text)),
        _ => value.as_f64().filter(|number| number.is_finite()).map(Value::from),
    }
}

fn digest(numbers: &ArrayD<f64>) -> u64 {
    let weighed = numbers.iter().zip((1..).step_by(2)).map(|(x, weight)| x.to_bits().swap_bytes().wrapping_mul(weight));
    weighed.fold(0, u64::wrapping_add)
}
