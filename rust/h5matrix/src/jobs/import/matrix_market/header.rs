//! The banner, the comments and the line with the size.

use super::lines::{quoted, words};
use crate::error::{Result, bail, ensure};
use crate::jobs::import::input::Input;

const BANNER: &[u8] = b"%%matrixmarket";
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const LONGEST_LINE: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Real,
    Integer,
    /// SciPy writes this for unsigned types.
    Unsigned,
    /// Entries have no values, and count as 1.
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
}

pub(super) struct Header {
    pub is_coordinate: bool,
    pub field: Field,
    pub symmetry: Symmetry,
    pub shape: [u64; 2],
    /// How many entries follow.
    pub count: u64,
    /// The number of the line with the size.
    pub line: u64,
}

pub(in crate::jobs::import) fn has_banner(start: &[u8]) -> bool {
    let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii_start();
    // Some programs write one % only.
    [BANNER, &BANNER[1..]]
        .iter()
        .any(|banner| start.get(..banner.len()).is_some_and(|own| own.eq_ignore_ascii_case(banner)))
}

fn next_line(input: &mut Input<'_>) -> Result<Option<Vec<u8>>> {
    let mut most = 256;
    loop {
        let text = input.peek(most)?;
        let end = text.iter().position(|&byte| byte == b'\n').map(|end| end + 1);
        if let Some(length) = end.or((text.len() < most).then_some(text.len())) {
            let line = text[..length].to_vec();
            input.skip(length);
            return Ok((length > 0).then_some(line));
        }
        ensure!(most < LONGEST_LINE, TooLarge, "a line before the entries is longer than 16 MiB");
        most *= 4;
    }
}

impl Header {
    pub(super) fn read(input: &mut Input<'_>) -> Result<Self> {
        ensure!(has_banner(input.peek(32)?), Corrupt, "line 1: Matrix Market starts with %%MatrixMarket");
        let banner = next_line(input)?.unwrap_or_default();
        let (is_coordinate, field, symmetry) = kind_of(&banner).map_err(|error| error.about("line 1"))?;
        let mut header = Self { is_coordinate, field, symmetry, shape: [0, 0], count: 0, line: 1 };
        loop {
            let Some(text) = next_line(input)? else { bail!(Truncated, "the file ends before the line with the size") };
            header.line += 1;
            if text.trim_ascii().first().is_some_and(|&first| first != b'%') {
                header.take_size(&text).map_err(|error| error.about(format_args!("line {}", header.line)))?;
                return Ok(header);
            }
        }
    }

    fn take_size(&mut self, text: &[u8]) -> Result<()> {
        let counts: Option<Vec<u64>> = words(text).map(|word| str::from_utf8(word).ok()?.parse().ok()).collect();
        let (rows, cols, count) = match (self.is_coordinate, counts.as_deref()) {
            (true, Some(&[rows, cols, count])) => (rows, cols, Some(count)),
            (false, Some(&[rows, cols])) => {
                let cells = rows.checked_mul(cols);
                let count = cells.map(|cells| match self.symmetry {
                    Symmetry::General => cells,
                    Symmetry::Symmetric => cells / 2 + rows.div_ceil(2),
                    Symmetry::Skew => cells.saturating_sub(rows) / 2,
                });
                (rows, cols, count)
            }
            (true, _) => bail!(Corrupt, "{} is not the counts of rows, columns and entries", quoted(text)),
            (false, _) => bail!(Corrupt, "{} is not the counts of rows and columns", quoted(text)),
        };
        let is_possible = rows == cols || self.symmetry == Symmetry::General;
        ensure!(is_possible, Corrupt, "a matrix with symmetry is square, and this is {rows} x {cols}");
        let Some(count) = count else { bail!(TooLarge, "{rows} x {cols} are too many cells") };
        (self.shape, self.count) = ([rows, cols], count);
        Ok(())
    }
}

fn kind_of(banner: &[u8]) -> Result<(bool, Field, Symmetry)> {
    let banner = banner.strip_prefix(BYTE_ORDER_MARK).unwrap_or(banner).to_ascii_lowercase();
    let &[_, object, form, field, symmetry] = &Vec::from_iter(words(&banner))[..] else {
        bail!(Corrupt, "the banner needs four words, as in %%MatrixMarket matrix coordinate real general")
    };
    ensure!(object == b"matrix", Unsupported, "only a matrix is imported, and this is a {}", quoted(object));
    let is_coordinate = form == b"coordinate";
    ensure!(is_coordinate || form == b"array", Corrupt, "{} is neither coordinate nor array", quoted(form));
    let field = match field {
        b"real" | b"double" => Field::Real,
        b"integer" => Field::Integer,
        b"unsigned-integer" => Field::Unsigned,
        b"pattern" if is_coordinate => Field::Pattern,
        b"pattern" => bail!(Corrupt, "an array cannot be a pattern"),
        b"complex" => bail!(Unsupported, "complex Matrix Market is not imported; .npy can hold complex numbers"),
        _ => bail!(Corrupt, "{} is not real, integer or pattern", quoted(field)),
    };
    let symmetry = match symmetry {
        b"general" => Symmetry::General,
        b"symmetric" | b"hermitian" => Symmetry::Symmetric,
        b"skew-symmetric" => Symmetry::Skew,
        _ => bail!(Corrupt, "{} is not general, symmetric or skew-symmetric", quoted(symmetry)),
    };
    Ok((is_coordinate, field, symmetry))
}
