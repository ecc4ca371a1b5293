//! What a read does to stored elements on their way to the result.

use crate::error::Result;

/// The bytes of the stack buffers through which a transform works in several steps.
pub(crate) const STACK_BYTES: usize = 4096;

/// Turns elements into others: a file's into those of a result, or a caller's into those of a file. Everything in a
/// read or write that depends on a type is a transform, so the pipelines need to know only the sizes of elements.
pub(crate) trait Transform: Sync {
    /// The size of an element before the transform.
    fn input_size(&self) -> usize;

    /// The size of an element after it.
    fn output_size(&self) -> usize;

    /// Whether the bytes stay as they are, so that the transform can be left out.
    fn is_identity(&self) -> bool {
        false
    }

    /// Whether an element whose bytes are all zero gives another such element. A read can then skip unwritten chunks.
    fn keeps_zero(&self) -> bool {
        let mut out = [0; 64];
        let sizes = [0; 64].get(..self.input_size()).zip(out.get_mut(..self.output_size()));
        sizes.is_some_and(|(zero, out)| self.apply(zero, out).is_ok() && out.iter().all(|&byte| byte == 0))
    }

    /// Both slices hold the same number of elements. Neither needs to be aligned.
    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()>;
}

/// Passes elements of this size through.
pub(crate) struct Identity(pub usize);

impl Transform for Identity {
    fn input_size(&self) -> usize {
        self.0
    }

    fn output_size(&self) -> usize {
        self.0
    }

    fn is_identity(&self) -> bool {
        true
    }

    fn keeps_zero(&self) -> bool {
        true
    }

    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(stored);
        Ok(())
    }
}

/// Applies a transform to a part of each element: a compound's member, or the entries of an array.
pub(crate) struct Field<'a> {
    pub element_size: usize,
    pub offset: usize,
    /// How many values for `inner` lie side by side at `offset`.
    pub repeat: usize,
    pub inner: &'a dyn Transform,
}

impl Field<'_> {
    fn length(&self) -> usize {
        self.repeat * self.inner.input_size()
    }
}

impl Transform for Field<'_> {
    fn input_size(&self) -> usize {
        self.element_size
    }

    fn output_size(&self) -> usize {
        self.repeat * self.inner.output_size()
    }

    fn is_identity(&self) -> bool {
        self.length() == self.element_size && self.inner.is_identity()
    }

    fn keeps_zero(&self) -> bool {
        self.inner.keeps_zero()
    }

    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        let length = self.length();
        if length == self.element_size {
            return self.inner.apply(stored, out);
        }
        let together = (STACK_BYTES / length).max(1);
        let mut gathered = [0; STACK_BYTES];
        for (elements, out) in
            stored.chunks(together * self.element_size).zip(out.chunks_mut(together * self.output_size()))
        {
            if together == 1 {
                self.inner.apply(&elements[self.offset..][..length], out)?;
                continue;
            }
            let gathered = &mut gathered[..elements.len() / self.element_size * length];
            for (element, field) in elements.chunks_exact(self.element_size).zip(gathered.chunks_exact_mut(length)) {
                field.copy_from_slice(&element[self.offset..][..length]);
            }
            self.inner.apply(gathered, out)?;
        }
        Ok(())
    }
}
