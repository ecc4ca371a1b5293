//! h5Seurat, as SeuratDisk writes it. A matrix is known by its path, and R stores a dense one with its axes reversed.

use super::anndata::layout::ENCODING_TYPE;
use super::annotation::{plain, read_names};
use super::lookup::{as_group, collected, has, has_member, split_path, text, within};
use super::sparse_groups::{SCIPY, line_count};
use super::{Attributes, Convention, Listed, Rules, Side};
use crate::element::ElementType;
use crate::error::{Result, ensure};
use crate::format::datatype::TypeClass;
use crate::matrix::decoding::Scalar;
use crate::matrix::dense::DenseStore;
use crate::matrix::table::{Index, Labels, Meaning, StoredColumn, TableStore, UNNAMED_INDEX};
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, Group, Object};
use crate::pipeline::Picks;

pub(super) const RULES: Rules = Rules {
    convention: Convention::Seurat,
    dataset: dense,
    takes_bare_numbers: true,
    list: |object| Ok(is_annotation(object)?.then(Listed::hidden)),
    main_path,
    names,
    annotation_names: |side| frame_of(side)?.map_or(Ok(Vec::new()), |frame| column_names(&frame)),
    annotation: |side, name| frame_of(side)?.map(|frame| column(&frame, name)).transpose(),
    heeds_r: true,
    ..Rules::PLAIN
};

/// The attribute that has the shape of a sparse matrix.
pub(super) const DIMS: &str = "dims";
/// The attribute that marks the root.
const ACTIVE_ASSAY: &str = "active.assay";
const CELL_NAMES: &str = "/cell.names";
const CELL_FRAME: &str = "/meta.data";
const FEATURE_FRAME: &str = "meta.features";
/// The attributes of a data frame that list its columns, and name the member with the names of its rows.
const COLUMN_ORDER: &str = "colnames";
const INDEX: &str = "_index";
const INTEGER_NA: i32 = i32::MIN;

