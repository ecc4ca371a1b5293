//! Groups that hold the three arrays of CSR or CSC. Each layout is an entry of [`LAYOUTS`].

use super::anndata::layout::Encoding;
use super::annotation::plain;
use super::compound::{complex_refused, is_complex};
use super::lookup::{all_of, as_group, check_length, extents, has, has_member, numbers_at, split_path, text, within};
use super::{Attributes, Convention, Rules, Side, h5io, seurat};
use crate::error::{Result, bail, ensure, unless_damaged};
use crate::format::datatype::TypeClass;
use crate::format::listings::Members;
use crate::matrix::Matrix;
use crate::matrix::sparse::SparseStore;
use crate::object::{Dataset, Group, Object};
use crate::pipeline::Picks;
use Mark::{Attribute, Fits, Member, MemberText, Named, Test, Text};

pub(super) const RULES: Rules = Rules { convention: Convention::SparseGroup, group, names, ..Rules::PLAIN };

/// The paths of the pointers, the indices and the values.
pub(super) type Arrays = [&'static str; 3];

pub(super) const SCIPY: Arrays = ["indptr", "indices", "data"];
/// The axis that the pointers go along.
pub(super) const CSR: usize = 0;
pub(super) const CSC: usize = 1;

/// One way to keep a sparse matrix in a group.
struct Layout {
    convention: Convention,
    /// A group has the layout if it has the pointers and all of these.
    marks: &'static [Mark],
    arrays: Arrays,
    shape: Shape,
    compressed: Compressed,
    /// For the rows and for the columns, the paths of vectors with their names. The first that exists is taken.
    names: [&'static [&'static str]; 2],
}

