//! Adds to an AnnData what lies beside its `X` in a Loom file, in the places where anndata's own reader puts it.

use super::options_for;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::conventions::loom::selection::{Companions, Wide};
use crate::object::join;
use crate::writer::{TableFormat, WriteOptions, Writer};

impl Writer {
    /// Does nothing for any other matrix. `options` are those for `X`.
    pub(super) fn write_loom_parts(&mut self, root: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        let Some(Companions { layers, attributes, others }) = Companions::of(matrix)? else { return Ok(()) };
        for (name, layer) in layers {
            let part = join("layers", &name);
            let mut own = options_for(&part, &[layer.rows(), layer.cols()], options);
            // Loom stores counts densely, so whoever wants X sparse wants the layers so too.
            own.sparse = options.sparse;
            self.write_element(&join(root, &part), &layer, &own)?;
        }
        for (mapping, attributes) in ["obsm", "varm"].into_iter().zip(attributes) {
            for (name, attribute) in attributes {
                let part = join(mapping, &name);
                match attribute {
                    Wide::Numbers(numbers) => {
                        let own = options_for(&part, &[numbers.rows(), numbers.cols()], options);
                        self.write_element(&join(root, &part), &numbers, &own)?;
                    }
                    Wide::Records(table) => {
                        let own = options_for(&part, &[table.rows()], options);
                        self.copy_table(&join(root, &part), &table, TableFormat::AnnData, &own)?;
                    }
                }
            }
        }
        for path in others {
            let (source, target) = (matrix.object().file().name(), &self.shared.name);
            log::warn!("{source}: {path} is left out of {target}, since it is not a matrix of numbers or a table");
        }
        Ok(())
    }
}
