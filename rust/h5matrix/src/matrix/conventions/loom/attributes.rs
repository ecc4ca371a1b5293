//! The attributes of genes and of cells: names, annotations, and those with several values for each.

use super::entities;
use super::layout::ATTRIBUTES;
use crate::error::Result;
use crate::format::datatype::{Member, TypeClass};
use crate::matrix::Table;
use crate::matrix::conventions::annotation::{plain, read_names};
use crate::matrix::conventions::lookup::member;
use crate::matrix::conventions::{Convention, compound, r};
use crate::matrix::table::{Index, Meaning, StoredColumn, TableStore, UNNAMED_INDEX};
use crate::object::{Dataset, Group, Object, ObjectKind};
use crate::pipeline::Picks;

/// The attributes that may hold the names, by axis. First is the one that Loom's conventions ask for, and then come those
/// of anndata, loomR and LoomExperiment.
const NAMES: [&[&str]; 2] = [
    &["Gene", "var_names", "gene_names", "rownames", UNNAMED_INDEX, "index", "Accession"],
    &["CellID", "obs_names", "cell_names", "colnames", UNNAMED_INDEX, "index"],
];

/// Those of one axis.
pub(super) struct AxisAttributes {
    group: Group,
    axis: usize,
}

/// Whether an attribute has one value for each gene or cell. anndata also takes a single column for a vector.
pub(super) fn is_vector(attribute: &Dataset) -> bool {
    matches!(attribute.shape(), [_] | [_, 1])
        && !matches!(attribute.datatype().type_class(), TypeClass::Compound(_) | TypeClass::Array { .. })
}

fn column(values: Dataset) -> Result<StoredColumn> {
    let meaning = match values.datatype().type_class() {
        TypeClass::FixedString(_) | TypeClass::VariableString(_) => Meaning::Escaped(entities::decoded),
        // hdf5r writes a factor as an enum.
        TypeClass::Enum { .. } => return Ok(r::Marks::of(&values)?.column(values, true)),
        _ => return plain(values),
    };
    Ok(StoredColumn::new(values, meaning))
}

impl AxisAttributes {
    pub(super) fn of(root: &Group, axis: usize) -> Result<Self> {
        Ok(Self { group: root.group(ATTRIBUTES[axis])?, axis })
    }

    pub(super) fn all(&self) -> Result<Vec<(String, Dataset)>> {
        super::datasets_in(&self.group)
    }

    pub(super) fn annotation_names(&self) -> Result<Vec<String>> {
        // A table keeps that name for its index.
        let vectors = self.all()?.into_iter().filter(|(name, values)| is_vector(values) && name != UNNAMED_INDEX);
        Ok(vectors.map(|(name, _)| name).collect())
    }

    /// The attribute of this name, if it is a vector.
    pub(super) fn annotation(&self, name: &str) -> Result<Option<StoredColumn>> {
        let found = member(&self.group, name)?.filter(|found| found.kind() == ObjectKind::Dataset);
        found.map(Object::into_dataset).transpose()?.filter(is_vector).map(column).transpose()
    }

    pub(super) fn names(&self) -> Result<Option<StoredColumn>> {
        NAMES[self.axis].iter().find_map(|name| self.annotation(name).transpose()).transpose()
    }

    /// An attribute of records, as SCope has them, as a table with the names for its index.
    pub(super) fn table(self, records: &Dataset) -> Result<Table> {
        let columns = compound::columns_of(records.datatype(), &records.container().meter("the columns"))?;
        let (names, rows) = (columns.iter().map(|column| column.name.clone()).collect(), 0..records.element_count());
        let store = Records { records: records.clone(), columns, attributes: self };
        Ok(Table::new((records, Convention::Loom), Picks::range(rows).into(), names, store))
    }
}

struct Records {
    records: Dataset,
    columns: Vec<Member>,
    attributes: AxisAttributes,
}

impl TableStore for Records {
    fn column(&self, number: usize, _: &str) -> Result<StoredColumn> {
        let Member { offset, datatype, .. } = &self.columns[number];
        column(self.records.part(*offset, datatype.clone()))
    }

    fn index(&self) -> Result<Option<Index>> {
        Ok(self.attributes.names()?.map(|_| Index { name: UNNAMED_INDEX.into(), column: None }))
    }

    fn row_names(&self, rows: &Picks) -> Result<Option<Vec<String>>> {
        self.attributes.names()?.map(|names| read_names(names, self.records.element_count(), rows)).transpose()
    }
}