/// What the rows or the columns of a matrix stand for.
#[derive(Clone, Copy)]
enum Axis {
    Cells,
    /// All features of the assay.
    Features,
    /// What the vector of this name lists, beside the matrix.
    Listed(&'static str),
    /// The dimensions of a reduction.
    Components,
    Unnamed,
}

/// The axes of the matrix at this path in an h5Seurat file.
fn axes_at(path: &str) -> Option<[Axis; 2]> {
    use Axis::{Cells, Components, Features, Listed, Unnamed};
    let mut names = path.split('/').filter(|name| !matches!(*name, "" | "."));
    Some(match [(); 4].map(|()| names.next().unwrap_or_default()) {
        ["assays", _, "counts" | "data", ""] => [Features, Cells],
        ["assays", _, "scale.data", ""] => [Listed("scaled.features"), Cells],
        ["reductions", _, "cell.embeddings", ""] => [Cells, Components],
        ["reductions", _, "feature.loadings", ""] => [Listed("features"), Components],
        ["reductions", _, "feature.loadings.projected", ""] => [Listed("projected.features"), Components],
        ["neighbors", _, "nn.idx" | "nn.dist", ""] => [Listed("cell.names"), Unnamed],
        ["graphs", name, "", ""] if !name.is_empty() => [Cells, Cells],
        _ => return None,
    })
}

fn is_in_seurat_file(object: &Object) -> Result<bool> {
    has(&object.file().root(), ACTIVE_ASSAY)
}

pub(super) fn is_slot(group: &Group) -> Result<bool> {
    Ok(axes_at(group.path()).is_some() && is_in_seurat_file(group)?)
}

/// Whether either the path or the file suggests h5Seurat.
pub(super) fn has_any_mark(group: &Group) -> Result<bool> {
    Ok(axes_at(group.path()).is_some() || is_in_seurat_file(group)?)
}

/// Refuses to change a dense matrix, whose stored rows are not those that are read.
pub(crate) fn check_changeable(path: &str, root: &dyn Attributes) -> Result<()> {
    let is_reversed = axes_at(path).is_some() && root.has(ACTIVE_ASSAY)?;
    ensure!(!is_reversed, InvalidArgument, "a matrix of h5Seurat is stored by columns, and cannot take rows or tiles");
    Ok(())
}

fn dense(dataset: &Dataset) -> Result<Option<Matrix>> {
    let Some(number) = dataset.datatype().number() else { return Ok(None) };
    if dataset.shape().len() != 2 || axes_at(dataset.path()).is_none() || !is_in_seurat_file(dataset)? {
        return Ok(None);
    }
    let mut store = DenseStore::new(dataset.clone())?;
    if number.element_type() == Some(ElementType::Int32) {
        store.decoding.missing.push(Scalar::Integer(INTEGER_NA.into()));
    }
    Ok(Some(Convention::Seurat.matrix(store).transposed()))
}

/// The shape of a sparse matrix that lacks [`DIMS`], by the names of its rows.
pub(super) fn shape(group: &Group, _: usize) -> Result<[u64; 2]> {
    let names = axes_at(group.path()).and_then(|[rows, _]| names_path(group, rows)).unwrap_or_default();
    Ok([group.dataset(&names)?.element_count(), line_count(group, SCIPY)?])
}

fn main_path(root: &Group) -> Result<Option<String>> {
    let Some(assay) = text(root, ACTIVE_ASSAY)? else { return Ok(None) };
    let paths = ["counts", "data"].map(|slot| format!("/assays/{assay}/{slot}"));
    paths.into_iter().find_map(|path| within(root, &path).map(|found| found.map(|_| path)).transpose()).transpose()
}

fn is_annotation(object: &Object) -> Result<bool> {
    let path = object.path();
    Ok((matches!(path, CELL_FRAME | "/active.ident" | "/commands") || split_path(path).1 == FEATURE_FRAME)
        && is_in_seurat_file(object)?)
}

fn axis_of(side: &Side<'_>) -> Axis {
    let axis = if as_group(side.object).is_some() { side.axis } else { 1 - side.axis };
    axes_at(side.object.path()).map_or(Axis::Unnamed, |axes| axes[axis])
}

fn beside(matrix: &Object, name: &str) -> String {
    format!("{}/{name}", split_path(matrix.path()).0)
}

fn names_path(matrix: &Object, axis: Axis) -> Option<String> {
    match axis {
        Axis::Cells => Some(CELL_NAMES.into()),
        Axis::Features => Some(beside(matrix, "features")),
        Axis::Listed(name) => Some(beside(matrix, name)),
        Axis::Components | Axis::Unnamed => None,
    }
}

fn find(side: &Side<'_>, path: Option<String>) -> Result<Option<Object>> {
    path.map_or(Ok(None), |path| within(&side.object.file().root(), &path))
}

fn names(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    let axis = axis_of(side);
    if matches!(axis, Axis::Components) {
        let Some(key) = text(&side.object.file().object(split_path(side.object.path()).0)?, "key")? else {
            return Ok(None);
        };
        return collected(picks.len(), picks.indices().map(|index| Ok(format!("{key}{}", index + 1)))).map(Some);
    }
    let names = find(side, names_path(side.object, axis))?.map(|names| names.into_dataset().and_then(plain));
    side.names_in(names.transpose()?, picks)
}

/// The data frame that describes an axis: a group with a member for each column, or records.
fn frame_of(side: &Side<'_>) -> Result<Option<Object>> {
    let path = match axis_of(side) {
        Axis::Cells => Some(CELL_FRAME.into()),
        Axis::Features => Some(beside(side.object, FEATURE_FRAME)),
        _ => None,
    };
    find(side, path)
}

/// The table of a group that is a data frame. Those of early files leave the names of their rows to the matrices.
pub(super) fn table(group: &Group) -> Result<Option<Table>> {
    let shared_names = match group.path() {
        CELL_FRAME => names_path(group, Axis::Cells),
        path if split_path(path).1 == FEATURE_FRAME => names_path(group, Axis::Features),
        _ => None,
    };
    if !((shared_names.is_some() || has(group, COLUMN_ORDER)?) && is_in_seurat_file(group)?) {
        return Ok(None);
    }
    // A conversion from AnnData moves the names of the rows away, and leaves the attribute that points to them.
    let own_names = text(group, INDEX)?.map(|name| has_member(group, &name).map(|is_there| is_there.then_some(name)));
    let Some(index) = own_names.transpose()?.flatten().or(shared_names) else { return Ok(None) };
    let index = plain(group.dataset(&index)?)?;
    let rows = index.values.element_count();
    let (all, store) = (Picks::range(0..rows).into(), Frame { object: (**group).clone(), index, rows });
    Ok(Some(Table::new((group, Convention::Seurat), all, column_names(group)?, store)))
}

struct Frame {
    object: Object,
    index: StoredColumn,
    rows: u64,
}

impl TableStore for Frame {
    fn column(&self, _: usize, name: &str) -> Result<StoredColumn> {
        column(&self.object, name)?.of_length(self.rows)
    }

