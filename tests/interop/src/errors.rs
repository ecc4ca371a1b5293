//! Bad input gets an error of its own kind that names the file, the object and the cause.

use std::fmt::Debug;
use std::fs;

use h5matrix::ndarray::{Array2, Ix1, Ix2, IxDyn, s};
use h5matrix::{ErrorKind, File, ImportOptions, OpenOptions, Result, WriteOptions, Writer, import_from};

use crate::libhdf5::Libhdf5;

/// `message` is what follows the folder.
#[track_caller]
pub fn fails<T: Debug>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().ends_with(message), "{:?}: {error}", error.kind());
}

#[test]
fn files_that_cannot_be_opened() {
    let libhdf5 = Libhdf5::with_fixtures();
    let open = |name: &str, bytes: &[u8]| {
        fs::write(libhdf5.path(name), bytes).map(|()| File::open(libhdf5.path(name))).unwrap()
    };
    fails(File::open(libhdf5.path("none.h5")), ErrorKind::FileNotFound, "none.h5: no such file or folder");
    fails(File::open(libhdf5.folder()), ErrorKind::NotHdf5, "this is a folder, not a file");
    fails(open("a.csv", &b"1,2\n".repeat(999)), ErrorKind::NotHdf5, "a.csv: this is not an HDF5 file");
    fails(open("a.h5", b""), ErrorKind::NotHdf5, "a.h5: this is not an HDF5 file (it is empty)");
    fails(open("a.nc", b"CDF\x01 and so on"), ErrorKind::NotHdf5, "(it is classic netCDF; only netCDF-4 is HDF5)");

    let mut whole = fs::read(libhdf5.path("indexes_latest.h5")).unwrap();
    let cut = format!("cut.h5: the file is truncated: it has 3000 of its {} bytes", whole.len());
    fails(open("cut.h5", &whole[..3000]), ErrorKind::Truncated, &cut);
    whole[60] ^= 1;
    fails(
        open("bit.h5", &whole),
        ErrorKind::Corrupt,
        "bit.h5: /: object header at byte 48: the checksum does not match",
    );
}

