//! Matches two types part by part, and says how their elements are compared.

use super::both;
use super::number::{NumberReader, Tolerance};
use crate::element::NumberEncoding;
use crate::error::Result;
use crate::format::datatype::{Datatype, Member, ReferenceFormat, TypeClass};

/// How an element of one type is compared with one of another. Each array has an entry for each of the two.
pub(super) struct Rule {
    pub types: [Datatype; 2],
    pub step: Step,
}

pub(super) enum Step {
    /// The types have nothing in common.
    Nothing,
    Numbers([NumberReader; 2], Tolerance),
    Text,
    Bytes,
    References([ReferenceFormat; 2]),
    /// The members that both have, with their names and offsets.
    Members(Vec<(String, [usize; 2], Rule)>),
    Array(usize, Box<Rule>),
    Sequence(Box<Rule>),
}

/// Makes a [`Rule`], and notes where the types differ.
pub(super) struct Matcher {
    pub for_floats: Tolerance,
    pub for_integers: Tolerance,
    pub ignores_number_types: bool,
    /// The first difference between the types.
    pub mismatch: Option<String>,
}

impl Matcher {
    /// `member` names the part of the whole type that these are. The recursion is as deep as the types, which is limited.
    pub(super) fn rule(&mut self, types: [&Datatype; 2], member: &str) -> Result<Rule> {
        use TypeClass::{Array, Complex, Compound, FixedString, Opaque, Reference, Sequence, VariableString};
        let step = match types.map(Datatype::type_class) {
            [FixedString(_) | VariableString(_), FixedString(_) | VariableString(_)] => Step::Text,
            [Opaque(a), Opaque(b)] if types[0].size() == types[1].size() => {
                if a != b {
                    self.note(member, [a, b].map(|tag| format!("the tag {tag:?}")));
                }
                Step::Bytes
            }
            [Reference(a), Reference(b)] => Step::References([*a, *b]),
            [Compound(a), Compound(b)] => self.members([a, b], member)?,
            [Sequence(a), Sequence(b)] => Step::Sequence(self.rule([a, b], member)?.into()),
            [Complex(a), Complex(b)] => Step::Array(2, self.rule([a, b], member)?.into()),
            [Array { base: a, shape }, Array { base: b, shape: other }] if shape == other => {
                Step::Array(shape.iter().product::<u64>() as usize, self.rule([a, b], member)?.into())
            }
            _ => self.numbers(types, member)?,
        };
        Ok(Rule { types: types.map(Datatype::clone), step })
    }

    fn note(&mut self, member: &str, [a, b]: [String; 2]) {
        let place = if member.is_empty() { String::new() } else { format!(" in {member}") };
        self.mismatch.get_or_insert_with(|| format!("types differ{place}: {a} and {b}"));
    }

    fn members(&mut self, [a, b]: [&[Member]; 2], within: &str) -> Result<Step> {
        let names = [a, b].map(|members| Vec::from_iter(members.iter().map(|member| &member.name)));
        let is_in_order = names[0] == names[1];
        if !is_in_order {
            self.note(within, names.map(|names| format!("the members {names:?}")));
        }
        let mut shared = Vec::new();
        for (index, own) in a.iter().enumerate() {
            let other = if is_in_order { b.get(index) } else { b.iter().find(|other| other.name == own.name) };
            if let Some(other) = other {
                let name = format!("{within}.{}", own.name);
                let rule = self.rule([&own.datatype, &other.datatype], &name)?;
                shared.push((own.name.clone(), [own.offset, other.offset], rule));
            }
        }
        Ok(Step::Members(shared))
    }

    fn numbers(&mut self, types: [&Datatype; 2], member: &str) -> Result<Step> {
        let [Some(a), Some(b)] = types.map(Datatype::number) else {
            self.note(member, types.map(Datatype::to_string));
            return Ok(Step::Nothing);
        };
        let classes = types.map(Datatype::type_class);
        if let [TypeClass::Enum { members: a, .. }, TypeClass::Enum { members: b, .. }] = classes {
            let mut members = [a.clone(), b.clone()];
            members.iter_mut().for_each(|members| members.sort());
            if members[0] != members[1] {
                self.note(member, members.map(|members| format!("the names {members:?}")));
            }
        }
        // Where the bits lie in the element is a matter of storage.
        let meaning = [a, b].map(|number| match number.encoding {
            NumberEncoding::Float(float) => (float.mantissa_bits.into(), float.exponent_bits, float.exponent_bias),
            encoding => (number.precision, 0, (encoding == NumberEncoding::Signed).into()),
        });
        let kinds = classes.map(std::mem::discriminant);
        if !self.ignores_number_types && (kinds[0] != kinds[1] || meaning[0] != meaning[1]) {
            self.note(member, types.map(Datatype::to_string));
        }
        let tolerance = match classes {
            [TypeClass::Float(_), _] | [_, TypeClass::Float(_)] => self.for_floats,
            [TypeClass::Integer(_), TypeClass::Integer(_)] => self.for_integers,
            _ => Tolerance::default(),
        };
        Ok(Step::Numbers(both([a, b].map(NumberReader::new))?, tolerance))
    }
}
