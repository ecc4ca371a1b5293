//! Holds the parts of an AnnData, as they will be after the commit, against the rows of its frames.

use super::mudata::is_of_modalities;
use crate::error::{Error, ErrorKind, Result, bail, ensure, error};
use crate::format::text;
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::anndata::layout::{
    CATEGORIES, CODES, COLUMN_ORDER, ENCODING_TYPE, Encoding, FRAMES, INDEX, MAPPINGS, SPARSE_ARRAYS, frames_for,
    is_slot, is_slot_of_mudata,
};
use crate::pipeline::Output;
use crate::writer::matrix::{extent_of, stated_shape};
use crate::writer::tree::{AttributesOf, Body, ROOT, names};
use crate::writer::{OpenDataset, Writer};

/// The kind of the faults that are lengths which disagree. Others have the kind [`MALFORMED`].
pub(super) const MISALIGNED: ErrorKind = ErrorKind::InvalidArgument;
pub(super) const MALFORMED: ErrorKind = ErrorKind::WrongKind;

/// As much of an element as says where it may lie. The shape of a frame is that of its index.
pub(super) struct Shaped {
    pub shape: Vec<u64>,
    pub encoding: Encoding,
}

impl Shaped {
    pub(super) fn array(shape: &[u64]) -> Self {
        Self { shape: shape.into(), encoding: Encoding::Array }
    }
}

/// Looks at the objects of a writer by their nodes. It reads headers, and no elements but the names of rows.
pub(super) struct Inspector<'a> {
    pub writer: &'a mut Writer,
    output: &'a Output,
    /// Whether the names that earlier commits have left in two frames are taken to agree, which spares reading them.
    pub trusts_file: bool,
}

impl Writer {
    pub(super) fn inspect<'a>(&'a mut self, output: &'a Output) -> Inspector<'a> {
        Inspector { writer: self, output, trusts_file: false }
    }
}

