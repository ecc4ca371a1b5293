//! `ls`: lists a file in the manner of `h5ls`.

use std::io::{self, Write};

use h5matrix::{Dataset, Datatype, Found, Layout, LinkTarget, Object, ObjectKind, TypeClass};

use crate::input::Input;
use crate::start::Entries;
use crate::terminal::{self, Escaped, Faults, Stdout, joined};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  h5matrix ls in.h5              # the members of the root
  h5matrix ls -r in.h5 /group    # everything in a group
  h5matrix ls -v in.h5 /data     # one dataset's attributes, type, chunks and filters")]
pub struct Arguments {
    /// List the members of every group, not only of the first
    #[arg(short, long)]
    recursive: bool,
    /// Show attributes, types, chunks, filters and sizes
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    input: Input,
    /// The group or the object to list, or '*' for the file's main matrix. Links on the way are followed [default: /]
    path: Option<String>,
}

struct Listing {
    out: Stdout,
    faults: Faults,
    verbose: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let file = arguments.input.open()?;
    let mut listing = Listing { out: terminal::stdout(), faults: Faults::default(), verbose: arguments.verbose };
    let mut entries = Entries::at(&file, arguments.path.as_deref())?;
    entries.dead_end.iter().for_each(|error| log::warn!("{error}"));
    if !arguments.recursive && entries.start_at_group() {
        entries.next();
    }
    let above = match entries.start_at_group() {
        _ if arguments.recursive => 0,
        true => entries.path.trim_end_matches('/').len() + 1,
        false => entries.path.rfind('/').map_or(0, |slash| slash + 1),
    };
    while let Some((path, found)) = entries.next() {
        if !arguments.recursive {
            entries.skip_members();
        }
        listing.entry(path.get(above..).unwrap_or_default(), found)?;
    }
    listing.out.flush()?;
    listing.faults.into_outcome(&file)
}

impl Listing {
    fn entry(&mut self, name: &str, found: Found) -> io::Result<()> {
        let summary = match found {
            Found::Object(object) => return self.object(name, object),
            Found::Again { object, first_path, .. } => format!("{}, same as {first_path}", label(object.kind())),
            Found::Link(LinkTarget::Soft(path)) => format!("Soft Link {{{path}}}"),
            Found::Link(LinkTarget::External { file, path, .. }) => format!("External Link {{{file}/{path}}}"),
            Found::Unreadable(error) => {
                self.faults.report(&error);
                "Unreadable".into()
            }
            Found::Unlistable(error) => {
                self.faults.report(&error);
                return Ok(());
            }
            _ => "UD Link {cannot follow UD links}".into(),
        };
        writeln!(self.out, "{:24} {}", Escaped(name), Escaped(summary))
    }

    /// Passes a value on, or reports why there is none.
    fn checked<T>(&mut self, result: h5matrix::Result<T>) -> Option<T> {
        result.inspect_err(|error| self.faults.report(error)).ok()
    }

    fn object(&mut self, name: &str, object: Object) -> io::Result<()> {
        let dataset =
            (object.kind() == ObjectKind::Dataset).then(|| object.clone().into_dataset()).and_then(|d| self.checked(d));
        write!(self.out, "{:24} {}", Escaped(name), label(object.kind()))?;
        if let Some(dataset) = &dataset {
            write!(self.out, " {{{}}}", self.extents(dataset))?;
        }
        writeln!(self.out)?;
        if !self.verbose {
            return Ok(());
        }
        for (name, attribute) in self.checked(object.attributes()).unwrap_or_default() {
            let Some(attribute) = self.checked(attribute) else { continue };
            let shape = match attribute.shape() {
                [] => (if attribute.is_null() { "null" } else { "scalar" }).into(),
                shape => format!("{{{}}}", joined(shape)),
            };
            writeln!(self.out, "    Attribute: {} {shape}", Escaped(name))?;
            self.datatype(8, attribute.datatype())?;
        }
        writeln!(self.out, "    Location:  1:{}\n    Links:     {}", object.address(), object.link_count())?;
        if let Some(dataset) = &dataset {
            self.storage(dataset)?;
            self.datatype(4, dataset.datatype())?;
        } else if object.kind() == ObjectKind::Datatype
            && let Some(datatype) = self.checked(object.into_datatype())
        {
            self.datatype(4, &datatype)?;
        }
        Ok(())
    }

