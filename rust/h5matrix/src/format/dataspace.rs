//! The dataspace message: the shape of a dataset or attribute.

use super::{Cursor, Encoder, Limits, Sizes, element_count};
use crate::error::{Result, ensure};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dataspace {
    /// Empty for a scalar, and for a null dataspace.
    pub shape: Vec<u64>,
    /// `None` is an unlimited axis.
    pub max_shape: Vec<Option<u64>>,
    /// Whether there is no element at all.
    pub is_null: bool,
}

impl Dataspace {
    pub(crate) fn fixed(shape: &[u64]) -> Self {
        Self { shape: shape.to_vec(), max_shape: shape.iter().copied().map(Some).collect(), is_null: false }
    }

    pub(crate) fn count(&self) -> u64 {
        if self.is_null { 0 } else { self.shape.iter().product() }
    }

    pub(crate) fn decode(cursor: &mut Cursor<'_>, limits: &Limits) -> Result<Self> {
        let (version, rank, flags, class) = (cursor.version(1..=2)?, cursor.u8()?, cursor.u8()?, cursor.u8()?);
        limits.check_rank(rank.into())?;
        cursor.skip(if version == 1 { 4 } else { 0 })?;
        let shape = (0..rank).map(|_| cursor.length()).collect::<Result<Vec<_>>>()?;
        let max_shape = shape.iter().copied().map(Some).collect();
        let mut space = Self { shape, max_shape, is_null: version == 2 && class == 2 };
        cursor.require(!space.is_null || rank == 0, "it is null but has axes")?;
        for axis in 0..if flags & 1 != 0 { rank.into() } else { 0 } {
            space.max_shape[axis] = cursor.optional(cursor.sizes.length)?;
            let fits = space.max_shape[axis].is_none_or(|most| space.shape[axis] <= most);
            cursor.require(fits, "an axis is longer than its maximum")?;
        }
        cursor.require(element_count(&space.shape).is_some(), "it has more than 2^63 elements")?;
        Ok(space)
    }

    pub(crate) fn encode(&self, sizes: Sizes) -> Result<Vec<u8>> {
        let longest = self.max_shape.iter().flatten().chain(&self.shape).max().copied().unwrap_or(0);
        let fits = sizes.holds_length(longest);
        ensure!(fits, TooLarge, "an axis of {longest} does not fit this file's {}-byte lengths", sizes.length);
        let mut out = Encoder::new(sizes);
        if self.is_null {
            return Ok(out.put(&[2, 0, 0, 2]).finish());
        }
        out.put(&[1, self.shape.len() as u8, u8::from(!self.shape.is_empty())]).zeros(5);
        for &extent in &self.shape {
            out.length(extent);
        }
        for &most in &self.max_shape {
            out.optional(most, sizes.length);
        }
        Ok(out.finish())
    }

    /// As [`Dataspace::encode`], but in the version of the message `old`, so that it can take that one's place.
    pub(super) fn encode_like(&self, old: &[u8], sizes: Sizes) -> Result<Vec<u8>> {
        let mut bytes = self.encode(sizes)?;
        if old.first() == Some(&2) && bytes[0] == 1 {
            let class = u8::from(!self.shape.is_empty());
            bytes.splice(..8, [2, bytes[1], bytes[2], class]);
        }
        Ok(bytes)
    }
}
