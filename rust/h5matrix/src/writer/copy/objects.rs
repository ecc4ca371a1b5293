//! Copies the objects that a survey found, one header after another.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::elements::{Carrier, Targets};
use super::ledger::{Ledger, Original, Provenance, Referrer};
use super::options::{CopyOptions, NewStorage, Progress};
use super::rechunk::Queue;
use super::survey::Survey;
use super::translation::Translation;
use crate::error::{Result, ensure, error};
use crate::format::attribute::{self, AttributeMessage};
use crate::format::data_layout::DataLayout;
use crate::format::dataspace::Dataspace;
use crate::format::datatype::Datatype;
use crate::format::global_heap::{HeapId, NewGlobalHeap};
use crate::format::link::{Link, Target};
use crate::format::link_info::{self, CreationOrder};
use crate::format::object_header::{Message, ObjectHeader, flag, kind};
use crate::format::symbol_table::SymbolTable;
use crate::format::{
    Container, Description, HeaderAddress, Meter, external_files, group, shared_message, text, virtual_mapping,
};
use crate::object::{Dataset, Lookahead, Object, Upcoming};
use crate::pipeline::Output;
use crate::storage::Identity;
use crate::writer::scales;
use crate::writer::tree::committed_type;
use crate::writer::tree::names;

/// About what a placeholder takes in the ledger.
const PLACEHOLDER_BYTES: usize = 256;

/// What the addresses of the source become.
pub(super) struct Addresses<'a> {
    pub survey: Survey,
    /// `None` if the copy stays within its file.
    other_file: Option<Identity>,
    ledger: &'a mut Ledger,
    output: &'a Output,
    meter: Meter,
    /// Whether a placeholder was given out since this was last taken.
    has_placeholder: bool,
}

impl Addresses<'_> {
    fn original(&self, address: u64) -> Original {
        Original { file: self.other_file, address }
    }

    fn of_copy(&mut self, number: usize) -> Result<u64> {
        self.survey.objects[number].copy.get_or_reserve(&mut self.output)
    }

    /// For an object that the survey must have met.
    fn of_member(&mut self, address: u64) -> Result<u64> {
        let number = self.survey.numbers.get(&address);
        self.of_copy(*number.ok_or_else(|| error!(Io, "the file changed while it was copied"))?)
    }
}

impl Targets for Addresses<'_> {
    fn translate(&mut self, address: u64) -> Result<Option<u64>> {
        if let Some(&number) = self.survey.numbers.get(&address) {
            return self.of_copy(number).map(Some);
        } else if self.other_file.is_none() {
            return Ok(Some(address));
        }
        let original = self.original(address);
        if let Some(&latest) = self.ledger.copies_of(original).last() {
            return Ok(Some(latest));
        }
        let end = self.output.end();
        let placeholder = self.ledger.placeholder(original, self.output)?;
        self.meter.allocate(if placeholder >= end { PLACEHOLDER_BYTES } else { 0 })?;
        self.has_placeholder = true;
        Ok(Some(placeholder))
    }
}

/// What a group holds, as it is in the file being written.
pub(super) struct Contents {
    pub links: Vec<Link>,
    pub attributes: Vec<AttributeMessage>,
    pub links_to_itself: u32,
}

