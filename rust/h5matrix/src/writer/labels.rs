//! What a writer adds around its numbers: attributes, strings, groups and soft links.

use super::attribute_value::Elements;
use super::blueprint::Blueprint;
use super::tree::{Body, New};
use super::{AttributeValue, WriteOptions, Writer};
use crate::error::{Result, ensure};
use crate::format::Space;
use crate::format::attribute::AttributeMessage;
use crate::format::dataspace::Dataspace;
use crate::format::datatype::Datatype;
use crate::format::global_heap::NewGlobalHeap;
use crate::format::link::Target;
use crate::format::object_header::{Message, kind};
use crate::pipeline::Output;

/// The most that a new-style group can hold.
const LONGEST_LINK_TARGET: usize = 0xFFFF;

impl Writer {
    /// Sets an attribute of the object at `path`, which may be one that the file had, in place of any of that name.
    ///
    /// ```
    /// use h5matrix::ndarray::array;
    /// use h5matrix::{WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("out.h5");
    /// let mut out = Writer::create(&path)?;
    /// out.write("/X", &array![[1.0, 2.0]], &WriteOptions::default())?;
    /// out.attribute("/X", "units", ["m", "kg"])?;
    /// out.attribute("/X", "rotation", array![[0, -1], [1, 0]])?;
    /// out.attribute("/", "seed", 7u64)?;
    /// out.commit()?;
    /// let x = h5matrix::File::open(&path)?.dataset("/X")?;
    /// assert_eq!(x.attribute("units")?.read_strings()?, ["m", "kg"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn attribute(&mut self, path: &str, name: &str, value: impl Into<AttributeValue>) -> Result<()> {
        let value = value.into();
        self.change(path, |writer, output| {
            let node = writer.tree.find(path)?;
            let message = encode_attribute(&mut writer.heap, output, name, value)
                .map_err(|error| error.within(format_args!("attribute {name:?}")))?;
            writer.tree.set_attribute(node, message);
            Ok(())
        })
    }

    /// Writes a vector of variable-length UTF-8 strings, such as the names of rows. A string cannot hold a zero
    /// byte. HDF5 keeps the text outside the dataset, so filters compress only the pointers to it.
    pub fn write_strings(
        &mut self,
        path: &str,
        strings: impl IntoIterator<Item = impl AsRef<str>>,
        options: &WriteOptions,
    ) -> Result<()> {
        self.change(path, |writer, mut output| {
            let replace = options.replace || writer.replaces;
            writer.tree.vacancy(path, replace)?;
            let datatype = Datatype::of_strings(output.sizes);
            let elements = store_strings(&mut writer.heap, output, strings)?;
            let length = (elements.len() / datatype.size()) as u64;
            let options = writer.options_at(path, &[length], false, options);
            let mut blueprint = Blueprint::for_vector(datatype, length, &options)?;
            blueprint.allocate(output)?;
            let (chunks, ranks) = (blueprint.write_vector(output, &elements)?, output.ranks);
            let messages = blueprint.messages(&mut output, ranks, &chunks)?;
            writer.tree.insert(path, replace, New::Object(Body::Described(messages)))
        })
    }

    /// Makes an empty group, and the groups above it. A group that is there already stays as it is.
    pub fn group(&mut self, path: &str) -> Result<()> {
        if self.change(path, |writer, _| Ok(writer.tree.has_group(path)))? {
            return Ok(());
        }
        self.new_group(path, &WriteOptions::default())
    }

    /// Makes a group that stands for one dataset, and so heeds [`WriteOptions::replace`].
    pub(super) fn new_group(&mut self, path: &str, options: &WriteOptions) -> Result<()> {
        self.change(path, |writer, _| writer.tree.insert(path, options.replace || writer.replaces, New::Group))
    }

    /// Makes `path` a soft link to `target`, which need not exist. A relative target starts at the link's group.
    pub fn soft_link(&mut self, path: &str, target: &str) -> Result<()> {
        self.change(path, |writer, _| {
            let is_valid = (1..=LONGEST_LINK_TARGET).contains(&target.len()) && !target.contains('\0');
            ensure!(is_valid, InvalidArgument, "a link's target must have 1 to 65535 bytes, and none that is zero");
            writer.tree.insert(path, writer.replaces, New::Link(Target::Soft(target.to_owned().into())))
        })
    }

    /// Says whether what is added from now on may take its name from whatever has it. This is
    /// [`WriteOptions::replace`] for every call, those for groups, links and copies too.
    pub fn set_replace(&mut self, replace: bool) {
        self.replaces = replace;
    }

    /// Runs `work` unless the writer has ended, and names `path` in its error.
    pub(super) fn change<T>(&mut self, path: &str, work: impl FnOnce(&mut Self, &Output) -> Result<T>) -> Result<T> {
        let shared = std::sync::Arc::clone(&self.shared);
        shared.with_output(|output| work(self, output)).map_err(|error| error.in_object(path).in_file(&shared.name))
    }
}

pub(super) fn encode_attribute(
    heap: &mut NewGlobalHeap,
    output: &Output,
    name: &str,
    value: AttributeValue,
) -> Result<AttributeMessage> {
    ensure!(!name.is_empty() && !name.contains('\0'), InvalidArgument, "a name cannot be empty or hold a zero byte");
    value.check()?;
    let (datatype, data) = match value.elements {
        Elements::Numbers(kind, bytes) => (Datatype::of(kind), bytes),
        Elements::Strings(strings) => (Datatype::of_strings(output.sizes), store_strings(heap, output, strings)?),
    };
    let datatype = Message::new(kind::DATATYPE, 0, datatype.encode(output.sizes));
    let dataspace = Dataspace::fixed(&value.shape).encode(output.sizes)?;
    AttributeMessage::new(name.to_owned().into(), false, datatype, dataspace, &data)
}

/// Puts the text on the heap, and gives the elements that point to it.
fn store_strings(
    heap: &mut NewGlobalHeap,
    mut output: &Output,
    strings: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<u8>> {
    let mut elements = output.encoder();
    for (index, string) in strings.into_iter().enumerate() {
        let text = string.as_ref().as_bytes();
        ensure!(!text.contains(&0), InvalidArgument, "string {index} holds a zero byte, at which HDF5 would end it");
        heap.add_sequence(&mut output, text.len() as u32, text, &mut elements)?;
    }
    Ok(elements.finish())
}
