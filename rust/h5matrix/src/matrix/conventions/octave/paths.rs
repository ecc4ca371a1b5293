//! Paths as Octave's users think of them: `/s/a` for `s.a` and `/c/2` for `c{2}`, which are stored as `/s/value/a` and
//! `/c/value/_1`. A name that a group really has keeps its meaning, so the two spellings can be mixed.

use super::layout::{CELL_DIMENSIONS, TYPE, VALUE, element_names, element_position};
use super::{contents, is_variable};
use crate::error::{Result, error, unless_damaged};
use crate::matrix::conventions::lookup::{as_group, member};
use crate::object::{File, Group, Object, ObjectKind, list_names};

/// The object at a path, if that is spelled so.
pub(super) fn locate(file: &File, path: &str) -> Result<Option<Object>> {
    let mut object = (*file.root()).clone();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        let Some(group) = as_group(&object) else { return Ok(None) };
        // A link that leads nowhere has been reported better by the ordinary lookup.
        object = match unless_damaged(member(&group, name))? {
            Some(stored) => stored,
            None if is_variable(&group)? => {
                let Some(contents) = contents(&group)? else { return Ok(None) };
                let missing = || group.blame(error!(NotFound, "there is no {name:?}; {}", describe(&contents)));
                part(&contents, name)?.ok_or_else(missing)?
            }
            None => return Ok(None),
        };
    }
    Ok(Some(object))
}

fn is_cell(contents: &Group) -> Result<bool> {
    Ok(member(contents, CELL_DIMENSIONS)?.is_some_and(|dimensions| dimensions.kind() == ObjectKind::Dataset))
}

/// A field by its name, or an element by its index, which counts from 1 and goes down the columns.
fn part(contents: &Group, name: &str) -> Result<Option<Object>> {
    match name.parse::<u64>().ok().and_then(|index| index.checked_sub(1)) {
        Some(position) if is_cell(contents)? => {
            element_names(position).find_map(|name| member(contents, &name).transpose()).transpose()
        }
        _ => member(contents, name),
    }
}

/// The step from a variable to the part that it stores under this name.
fn step(name: &str, is_cell: bool) -> String {
    match element_position(name).and_then(|position| position.checked_add(1)) {
        Some(index) if is_cell => index.to_string(),
        _ if matches!(name, TYPE | VALUE) => format!("{VALUE}/{name}"),
        _ => name.into(),
    }
}

/// Tells what can follow the path of a struct or a cell array.
pub(super) fn describe(contents: &Group) -> String {
    let (Ok(links), Ok(is_cell)) = (contents.links(), is_cell(contents)) else { return contents.describe_members() };
    let parts = links.iter().filter(|link| !is_cell || link.name != CELL_DIMENSIONS);
    match Vec::from_iter(parts.map(|link| step(&link.name, is_cell))) {
        steps if steps.is_empty() => "it is empty".into(),
        steps => format!("it holds {}", list_names(steps.iter())),
    }
}

/// The path under which a variable is listed. It is guessed from the stored one, and kept only if it leads back there.
pub(super) fn natural(variable: &Object) -> Result<String> {
    let (mut guess, mut names) = (String::new(), variable.path().split('/').skip(1).peekable());
    while let Some(name) = names.next() {
        let part = names.next_if(|_| name == VALUE && !guess.is_empty());
        guess.push('/');
        guess.push_str(&part.map_or_else(|| name.into(), |part| step(part, true)));
    }
    let leads_back =
        || unless_damaged(locate(variable.file(), &guess)).map(|it| it.is_some_and(|it| it.path() == variable.path()));
    Ok(if guess == variable.path() || leads_back()? { guess } else { variable.path().into() })
}
