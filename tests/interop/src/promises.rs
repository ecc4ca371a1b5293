//! What the API promises without saying so in a signature.

use std::fmt::Debug;

use h5matrix::ndarray::{Ix2, array};
use h5matrix::*;

/// Compiles only while these types can cross threads.
const _: () = {
    const fn shared<T: Send + Sync + Debug>() {}
    const fn sent<T: Send + Debug>() {}
    shared::<(File, Object, Group, Dataset, Attribute, Matrix, PackedArray, CsrArray<f64>, CscArray<f64>, Value)>();
    shared::<(Writer, TileWriter<f64>, Error, OpenOptions, ReadOptions, WriteOptions, PackOptions)>();
    sent::<(RowWriter<f64>, RowBlocks<f64, Ix2>, CsrBlocks<f64>, Walk, h5::H5RootObject, h5::H5ContiguousDataset)>();
};

#[test]
fn a_matrix_that_is_stored_as_wide_integers_is_not_rounded_on_the_way() -> Result<()> {
    let (folder, ids) = (tempfile::tempdir()?, array![[(1i64 << 53) + 1, 0], [0, i64::MAX]]);
    let (first, second) = (folder.path().join("first.h5"), folder.path().join("second.h5"));
    let mut out = Writer::create(&first)?;
    out.write("/ids", &ids, &WriteOptions::default())?;
    out.commit()?;
    let source = File::open(first)?.matrix("/ids")?;
    for options in [
        WriteOptions::default().stored_as(ElementType::Int64),
        WriteOptions::default().stored_as(ElementType::UInt64).sparse(),
    ] {
        let mut out = Writer::create(&second)?;
        out.write_matrix("/ids", &source, &options)?;
        out.commit()?;
        assert_eq!(File::open(&second)?.matrix("/ids")?.read::<i64>()?, ids);
    }
    Ok(())
}
