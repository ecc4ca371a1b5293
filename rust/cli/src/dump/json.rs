//! The dump as one JSON object a line.

use std::io::{self, Write};

use h5matrix::{Error, Value};

use super::{Elements, Printer, Record};
use crate::terminal::write_json;

impl Printer {
    pub(super) fn json_record(&mut self, record: &Record) -> io::Result<()> {
        self.out.write_all(b"{\"path\":")?;
        self.json_string(&record.path)?;
        write!(self.out, ",\"kind\":\"{}\"", record.kind)?;
        for (key, fact) in &record.facts {
            write!(self.out, ",\"{key}\":")?;
            self.json_string(fact)?;
        }
        if let Some(attributes) = &record.attributes {
            self.out.write_all(b",\"attributes\":{")?;
            self.separated(attributes, ",", |this, (name, attribute)| {
                this.json_string(name)?;
                this.out.write_all(b":{")?;
                match attribute {
                    Ok(attribute) => {
                        let error = this.json_elements(this.attribute_elements(attribute))?;
                        this.json_error(",", error.as_ref())?;
                    }
                    Err(error) => this.json_error("", Some(error))?,
                }
                this.out.write_all(b"}")
            })?;
            self.out.write_all(b"}")?;
        }
        let mut in_values = None;
        if let Some(dataset) = &record.dataset {
            self.out.write_all(b",")?;
            in_values = self.json_elements(self.dataset_elements(dataset))?;
        }
        self.json_error(",", in_values.as_ref().or(record.error.as_ref()))?;
        self.out.write_all(b"}\n")
    }

    fn json_error(&mut self, before: &str, error: Option<&Error>) -> io::Result<()> {
        let Some(error) = error else { return Ok(()) };
        self.faults.report(error);
        write!(self.out, "{before}\"error\":")?;
        self.json_string(error.reason())
    }

    /// Gives the error that ended the values, if any. Those before it are printed.
    fn json_elements(&mut self, elements: Elements<'_>) -> io::Result<Option<Error>> {
        self.out.write_all(b"\"type\":")?;
        self.json_string(&elements.datatype.to_string())?;
        write!(self.out, ",\"shape\":{}", serde_json::json!(elements.shape))?;
        let mut values = elements.values.peekable();
        if let Some(Err(error)) = values.next_if(Result::is_err) {
            return Ok(Some(error));
        }
        let mut error = None;
        self.out.write_all(b",\"values\":[")?;
        self.separated(values.map_while(|value| value.map_err(|e| error = Some(e)).ok()), ",", |this, value| {
            this.json_value(&value)
        })?;
        self.out.write_all(b"]").map(|()| error)
    }

    fn json_value(&mut self, value: &Value) -> io::Result<()> {
        match value {
            Value::Integer(value) | Value::Enum { value, .. } => write!(self.out, "{value}"),
            Value::Float(value) if value.is_finite() => {
                self.out.write_all(zmij::Buffer::new().format_finite(*value).as_bytes())
            }
            Value::Float(value) if value.is_nan() => self.json_string("NaN"),
            Value::Float(value) => self.json_string(if *value > 0.0 { "Infinity" } else { "-Infinity" }),
            Value::Complex(real, imaginary) => {
                self.json_value(&Value::List(vec![Value::Float(*real), Value::Float(*imaginary)]))
            }
            Value::String(text) => self.json_string(text),
            Value::Opaque(bytes) => self.json_string(&hex::encode(bytes)),
            Value::Compound(members) => {
                self.out.write_all(b"{")?;
                self.separated(members, ",", |this, (name, value)| {
                    this.json_string(name)?;
                    this.out.write_all(b":")?;
                    this.json_value(value)
                })?;
                self.out.write_all(b"}")
            }
            Value::List(values) => {
                self.out.write_all(b"[")?;
                self.separated(values, ",", Self::json_value)?;
                self.out.write_all(b"]")
            }
            Value::Reference(Some(reference)) => self.json_string(&self.target_of(reference)),
            _ => self.out.write_all(b"null"),
        }
    }

    fn json_string(&mut self, text: &str) -> io::Result<()> {
        write_json(&mut self.out, &serde_json::to_string(text)?)
    }
}
