//! Writes a file again from nothing but its types and values: rewrite FILE OUT MOST_ELEMENTS
//!
//! Each line of its output is a path, an attribute's name or null, and what kept that from being written as it was.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use h5matrix::{
    AttributeValue, Dataset, Entry, File, Found, LinkTarget, Object, ObjectKind, Result, Value, WriteOptions, Writer,
};
use serde_json::json;

struct Rewriter {
    out: Writer,
    /// By address: the first path of each object.
    paths: HashMap<u64, String>,
    most_elements: u64,
    /// The other files that references name.
    other_files: BTreeSet<String>,
}

fn main() -> Result<()> {
    let [_, file, out, most] = &Vec::from_iter(std::env::args())[..] else { panic!("rewrite FILE OUT MOST_ELEMENTS") };
    let entries = Vec::from_iter(File::open(file)?.root().walk());
    let first_path = |entry: &Entry| match &entry.found {
        Found::Object(object) => Some((object.address(), entry.path.clone())),
        _ => None,
    };
    let (paths, most_elements) = (entries.iter().filter_map(first_path).collect(), most.parse().expect("a number"));
    let mut rewriter = Rewriter { out: Writer::create(out)?, paths, most_elements, other_files: BTreeSet::new() };
    entries.into_iter().try_for_each(|entry| rewriter.entry(entry))?;
    for name in rewriter.other_files.iter().filter_map(|name| Path::new(name).file_name()) {
        let [from, to] = [file, out].map(|path| Path::new(path).with_file_name(name));
        if from.exists() {
            std::fs::copy(from, to)?;
        }
    }
    rewriter.out.commit_without_sync()
}

fn note(path: &str, attribute: Option<&str>, reason: &str) {
    println!("{}", json!([path, attribute, reason]));
}

impl Rewriter {
    fn entry(&mut self, Entry { path, found, .. }: Entry) -> Result<()> {
        match found {
            Found::Object(object) => return self.object(&path, &object),
            Found::Again { first_path, .. } => self.out.hard_link(&path, &first_path)?,
            Found::Link(LinkTarget::Soft(target)) => self.out.soft_link(&path, &target)?,
            Found::Link(LinkTarget::External { file, path: target, .. }) => {
                self.out.external_link(&path, &file, &target)?
            }
            Found::Link(_) => note(&path, None, "user-defined link"),
            _ => note(&path, None, "unreadable"),
        }
        Ok(())
    }

    fn object(&mut self, path: &str, object: &Object) -> Result<()> {
        let is_written = match object.kind() {
            ObjectKind::Group => self.out.group(path).map(|()| true),
            ObjectKind::Dataset => object.clone().into_dataset().map_or(Ok(false), |it| self.dataset(path, &it)),
            _ => {
                object.clone().into_datatype().map_or(Ok(false), |it| self.out.write_datatype(path, &it).map(|()| true))
            }
        };
        if !is_written? {
            note(path, None, "unreadable");
        }
        // References and attributes still need an object.
        if !self.out.contains(path)? {
            self.out.group(path)?;
        }
        for (name, attribute) in object.attributes().inspect_err(|_| note(path, None, "unreadable")).unwrap_or_default()
        {
            let Ok((attribute, mut values)) =
                attribute.and_then(|it| it.read_exact_values().map(|values| (it, values)))
            else {
                note(path, Some(&name), "unreadable");
                continue;
            };
            self.redirect(&mut values, (path, Some(&name)))?;
            let value = match attribute.is_null() {
                true => AttributeValue::null(attribute.datatype()),
                false => AttributeValue::of(attribute.datatype(), attribute.shape(), &values),
            };
            self.out.attribute(path, &name, value)?;
        }
        Ok(())
    }

    /// Says whether the dataset could be read.
    fn dataset(&mut self, path: &str, dataset: &Dataset) -> Result<bool> {
        if dataset.is_null() {
            return self.out.write_null(path, dataset.datatype()).map(|()| true);
        }
        let count = dataset.element_count().min(self.most_elements);
        let Ok(mut values) = dataset.exact_values().take(count as usize).collect::<Result<Vec<_>>>() else {
            return Ok(false);
        };
        self.redirect(&mut values, (path, None))?;
        let (mut shape, mut options) = (dataset.shape().to_vec(), WriteOptions::default());
        if count < dataset.element_count() {
            note(path, None, "shortened");
            shape = vec![count];
        } else if let Some(chunks) = dataset.chunk_shape().filter(|chunks| !chunks.is_empty()) {
            options = options.chunks(chunks).shuffle().gzip(1);
        }
        self.out.write_values(path, dataset.datatype(), &shape, &values, &options).map(|()| true)
    }

    /// Leads references to the objects that have their targets' paths in the new file.
    fn redirect(&mut self, values: &mut [Value], place: (&str, Option<&str>)) -> Result<()> {
        for value in values {
            match value {
                Value::List(entries) => self.redirect(entries, place)?,
                Value::Compound(members) => {
                    for (_, member) in members {
                        self.redirect(std::slice::from_mut(member), place)?;
                    }
                }
                Value::Reference(Some(old)) if old.file.is_none() => {
                    let Some(path) = self.paths.get(&old.address) else {
                        note(place.0, place.1, "reference to an object without a name");
                        *value = Value::Reference(None);
                        continue;
                    };
                    let mut new = self.out.reference(path)?;
                    (new.region, new.attribute) = (old.region.take(), old.attribute.take());
                    *old = new;
                }
                Value::Reference(Some(old)) => self.other_files.extend(old.file.clone()),
                _ => {}
            }
        }
        Ok(())
    }
}
