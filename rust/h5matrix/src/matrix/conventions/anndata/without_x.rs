//! An AnnData that has no `X`, as a matrix with a shape and names. Picking from it says which cells and genes a subset takes.

use super::layout::{ENCODING_TYPE, Encoding, FRAMES};
use super::{Frame, is_anndata, mudata};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::conventions::Convention;
use crate::matrix::conventions::lookup::{as_group, member, text};
use crate::matrix::dense::EmptyStore;
use crate::object::{Group, Object};

/// The object as a group, if it is such an AnnData. A MuData has obs and var too, but is none.
pub(super) fn lacking_x(object: &Object) -> Result<Option<Group>> {
    let Some(group) = as_group(object) else { return Ok(None) };
    if !is_anndata(&group)? || text(&group, ENCODING_TYPE)?.is_some_and(|name| name != Encoding::AnnData.name()) {
        return Ok(None);
    }
    if mudata::modalities(&group)?.is_some() {
        return Ok(None);
    }
    let is_lacking =
        member(&group, "X")?.map_or(Ok(true), |x| Encoding::of(&x).map(|own| own == Some(Encoding::Null)))?;
    Ok(is_lacking.then_some(group))
}

pub(super) fn without_x(object: &Object) -> Result<Option<Matrix>> {
    let Some(root) = lacking_x(object)? else { return Ok(None) };
    let [rows, cols] = FRAMES.map(|name| Frame::new(root.object(name)?)?.index());
    let shape = [rows?, cols?].map(|(_, index)| index.values.element_count());
    let refusal = Some("this AnnData has no X, so it has a shape and names, but no values");
    Ok(Some(Convention::AnnData.matrix(EmptyStore { object: object.clone(), shape, refusal })))
}