#[test]
fn names_types_and_slices_that_do_not_fit() {
    let libhdf5 = Libhdf5::with_fixtures();
    let file = File::open(libhdf5.path("links_earliest.h5")).unwrap();
    fails(
        file.matrix("a/b/y"),
        ErrorKind::NotFound,
        r#"links_earliest.h5: /a/b/y: no such object; /a/b holds "again", "relative", "x""#,
    );
    fails(file.dataset("/a/b/x/y"), ErrorKind::NotFound, "/a/b/x/y: no such object; /a/b/x is a dataset");
    fails(file.dataset("/a"), ErrorKind::WrongKind, r#"/a: this is a group, not a dataset; /a holds "b""#);
    fails(
        file.dataset("loop"),
        ErrorKind::NotFound,
        r#"/loop: soft link to "/loop": more than 64 links in a row (a cycle?)"#,
    );
    fails(
        file.dataset("lost"),
        ErrorKind::FileNotFound,
        r#"/lost: external link to "/x" in "lost.h5": lost.h5: no such file"#,
    );

    let (x, matrix) = (file.dataset("a/b/x").unwrap(), file.matrix("a/b/x").unwrap());
    fails(matrix.slice(0..7, ..), ErrorKind::OutOfRange, "links_earliest.h5: /a/b/x: rows 0..7 are outside the 6 rows");
    fails(matrix.select_cols(&[1, 4]), ErrorKind::OutOfRange, "/a/b/x: column 4 is outside the 4 columns");
    fails(
        x.read_slice::<f64, IxDyn>(s![.., 2..5]),
        ErrorKind::OutOfRange,
        "/a/b/x: 2..5 is outside axis 1 of the shape [6, 4]",
    );
    fails(x.read_slice::<f64, IxDyn>(0..usize::MAX), ErrorKind::OutOfRange, "is outside axis 0 of the shape [6, 4]");
    fails(
        x.read::<f64, Ix1>(),
        ErrorKind::InvalidArgument,
        "/a/b/x: the shape is [6, 4], which an array of rank 1 cannot hold",
    );
    fails(
        matrix.read_into(Array2::<f64>::zeros((4, 6)).view_mut()),
        ErrorKind::InvalidArgument,
        "but the view's is [4, 6]",
    );
    fails(x.read::<u8, Ix2>(), ErrorKind::Conversion, "/a/b/x: the value -50 does not fit uint8");

    let file = File::open(libhdf5.path("types_latest.h5")).unwrap();
    let not_numbers = "/text: the elements are not numbers; their type is variable-length null-terminated UTF-8 string";
    fails(file.matrix("text"), ErrorKind::WrongType, not_numbers);
    fails(
        file.dataset("record").unwrap().member("nope"),
        ErrorKind::NotFound,
        r#"the members are "id", "name", "point", "inner""#,
    );
    fails(
        file.dataset("vast").unwrap().read::<f64, Ix2>(),
        ErrorKind::TooLarge,
        "/vast: cannot allocate 9223372036854775808 bytes of memory",
    );
}

#[test]
fn a_file_cut_short_after_opening_gives_an_error() {
    let libhdf5 = Libhdf5::new();
    let path = libhdf5.path("x.h5");
    let mut out = Writer::create(&path).unwrap();
    out.write("x", &Array2::<f64>::ones((500, 500)), &WriteOptions::default())
        .and_then(|()| out.commit_without_sync())
        .unwrap();
    let x = File::open(&path).unwrap().matrix("x").unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_len(1 << 20).unwrap();
    fails(x.read::<f64>(), ErrorKind::Truncated, "x.h5: /x: the file ends early (truncated?)");
}

#[test]
fn other_folders_are_followed_only_when_allowed() {
    let libhdf5 = Libhdf5::with_fixtures();
    let path = libhdf5.path("inner/reaching_out.h5");
    let (guarded, allowed) = (
        File::open(&path).unwrap(),
        File::open_with(&path, &OpenOptions::default().allow_folder(libhdf5.folder())).unwrap(),
    );
    for name in ["link", "virtual", "raw"] {
        let read = |file: &File| file.matrix(name).and_then(|matrix| matrix.read::<f64>());
        fails(
            read(&guarded),
            ErrorKind::Forbidden,
            "it lies outside the file's own folder; allow its folder to follow it",
        );
        assert_eq!(read(&allowed).unwrap().dim(), (6, 4));
    }
    let missing = guarded.matrix("half_missing").unwrap();
    fails(
        missing.read::<f64>(),
        ErrorKind::FileNotFound,
        "/half_missing: virtual source \"x\" in \"gone.h5\": gone.h5: no such file; to read the fill value there, use \
         --fill-missing-sources (fill_missing_sources in Rust, fillMissingSources in Java, Spark and SystemDS)",
    );
    assert_eq!(missing.slice(1.., ..).unwrap().read::<f64>().unwrap(), Array2::from_elem((1, 4), 9.0));
    assert_eq!(guarded.matrix("cycle").unwrap().read::<f64>().unwrap_err().kind(), ErrorKind::TooLarge);
    // Each level maps the one below it twelve times.
    let level = |name| guarded.matrix(name).unwrap().read::<f64>();
    assert_eq!(level("level4").unwrap(), level("level0").unwrap());
    fails(level("level7"), ErrorKind::TooLarge, "nested virtual datasets lead to more than 16384 sources");
}

#[test]
fn writes_that_cannot_be_done() {
    let libhdf5 = Libhdf5::new();
    fails(Writer::create(libhdf5.path("no/folder.h5")), ErrorKind::FileNotFound, "folder.h5: no such file or folder");
    let (mut out, plain, two) =
        (Writer::create(libhdf5.path("x.h5")).unwrap(), WriteOptions::default(), Array2::<f64>::ones((2, 2)));
    out.write("/a/x", &two, &plain).unwrap();
    assert_eq!(out.write("a//x/", &two, &plain).unwrap_err().kind(), ErrorKind::AlreadyExists);
    fails(out.write("/a/x/y", &two, &plain), ErrorKind::AlreadyExists, "x.h5: /a/x/y: /a/x is not a group");
    fails(
        out.write("/b", &two, &plain.clone().gzip(10)),
        ErrorKind::InvalidArgument,
        "the gzip level is 10, and must be from 0 to 9",
    );
    fails(
        out.write("/b", &two, &plain.clone().chunks(&[2])),
        ErrorKind::InvalidArgument,
        "the chunk shape [2] needs 2 extents above zero",
    );
    let tiles = out.tiles("/b", &[9, 9], &plain.chunks(&[2, 2])).unwrap();
    fails(
        tiles.write(&[8, 8], &two),
        ErrorKind::OutOfRange,
        "/b: a tile of the shape [2, 2] at [8, 8] is outside the shape [9, 9]",
    );
    out.commit().unwrap();
    fails(tiles.write(&[0, 0], &two), ErrorKind::Closed, "x.h5: /b: the writer was committed or aborted");
}

#[test]
fn an_import_names_options_as_rust_writes_them() {
    let folder = tempfile::tempdir().unwrap();
    for (text, remedy) in [
        ("1,2\n3\n", "pass pad_rows() if"),
        ("x,y\n1,2\n3,?\n", r#"pass missing(&["?"]);"#),
        ("x;y\n1,5;2\n", "pass decimal(',')"),
        ("0.5,9007199254740993\n", "pass stored_as(Int64) or stored_as(UInt64) to"),
    ] {
        let outcome =
            import_from("in.csv", text.as_bytes(), folder.path().join("out.h5"), "x", &ImportOptions::default());
        let error = outcome.unwrap_err();
        assert!(error.reason().contains(remedy), "{error}");
    }
}