pub(super) struct Copier<'a> {
    source: &'a Object,
    pub file: &'a Container,
    pub output: &'a Output,
    /// Where the copy goes.
    path: &'a str,
    pub options: CopyOptions<'a>,
    pub carrier: Carrier<'a, Addresses<'a>>,
    pub queue: Queue,
    /// The object being copied, and the parts of it that hold placeholders.
    current: usize,
    waiting_parts: BTreeSet<Option<Bytes>>,
    /// For the ledger, which learns only of a copy that succeeds.
    referrers: Vec<Referrer>,
    with_dimensions: BTreeSet<usize>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(
        source: &'a Object,
        other_file: Option<Identity>,
        path: &'a str,
        output: &'a Output,
        heap: &'a mut NewGlobalHeap,
        ledger: &'a mut Ledger,
    ) -> Result<Self> {
        let (file, survey) = (source.container(), Survey::of(source)?);
        let meter = file.meter("the references");
        let addresses = Addresses { survey, other_file, ledger, output, meter, has_placeholder: false };
        Ok(Self {
            source,
            file,
            output,
            path,
            options: CopyOptions::default(),
            carrier: Carrier::new(file, output, heap, addresses),
            queue: Queue::default(),
            current: 0,
            waiting_parts: BTreeSet::new(),
            referrers: Vec::new(),
            with_dimensions: BTreeSet::new(),
        })
    }

    pub(super) fn with(mut self, options: &CopyOptions<'a>) -> Self {
        self.carrier.progress =
            Progress { options: options.reading.clone(), done: 0, total: self.file.medium.length() };
        Self { options: options.clone(), ..self }
    }

    /// Gives the address of the copy.
    pub(super) fn run(mut self) -> Result<u64> {
        self.copy_members()?;
        self.step(0, Self::copy_current)?;
        self.record()
    }

    /// Copies a group's members and attributes for the group at `address` to take.
    pub(super) fn run_into(mut self, address: u64) -> Result<Contents> {
        let top = &mut self.carrier.targets.survey.objects[0];
        top.copy = HeaderAddress::at(address);
        let links_to_itself = top.link_count - 1;
        self.copy_members()?;
        let contents = self.step(0, |copier| {
            let old = &**copier.source.header;
            Ok(Contents { links: copier.links(old)?, attributes: copier.attributes(old)?, links_to_itself })
        })?;
        self.record().map(|_| contents)
    }

    fn copy_members(&mut self) -> Result<()> {
        let mut order = std::mem::take(&mut self.carrier.targets.survey.order);
        order.retain(|&number| number > 0);
        let mut lookahead = Lookahead::default();
        (0..).zip(&order).try_for_each(|(step, &number)| {
            self.step(number, |copier| {
                copier.carrier.progress.advance(0)?;
                if copier.file.medium.profile.is_slow() {
                    lookahead.advance(step..order.len() as u64, &copier.carrier.progress.next_read(0), |step| {
                        let address = copier.carrier.targets.survey.objects[order[step as usize]].address;
                        Upcoming::copy(copier.source.file(), address).map(Vec::from_iter)
                    })?;
                }
                copier.copy_current()
            })
        })?;
        self.drain_queue()
    }

    /// Runs `work` on one object, which its errors name.
    fn step<T>(&mut self, number: usize, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.current = number;
        let outcome = work(self).map_err(|error| {
            error.in_object(self.current_path()).in_file(self.source.file().name()).within("copying")
        })?;
        if !self.waiting_parts.is_empty() {
            let (address, label) = (self.carrier.targets.of_copy(number)?, self.label());
            self.referrers.push(Referrer { address, label, parts: std::mem::take(&mut self.waiting_parts) });
        }
        Ok(outcome)
    }

    /// Enters the copies in the ledger, and gives the address of the first.
    fn record(self) -> Result<u64> {
        let mut addresses = self.carrier.targets;
        let call = addresses.ledger.calls;
        for number in 0..addresses.survey.objects.len() {
            let (original, copy) =
                (addresses.original(addresses.survey.objects[number].address), addresses.of_copy(number)?);
            addresses.ledger.copies.entry(original).or_default().push(copy);
            if self.with_dimensions.contains(&number) {
                addresses.ledger.with_dimensions.insert(copy, Provenance { original, call });
            }
        }
        addresses.ledger.calls += 1;
        addresses.ledger.referrers.extend(self.referrers);
        addresses.of_copy(0)
    }

    fn current_path(&self) -> String {
        self.carrier.targets.survey.path(self.source, self.current)
    }

    fn label(&self) -> String {
        format!("{}: {}", self.source.file().name(), self.current_path())
    }

    /// Remembers `part` if what was carried over since the last call holds a placeholder.
    fn note_placeholders(&mut self, part: Option<&Bytes>) {
        if std::mem::take(&mut self.carrier.targets.has_placeholder) {
            self.waiting_parts.insert(part.cloned());
        }
    }

    fn copy_current(&mut self) -> Result<()> {
        let surveyed = &self.carrier.targets.survey.objects[self.current];
        let old = match self.current {
            0 => ObjectHeader::clone(&self.source.header),
            _ => ObjectHeader::read(self.file, surveyed.address)?,
        };
        let mut new = old.emptied();
        new.link_count = surveyed.link_count;
        if group::is_group(&old) {
            self.copy_links(&old, &mut new)?;
        }
        let changed = self.new_storage(&old)?;
        self.copy_messages(&old, &mut new, changed.is_some())?;
        let rechunked = changed.map(|(dataset, storage)| self.rechunk(&dataset, storage, &mut new)).transpose()?;
        self.note_placeholders(None);
        let (order, attributes) = (attribute::creation_order(&old, self.file.sizes())?, self.attributes(&old)?);
        attribute::store(&mut self.output, &mut new, order, &attributes)?;
        if old.find(kind::DATASPACE).is_some() && attributes.iter().any(scales::is_about_dimensions) {
            self.with_dimensions.insert(self.current);
        }
        match rechunked {
            Some(description) => self.queue_header(self.current, new, description),
            None => self.carrier.targets.survey.objects[self.current].copy.write(&mut self.output, &new),
        }
    }

    /// The current object and its storage in the copy, if it is a dataset whose storage changes.
    fn new_storage(&self, old: &ObjectHeader) -> Result<Option<(Dataset, NewStorage)>> {
        let is_dataset = self.current > 0 && !group::is_group(old) && old.find(kind::DATA_LAYOUT).is_some();
        let Some(policy) = self.options.storage.filter(|_| is_dataset) else { return Ok(None) };
        if let Description { layout: DataLayout::Virtual(_), .. } | Description { external: Some(_), .. } =
            Description::decode(self.file, old)?
        {
            return Ok(None);
        }
        let dataset = Object::at(self.source.file(), old.address, self.current_path())?.into_dataset()?;
        Ok(policy(&dataset)?.map(|storage| (dataset, storage)))
    }

    fn links(&mut self, old: &ObjectHeader) -> Result<Vec<Link>> {
        let mut links = group::links(self.file, old)?;
        for link in &mut links {
            if let Target::Hard(address) = &mut link.target {
                *address = self.carrier.targets.of_member(*address)?;
            }
        }
        Ok(links)
    }

    fn copy_links(&mut self, old: &ObjectHeader, new: &mut ObjectHeader) -> Result<()> {
        let links = self.links(old)?;
        let (order, ranks) = (CreationOrder::of_links(old, self.file.sizes())?, self.output.ranks);
        if order.next.is_none() && links.iter().all(Link::fits_symbol_table) {
            return SymbolTable::store(&mut self.output, new, ranks, &links).map(drop);
        }
        new.messages.extend(old.find(kind::GROUP_INFO).cloned());
        link_info::store(&mut self.output, new, order, &links)
    }

    /// Copies what is neither a link nor an attribute. Nothing in the copy is in a heap of shared messages.
    fn copy_messages(&mut self, old: &ObjectHeader, new: &mut ObjectHeader, omits_storage: bool) -> Result<()> {
        let (file, is_group) = (self.file, group::is_group(old));
        let typed = old.find(kind::DATATYPE).map(|datatype| self.copy_datatype(datatype)).transpose()?;
        ensure!(is_group || typed.is_some(), Corrupt, "it is neither a group, a dataset nor a type");
        for stored in &old.messages {
            let resolved = || shared_message::resolve(file, stored).map(|resolved| resolved.message);
            let mut flags = stored.flags & (flag::CONSTANT | flag::UNSHARABLE);
            let data = match (stored.kind, &typed) {
                (kind::DATA_LAYOUT | kind::FILTER_PIPELINE, _) if omits_storage => continue,
                (kind::DATATYPE, Some((datatype, _))) => {
                    flags |= datatype.flags;
                    datatype.data.to_vec()
                }
                (kind::DATASPACE, Some(_)) => {
                    Dataspace::decode(&mut resolved()?.cursor(file.sizes(), "dataspace message"), &file.limits)?
                        .encode(self.output.sizes)?
                }
                (kind::FILL_VALUE | kind::OLD_FILL_VALUE, Some((_, translation))) if !translation.is_plain() => {
                    self.carrier.fill_value(&*resolved()?, translation)?
                }
                (kind::DATA_LAYOUT, Some((_, translation))) => self.copy_storage(old, translation)?,
                (kind::EXTERNAL_FILES, Some(_)) => external_files::copy(file, &*resolved()?, &mut self.output)?,
                (kind::FILL_VALUE | kind::OLD_FILL_VALUE | kind::FILTER_PIPELINE, Some(_))
                | (kind::COMMENT | kind::OLD_MODIFICATION_TIME | kind::MODIFICATION_TIME, _) => {
                    resolved()?.data.to_vec()
                }
                (..=kind::LAST_KNOWN, _) => continue,
                (unknown, _) => {
                    log::warn!("{}: its header has the unknown message {unknown}, which is left out", self.label());
                    continue;
                }
            };
            new.messages.push(Message::new(stored.kind, flags, data));
        }
        Ok(())
    }

    /// A virtual dataset's source that lies within the copy is named by its new path. Others keep their names.
    fn copy_storage(&mut self, old: &ObjectHeader, translation: &Translation) -> Result<Vec<u8>> {
        let (file, paths, mut outside) = (self.file, [self.source.path(), self.path], None);
        let rename = |carrier: &mut Carrier<'_, Addresses<'_>>, id: HeapId| {
            // In a source's name, % starts a pattern unless it is doubled.
            let [old_top, new_top] = paths.map(|path| path.replace('%', "%%"));
            let mut mappings = virtual_mapping::read(file, id, &file.meter("the mappings"))?;
            for mapping in mappings.iter_mut().filter(|mapping| mapping.file == ".") {
                match names(&mapping.dataset).strip_prefix(names(&old_top).as_slice()) {
                    Some(_) if old_top == new_top => {}
                    Some(rest) => mapping.dataset = format!("/{}", [&names(&new_top), rest].concat().join("/")),
                    None => outside = Some(mapping.dataset.clone()),
                }
            }
            let block = virtual_mapping::encode(carrier.output.sizes, &mappings);
            carrier.heap.add(&mut carrier.output, &block)
        };
        let layout = self.carrier.storage(old, translation, rename)?;
        if let Some(path) = outside.filter(|_| self.carrier.targets.other_file.is_some()) {
            log::warn!("{}: its source {path:?} is not copied, and is looked for in the copy's own file", self.label());
        }
        Ok(layout)
    }

    /// The type's message in the copy, and how elements get there.
    fn copy_datatype(&mut self, message: &Message) -> Result<(Message, Translation)> {
        let (datatype, sizes) = (Datatype::read(self.file, message)?, self.output.sizes);
        let (translation, resized) = Translation::new(&datatype, self.file.sizes(), sizes)?;
        let (flags, data) = match committed_type(self.file, message)? {
            Some(address) => {
                (flag::SHARED, shared_message::encode_committed(sizes, self.carrier.targets.of_member(address)?))
            }
            None if resized == datatype => (0, shared_message::resolve(self.file, message)?.message.data.to_vec()),
            None => (0, resized.encode(sizes)),
        };
        Ok((Message::new(kind::DATATYPE, flags, data), translation))
    }

    fn attributes(&mut self, header: &ObjectHeader) -> Result<Vec<AttributeMessage>> {
        let mut attributes = attribute::attributes(self.file, header, None)?;
        for old in &mut attributes {
            let new = self
                .copy_datatype(&old.datatype)
                .and_then(|(new, translation)| self.carrier.attribute(old, new, &translation));
            *old = new.map_err(|error| error.within(format_args!("attribute {:?}", text(&old.name))))?;
            self.note_placeholders(Some(&old.name));
        }
        Ok(attributes)
    }
}
