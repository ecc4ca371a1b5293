//! NumPy's `.npy`.

use std::io::Write;

use h5matrix::Matrix;
use npyz::WriterBuilder;

pub(super) fn write(matrix: &Matrix, sink: &mut dyn Write) -> h5matrix::Result<()> {
    let shape = [matrix.rows(), matrix.cols()];
    let buffered = std::io::BufWriter::with_capacity(1 << 20, sink);
    let mut npy = npyz::WriteOptions::<f64>::new().default_dtype().shape(&shape).writer(buffered).begin_nd()?;
    super::for_blocks(matrix, |block, _| Ok(block.iter().try_for_each(|value| npy.push(value))?))?;
    Ok(npy.finish()?)
}
