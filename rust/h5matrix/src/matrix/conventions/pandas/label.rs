//! The labels of a pandas index, spelled as text.

use bytes::Bytes;
use chrono::{NaiveDate, TimeDelta};

use crate::element::NumberEncoding;
use crate::error::{Result, ensure, error};
use crate::format::Meter;
use crate::format::datatype::TypeClass;
use crate::matrix::TimeUnit;
use crate::matrix::conventions::annotation::{boolean_text, float_text};
use crate::matrix::conventions::lookup::{Item, collected, decoded, has, mapped, numbers_at, text};
use crate::matrix::conventions::pickle::{Id, Node, Pickle, signed};
use crate::matrix::table::seconds_and_nanoseconds;
use crate::matrix::table::time_text::date_text;
use crate::object::{Dataset, Object};
use crate::pipeline::Picks;

/// How deeply the parts of one label may nest.
const MAX_DEPTH: usize = 16;
/// How much text each byte of a pickle may give. A repeated label takes two bytes there.
const TEXT_PER_BYTE: usize = 256;

/// What an attribute holds that PyTables was given `None` for.
pub(super) const PICKLED_NONE: &str = "N.";

/// The string that stands for a missing one where a file does not say.
pub(super) const USUAL_NAN_REP: &str = "nan";

/// The string `'1'` and the number 1 are different labels with the same text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Label {
    pub text: String,
    is_string: bool,
}

impl Item for Label {
    fn weight(&self) -> usize {
        self.text.weight()
    }
}

impl Label {
    pub(super) fn string(text: String) -> Self {
        Self { text, is_string: true }
    }

    fn other(text: impl ToString) -> Self {
        Self { text: text.to_string(), is_string: false }
    }

    pub(super) fn missing() -> Self {
        Self::other("nan")
    }

    fn list(parts: &[Self]) -> String {
        let quoted = |part: &Self| if part.is_string { format!("'{}'", part.text) } else { part.text.clone() };
        Vec::from_iter(parts.iter().map(quoted)).join(", ")
    }

    fn tuple(parts: &[Self]) -> Self {
        Self::other(format_args!("({}{})", Self::list(parts), if parts.len() == 1 { "," } else { "" }))
    }

    /// The labels of a MultiIndex, from those of its levels, which are equally many.
    pub(super) fn tuples(levels: &[Vec<Self>]) -> Result<Vec<Self>> {
        let count = levels.first().map_or(0, Vec::len);
        let tuple = |index: usize| Ok(Self::tuple(&Vec::from_iter(levels.iter().map(|level| level[index].clone()))));
        collected(count as u64, (0..count).map(tuple))
    }

    /// `kind` is NumPy's name for the type, such as `datetime64[us]`. A time with a zone is shown in UTC.
    fn of_time(ticks: i64, kind: &str, has_zone: bool) -> Self {
        let text = match kind {
            _ if ticks == i64::MIN => Some("NaT".into()),
            "date" => ticks.try_into().ok().and_then(NaiveDate::from_num_days_from_ce_opt).map(|date| date.to_string()),
            _ if kind.starts_with("timedelta") => {
                let (seconds, nanos) = seconds_and_nanoseconds(ticks, unit_of(kind));
                TimeDelta::new(seconds, nanos).map(|span| span.to_string())
            }
            _ => Some(date_text(ticks, unit_of(kind), has_zone)),
        };
        Self::other(text.unwrap_or_else(|| ticks.to_string()))
    }
}

/// The unit in NumPy's name for a type of times. Like pandas, this takes nanoseconds if there is none.
pub(super) fn unit_of(kind: &str) -> TimeUnit {
    let units = [("[s]", TimeUnit::Seconds), ("[ms]", TimeUnit::Milliseconds), ("[us]", TimeUnit::Microseconds)];
    units.iter().find(|unit| kind.ends_with(unit.0)).map_or(TimeUnit::Nanoseconds, |unit| unit.1)
}

/// Every level of a MultiIndex is held whole.
pub(super) fn check_levels(count: u64) -> Result<()> {
    crate::error::ensure!(count <= 64, TooLarge, "the index has {count} levels, and at most 64 are read");
    Ok(())
}

/// How the elements of a dataset stand for labels.
pub(super) struct Spelling<'a> {
    /// The name that pandas gives their type.
    pub kind: &'a str,
    pub has_zone: bool,
    /// Other strings are taken as Latin-1, which keeps different ones apart in any encoding.
    pub is_utf8: bool,
    /// The string that stands for a missing one, which pandas calls `nan_rep`.
    pub missing: Option<String>,
}

