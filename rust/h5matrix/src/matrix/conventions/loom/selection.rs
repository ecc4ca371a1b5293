//! All that a Loom file holds for the genes and cells that one of its matrices has picked.

use super::attributes::{AxisAttributes, is_vector};
use super::layout::{GRAPHS, LAYERS, Part};
use super::{datasets_in, place, table};
use crate::error::{Result, error};
use crate::matrix::conventions::lookup::{as_group, member};
use crate::matrix::conventions::of_dataset;
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, join};

/// An attribute with several values for each gene or cell.
pub(crate) enum Wide {
    Numbers(Matrix),
    Records(Table),
}

/// Each part has its name, and is picked and transposed as the matrix is.
#[derive(Default)]
pub(crate) struct Companions {
    pub layers: Vec<(String, Matrix)>,
    /// Those of the matrix's rows, and of its columns.
    pub attributes: [Vec<(String, Wide)>; 2],
    /// The paths of the graphs, and of the wide attributes that are not numbers.
    pub others: Vec<String>,
}

impl Companions {
    /// Gives `None` unless the matrix is the main one or a layer of a Loom file.
    pub(crate) fn of(matrix: &Matrix) -> Result<Option<Self>> {
        let place = matrix.convention.map(|_| place(matrix.object())).transpose()?.flatten();
        let Some((root, Part::Layer)) = place else { return Ok(None) };
        let group = |name| member(&root, name).map(|found| found.as_ref().and_then(as_group));
        let (shape, mut found) = (matrix.store.shape(), Self::default());
        let options = matrix.options.for_step(0, 0, matrix.rows().saturating_mul(matrix.cols()));

        for (name, layer) in group(LAYERS)?.as_ref().map_or(Ok(Vec::new()), datasets_in)? {
            check_fits(&layer, layer.shape() == shape, shape)?;
            let (picks, is_transposed) = (matrix.picks.clone(), matrix.is_transposed);
            let layer = Matrix { picks, is_transposed, ..of_dataset(layer)? };
            found.layers.push((name, layer.with_options(options.clone())));
        }
        for (own, stored) in matrix.in_store_order([0, 1]).into_iter().enumerate() {
            let picks = &matrix.picks[own];
            for (name, attribute) in AxisAttributes::of(&root, stored)?.all()? {
                if is_vector(&attribute) {
                    continue;
                }
                check_fits(&attribute, attribute.shape().first() == Some(&shape[stored]), shape)?;
                let wide = match table(&attribute)? {
                    Some(records) if attribute.shape().len() == 1 => {
                        Wide::Records(records.pick(picks)?.with_options(options.clone()))
                    }
                    None if attribute.shape().len() == 2 && attribute.datatype().number().is_some() => {
                        let mut numbers = of_dataset(attribute)?.with_options(options.clone());
                        numbers.picks[0] = picks.clone();
                        Wide::Numbers(numbers)
                    }
                    _ => {
                        found.others.push(attribute.path().into());
                        continue;
                    }
                };
                found.attributes[own].push((name, wide));
            }
        }
        for name in GRAPHS {
            let Some(graphs) = group(name)? else { continue };
            let (links, meter) = (graphs.links()?, graphs.container().meter("the paths of the graphs"));
            meter.allocate(links.len().saturating_mul(graphs.path().len())).map_err(|error| root.blame(error))?;
            found.others.extend(links.iter().map(|link| join(graphs.path(), &link.name)));
        }
        Ok(Some(found))
    }
}

fn check_fits(part: &Dataset, fits: bool, [genes, cells]: [u64; 2]) -> Result<()> {
    let misfit = || error!(Corrupt, "its shape {:?} does not fit {genes} genes and {cells} cells", part.shape());
    if fits { Ok(()) } else { Err(part.blame(misfit())) }
}
