//! The dump for people: a heading for each object, and its values row by row.

use std::io::{self, Write};

use h5matrix::{Datatype, Error, Reference, Region, TypeClass, Value};

use super::{Elements, Printer, Record};
use crate::terminal::{Escaped, joined};

/// Longer rows go on over several lines.
const NUMBERS_IN_A_LINE: u64 = 10;

impl Printer {
    pub(super) fn text_record(&mut self, record: &Record) -> io::Result<()> {
        write!(self.out, "{}: {}", Escaped(&record.path), record.kind.replace('-', " "))?;
        record.facts.iter().try_for_each(|(key, fact)| write!(self.out, ", {key} {}", Escaped(fact)))?;
        match (&record.table, &record.dataset) {
            (Some(table), _) => self.text_table(table)?,
            (None, Some(dataset)) => self.text_elements(", ", 2, self.dataset_elements(dataset))?,
            (None, None) => writeln!(self.out)?,
        }
        for (name, attribute) in record.attributes.iter().flatten() {
            write!(self.out, "  attribute {name:?}:")?;
            match attribute {
                Ok(attribute) => self.text_elements(" ", 4, self.attribute_elements(attribute))?,
                Err(error) => self.text_error(1, error)?,
            }
        }
        record.error.iter().try_for_each(|error| self.text_error(2, error))
    }

    pub(super) fn text_error(&mut self, indent: usize, error: &Error) -> io::Result<()> {
        self.faults.report(error);
        writeln!(self.out, "{:indent$}error: {}", "", Escaped(error.reason()))
    }

    fn text_elements(&mut self, before: &str, indent: usize, elements: Elements<'_>) -> io::Result<()> {
        let Elements { datatype, shape, values } = elements;
        let Some(shape) = shape else { return writeln!(self.out, "{before}null, {datatype}") };
        write!(
            self.out,
            "{before}{}, {datatype}",
            if shape.is_empty() { "scalar".into() } else { format!("[{}]", joined(shape)) }
        )?;
        let row_length = shape.last().copied().unwrap_or(1);
        let in_a_line = if datatype.number().is_some() { NUMBERS_IN_A_LINE } else { 1 };
        for (position, value) in (0..).zip(values) {
            let value = match value {
                Ok(value) => value,
                Err(error) => return writeln!(self.out).and_then(|()| self.text_error(indent, &error)),
            };
            if shape.is_empty() {
                write!(self.out, "\n{:indent$}", "")?;
            } else if position % row_length % in_a_line == 0 {
                let index =
                    (0..shape.len()).map(|axis| position / shape[axis + 1..].iter().product::<u64>() % shape[axis]);
                write!(self.out, "\n{:indent$}({}): ", "", joined(index))?;
            } else {
                self.out.write_all(b", ")?;
            }
            self.text_value(datatype, &value)?;
        }
        match shape.iter().product::<u64>().saturating_sub(self.limit) {
            0 => writeln!(self.out),
            more => writeln!(self.out, "\n{:indent$}and {more} more", ""),
        }
    }

    fn text_value(&mut self, datatype: &Datatype, value: &Value) -> io::Result<()> {
        match (value, datatype.type_class()) {
            (Value::Enum { name: Some(name), .. }, _) => write!(self.out, "{}", Escaped(name)),
            (Value::Integer(value) | Value::Enum { value, .. }, _) => write!(self.out, "{value}"),
            (Value::Float(value), _) => write!(self.out, "{}", shortest(*value, datatype)),
            (Value::Complex(real, imaginary), TypeClass::Complex(base)) => {
                let sign = if imaginary.is_sign_negative() { '-' } else { '+' };
                write!(self.out, "{}{sign}{}i", shortest(*real, base), shortest(imaginary.abs(), base))
            }
            (Value::String(text), _) => write!(self.out, "{text:?}"),
            (Value::Opaque(bytes), _) => write!(self.out, "{}", hex::encode(bytes)),
            (Value::Compound(values), TypeClass::Compound(members)) => {
                self.out.write_all(b"{")?;
                self.separated(members.iter().zip(values), ", ", |this, (member, (_, value))| {
                    write!(this.out, "{}: ", Escaped(&member.name))?;
                    this.text_value(&member.datatype, value)
                })?;
                self.out.write_all(b"}")
            }
            (Value::List(values), TypeClass::Array { base, .. } | TypeClass::Sequence(base)) => {
                self.out.write_all(b"[")?;
                self.separated(values, ", ", |this, value| this.text_value(base, value))?;
                self.out.write_all(b"]")
            }
            (Value::Reference(Some(reference)), _) => {
                let target = self.target_of(reference);
                write!(self.out, "-> {}{}", Escaped(target), part_of(reference))
            }
            _ => self.out.write_all(b"null"),
        }
    }
}

/// The fewest digits that tell the value from its neighbours in its own type.
fn shortest(value: f64, datatype: &Datatype) -> String {
    let single = value as f32;
    if datatype.size() <= 4 && f64::from(single) == value { format!("{single:?}") } else { format!("{value:?}") }
}

fn part_of(reference: &Reference) -> String {
    match (&reference.attribute, &reference.region) {
        (Some(name), _) => format!(" attribute {name:?}"),
        (_, None | Some(Region::All)) => String::new(),
        (_, Some(Region::Points(points))) => {
            format!(" at {}", joined(points.iter().map(|point| format!("({})", joined(point)))))
        }
        (_, Some(Region::Blocks(blocks))) => format!(" in {}", joined(blocks.iter().map(|block| format!("{block:?}")))),
        (_, Some(Region::Regular(axes))) => {
            let axis = |a: &h5matrix::Spacing| {
                format!("{} blocks of {} from {} every {}", a.count, a.length, a.start, a.stride)
            };
            format!(" in [{}]", joined(axes.iter().map(axis)))
        }
        _ => " (no element)".into(),
    }
}
