//! `dump`: prints every object with its attributes and values, one at a time.

mod json;
mod table;
mod text;

use std::io::{self, Write};

use h5matrix::{
    Attribute, Dataset, Datatype, Error, File, Found, LinkTarget, Object, ObjectKind, Reference, Table, Value,
};

use crate::input::{Input, Naming};
use crate::start::Entries;
use crate::terminal::{self, Faults, Stdout};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix dump in.h5 /data                # one dataset
  h5matrix dump --limit 5 cells.h5ad /obs  # the first rows of a table
  h5matrix dump --json --limit 10 in.h5    # the first values of everything, for a program")]
#[command(mut_arg("convention", |it| it.requires("path").conflicts_with("json").help(
    "Show tables by this ecosystem's rules, such as r for NA in integers. Other datasets are printed as they are stored"
)))]
pub struct Arguments {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Print only the first N elements of each dataset and attribute, and the first N rows of a table
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    input: Input,
    /// The object or group to print, or '*' for the file's main matrix. With any PATH, / too, and without --json,
    /// compound datasets and data frames are shown as tables
    path: Option<String>,
}

/// What is printed for one link.
struct Record {
    path: String,
    kind: &'static str,
    /// Where a link leads, or what type a committed one is.
    facts: Vec<(&'static str, String)>,
    dataset: Option<Dataset>,
    /// Is shown in place of the values of a dataset, or the members of a group.
    table: Option<Table>,
    attributes: Option<Vec<(String, h5matrix::Result<Attribute>)>>,
    error: Option<Error>,
}

/// The elements of a dataset or attribute.
struct Elements<'a> {
    datatype: &'a Datatype,
    /// `None` for a null dataspace.
    shape: Option<&'a [u64]>,
    values: Box<dyn Iterator<Item = h5matrix::Result<Value>> + 'a>,
}

struct Printer {
    out: Stdout,
    faults: Faults,
    file: File,
    limit: u64,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let file = arguments.input.open_as(&arguments.naming)?;
    let mut entries = Entries::at(&file, arguments.path.as_deref())?;
    let mut printer = Printer {
        out: terminal::stdout(),
        faults: Faults::default(),
        file: entries.file.clone(),
        limit: arguments.limit.unwrap_or(u64::MAX),
    };
    let (shows_tables, mut next) = (arguments.path.is_some() && !arguments.json, entries.next());
    while let Some((path, found)) = next {
        let table = match &found {
            Found::Object(object) if shows_tables => table::readable(object),
            _ => None,
        };
        if table.is_some() {
            entries.skip_members();
        }
        let mut record = Record { table, ..Record::new(path, found) };
        record.error = record.error.or(entries.dead_end.take());
        next = entries.next();
        if let Some((_, Found::Unlistable(error))) = next.take_if(|(_, found)| matches!(found, Found::Unlistable(_))) {
            (record.error, next) = (Some(error), entries.next());
        }
        if arguments.json { printer.json_record(&record) } else { printer.text_record(&record) }?;
    }
    printer.out.flush()?;
    printer.faults.into_outcome(&file)
}

impl Record {
    fn new(path: String, found: Found) -> Self {
        let (kind, facts) = ("user-link", Vec::new());
        let mut record = Self { path, kind, facts, dataset: None, table: None, attributes: None, error: None };
        match found {
            Found::Object(object) => record.describe(object),
            Found::Again { first_path, .. } => {
                (record.kind, record.facts) = ("hard-link", vec![("target", first_path)])
            }
            Found::Link(LinkTarget::Soft(path)) => (record.kind, record.facts) = ("soft-link", vec![("target", path)]),
            Found::Link(LinkTarget::External { file, path, .. }) => {
                (record.kind, record.facts) = ("external-link", vec![("file", file), ("target", path)]);
            }
            Found::Link(LinkTarget::User(class)) => record.facts.push(("class", class.to_string())),
            Found::Unreadable(error) | Found::Unlistable(error) => {
                (record.kind, record.error) = ("unknown", Some(error))
            }
            _ => {}
        }
        record
    }

    fn describe(&mut self, object: Object) {
        self.attributes = object.attributes().map_err(|error| self.error = Some(error)).ok();
        let described;
        (self.kind, described) = match object.kind() {
            ObjectKind::Group => ("group", Ok(())),
            ObjectKind::Dataset => ("dataset", object.into_dataset().map(|dataset| self.dataset = Some(dataset))),
            _ => ("datatype", object.into_datatype().map(|datatype| self.facts.push(("type", datatype.to_string())))),
        };
        if let Err(error) = described {
            self.error = Some(error);
        }
    }
}

impl Printer {
    fn dataset_elements<'a>(&self, dataset: &'a Dataset) -> Elements<'a> {
        let values: Box<dyn Iterator<Item = _>> = match dataset.values_in(0..self.limit.min(dataset.element_count())) {
            Ok(values) => Box::new(values),
            Err(error) => Box::new(std::iter::once(Err(error))),
        };
        Elements { datatype: dataset.datatype(), shape: (!dataset.is_null()).then(|| dataset.shape()), values }
    }

    fn attribute_elements<'a>(&self, attribute: &'a Attribute) -> Elements<'a> {
        let values: Box<dyn Iterator<Item = _>> = match attribute.read_values() {
            Ok(values) => Box::new(values.into_iter().zip(0..self.limit).map(|(value, _)| Ok(value))),
            Err(error) => Box::new(std::iter::once(Err(error))),
        };
        Elements { datatype: attribute.datatype(), shape: (!attribute.is_null()).then(|| attribute.shape()), values }
    }

    /// The path of a reference's target, or `#` and its address where it has none.
    fn target_of(&self, reference: &Reference) -> String {
        let path = self
            .file
            .root()
            .follow(reference)
            .map_or_else(|_| format!("#{}", reference.address), |object| object.path().into());
        reference.file.as_ref().map_or_else(|| path.clone(), |file| format!("{file}:{path}"))
    }

    /// Writes the items with `separator` between them.
    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        items.into_iter().enumerate().try_for_each(|(index, item)| {
            self.out.write_all(if index == 0 { b"" } else { separator.as_bytes() })?;
            write(self, item)
        })
    }
}
