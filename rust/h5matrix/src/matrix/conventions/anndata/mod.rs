//! AnnData, in its encodings from 0.5 on.

mod frame;
pub(crate) mod layout;
mod mudata;
pub(crate) mod selection;
mod without_x;

pub(super) use frame::{Frame, is_frame, series};

use self::layout::{ENCODING_TYPE, Encoding, frames_for, shape_attribute};
use super::annotation::plain;
use super::lookup::{as_group, extents, group_at, has, has_member, member, split_path, text};
use super::sparse_groups::{SCIPY, store};
use super::{Convention, Listed, Rules, Side, compound};
use crate::error::{Result, bail, unless_damaged};
use crate::format::datatype::TypeClass;
use crate::format::listings::Members;
use crate::matrix::Matrix;
use crate::object::{Dataset, File, Group, Object, join};
use crate::pipeline::Picks;

pub(super) const RULES: Rules = Rules {
    convention: Convention::AnnData,
    dataset,
    group,
    stands_for: whole,
    holds: |object| Ok(place(object)?.is_some()),
    part: in_records,
    list,
    main_path,
    names,
    annotation_names: |side| frame_of(side)?.map_or(Ok(Vec::new()), |frame| frame.names()),
    annotation: |side, name| frame_of(side)?.map(|frame| frame.column(name)).transpose(),
    heeds_r: true,
    ..Rules::PLAIN
};

/// Files from before AnnData 0.8 have no attribute that marks them, so they are recognised by their members.
fn is_anndata(group: &Group) -> Result<bool> {
    group.prefetch(["obs", "var"], Members::None);
    let has_frame = |name| member(group, name)?.map_or(Ok(false), |object| is_frame(&object));
    Ok(has_frame("obs")? && has_frame("var")?)
}

fn main_path(root: &Group) -> Result<Option<String>> {
    let says_so = text(root, ENCODING_TYPE)?.as_deref() == Some(Encoding::AnnData.name());
    if has_member(root, "X")? && (says_so || has_member(root, "obs")? && has_member(root, "var")?) {
        return Ok(Some("/X".into()));
    }
    mudata::x_of(root).map_err(|error| root.blame(error))
}

/// The matrix that a whole AnnData or MuData stands for when its own path is opened.
fn whole(group: &Group) -> Result<Option<Matrix>> {
    match mudata::x_of(group).map_err(|error| group.blame(error))? {
        Some(path) => super::recognise(&group.file().object(&path)?),
        None => without_x::without_x(group),
    }
}

