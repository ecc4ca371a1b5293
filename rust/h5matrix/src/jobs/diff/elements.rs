//! Compares stored elements that are in memory, by a [`Rule`].

use bytes::Bytes;

use super::both;
use super::number::{Number, NumberReader, Tolerance, gap_of_doubles};
use super::references::Targets;
use super::rule::{Rule, Step};
use super::tally::Tally;
use crate::element::{Conversion, ElementType, Transform};
use crate::error::Result;
use crate::format::Meter;
use crate::format::datatype::TypeClass;
use crate::format::global_heap::{HeapId, HeapPrefetch};
use crate::format::reference::Reference;
use crate::object::{Object, unpadded};

/// Elements are first compared as bytes, this many at a time.
const STRETCH: usize = 1024;
/// Longer texts are shown only around the place where they part.
const SHOWN_BYTES: usize = 60;

/// Compares elements on one thread.
pub(super) struct Elements<'a> {
    owners: [&'a Object; 2],
    targets: &'a Targets<'a>,
    meters: [Meter; 2],
}

/// What has been found in one pair of elements.
struct Finding {
    differs: bool,
    /// The largest distance between numbers, or NaN.
    gap: f64,
    wants_text: bool,
    /// The first two values that differ.
    text: String,
    /// Where those are within the element.
    place: String,
}

impl Finding {
    #[inline]
    fn note(&mut self, gap: f64, show: impl FnOnce() -> [String; 2]) {
        if self.wants_text && !self.differs {
            self.text = show().join(" and ");
        }
        (self.differs, self.gap) = (true, self.gap.max(gap));
    }

    /// Runs `compare` on a part of the element, whose name is put before the place of a first difference.
    fn within(&mut self, name: impl FnOnce() -> String, compare: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let differed = self.differs;
        compare(self)?;
        if self.wants_text && self.differs && !differed {
            self.place.insert_str(0, &name());
        }
        Ok(())
    }
}