    fn extents(&self, dataset: &Dataset) -> String {
        if dataset.shape().is_empty() {
            return (if dataset.is_null() { "NULL" } else { "SCALAR" }).into();
        }
        joined(dataset.shape().iter().zip(dataset.max_shape()).map(|(extent, most)| match most {
            None => format!("{extent}/Inf"),
            Some(most) if self.verbose || most != extent => format!("{extent}/{most}"),
            Some(_) => extent.to_string(),
        }))
    }

    fn storage(&mut self, dataset: &Dataset) -> io::Result<()> {
        let size = dataset.datatype().size() as u128;
        if let Some(shape) = dataset.chunk_shape() {
            writeln!(
                self.out,
                "    Chunks:    {{{}}} {} bytes",
                joined(shape),
                u128::from(shape.iter().product::<u64>()) * size
            )?;
        }
        if let Some(stored) = self.checked(dataset.stored_size()) {
            let place = match dataset.layout() {
                Layout::Compact => " in the header",
                Layout::External => " in external files",
                Layout::Virtual => "; the values are in other datasets",
                _ => "",
            };
            let logical = u128::from(dataset.element_count()) * size;
            writeln!(self.out, "    Storage:   {logical} logical bytes, {stored} allocated bytes{place}")?;
        }
        for (index, filter) in dataset.filters().iter().enumerate() {
            let (name, optional) = (Escaped(filter.name()), if filter.is_optional() { "OPT" } else { "" });
            writeln!(
                self.out,
                "    Filter-{index}:  {name}-{} {optional} {{{}}}",
                filter.id(),
                joined(filter.parameters())
            )?;
        }
        Ok(())
    }

    fn datatype(&mut self, indent: usize, datatype: &Datatype) -> io::Result<()> {
        write!(self.out, "{:indent$}Type:      ", "")?;
        spell(&mut self.out, indent + 11, datatype)?;
        writeln!(self.out)
    }
}

fn label(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::Group => "Group",
        ObjectKind::Dataset => "Dataset",
        _ => "Type",
    }
}

/// Spells a type over several lines, the later ones indented from `indent`.
fn spell(out: &mut Stdout, indent: usize, datatype: &Datatype) -> io::Result<()> {
    let inner = indent + 4;
    if let Some(address) = datatype.committed_at() {
        write!(out, "shared-1:{address} ")?;
    }
    match datatype.type_class() {
        TypeClass::Compound(members) => {
            write!(out, "struct {{")?;
            for member in members {
                write!(out, "\n{:inner$}{:18} +{:<4} ", "", format!("{:?}", member.name), member.offset)?;
                spell(out, inner, &member.datatype)?;
            }
            write!(out, "\n{:indent$}}} {} bytes", "", datatype.size())
        }
        TypeClass::Enum { members, .. } => {
            write!(out, "{datatype} {{")?;
            members
                .iter()
                .try_for_each(|(name, value)| write!(out, "\n{:inner$}{:16} = {value}", "", Escaped(name)))?;
            write!(out, "\n{:indent$}}}", "")
        }
        TypeClass::Sequence(base) => {
            write!(out, "variable length of\n{:inner$}", "").and_then(|()| spell(out, inner, base))
        }
        TypeClass::Array { base, shape, .. } => {
            write!(out, "[{}] ", joined(shape).replace(' ', "")).and_then(|()| spell(out, indent, base))
        }
        TypeClass::Opaque(tag) => write!(out, "{datatype}\n{:indent$}(tag = {tag:?})", ""),
        _ => write!(out, "{datatype}"),
    }
}