enum Mark {
    Attribute(&'static str),
    /// An attribute with one of these texts.
    Text(&'static str, &'static [&'static str]),
    /// A member at one of these paths.
    Member(&'static [&'static str]),
    /// A dataset with one of these texts.
    MemberText(&'static str, &'static [&'static str]),
    /// The caller has named this convention.
    Named(Convention),
    /// The arrays and the shape agree. A group with weak marks is otherwise taken to be ordinary, and not damaged.
    Fits,
    Test(fn(&Group) -> Result<bool>),
}

enum Shape {
    /// The dataset `shape`, or else the attribute `shape` or `dims`.
    Usual,
    Attribute(&'static str),
    /// Worked out from the group and its compressed axis.
    From(fn(&Group, usize) -> Result<[u64; 2]>),
}

enum Compressed {
    Axis(usize),
    /// An attribute or a dataset has the text for CSR, or that for CSC.
    Stated(&'static str, [&'static str; 2]),
    /// The axis that the count of pointers suits.
    Fitting,
}

const USUAL: Layout = Layout {
    convention: Convention::SparseGroup,
    marks: &[],
    arrays: SCIPY,
    shape: Shape::Usual,
    compressed: Compressed::Axis(CSC),
    names: [&[], &[]],
};

/// The features go by their names, as in Scanpy and Seurat. HDF5Array has only `genes`.
const TEN_X: Layout =
    Layout { convention: Convention::TenX, names: [&["features/name", "gene_names", "genes"], &["barcodes"]], ..USUAL };
const SEURAT: Layout = Layout { convention: Convention::Seurat, shape: Shape::Attribute(seurat::DIMS), ..USUAL };
const H5IO: Layout = Layout { convention: Convention::H5io, shape: Shape::From(h5io::shape), ..USUAL };
const BY_ROWS: Compressed = Compressed::Axis(CSR);
const HAS_SHAPE: Mark = Member(&["shape"]);

/// The first that a group has counts, so those with the weakest marks come last.
static LAYOUTS: &[Layout] = &[
    Layout { marks: &[Member(&["barcodes"]), HAS_SHAPE, Member(&["indices"]), Member(&["data"])], ..TEN_X },
    // SeuratDisk converts AnnData's matrices by reversing their shape, and leaves their encoding as it was.
    Layout { marks: &[Attribute(seurat::DIMS), Text("encoding-type", &["csc_matrix"])], compressed: BY_ROWS, ..SEURAT },
    Layout { marks: &[Test(seurat::is_slot), Attribute(seurat::DIMS)], ..SEURAT },
    Layout { marks: &[Test(seurat::is_slot)], shape: Shape::From(seurat::shape), ..SEURAT },
    Layout { marks: &[Text(h5io::KIND, &["csr_array"]), Test(h5io::is_vector)], ..H5IO },
    Layout { marks: &[Text(h5io::KIND, &["csr_matrix", "csr_array"])], compressed: BY_ROWS, ..H5IO },
    Layout { marks: &[Text(h5io::KIND, &["csc_matrix", "csc_array"])], ..H5IO },
    // alabaster
    Layout {
        marks: &[Text("layout", &["CSR", "CSC"]), Fits],
        compressed: Compressed::Stated("layout", ["CSR", "CSC"]),
        names: [&["names/0"], &["names/1"]],
        ..USUAL
    },
    // BPCells, without its bit packing
    Layout {
        marks: &[
            Attribute("version"),
            MemberText("storage_order", &["row", "col"]),
            Member(&["index"]),
            Member(&["val"]),
        ],
        arrays: ["idxptr", "index", "val"],
        compressed: Compressed::Stated("storage_order", ["row", "col"]),
        names: [&["row_names"], &["col_names"]],
        ..USUAL
    },
    // HDMF, and NWB
    Layout { marks: &[Text("data_type", &["CSRMatrix"])], compressed: BY_ROWS, ..USUAL },
    Layout { marks: &[Text("neurodata_type", &["CSRMatrix"])], compressed: BY_ROWS, ..USUAL },
    // The fields of a SciPy matrix, as `save_npz` names them
    Layout { marks: &[Fits], compressed: Compressed::Stated("format", ["csr", "csc"]), ..USUAL },
    Layout { marks: &[Member(&["features/name", "features/id", "genes", "gene_names"]), HAS_SHAPE, Fits], ..TEN_X },
    Layout { marks: &[Attribute(seurat::DIMS), Test(seurat::has_any_mark), Fits], ..SEURAT },
    Layout { marks: &[HAS_SHAPE, Fits, Test(is_from_hdf5array)], ..TEN_X },
    Layout { marks: &[Named(Convention::TenX), Fits], ..TEN_X },
    Layout {
        marks: &[Named(Convention::AnnData), Fits],
        convention: Convention::AnnData,
        compressed: BY_ROWS,
        ..USUAL
    },
    Layout { marks: &[Fits], compressed: Compressed::Fitting, ..USUAL },
];

/// The attributes of the values that say which stands for a missing one, in alabaster and its predecessor.
const PLACEHOLDERS: [&str; 2] = ["missing-value-placeholder", "missing_placeholder"];

pub(super) fn store(group: &Group, arrays: Arrays, shape: [u64; 2], compressed: usize) -> Result<SparseStore> {
    group.prefetch(arrays, Members::None);
    let (pointers, indices, values) = (group.dataset(arrays[0])?, group.dataset(arrays[1])?, group.dataset(arrays[2])?);
    if is_complex(values.datatype()) {
        return Err(complex_refused());
    }
    SparseStore::new((**group).clone(), shape, compressed, pointers, Some((indices, values)))
}

fn layout_of(group: &Group) -> Result<Option<&'static Layout>> {
    // Most groups have no pointers, and each name for them is looked up once.
    let mut last = ("", false);
    for layout in LAYOUTS {
        if last.0 != layout.arrays[0] {
            last = (layout.arrays[0], has_member(group, layout.arrays[0])?);
        }
        if last.1
            && layout.marks.iter().try_fold(true, |all, mark| -> Result<_> { Ok(all && layout.has(mark, group)?) })?
        {
            return Ok(Some(layout));
        }
    }
    Ok(None)
}

fn group(group: &Group) -> Result<Option<Matrix>> {
    let Some(layout) = layout_of(group)? else { return Ok(None) };
    group.prefetch(layout.arrays.into_iter().chain(["shape"]), Members::None);
    let (shape, compressed) = layout.shape_and_axis(group)?;
    ensure!(
        !layout.is_ambiguous(shape),
        Unsupported,
        "the sparse matrix is square, and nothing says whether it is CSR or CSC; name the convention anndata for CSR, or \
         10x for CSC"
    );
    let (store, values) = (store(group, layout.arrays, shape, compressed)?, group.object(layout.arrays[2])?);
    for name in PLACEHOLDERS {
        let is_number = values.numbers(name)?.is_some_and(|(found, _)| found.iter().any(|it| !it.to_f64().is_nan()));
        ensure!(!is_number, Unsupported, "missing values are stored as the number in the attribute {name:?}");
    }
    Ok(Some(layout.convention.matrix(store)))
}

/// The group and its layout, if only weak marks make it a matrix.
fn weakly_marked(object: &Object) -> Result<Option<(Group, &'static Layout)>> {
    let Some(group) = as_group(object) else { return Ok(None) };
    let layout = if Encoding::of(object)?.is_none() { layout_of(&group)? } else { None };
    Ok(layout.filter(|layout| layout.marks.iter().any(|mark| matches!(mark, Fits))).map(|layout| (group, layout)))
}

/// Whether a group could be CSR as well as CSC. Nothing is wrong with it, so a listing has its members and no error.
pub(super) fn is_ambiguous(object: &Object) -> Result<bool> {
    let Some((group, layout)) = weakly_marked(object)? else { return Ok(false) };
    Ok(layout.is_ambiguous(layout.shape_and_axis(&group)?.0))
}

/// Whether a group with weak marks holds more than its matrix, such as the labels of the rows. A listing must not hide that.
pub(super) fn holds_more(object: &Object) -> Result<bool> {
    let Some((group, layout)) = weakly_marked(object)? else { return Ok(false) };
    let parts = layout.arrays.iter().chain(&["shape"]).chain(layout.names.into_iter().flatten());
    let is_part = |name: &str| parts.clone().any(|path| path.split('/').next() == Some(name));
    let is_text = |name: &str| {
        let is_text = |class: &TypeClass| matches!(class, TypeClass::FixedString(_) | TypeClass::VariableString(_));
        unless_damaged(group.dataset(name).map(|member| is_text(member.datatype().type_class())))
    };
    group.links()?.iter().try_fold(false, |any, link| Ok(any || !is_part(&link.name) && !is_text(&link.name)?))
}

pub(super) fn names(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    let Some(group) = as_group(side.object) else { return Ok(None) };
    let paths = layout_of(&group)?.map_or(&[][..], |layout| layout.names[side.axis]);
    let found = paths.iter().find_map(|path| within(&group, path).transpose()).transpose()?;
    // BPCells stores an empty vector for no names.
    let found = found.map(|names| names.into_dataset()).transpose()?;
    let is_there =
        |names: &Dataset| names.element_count() > 0 || side.extent == 0 || side.convention == Convention::TenX;
    side.names_in(found.filter(is_there).map(plain).transpose()?, picks)
}

impl Layout {
    fn has(&self, mark: &Mark, group: &Group) -> Result<bool> {
        let is_among = |found: Option<String>, texts: &[&str]| found.is_some_and(|found| texts.contains(&&*found));
        match *mark {
            Attribute(name) => has(group, name),
            Text(name, texts) => Ok(is_among(text(group, name)?, texts)),
            Member(paths) => paths.iter().try_fold(false, |any, path| Ok(any || has_path(group, path)?)),
            MemberText(name, texts) => Ok(is_among(member_text(group, name)?, texts)),
            Named(convention) => Ok(group.file().assumptions().convention == Some(convention)),
            Fits => unless_damaged(self.fits(group)),
            Test(test) => test(group),
        }
    }

    fn is_ambiguous(&self, [rows, cols]: [u64; 2]) -> bool {
        matches!(self.compressed, Compressed::Fitting) && rows == cols
    }

    fn fits(&self, group: &Group) -> Result<bool> {
        let (shape, compressed) = self.shape_and_axis(group)?;
        // Julia and Fortran count from 1.
        Ok(store(group, self.arrays, shape, compressed)?.has_only_vectors()
            && numbers_at::<u64>(&group.dataset(self.arrays[0])?, &Picks::range(0..1))? == [0])
    }

    fn shape_and_axis(&self, group: &Group) -> Result<([u64; 2], usize)> {
        let shape = |compressed| match self.shape {
            Shape::Usual if has_member(group, "shape")? => {
                let shape = group.dataset("shape")?;
                check_length(&shape, 2)?;
                numbers_at::<u64>(&shape, &all_of(&shape)).map(|shape| [shape[0], shape[1]])
            }
            Shape::Usual if !has(group, "shape")? && has(group, seurat::DIMS)? => extents(group, seurat::DIMS),
            Shape::Usual => extents(group, "shape"),
            Shape::Attribute(name) => extents(group, name),
            Shape::From(shape) => shape(group, compressed),
        };
        let compressed = match self.compressed {
            Compressed::Axis(axis) => axis,
            Compressed::Stated(name, texts) => {
                let stated = text(group, name)?.map_or_else(|| member_text(group, name), |text| Ok(Some(text)))?;
                match texts.iter().position(|&text| stated.as_deref() == Some(text)) {
                    Some(axis) => axis,
                    None => bail!(Corrupt, "{name:?} is neither of {texts:?}"),
                }
            }
            Compressed::Fitting if shape(CSR)?[CSR] == line_count(group, self.arrays)? => CSR,
            Compressed::Fitting => CSC,
        };
        Ok((shape(compressed)?, compressed))
    }
}

/// HDF5Array gives the shape 32 bits, and lets the values grow until every cell has one.
fn is_from_hdf5array(group: &Group) -> Result<bool> {
    let (([rows, cols], _), values) = (USUAL.shape_and_axis(group)?, group.dataset(SCIPY[2])?);
    let has_room_for_all = values.chunk_shape().is_some() && values.max_shape() == [Some(rows.saturating_mul(cols))];
    Ok(has_room_for_all && group.dataset("shape")?.datatype().size() == 4)
}

fn has_path(group: &Group, path: &str) -> Result<bool> {
    let (above, name) = split_path(path);
    within(group, above)?.as_ref().and_then(as_group).map_or(Ok(false), |above| has_member(&above, name))
}

/// The extent of the compressed axis, by the count of pointers.
pub(super) fn line_count(group: &Group, arrays: Arrays) -> Result<u64> {
    Ok(group.dataset(arrays[0])?.element_count().saturating_sub(1))
}

/// The text of a member that is one string.
fn member_text(group: &Group, name: &str) -> Result<Option<String>> {
    let dataset = unless_damaged(within(group, name)?.map(Object::into_dataset).transpose())?;
    let Some(dataset) = dataset.filter(|it| it.element_count() == 1 && it.datatype().number().is_none()) else {
        return Ok(None);
    };
    Ok(super::annotation::read_names(plain(dataset)?, 1, &Picks::range(0..1))?.pop())
}