/// What stands for a missing string in an index, if pandas says so, which it does since 3.1. It is empty if none is missing.
pub(super) fn declared_nan_rep(object: &Object, attribute: &str) -> Result<Option<String>> {
    Ok(text(object, attribute)?.filter(|text| !text.is_empty()))
}

/// What pandas takes for a missing string in an index.
pub(super) fn index_nan_rep(object: &Object, attribute: &str) -> Result<Option<String>> {
    if has(object, attribute)? { declared_nan_rep(object, attribute) } else { Ok(Some(USUAL_NAN_REP.into())) }
}

/// The labels that the codes at these positions stand for. The positions must exist.
pub(super) fn coded(codes: &Dataset, positions: &Picks, distinct: &[Label]) -> Result<Vec<Label>> {
    let label = |code| Ok(decoded(code, distinct)?.cloned().unwrap_or_else(Label::missing));
    collected(positions.len(), numbers_at(codes, positions)?.into_iter().map(label)).map_err(|error| codes.blame(error))
}

impl Spelling<'_> {
    fn string(&self, text: String) -> Label {
        if self.missing.as_ref() == Some(&text) { Label::missing() } else { Label::string(text) }
    }

    /// The positions must exist.
    pub(super) fn read(&self, dataset: &Dataset, positions: &Picks) -> Result<Vec<Label>> {
        let Some(number) = dataset.datatype().number() else {
            if self.is_utf8 || !matches!(dataset.datatype().type_class(), TypeClass::FixedString(_)) {
                return mapped(dataset.strings_at(positions)?, |text| self.string(text));
            }
            let bytes = dataset.bytes_at(positions)?;
            let latin =
                |text: &[u8]| text.iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect();
            let labels = bytes.chunks(dataset.datatype().size()).map(|text| Ok(self.string(latin(text))));
            return collected(positions.len(), labels);
        };
        match self.kind {
            _ if number.is_float() => mapped(numbers_at(dataset, positions)?, |value| Label::other(float_text(value))),
            "bool" => mapped(numbers_at::<i16>(dataset, positions)?, |value| Label::other(boolean_text(value != 0))),
            kind if kind.starts_with("date") || kind.starts_with("timedelta") => {
                mapped(numbers_at(dataset, positions)?, |ticks| Label::of_time(ticks, kind, self.has_zone))
            }
            _ if number.encoding == NumberEncoding::Unsigned => {
                mapped(numbers_at::<u64>(dataset, positions)?, Label::other)
            }
            _ => mapped(numbers_at::<i64>(dataset, positions)?, Label::other),
        }
    }
}

/// The bytes of an attribute, if PyTables would take them for a pickle. It pickles all but strings and numbers.
pub(super) fn pickled(object: &Object, name: &str) -> Result<Option<Bytes>> {
    let attribute = object.find_attribute(name)?;
    let string = attribute.filter(|attribute| matches!(attribute.datatype().type_class(), TypeClass::FixedString(_)));
    Ok(string.map(|string| string.data).filter(|bytes| bytes.iter().rfind(|&&byte| byte != 0) == Some(&b'.')))
}

/// Passes an attribute's pickle to `read`.
pub(super) fn unpickle<T>(object: &Object, name: &str, read: impl FnOnce(&Pickle<'_>) -> Result<T>) -> Result<T> {
    let bytes = pickled(object, name)?.ok_or_else(|| error!(Corrupt, "it is missing, or is not a pickle"));
    let value = bytes.and_then(|bytes| read(&Pickle::parse(&bytes)?));
    value.map_err(|error| object.blame(error.within(format_args!("attribute {name:?}"))))
}

pub(super) fn items<'a>(pickle: &'a Pickle<'_>, id: Id) -> Result<&'a [Id]> {
    pickle.items(id).ok_or_else(|| error!(Corrupt, "the pickle does not hold a list"))
}

/// The labels for these nodes.
pub(super) fn labels(pickle: &Pickle<'_>, ids: &[Id]) -> Result<Vec<Label>> {
    let meter = Meter::of_memory("the pickled labels", pickle.size.saturating_mul(TEXT_PER_BYTE) as u64);
    let speller = Speller { pickle, meter };
    collected(ids.len() as u64, ids.iter().map(|&id| speller.label(id, 0)))
}

/// The labels in the list that a pickle is.
pub(super) fn listed(pickle: &Pickle<'_>) -> Result<Vec<Label>> {
    labels(pickle, items(pickle, pickle.root)?)
}

struct Speller<'a> {
    pickle: &'a Pickle<'a>,
    /// Bounds the text, since a few nodes that refer to each other can stand for any amount.
    meter: Meter,
}

