//! Keeps a MAT file loadable when its variables, or the fields of its structs, are deleted or moved.

use bytes::Bytes;

use crate::error::{Result, bail, ensure};
use crate::format::attribute::AttributeMessage;
use crate::format::datatype::TypeClass;
use crate::format::global_heap::HeapId;
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::matlab::layout::{self, CLASS, CONTENTS, FIELDS, STRUCT_CLASS, SUBSYSTEM};
use crate::object::Value;
use crate::pipeline::Output;
use crate::writer::attribute::encode_attribute;
use crate::writer::tree::{AttributesOf, ROOT, names};
use crate::writer::{AttributeValue, Writer};

impl Writer {
    /// Has `change` delete the name `path`, or move it to `new_path`, unless MATLAB would miss it.
    pub(in crate::writer) fn keeping_matlab(
        &mut self,
        path: &str,
        new_path: Option<&str>,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let fields = self.change(path, |writer, output| {
            let applies = new_path.is_none_or(|new| names(new) != names(path)) && writer.has_matlab_header(output)?;
            if applies { writer.leave_matlab_place(output, path, new_path) } else { Ok(None) }
        })?;
        change(self).map(|()| fields.into_iter().for_each(|(group, list)| self.tree.set_attribute(group, list)))
    }

    /// Gives the struct that loses or renames a field, with its new list of them.
    fn leave_matlab_place(
        &mut self,
        output: &Output,
        path: &str,
        new_path: Option<&str>,
    ) -> Result<Option<(usize, AttributeMessage)>> {
        let (group, name, member) = self.tree.link_at(path)?;
        let is_internal = matches!(names(path)[0], CONTENTS | SUBSYSTEM);
        ensure!(!is_internal, InvalidArgument, "MATLAB keeps the contents of cells, structs and objects there");
        self.read_back(group, output)?;
        let is_field = match AttributesOf(&self.tree, group).text(CLASS)?.as_deref() {
            None => false,
            Some(STRUCT_CLASS) => true,
            Some(_) => bail!(InvalidArgument, "it is a part of a MATLAB variable; delete or move all of that"),
        };
        let mut new_name = None;
        if let Some(new_path) = new_path {
            // The fields of an array of structs have no class, and mean nothing on their own.
            let node = self.tree.node_of(&member)?;
            let has_class = node.map_or(Ok(false), |node| AttributesOf(&self.tree, node).has(CLASS))?;
            if is_field || (has_class && group == ROOT) {
                let (new_group, missing) = self.tree.vacancy(new_path, true)?;
                ensure!(
                    missing.len() == 1 && (new_group == group || (new_group == ROOT && has_class)),
                    InvalidArgument,
                    "MATLAB would not load it as {new_path}; give it another name where it is"
                );
                layout::check_name(missing[0])?;
                new_name = (new_group == group).then(|| Bytes::from(missing[0].to_owned()));
            }
        }
        Ok(self.fields_after(output, group, &name, new_name)?.map(|list| (group, list)))
    }

    /// The list of a struct's fields in which `name` is left out or renamed, if it has a list.
    fn fields_after(
        &mut self,
        output: &Output,
        group: usize,
        name: &Bytes,
        new_name: Option<Bytes>,
    ) -> Result<Option<AttributeMessage>> {
        let Some((datatype, _, data)) = AttributesOf(&self.tree, group).content(FIELDS)? else { return Ok(None) };
        if !matches!(datatype.type_class(), TypeClass::Sequence(letter) if letter.size() == 1) {
            return Ok(None);
        }
        let (file, mut fields) = (self.tree.file()?, Vec::new());
        let meter = file.meter("the fields");
        for element in data.chunks_exact(datatype.size()) {
            let Some((id, length)) = HeapId::of_element(file, element)? else { continue };
            let field = id.read(file).map(|all| all.slice(..all.len().min(length as usize)))?;
            // Each letter becomes a value of its own.
            meter.allocate(field.len().saturating_mul(2 * size_of::<Value>()))?;
            match &new_name {
                _ if field == name => fields.extend(new_name.clone()),
                Some(replaced) if field == replaced => {}
                _ => fields.push(field),
            }
        }
        ensure!(!fields.is_empty(), InvalidArgument, "it is the last field of a struct; delete all of that");
        let letters = |field: &Bytes| Value::List(field.iter().map(|&letter| Value::Opaque(vec![letter])).collect());
        let list = AttributeValue::of(&datatype, &[fields.len() as u64], fields.iter().map(letters));
        encode_attribute(&mut self.heap, output, FIELDS, list).map(Some)
    }
}