/// Where an object lies in its AnnData.
struct Place {
    root: Group,
    /// The paths from there to the frames that describe the object's rows and columns.
    frames: [Option<&'static str>; 2],
    /// Whether the object is one of those frames, or a part of one.
    is_annotation: bool,
}

/// An AnnData may lie anywhere in a file, as the modalities of MuData do. Gives each count of leading names that could
/// lead to its root, with the frames that the object then has.
fn possible_places(names: &[&str]) -> impl Iterator<Item = (usize, [Option<&'static str>; 2])> {
    let depths = (names.len().saturating_sub(4)..names.len()).rev();
    depths.filter_map(|depth| Some((depth, frames_for(&names[depth..])?)))
}

fn place(object: &Object) -> Result<Option<Place>> {
    let names = Vec::from_iter(object.path().split('/').skip(1));
    for (depth, frames) in possible_places(&names) {
        let (outer, inner) = names.split_at(depth);
        let Some(root) = group_at(object.file(), &outer.join("/"))? else { continue };
        if is_anndata(&root)? {
            let is_annotation = matches!(inner, ["obs" | "var" | "raw.var", ..] | ["raw", "var", ..]);
            return Ok(Some(Place { root, frames, is_annotation }));
        }
    }
    Ok(None)
}

/// As [`place`], for the object of a matrix.
fn place_of_matrix(object: &Object) -> Result<Option<Place>> {
    match without_x::lacking_x(object)? {
        Some(root) => Ok(Some(Place { root, frames: frames_for(&["X"]).unwrap_or_default(), is_annotation: false })),
        None => place(object),
    }
}

fn list(object: &Object) -> Result<Option<Listed>> {
    if is_annotation(object)? || mudata::is_map(object)? {
        return Ok(Some(Listed::hidden()));
    }
    Ok(as_records(object)?.map(|(records, place)| list_records(&records, &place)))
}

pub(super) fn is_annotation(object: &Object) -> Result<bool> {
    Ok(matches!(split_path(object.path()).1, "obs" | "var" | "raw.var")
        && unless_damaged(place(object))?.is_some_and(|place| place.is_annotation))
}

/// The frame that describes one axis of a matrix.
pub(super) fn frame_of(side: &Side<'_>) -> Result<Option<Frame>> {
    if !matches!(side.convention, Convention::Plain | Convention::Compound | Convention::R | Convention::AnnData) {
        return Ok(None);
    }
    let frame = match place_of_matrix(side.object)? {
        Some(Place { root, frames, .. }) => frames[side.axis].map(|path| root.object(path)).transpose()?,
        None if side.axis == 0 && side.convention == Convention::AnnData => {
            // A frame on its own, or a column of one.
            let if_frame = |object: Object| Ok(is_frame(&object)?.then_some(object));
            match unless_damaged(if_frame(side.object.clone()))? {
                None => unless_damaged(side.object.file().object(split_path(side.object.path()).0).and_then(if_frame))?,
                own => own,
            }
        }
        None => None,
    };
    frame.map(Frame::new).transpose()
}

fn names(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    match (side.convention, side.axis) {
        (Convention::Compound, 1) => return compound::names(side.object, picks),
        (Convention::AnnData, 1) if is_frame(side.object)? => return frame::column_names(side.object, picks).map(Some),
        _ => {}
    }
    match frame_of(side)? {
        Some(frame) => side.names_in(Some(frame.index()?.1), picks),
        None => (Rules::PLAIN.names)(side, picks),
    }
}

fn group(group: &Group) -> Result<Option<Matrix>> {
    let major_axis = match Encoding::of(&**group)? {
        Some(Encoding::Csr) => 0,
        Some(Encoding::Csc) => 1,
        Some(Encoding::Frame) => return Frame::Group(group.clone()).matrix().map(Some),
        Some(Encoding::Categorical | Encoding::NullableInteger | Encoding::NullableBoolean) => {
            return frame::series_matrix(group, &frame::series(group)?).map(Some);
        }
        Some(Encoding::NullableString) => bail!(WrongType, "the elements are not numbers, but strings"),
        Some(Encoding::Awkward) => bail!(WrongType, "an awkward array is not a matrix"),
        _ => return Ok(None),
    };
    let shape = shape_attribute(&**group)?;
    // SeuratDisk replaces the shape when it converts a matrix, and leaves the encoding.
    if !has(group, shape)? && has(group, super::seurat::DIMS)? {
        return Ok(None);
    }
    Ok(Some(Convention::AnnData.matrix(store(group, SCIPY, extents(group, shape)?, major_axis)?)))
}

/// The categorical columns of 0.7, and the frames before it.
fn dataset(dataset: &Dataset) -> Result<Option<Matrix>> {
    if frame::refers_to_categories(dataset)? {
        return frame::codes_matrix(dataset, dataset).map(Some);
    }
    let is_old_frame = matches!(dataset.datatype().type_class(), TypeClass::Compound(_)) && is_annotation(dataset)?;
    is_old_frame.then(|| Frame::Records(dataset.clone()).matrix()).transpose()
}

/// Before 0.7, `obsm` and `varm` were records like the frames, with a member for each matrix.
fn as_records(object: &Object) -> Result<Option<(Dataset, Place)>> {
    let is_named_so = matches!(split_path(object.path()).1, "obs" | "var" | "raw.var" | "obsm" | "varm" | "raw.varm");
    let open = || match is_named_so && as_group(object).is_none() && is_frame(object)? {
        true => Ok(Some(object.clone().into_dataset()?).zip(place(object)?)),
        false => Ok(None),
    };
    unless_damaged(open())
}

fn of_member(records: &Dataset, place: &Place, name: &str) -> Result<Matrix> {
    let series = match place.is_annotation {
        true => Frame::Records(records.clone()).column(name)?,
        false => plain(records.member(name)?)?,
    };
    let matrix = match compound::records(&series.values)? {
        Some(matrix) => matrix,
        None => frame::series_matrix(records, &series)?,
    };
    // The object is the whole dataset, so under its convention the columns would get the names of all members.
    Ok(Matrix { convention: Some(Convention::Plain), ..matrix })
}

/// A member of such records can be opened by the path that it has in later files.
fn in_records(file: &File, path: &str) -> Result<Option<Matrix>> {
    let (parent, name) = split_path(path.trim_end_matches('/'));
    let found = unless_damaged(file.object(parent).and_then(|parent| as_records(&parent)))?;
    found.map(|(records, place)| of_member(&records, &place, name).map_err(|error| records.blame(error))).transpose()
}

fn list_records(records: &Dataset, place: &Place) -> Listed {
    let numeric = frame::members(records).iter().filter(|member| compound::numbers_in(&member.datatype).is_some());
    let matrices = numeric.map(|member| (join(records.path(), &member.name), of_member(records, place, &member.name)));
    Listed { matrices: matrices.collect(), hides_members: true }
}