impl Speller<'_> {
    fn label(&self, id: Id, depth: usize) -> Result<Label> {
        ensure!(depth < MAX_DEPTH, TooLarge, "a pickled label is nested more than {MAX_DEPTH} deep");
        let parts = |ids: &[Id]| ids.iter().map(|&id| self.label(id, depth + 1)).collect::<Result<Vec<_>>>();
        let label = match self.pickle.node(id) {
            Node::None => Label::other("None"),
            Node::Boolean(value) => Label::other(boolean_text(*value)),
            Node::Integer(value) => Label::other(value),
            Node::Float(value) => Label::other(float_text(*value)),
            Node::Text(text) => Label::string(text.clone()),
            Node::Bytes(bytes) => Label::other(format_args!("b'{}'", bytes.escape_ascii())),
            Node::Global(name) => Label::other(name),
            Node::Tuple(ids) => Label::tuple(&parts(ids)?),
            Node::List(ids) | Node::Dictionary(ids) => Label::other(format_args!("[{}]", Label::list(&parts(ids)?))),
            &Node::Call { function, arguments, state } => match self.known(id) {
                Some(label) => label,
                None => {
                    let parts = parts(&Vec::from_iter([function, arguments].into_iter().chain(state)))?;
                    Label::other(String::from_iter(parts.into_iter().map(|part| part.text)))
                }
            },
        };
        self.meter.allocate(label.text.len() + 1)?;
        Ok(label)
    }

    /// Labels for pickled objects, such as times, that an index could also have stored as plain numbers.
    fn known(&self, id: Id) -> Option<Label> {
        let integer = |id: &Id| match self.pickle.node(*id) {
            &Node::Integer(value) => i64::try_from(value).ok(),
            _ => None,
        };
        // NumPy's numbers for its units.
        let unit = |code: Option<&Id>| match code.and_then(integer) {
            Some(7) => "[s]",
            Some(8) => "[ms]",
            Some(9) => "[us]",
            _ => "[ns]",
        };
        match self.pickle.call(id)? {
            ("_unpickle_timestamp", [ticks, _, zone, rest @ ..], _) => {
                Some(Label::of_time(integer(ticks)?, unit(rest.first()), *self.pickle.node(*zone) != Node::None))
            }
            ("_timedelta_unpickle", [ticks, code], _) => {
                Some(Label::of_time(integer(ticks)?, &["timedelta", unit(Some(code))].concat(), false))
            }
            ("_nat_unpickle" | "__nat_unpickle", ..) => Some(Label::other("NaT")),
            ("date", [packed], _) => match self.bytes(*packed)?[..] {
                [high, low, month, day] => {
                    NaiveDate::from_ymd_opt(u16::from_be_bytes([high, low]).into(), month.into(), day.into())
                        .map(Label::other)
                }
                _ => None,
            },
            ("scalar", [dtype, bytes], _) => self.numpy_scalar(*dtype, self.bytes(*bytes)?),
            _ => None,
        }
    }

    /// Protocols before 3 have no bytes, and make them from Latin-1 text.
    fn bytes(&self, id: Id) -> Option<Vec<u8>> {
        match (self.pickle.node(id), self.pickle.call(id)) {
            (Node::Bytes(bytes), _) => Some(bytes.to_vec()),
            (_, Some(("encode", [text, _], _))) => {
                self.pickle.text(*text)?.chars().map(|c| c.try_into().ok()).collect()
            }
            _ => None,
        }
        // The meter keeps the charge, so a refusal comes again with that for the label.
        .inspect(|bytes: &Vec<u8>| _ = self.meter.allocate(bytes.len()))
    }

    fn numpy_scalar(&self, dtype: Id, mut bytes: Vec<u8>) -> Option<Label> {
        let ("dtype", [code, ..], Some(state)) = self.pickle.call(dtype)? else { return None };
        let code = self.pickle.text(*code)?.bytes().next()?;
        if self.pickle.text(*self.pickle.items(state)?.get(1)?)? == ">" {
            let size = if code == b'U' { 4 } else { bytes.len().max(1) };
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        Some(match (code, bytes.len()) {
            (b'b', 1) => Label::other(boolean_text(bytes[0] != 0)),
            (b'i', _) => Label::other(signed(&bytes).ok()?),
            (b'u', _) => Label::other(signed(&[&bytes[..], &[0]].concat()).ok()?),
            (b'f', 4) => Label::other(float_text(f32::from_le_bytes(bytes.try_into().ok()?).into())),
            (b'f', 8) => Label::other(float_text(f64::from_le_bytes(bytes.try_into().ok()?))),
            (b'U', _) => {
                let characters = bytes.as_chunks().0.iter().map(|&code| char::from_u32(u32::from_le_bytes(code)));
                Label::string(characters.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}