impl Inspector<'_> {
    pub(super) fn attributes(&mut self, node: usize) -> Result<AttributesOf<'_>> {
        self.writer.read_back(node, self.output)?;
        Ok(AttributesOf(&self.writer.tree, node))
    }

    pub(super) fn encoding(&mut self, node: usize) -> Result<Option<Encoding>> {
        Encoding::of(&self.attributes(node)?)
    }

    fn is_group(&self, node: usize) -> bool {
        self.writer.tree.nodes[node].is_group()
    }

    /// The object at a path that starts at `node`.
    pub(super) fn find(&mut self, node: usize, path: &str) -> Result<Option<usize>> {
        let step = |node: Option<usize>, name| node.map_or(Ok(None), |node| self.writer.tree.follow(node, name));
        names(path).into_iter().try_fold(Some(node), step)
    }

    fn require(&mut self, node: usize, path: &str) -> Result<usize> {
        self.find(node, path)?.ok_or_else(|| Error::new(MALFORMED, format!("it lacks {path:?}")))
    }

    /// Files from before 0.8 do not say what they are. A MuData has obs and var too, but is none.
    pub(super) fn is_anndata(&mut self, node: usize) -> Result<bool> {
        let has = |name: &str| self.writer.tree.member(node, name.as_bytes()).map(|member| member.is_some());
        if !has(FRAMES[0])? || !has(FRAMES[1])? {
            return Ok(false);
        }
        if let Some(name) = self.attributes(node)?.text(ENCODING_TYPE)? {
            return Ok(name == Encoding::AnnData.name());
        }
        Ok(self.has_frames(node)? && !self.is_mudata(node)?)
    }

    /// Whether the node has `obs`, `var` and the parts that go with them: an AnnData, or the container of a MuData.
    pub(super) fn is_root(&mut self, node: usize) -> bool {
        self.is_anndata(node).unwrap_or(false) || self.is_mudata(node).unwrap_or(false)
    }

    pub(super) fn has_frames(&mut self, node: usize) -> Result<bool> {
        FRAMES.iter().try_fold(true, |all, name| match self.find(node, name)? {
            Some(frame) if all => self.is_frame(frame),
            _ => Ok(false),
        })
    }

    fn is_frame(&mut self, node: usize) -> Result<bool> {
        Ok(self.encoding(node)? == Some(Encoding::Frame) || self.writer.tree.holds_records(node))
    }

    /// The name of a frame's index, and those of its columns.
    pub(super) fn names_in(&mut self, frame: usize) -> Result<(String, Vec<String>)> {
        let attributes = self.attributes(frame)?;
        let names = attributes.text(INDEX)?.zip(attributes.texts(COLUMN_ORDER).ok());
        names.ok_or_else(|| Error::new(MALFORMED, "it does not name its index and its columns"))
    }

    /// The dataset at this node, if it can still be given elements.
    pub(super) fn open_dataset(&self, node: usize) -> Option<&OpenDataset> {
        match &self.writer.tree.nodes[node].body {
            Body::Open(dataset) => Some(dataset),
            Body::Stored(header) => self.writer.open.get(&header.address).map(|dataset| &**dataset),
            _ => None,
        }
    }

    /// With the rows that the dataset has been given so far.
    pub(super) fn dataset_shape(&self, node: usize) -> Result<Vec<u64>> {
        let shape = self.open_dataset(node).map(OpenDataset::shape);
        let shape = shape.or_else(|| Some(self.writer.tree.dataspace(node)?.shape));
        shape.ok_or_else(|| Error::new(MALFORMED, "it is no array, sparse matrix or data frame"))
    }

    /// The shape of an array, or of a column of codes or of values with a mask.
    pub(super) fn column_shape(&mut self, node: usize) -> Result<Vec<u64>> {
        match self.encoding(node)? {
            Some(Encoding::Categorical) => {
                self.require(node, CATEGORIES)?;
                self.require(node, CODES).and_then(|codes| self.dataset_shape(codes))
            }
            Some(encoding @ (Encoding::NullableInteger | Encoding::NullableBoolean | Encoding::NullableString)) => {
                self.common_shape(node, encoding.members())
            }
            _ => self.dataset_shape(node),
        }
    }

    fn common_shape(&mut self, group: usize, arrays: &[&str]) -> Result<Vec<u64>> {
        let mut shape_of = |name| self.require(group, name).and_then(|array| self.dataset_shape(array));
        let (first, second) = (shape_of(arrays[0])?, shape_of(arrays[1])?);
        ensure!(
            first == second,
            InvalidArgument,
            "its {} have the shape {first:?}, but its {} {second:?}",
            arrays[0],
            arrays[1]
        );
        Ok(first)
    }

    fn sparse_shape(&mut self, node: usize, major_axis: usize) -> Result<Vec<u64>> {
        self.common_shape(node, &SPARSE_ARRAYS)?;
        let mut shape = stated_shape(&self.attributes(node)?).map_err(|error| Error::new(MALFORMED, error.reason()))?;
        if let Some(rows) = self.writer.rows_of_open_group(node) {
            shape[0] = rows;
        }
        let pointers = self.require(node, SPARSE_ARRAYS[2]).and_then(|pointers| self.dataset_shape(pointers))?;
        let fits = pointers == [shape[major_axis].saturating_add(1)];
        ensure!(fits, InvalidArgument, "its pointers have the shape {pointers:?}, which does not fit {shape:?}");
        Ok(shape.into())
    }

    /// The length of a frame's index.
    pub(super) fn frame_rows(&mut self, frame: usize) -> Result<u64> {
        ensure!(self.is_frame(frame)?, WrongKind, "it is not a data frame");
        let index = if self.is_group(frame) {
            self.names_in(frame).and_then(|names| self.require(frame, &names.0))?
        } else {
            frame
        };
        match self.column_shape(index)?[..] {
            [rows] => Ok(rows),
            _ => bail!(WrongKind, "its index is not a vector"),
        }
    }

    pub(super) fn check_column(&mut self, column: usize, rows: u64) -> Result<()> {
        let shape = self.column_shape(column)?;
        ensure!(shape == [rows], InvalidArgument, "it has the shape {shape:?}, but the index has {rows} rows");
        Ok(())
    }

    /// Refuses an element whose own arrays disagree.
    pub(super) fn shaped(&mut self, node: usize) -> Result<Shaped> {
        let encoding = self.encoding(node)?.unwrap_or(Encoding::Array);
        let shape = match encoding {
            Encoding::Csr | Encoding::Csc => self.sparse_shape(node, usize::from(encoding == Encoding::Csc))?,
            Encoding::Frame => {
                let rows = self.frame_rows(node)?;
                for name in self.names_in(node)?.1 {
                    let column = self.require(node, &name)?;
                    self.check_column(column, rows).map_err(|error| error.within(format_args!("column {name:?}")))?;
                }
                vec![rows]
            }
            Encoding::Awkward => {
                let lengths = self.attributes(node)?.numbers("length")?.map(|numbers| numbers.0).unwrap_or_default();
                lengths.into_iter().filter_map(extent_of).collect()
            }
            _ => self.column_shape(node)?,
        };
        Ok(Shaped { shape, encoding })
    }

    /// The rows of the frame at this path from `root`, unless it is missing or malformed, which is its own fault.
    fn rows_of(&mut self, root: usize, frame: &str) -> Result<Option<u64>> {
        match self.find(root, frame)?.map(|frame| self.frame_rows(frame)).transpose() {
            Err(error) if [MALFORMED, MISALIGNED].contains(&error.kind()) => Ok(None),
            rows => rows,
        }
    }

    /// Refuses an element that cannot be this part of the AnnData at `root`. Any that has `other_cells` rows fits obs.
    fn check_shape(&mut self, root: usize, part: &[&str], element: &Shaped, other_cells: Option<u64>) -> Result<()> {
        let Some(frames) = frames_for(part).filter(|_| part[0] != "uns") else { return Ok(()) };
        let Shaped { shape, encoding } = element;
        let is_column = matches!(
            encoding,
            Encoding::Categorical | Encoding::NullableInteger | Encoding::NullableBoolean | Encoding::NullableString
        );
        ensure!(!is_column, WrongKind, "a {} can only be a column of a data frame, or lie in uns", encoding.name());
        let takes_frame = frames[1].is_none();
        ensure!(
            *encoding != Encoding::Frame || takes_frame,
            WrongKind,
            "a data frame can be obs or var, or lie in obsm, varm or uns"
        );
        let is_x = matches!(part, ["X" | "raw.X"] | ["raw", "X"]);
        ensure!(!is_x || shape.len() == 2, InvalidArgument, "it has the shape {shape:?}, but must have two axes");
        for (axis, frame) in frames.into_iter().flatten().enumerate() {
            let extent = shape.get(axis).copied();
            // Only the first axis of an awkward array is known.
            let is_excused = *encoding == Encoding::Awkward && axis > 0
                || frame == FRAMES[0] && extent.is_some() && extent == other_cells;
            if let Some(rows) = self.rows_of(root, frame)?.filter(|&rows| extent != Some(rows) && !is_excused) {
                bail!(InvalidArgument, "it has the shape {shape:?}, but {frame} has {rows} rows");
            }
        }
        Ok(())
    }

    /// Refuses an element that is about to become this part.
    pub(super) fn check_arrival(&mut self, root: usize, part: &[&str], element: &Shaped) -> Result<()> {
        let (is_frame, must_be_frame) =
            (element.encoding == Encoding::Frame, matches!(part, ["obs" | "var"] | ["raw", "var"]));
        ensure!(is_frame || !must_be_frame, WrongKind, "it must be a data frame");
        // While cells are being added, X and obs disagree, and the commit checks that all has caught up.
        let x = if self.writer.extended.is_empty() { None } else { self.find(root, "X")? };
        let cells = x.and_then(|x| self.shaped(x).ok()?.shape.first().copied());
        self.check_shape(root, part, element, cells)
    }

    /// Refuses the object `node` as this part if that gives a data frame in `obsm` or `varm` other names than its rows have.
    pub(super) fn check_names_of(&mut self, root: usize, part: &[&str], node: usize) -> Result<()> {
        match (part, frames_for(part)) {
            (["obs" | "var"] | ["raw", "var"], Some([Some(axis), _])) => self.check_names_beside(root, axis, node),
            (_, Some([Some(axis), None])) => self.check_names(root, axis, node),
            _ => Ok(()),
        }
    }

    /// Whether the AnnData has the group `raw`.
    pub(super) fn has_raw(&mut self, root: usize) -> Result<bool> {
        Ok(self.find(root, "raw")?.is_some_and(|raw| self.is_group(raw)))
    }

    /// Refuses an object that is about to be moved to this part from elsewhere.
    pub(super) fn check_moved(&mut self, root: usize, part: &[&str], node: usize) -> Result<()> {
        self.check_modalities_stay(root, part)?;
        match part {
            ["uns", _, ..] => Ok(()),
            [name, ..] if !is_slot_of_mudata(name) && self.is_mudata(root)? => {
                bail!(WrongKind, "a MuData has no such part")
            }
            ["raw", _, ..] if !self.has_raw(root)? => bail!(NotFound, "the AnnData has no raw"),
            ["X" | "obs" | "var"] | ["raw", "X" | "var"] | ["raw", "varm", _] | [_, _]
                if frames_for(part).is_some() =>
            {
                self.shaped(node).and_then(|element| self.check_arrival(root, part, &element))?;
                self.check_names_of(root, part, node)
            }
            [name, _, ..] if is_slot(name) => bail!(WrongKind, "an AnnData has no such part"),
            ["raw"] => bail!(WrongKind, "raw is made by writing raw/X"),
            _ => self.check_part(root, part, node),
        }
    }

    fn is_dict(&mut self, node: usize, part: &[&str]) -> Result<bool> {
        Ok(match self.encoding(node)? {
            None | Some(Encoding::Dict) => self.is_group(node),
            Some(encoding) => encoding == Encoding::Raw && part == ["raw"],
        })
    }

    /// Refuses what keeps anndata from loading the object `node` as this part, or anything in it.
    pub(super) fn check_part(&mut self, root: usize, part: &[&str], node: usize) -> Result<()> {
        let is_mapping = matches!(part, ["raw"] | ["raw", "varm"]) || matches!(part, [name] if MAPPINGS.contains(name));
        match part {
            ["uns"] => ensure!(self.is_dict(node, part)?, WrongKind, "it must be a dictionary"),
            [name] if !is_slot_of_mudata(name) && self.is_mudata(root)? => {
                ensure!(is_of_modalities(name), WrongKind, "a MuData has no such part, but takes any object in uns")
            }
            [name] if !is_slot(name) => {
                ensure!(
                    root != ROOT && !self.is_modality(root),
                    WrongKind,
                    "anndata takes no other objects beside X, obs and so on, but any in uns"
                )
            }
            _ if self.encoding(node)? == Some(Encoding::Null) => {}
            _ if is_mapping && self.is_group(node) => {
                ensure!(self.is_dict(node, part)?, WrongKind, "it must be a dictionary");
                for (name, member) in self.writer.tree.members(node)? {
                    let name = text(&name);
                    self.check_part(root, &[part, &[&name]].concat(), member).map_err(|error| error.within(&name))?;
                }
            }
            _ if frames_for(part).is_none() => ensure!(!is_mapping, WrongKind, "it must be a group"),
            _ => {
                let is_axis = matches!(part, ["obs" | "var"] | ["raw", "var"]);
                if is_axis {
                    self.frame_rows(node)?;
                } else if is_mapping && !self.writer.tree.holds_records(node) {
                    return Err(error!(WrongKind, "it must be a group"));
                }
                self.shaped(node).and_then(|element| self.check_shape(root, part, &element, None))?;
                if !is_axis {
                    self.check_names_of(root, part, node)?;
                }
            }
        }
        Ok(())
    }
}