impl<'a> Elements<'a> {
    pub(super) fn new(owners: [&'a Object; 2], targets: &'a Targets<'a>) -> Self {
        Self { owners, targets, meters: owners.map(|owner| owner.container().meter("the values")) }
    }

    /// Compares two runs of as many elements. The places are counted from their start.
    pub(super) fn compare(&self, rule: &Rule, [a, b]: [&[u8]; 2]) -> Result<Tally<u64>> {
        let (sizes, mut tally) = (rule.types.each_ref().map(|datatype| datatype.size()), Tally::default());
        let has_pointers = rule.types.iter().any(|datatype| datatype.points_into_file());
        let bytes_decide = rule.types[0] == rule.types[1] && !has_pointers;
        let stretches = a.chunks(STRETCH * sizes[0]).zip(b.chunks(STRETCH * sizes[1]));
        let stretches = (0..).step_by(STRETCH).zip(stretches).filter(|(_, (a, b))| !bytes_decide || a != b);
        if let Step::Numbers(readers, tolerance) = &rule.step
            && [0, 1].iter().all(|&side| readers[side].fits_double() && readers[side].layout.size == sizes[side])
        {
            return as_doubles(readers, *tolerance, stretches);
        }
        let mut prefetches = [0, 1].map(|side| HeapPrefetch::new(self.owners[side].container(), &rule.types[side]));
        let mut last_equal = None;
        for (start, stretch) in stretches {
            for (place, pair) in (start..).zip(stretch.0.chunks_exact(sizes[0]).zip(stretch.1.chunks_exact(sizes[1]))) {
                if has_pointers {
                    for (side, all) in [a, b].into_iter().enumerate() {
                        prefetches[side].before(self.owners[side].container(), &all[place as usize * sizes[side]..]);
                        self.meters[side].count_elements(1);
                        self.meters[side].release_memory();
                    }
                    // Unwritten elements all point to the fill value, which need not be fetched for each.
                    if last_equal == Some(pair) {
                        continue;
                    }
                }
                let (wants_text, text) = (tally.wants_text(&place), String::new());
                let mut finding = Finding { differs: false, gap: f64::NAN, wants_text, place: text.clone(), text };
                self.element(rule, pair.into(), &mut finding)?;
                if !finding.differs {
                    last_equal = Some(pair);
                } else if finding.place.is_empty() {
                    tally.add(place, finding.gap, || finding.text);
                } else {
                    tally.add(place, finding.gap, || format!("{} in {}", finding.text, finding.place));
                }
            }
        }
        Ok(tally)
    }

    /// Each slice starts with its element. The recursion is as deep as the types, which is limited.
    fn element(&self, rule: &Rule, starts: [&[u8]; 2], finding: &mut Finding) -> Result<()> {
        let elements = [0, 1].map(|side| &starts[side][..rule.types[side].size()]);
        match &rule.step {
            Step::Nothing => {}
            Step::Numbers(readers, tolerance) => {
                let numbers = [0, 1].map(|side| readers[side].read(elements[side]));
                if let Some(gap) = numbers[0].gap(numbers[1], *tolerance) {
                    finding.note(gap, || Number::show(numbers));
                }
            }
            Step::Text => {
                let mut held = [Bytes::new(), Bytes::new()];
                for side in [0, 1] {
                    if let TypeClass::VariableString(_) = rule.types[side].type_class() {
                        held[side] = self.on_heap(side, elements[side], 1)?;
                    }
                }
                let texts = [0, 1].map(|side| match rule.types[side].type_class() {
                    TypeClass::FixedString(format) => unpadded(elements[side], format),
                    TypeClass::VariableString(format) => unpadded(&held[side], format),
                    _ => elements[side],
                });
                if texts[0] != texts[1] {
                    finding.note(f64::NAN, || excerpts(texts, quoted));
                }
            }
            Step::Bytes if elements[0] == elements[1] => {}
            Step::Bytes => finding.note(f64::NAN, || excerpts(elements, hexadecimal)),
            Step::References(formats) => {
                let references = both([0, 1].map(|side| {
                    Reference::decode(self.owners[side].container(), formats[side], elements[side], &self.meters[side])
                        .map_err(|error| self.owners[side].blame(error))
                }))?;
                if let Some(texts) = self.targets.tell_apart(self.owners, references)? {
                    finding.note(f64::NAN, || texts);
                }
            }
            Step::Members(members) => {
                for (name, offsets, rule) in members {
                    let parts = [0, 1].map(|side| &elements[side][offsets[side]..]);
                    finding.within(|| format!(".{name}"), |finding| self.element(rule, parts, finding))?;
                }
            }
            Step::Array(count, entry) => self.entries(entry, *count, elements, finding)?,
            Step::Sequence(entry) => {
                let lists = both([0, 1].map(|side| self.on_heap(side, elements[side], entry.types[side].size())))?;
                let counts = [0, 1].map(|side| lists[side].len() / entry.types[side].size());
                if counts[0] == counts[1] {
                    self.entries(entry, counts[0], [&lists[0], &lists[1]], finding)?;
                } else {
                    finding.note(f64::NAN, || counts.map(|count| format!("a list of {count}")));
                }
            }
        }
        Ok(())
    }

    fn entries(&self, entry: &Rule, count: usize, lists: [&[u8]; 2], finding: &mut Finding) -> Result<()> {
        (0..count).try_for_each(|index| {
            let parts = [0, 1].map(|side| &lists[side][index * entry.types[side].size()..]);
            finding.within(|| format!("[{index}]"), |finding| self.element(entry, parts, finding))
        })
    }

    /// The entries that a variable-length element points to.
    fn on_heap(&self, side: usize, element: &[u8], entry_size: usize) -> Result<Bytes> {
        let file = self.owners[side].container();
        let read = || match HeapId::of_element(file, element)? {
            Some((id, count)) => id.read_value(file, u64::from(count) * entry_size as u64, &self.meters[side]),
            None => Ok(Bytes::new()),
        };
        read().map_err(|error| self.owners[side].blame(error))
    }
}

/// The fast way for plain numbers, which are converted a stretch at a time.
fn as_doubles<'b>(
    readers: &[NumberReader; 2],
    tolerance: Tolerance,
    stretches: impl Iterator<Item = (u64, (&'b [u8], &'b [u8]))>,
) -> Result<Tally<u64>> {
    let conversions = both(readers.map(|reader| Conversion::new(reader.layout, ElementType::Float64)))?;
    let (mut doubles, mut tally) = ([[0f64; STRETCH]; 2], Tally::default());
    for (start, (a, b)) in stretches {
        let (stored, count) = ([a, b], a.len() / readers[0].layout.size);
        for side in [0, 1] {
            conversions[side].apply(stored[side], bytemuck::cast_slice_mut(&mut doubles[side][..count]))?;
        }
        for (index, (&a, &b)) in doubles[0][..count].iter().zip(&doubles[1]).enumerate() {
            if let Some(gap) = gap_of_doubles(a, b, tolerance) {
                let number = |side: usize| readers[side].read(&stored[side][index * readers[side].layout.size..]);
                tally.add(start + index as u64, gap, || Number::show([0, 1].map(number)).join(" and "));
            }
        }
    }
    Ok(tally)
}

/// Shows the part of each text in which they first differ.
fn excerpts(texts: [&[u8]; 2], show: fn(&[u8]) -> String) -> [String; 2] {
    let shared = texts[0].iter().zip(texts[1]).take_while(|(a, b)| a == b).count();
    let start = if shared < SHOWN_BYTES { 0 } else { shared - SHOWN_BYTES / 2 };
    let dots = |is_cut| if is_cut { "..." } else { "" };
    texts.map(|text| {
        let end = text.len().min(start + SHOWN_BYTES);
        format!("{}{}{}", dots(start > 0), show(&text[start..end]), dots(end < text.len()))
    })
}

fn quoted(text: &[u8]) -> String {
    let chunks = text.utf8_chunks().map(|chunk| {
        let valid = format!("{:?}", chunk.valid());
        format!("{}{}", &valid[1..valid.len() - 1], chunk.invalid().escape_ascii())
    });
    format!("\"{}\"", String::from_iter(chunks))
}

fn hexadecimal(bytes: &[u8]) -> String {
    String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))
}