    fn index(&self) -> Result<Option<Index>> {
        Ok(Some(Index { name: UNNAMED_INDEX.into(), column: Some(self.index.clone().of_length(self.rows)?) }))
    }

    fn row_names(&self, rows: &Picks) -> Result<Option<Vec<String>>> {
        read_names(self.index.clone(), self.rows, rows).map(Some)
    }
}

fn strings(object: &Object, attribute: &str) -> Result<Vec<String>> {
    let found = object.find_attribute(attribute)?.filter(|attribute| attribute.space.count() > 0);
    found.map_or(Ok(Vec::new()), |attribute| attribute.read_strings())
}

fn column_names(frame: &Object) -> Result<Vec<String>> {
    let Some(group) = as_group(frame) else {
        return Ok(match frame.clone().into_dataset()?.datatype().type_class() {
            TypeClass::Compound(members) => members.iter().map(|member| member.name.clone()).collect(),
            _ => Vec::new(),
        });
    };
    let (order, index) = (strings(frame, COLUMN_ORDER)?, text(frame, INDEX)?);
    let places = std::collections::HashMap::<_, _>::from_iter(order.iter().zip(0..));
    let is_column = |name: &String| Some(name) != index.as_ref();
    let mut names = Vec::from_iter(group.links()?.into_iter().map(|link| link.name).filter(is_column));
    names.sort_by_key(|name| places.get(name).copied().unwrap_or(usize::MAX));
    Ok(names)
}

fn column(frame: &Object, name: &str) -> Result<StoredColumn> {
    let values = match as_group(frame) {
        None => frame.clone().into_dataset()?.member(name)?,
        Some(group) => {
            let column = group.object(&format!("./{name}"))?;
            match as_group(&column) {
                Some(factor) => return self::factor(&factor),
                None => column.into_dataset()?,
            }
        }
    };
    let is_logical = text(&values, "s3class")?.as_deref() == Some("logical")
        || strings(frame, "logicals")?.iter().any(|logical| logical == name);
    match values.datatype().type_class() {
        TypeClass::Enum { .. } => plain(values),
        _ if is_logical => Ok(StoredColumn::new(values, Meaning::Logical)),
        _ if values.datatype().element_type() == Some(ElementType::Int32) => {
            Ok(StoredColumn::new(values, Meaning::Within([i64::from(INTEGER_NA) + 1, i64::MAX])))
        }
        _ => plain(values),
    }
}

fn factor(group: &Group) -> Result<StoredColumn> {
    // A conversion from AnnData 0.8 leaves its categorical and nullable columns as they are.
    if !has_member(group, "levels")? && has(group, ENCODING_TYPE)? {
        return super::anndata::series(group);
    }
    let labels = Labels::counted_from_one(plain(group.dataset("levels")?)?);
    Ok(StoredColumn::new(group.dataset("values")?, Meaning::Codes { labels, is_ordered: false }))
}
