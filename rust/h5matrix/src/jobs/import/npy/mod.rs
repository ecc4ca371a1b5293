//! NumPy's `.npy`: a header that is a Python dictionary, and then the elements as they lie in memory.

mod dtype;
mod literal;

use self::literal::Literal;
use super::array::{Array, Layout, check_length};
use super::input::Input;
use super::target::Target;
use crate::error::{Result, bail, ensure, error};
use crate::pipeline::Order;

pub(super) const SIGNATURE: &[u8] = b"\x93NUMPY";
/// A type whose description is longer would not fit an object header.
const LONGEST_HEADER: usize = 1 << 20;

pub(super) fn import(input: &mut Input<'_>, target: &mut Target<'_>) -> Result<()> {
    let (layout, out) = (layout_of(&read_header(input)?)?, target.out);
    if let Some((file, start)) = input.rest_in_file() {
        check_length(file.metadata()?.len().saturating_sub(start), layout.bytes()?)?;
    }
    Array::start(layout, target)?.fill_from_input(input, out)
}

fn read_header(input: &mut Input<'_>) -> Result<Literal> {
    let ends_early = || error!(Truncated, "the header ends early (truncated?)");
    let Some(rest) = input.peek(12)?.strip_prefix(SIGNATURE) else {
        bail!(Corrupt, "it is not a .npy file, since it does not start as one")
    };
    let (start, length, is_utf8) = match *rest {
        [1, 0, low, high, ..] => (10, u16::from_le_bytes([low, high]).into(), false),
        [version @ (2 | 3), 0, a, b, c, d] => (12, u32::from_le_bytes([a, b, c, d]) as usize, version == 3),
        [major, minor, _, _, _, _] => bail!(Unsupported, "version {major}.{minor} of .npy is not known"),
        _ => return Err(ends_early()),
    };
    ensure!(length <= LONGEST_HEADER, TooLarge, "the header claims {length} bytes, and at most 1 MiB is read");
    let bytes = input.peek(start + length)?.get(start..start + length).ok_or_else(ends_early)?;
    let text = match is_utf8 {
        true => String::from_utf8(bytes.to_vec()).map_err(|_| error!(Corrupt, "the header is not UTF-8"))?,
        false => bytes.iter().copied().map(char::from).collect(),
    };
    input.skip(start + length);
    Literal::parse(&text).ok_or_else(|| error!(Corrupt, "the header is not a Python dictionary"))
}

fn layout_of(header: &Literal) -> Result<Layout> {
    let entry = |key| header.get(key).ok_or_else(|| error!(Corrupt, "the header has no {key:?}"));
    let order = match entry("fortran_order")? {
        Literal::Truth(false) => Order::Rows,
        Literal::Truth(true) => Order::Columns,
        _ => bail!(Corrupt, "\"fortran_order\" in the header is neither True nor False"),
    };
    let shape = entry("shape")?.counts().ok_or_else(|| error!(Corrupt, "the shape is not a tuple of counts"))?;
    Ok(Layout { datatype: dtype::datatype_of(entry("descr")?)?, shape, order })
}
