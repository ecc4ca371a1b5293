//! Compares the types, shapes and attributes of two objects, and has their values compared.

use super::elements::Elements;
use super::number::Tolerance;
use super::pairs::Pair;
use super::rule::{Matcher, Rule, Step};
use super::tally::Tally;
use super::{Comparison, Difference, DifferenceKind, both, merged, note_fault};
use crate::error::Result;
use crate::format::dataspace::Dataspace;
use crate::format::datatype::Datatype;
use crate::object::{Attribute, Object, ObjectKind};
use crate::pipeline::ReadOptions;
use crate::pipeline::grid::index_in;

/// The integers of these datasets are positions, in sparse matrices and categories, so no tolerance applies to them.
const POSITIONS: [&str; 5] = ["indices", "indptr", "ir", "jc", "codes"];
/// A dimension scale lists all its users. Those say nothing about the one that it was reached from.
const USERS_OF_A_SCALE: [&str; 1] = ["REFERENCE_LIST"];

impl Comparison<'_> {
    pub(super) fn objects(&self, pair: &Pair, reading: &ReadOptions, found: &mut Vec<Difference>) -> Result<()> {
        let open = |side: usize| Object::at(self.files[side], pair.addresses[side], pair.paths[side].clone());
        let (objects, path) = (both([0, 1].map(open))?, &pair.paths[0]);
        let left_out: &[&str] = if pair.is_outside { &USERS_OF_A_SCALE } else { &[] };
        let outcome = self.attributes(objects.each_ref(), left_out, found);
        note_fault(self.files, path, outcome, found)?;
        match objects[0].kind() {
            ObjectKind::Group => Ok(()),
            ObjectKind::Datatype => {
                self.types(path, both(objects.map(Object::into_datatype))?.each_ref(), false, found).map(drop)
            }
            ObjectKind::Dataset => {
                let datasets = both(objects.map(Object::into_dataset))?;
                let are_amounts = !path.rsplit('/').next().is_some_and(|name| POSITIONS.contains(&name));
                let rule = self.types(path, datasets.each_ref().map(|it| it.datatype()), are_amounts, found)?;
                let spaces = datasets.each_ref().map(|dataset| &dataset.stored.space);
                values(path, spaces, &rule, found, || self.values(&datasets, &rule, reading))
            }
        }
    }

    /// Notes whether the types differ. The tolerance applies to integers only if they `are_amounts`.
    pub(super) fn types(
        &self,
        path: &str,
        types: [&Datatype; 2],
        are_amounts: bool,
        found: &mut Vec<Difference>,
    ) -> Result<Rule> {
        let (for_floats, ignores_number_types) = (self.options.tolerance, self.options.ignores_number_types);
        let for_integers = if are_amounts { for_floats } else { Tolerance::default() };
        let mut matcher = Matcher { for_floats, for_integers, ignores_number_types, mismatch: None };
        let rule = matcher.rule(types, "")?;
        found.extend(matcher.mismatch.map(|detail| Difference::new(path, DifferenceKind::Type, detail)));
        Ok(rule)
    }

    pub(super) fn attributes(
        &self,
        owners: [&Object; 2],
        left_out: &[&str],
        found: &mut Vec<Difference>,
    ) -> Result<()> {
        let (mut lists, path) = (both(owners.map(Object::attributes))?, owners[0].path());
        for list in &mut lists {
            list.retain(|(name, _)| !left_out.contains(&name.as_str()));
            // Names that are not UTF-8 were sorted by their stored bytes.
            list.sort_by(|a, b| a.0.cmp(&b.0));
        }
        for attributes in merged(lists, |(name, _)| name) {
            let (name, before) = (attributes.iter().flatten().next().map(|(name, _)| name.clone()), found.len());
            if let [Some((_, a)), Some((_, b))] = attributes {
                let outcome = both([a, b]).and_then(|attributes| self.attribute(owners, &attributes, found));
                note_fault(self.files, path, outcome, found)?;
            } else {
                let side = usize::from(attributes[0].is_none());
                found.push(Difference::only_in(side, path, self.files[side].name()));
            }
            found[before..].iter_mut().for_each(|difference| difference.attribute.clone_from(&name));
        }
        Ok(())
    }

    fn attribute(&self, owners: [&Object; 2], [a, b]: &[Attribute; 2], found: &mut Vec<Difference>) -> Result<()> {
        let path = owners[0].path();
        let rule = self.types(path, [a.datatype(), b.datatype()], false, found)?;
        values(path, [&a.space, &b.space], &rule, found, || {
            let tally = Elements::new(owners, &self.targets).compare(&rule, [&a.data, &b.data])?;
            Ok(tally.placed(|place| index_in(a.shape(), place)))
        })
    }
}

/// Compares the shapes, and then the values if there are any that can be compared.
fn values(
    path: &str,
    [a, b]: [&Dataspace; 2],
    rule: &Rule,
    found: &mut Vec<Difference>,
    compare: impl FnOnce() -> Result<Tally>,
) -> Result<()> {
    if (&a.shape, a.is_null) != (&b.shape, b.is_null) {
        let shapes = [a, b].map(|space| match space.shape.len() {
            0 if space.is_null => "null".into(),
            0 => "scalar".into(),
            _ => format!("{:?}", space.shape),
        });
        found.push(Difference::between(path, DifferenceKind::Shape, "shapes", shapes));
    } else if a.count() > 0 && !matches!(rule.step, Step::Nothing) {
        found.extend(compare()?.difference(path, DifferenceKind::Values, a.count().into(), "values"));
    }
    Ok(())
}
