//! Makes groups, links and references, and moves and deletes names.

use super::tree::New;
use super::{WriteOptions, Writer, scales};
use crate::error::{Result, ensure};
use crate::format::link::Target;
use crate::format::reference::Reference;

/// The most that a new-style group can hold.
const LONGEST_LINK_TARGET: usize = 0xFFFF;

impl Writer {
    /// Makes an empty group, and the groups above it. A group that is there already stays as it is.
    pub fn group(&mut self, path: &str) -> Result<()> {
        if self.change(path, |writer, _| Ok(writer.tree.has_group(path)))? {
            return Ok(());
        }
        self.new_group(path, &WriteOptions::default())
    }

    /// Makes a group that stands for one dataset, and so heeds [`WriteOptions::replace`].
    pub(super) fn new_group(&mut self, path: &str, options: &WriteOptions) -> Result<()> {
        self.change(path, |writer, _| writer.tree.insert(path, options.replace || writer.replaces, New::Group))
    }

    /// Makes `path` a soft link to `target`, which need not exist. A relative target starts at the link's group.
    pub fn soft_link(&mut self, path: &str, target: &str) -> Result<()> {
        self.change(path, |writer, _| {
            let is_valid = (1..=LONGEST_LINK_TARGET).contains(&target.len()) && !target.contains('\0');
            ensure!(is_valid, InvalidArgument, "a link's target must have 1 to 65535 bytes, and none that is zero");
            writer.tree.insert(path, writer.replaces, New::Link(Target::Soft(target.to_owned().into())))
        })
    }

    /// Makes `path` a link to the object `target` of another file. Neither needs to exist. Readers look for a relative
    /// `file` beside this one. The group takes the format of HDF5 1.8, which such a link needs.
    pub fn external_link(&mut self, path: &str, file: &str, target: &str) -> Result<()> {
        self.change(path, |writer, _| {
            let is_valid = [file, target].iter().all(|text| !text.is_empty() && !text.contains('\0'));
            ensure!(is_valid, InvalidArgument, "a link's file and target cannot be empty or hold a zero byte");
            // A byte of flags and two terminators are stored with them.
            let fits = file.len() + target.len() + 3 <= LONGEST_LINK_TARGET;
            ensure!(fits, InvalidArgument, "a link's file and target together exceed 64 KiB");
            let link = Target::External { file: file.to_owned().into(), path: target.to_owned().into() };
            writer.tree.insert(path, writer.replaces, New::Link(link))
        })
    }

    /// Makes a reference to the object at `path`, for the values that this writer is given.
    ///
    /// If there is no such object yet, it must be written before the next checkpoint or commit, and cannot be a copy.
    /// The reference follows its object through moves, and keeps leading to it if it is replaced or deleted.
    ///
    /// ```
    /// use h5matrix::{AttributeValue, Datatype, ReferenceFormat, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("out.h5");
    /// let mut out = Writer::create(&path)?;
    /// let best = out.reference("/runs/7")?;
    /// out.attribute("/", "best", AttributeValue::of(&Datatype::reference(ReferenceFormat::Object), &[], [best]))?;
    /// out.write("/runs/7", &[0.9, 0.4], &WriteOptions::default())?;
    /// out.commit()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reference(&mut self, path: &str) -> Result<Reference> {
        self.change(path, |writer, mut output| {
            Ok(Reference::new(writer.tree.address_at(path, &mut output)?, writer.shared.maker))
        })
    }

    /// Makes `path` one more name of the object at `target`. A netCDF dimension gets no second name, and a variable
    /// none from which its dimensions cannot be found.
    pub fn hard_link(&mut self, path: &str, target: &str) -> Result<()> {
        let node = self.change(target, |writer, _| writer.tree.find(target))?;
        self.alter(path, |writer, output| {
            writer.tree.vacancy(path, writer.replaces)?;
            writer.read_copies_back(output)?;
            scales::check_link(&mut writer.tree, node, path)?;
            writer.tree.insert(path, writer.replaces, New::HardLink(node))
        })
    }

    /// Removes a name. If that is a link, its target stays. An object goes with its last name, and a group takes its
    /// members along. The file does not get smaller.
    ///
    /// A dimension scale is detached from its datasets, but a netCDF dimension that is in use is refused. A column
    /// of an AnnData leaves its frame's `column-order`, and what anndata or MATLAB cannot do without is refused. A
    /// dataset `X` takes the names `X_row_names` and `X_col_names` along, if they are attached to it alone.
    pub fn delete(&mut self, path: &str) -> Result<()> {
        self.atomically(|writer| writer.delete_names(path).and_then(|()| writer.delete_link(path)))
    }

    pub(super) fn delete_link(&mut self, path: &str) -> Result<()> {
        self.keeping_anndata(path, None, |writer| {
            writer.keeping_matlab(path, None, |writer| {
                writer.alter(path, |writer, output| {
                    writer.read_copies_back(output)?;
                    writer.check_loom_keeps(path)?;
                    scales::check_deletion(&mut writer.tree, path)?;
                    scales::check_unambiguous(&mut writer.tree, path)?;
                    writer.tree.delete(path)
                })
            })
        })
    }

    /// Moves an object or a link to `new_path`, making the groups above that. References to the object stay true, and
    /// so do its row and tile writers. Soft links are text, and are not changed. A move is refused if netCDF would no
    /// longer find the dimensions of a variable, or anndata or MATLAB no longer load the file. The names of a
    /// dataset's rows and columns move with it, as in [`Writer::delete`].
    #[doc(alias = "move")]
    pub fn rename(&mut self, path: &str, new_path: &str) -> Result<()> {
        self.keeping_names(path, new_path, |writer| writer.rename_link(path, new_path))
    }

    pub(super) fn rename_link(&mut self, path: &str, new_path: &str) -> Result<()> {
        self.keeping_anndata(path, Some(new_path), |writer| {
            writer.keeping_matlab(path, Some(new_path), |writer| {
                writer.alter(path, |writer, output| {
                    writer.read_copies_back(output)?;
                    [path, new_path].iter().try_for_each(|path| scales::check_unambiguous(&mut writer.tree, path))?;
                    writer.check_loom_keeps(path)?;
                    scales::check_move(&mut writer.tree, path, new_path)?;
                    writer.tree.rename(path, new_path, writer.replaces)
                })
            })
        })?;
        self.end_frames_around(new_path);
        Ok(())
    }
}
