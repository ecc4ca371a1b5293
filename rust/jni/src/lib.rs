//! The native half of `h5matrix.jar`: the methods of `io.h5matrix.Native`.

mod conventions;
mod datasets;
mod datatype;
mod distributed;
mod failure;
mod h5;
mod handles;
mod java;
mod labels;
mod limits;
mod logger;
mod message;
mod objects;
mod packed;
mod progress;
mod read;
mod source;
mod sparse;
mod streams;
mod view;
mod write;
mod write_bands;

use std::ffi::c_void;
use std::panic::catch_unwind;

use jni::objects::{JByteArray, JClass, JDoubleArray, JLongArray, JObject};
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, JavaVM, NativeMethod, jni_str, sys};

use handles::Handle;
use java::Texts;
use limits::Limits;
use progress::Listener;
use source::SourceReader;
use sparse::{JavaLines, SparseReader};
use streams::Channel;
use write::Options;
use write_bands::BandSupply;

/// A type that a native method takes or gives, and so has the layout of its JNI counterpart.
trait JavaType {
    const DESCRIPTOR: &'static str;
}

macro_rules! java_types {
    ($($type:ty => $descriptor:literal,)*) => {$(
        impl JavaType for $type {
            const DESCRIPTOR: &'static str = $descriptor;
        }
    )*};
}

java_types! {
    () => "V",
    bool => "Z",
    i32 => "I",
    i64 => "J",
    f64 => "D",
    JDoubleArray<'_> => "[D",
    JByteArray<'_> => "[B",
    JLongArray<'_> => "[J",
    Limits<'_> => "[J",
    JObject<'_> => "Ljava/lang/Object;",
    Texts<'_> => "[[B",
    BandSupply<'_> => "Lio/h5matrix/BandSupply;",
    SourceReader<'_> => "Lio/h5matrix/SourceReader;",
    Channel<'_> => "Lio/h5matrix/ByteChannel;",
    Handle<'_> => "Lio/h5matrix/Handle;",
    JavaLines<'_> => "Lio/h5matrix/Lines;",
    SparseReader<'_> => "Lio/h5matrix/SparseReader;",
    Listener<'_> => "Lio/h5matrix/ProgressListener;",
    Options<'_> => "Lio/h5matrix/WriteOptions;",
}

/// Registers each function under a signature that is derived from its Rust types, so that a jar which does not
/// match this library fails to load it instead of crashing.
macro_rules! natives {
    ($l:lifetime; $($name:literal => $module:ident::$function:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[allow(clippy::extra_unused_lifetimes, reason = "the types in the table name the lifetime")]
        fn register<$l>(env: &mut Env<$l>, class: &JClass) -> jni::errors::Result<()> {
            $({
                extern "system" fn export<$l>(env: EnvUnowned<$l>, _: JClass<$l>, $($argument: $type),*) -> $result {
                    failure::guard(env, |env| $module::$function(env, $($argument),*))
                }
                let descriptors = ["(", $(<$type>::DESCRIPTOR,)* ")", <$result>::DESCRIPTOR];
                let signature = JNIString::new(descriptors.concat());
                // SAFETY: the signature is that of `export`, and every native method of the class is static.
                unsafe {
                    let method = NativeMethod::from_raw_parts(jni_str!($name), &signature, export as *mut c_void);
                    env.register_native_methods(class, &[method])?;
                }
            })*
            Ok(())
        }
    };
}

natives! { 'l;
    "release" => handles::release(id: i64) -> ();
    "count" => handles::count() -> i64;
    "panic" => failure::panic(on_the_pool: bool) -> ();

    "openFile" => read::open_file(path: JByteArray<'l>, allowed: Texts<'l>, limits: Limits<'l>) -> i64;
    "openSource" => read::open_source(name: JByteArray<'l>, reader: SourceReader<'l>, limits: Limits<'l>) -> i64;
    "openStream" => read::open_stream(name: JByteArray<'l>, stream: Channel<'l>, spool: JByteArray<'l>,
        limits: Limits<'l>) -> i64;
    "isMarkedForWriting" => read::is_marked_for_writing(file: Handle<'l>) -> bool;
    "openMatrix" => read::open_matrix(file: Handle<'l>, path: JByteArray<'l>, raw: bool) -> JLongArray<'l>;
    "matrixPath" => read::matrix_path(matrix: Handle<'l>) -> JByteArray<'l>;
    "slice" => read::slice(matrix: Handle<'l>, top: i64, bottom: i64, left: i64, right: i64) -> JLongArray<'l>;
    "select" => read::select(matrix: Handle<'l>, indices: JLongArray<'l>, columns: bool) -> JLongArray<'l>;
    "transpose" => read::transpose(matrix: Handle<'l>) -> JLongArray<'l>;
    "openCursor" => read::open_cursor(matrix: Handle<'l>) -> i64;
    "read" => read::read(matrix: Handle<'l>, storage: JObject<'l>, layout: JLongArray<'l>, is_zeroed: bool,
        threads: i32, listener: Listener<'l>) -> i64;
    "readRows" => read::read_rows(cursor: Handle<'l>, first: i64, storage: JObject<'l>, layout: JLongArray<'l>,
        threads: i32, listener: Listener<'l>) -> i64;

    "matrices" => conventions::matrices(file: Handle<'l>) -> JByteArray<'l>;
    "convention" => conventions::convention(matrix: Handle<'l>) -> JByteArray<'l>;
    "names" => conventions::names(matrix: Handle<'l>, of_columns: bool) -> JByteArray<'l>;
    "annotationNames" => conventions::annotation_names(matrix: Handle<'l>, of_columns: bool) -> JByteArray<'l>;
    "annotation" => conventions::annotation(matrix: Handle<'l>, name: JByteArray<'l>, of_columns: bool) -> JByteArray<'l>;

    "isSparse" => sparse::is_sparse(matrix: Handle<'l>) -> bool;
    "estimateNonZeros" => sparse::estimate_non_zeros(matrix: Handle<'l>, threads: i32) -> i64;
    "csrBlockHeight" => sparse::csr_block_height(matrix: Handle<'l>) -> i64;
    "readLines" => sparse::read_lines(matrix: Handle<'l>, by_columns: bool, limit: i32, threads: i32,
        listener: Listener<'l>) -> JavaLines<'l>;
    "readAuto" => sparse::read_auto(matrix: Handle<'l>, most_entries: i32, threads: i32,
        reader: SparseReader<'l>) -> ();

    "readPacked" => packed::read(matrix: Handle<'l>, scratch_bytes: i64, max_block_rows: i64, threads: i32,
        listener: Listener<'l>) -> JLongArray<'l>;
    "packedCell" => packed::cell(array: Handle<'l>, row: i64, col: i64) -> f64;
    "packedTile" => packed::tile(array: Handle<'l>, row: i64, col: i64, storage: JObject<'l>,
        layout: JLongArray<'l>) -> i64;
    "packedProduct" => packed::product(array: Handle<'l>, x: JDoubleArray<'l>, out: JDoubleArray<'l>,
        from_left: bool) -> ();

    "root" => objects::root(file: Handle<'l>) -> JByteArray<'l>;
    "openObject" => objects::open(group: Handle<'l>, path: JByteArray<'l>, kind: i32) -> JByteArray<'l>;
    "follow" => objects::follow(origin: Handle<'l>, file: JByteArray<'l>, address: i64) -> JByteArray<'l>;
    "links" => objects::links(group: Handle<'l>) -> JByteArray<'l>;
    "walk" => objects::walk(group: Handle<'l>) -> JByteArray<'l>;
    "attributeNames" => objects::attribute_names(object: Handle<'l>) -> JByteArray<'l>;
    "attribute" => objects::attribute(object: Handle<'l>, name: JByteArray<'l>, required: bool) -> JByteArray<'l>;
    "readAttribute" => objects::read_attribute(object: Handle<'l>, name: JByteArray<'l>, form: i32) -> JByteArray<'l>;

    "storedSize" => datasets::stored_size(dataset: Handle<'l>) -> i64;
    "member" => datasets::member(dataset: Handle<'l>, name: JByteArray<'l>) -> JByteArray<'l>;
    "asMatrix" => datasets::as_matrix(dataset: Handle<'l>) -> JLongArray<'l>;
    "slabShape" => datasets::slab_shape(dataset: Handle<'l>, slab: JLongArray<'l>) -> JLongArray<'l>;
    "readSlab" => datasets::read_slab(dataset: Handle<'l>, slab: JLongArray<'l>, storage: JObject<'l>,
        layout: JLongArray<'l>, is_zeroed: bool, unsigned: bool, threads: i32, listener: Listener<'l>) -> ();
    "openValues" => datasets::open_values(dataset: Handle<'l>, start: i64, end: i64, threads: i32) -> i64;
    "nextValues" => datasets::next_values(cursor: Handle<'l>) -> JByteArray<'l>;

    "openWriter" => write::open(path: JByteArray<'l>, appends: bool) -> i64;
    "openStreamWriter" => write::open_stream(name: JByteArray<'l>, stream: Channel<'l>, spool: JByteArray<'l>) -> i64;
    "write" => write::write(writer: Handle<'l>, path: JByteArray<'l>, shape: JLongArray<'l>, storage: JObject<'l>,
        layout: JLongArray<'l>, options: Options<'l>) -> ();
    "start" => write::start(writer: Handle<'l>, path: JByteArray<'l>, kind: i32, shape: JLongArray<'l>,
        by_rows: bool, options: Options<'l>) -> i64;
    "append" => write::append(stream: Handle<'l>, storage: JObject<'l>, layout: JLongArray<'l>) -> ();
    "writeTile" => write::write_tile(tiles: Handle<'l>, corner: JLongArray<'l>, shape: JLongArray<'l>,
        storage: JObject<'l>, layout: JLongArray<'l>) -> ();
    "numberAttribute" => labels::number_attribute(writer: Handle<'l>, path: JByteArray<'l>, name: JByteArray<'l>,
        shape: JLongArray<'l>, kind: i32, bytes: JByteArray<'l>) -> ();
    "stringAttribute" => labels::string_attribute(writer: Handle<'l>, path: JByteArray<'l>, name: JByteArray<'l>,
        shape: JLongArray<'l>, strings: Texts<'l>) -> ();
    "writeStrings" => labels::write_strings(writer: Handle<'l>, path: JByteArray<'l>, strings: Texts<'l>,
        options: Options<'l>) -> ();
    "group" => labels::group(writer: Handle<'l>, path: JByteArray<'l>) -> ();
    "softLink" => labels::soft_link(writer: Handle<'l>, path: JByteArray<'l>, target: JByteArray<'l>) -> ();
    "copy" => labels::copy(writer: Handle<'l>, source: Handle<'l>, path: JByteArray<'l>) -> ();
    "writeLines" => write_bands::write_lines(writer: Handle<'l>, path: JByteArray<'l>, rows: i64, cols: i64,
        by_columns: bool, lines: JavaLines<'l>, options: Options<'l>) -> ();
    "writeBands" => write_bands::write_bands(writer: Handle<'l>, path: JByteArray<'l>, rows: i64, cols: i64,
        bands: BandSupply<'l>, options: Options<'l>) -> ();
    "writeMatrix" => write_bands::write_matrix(writer: Handle<'l>, path: JByteArray<'l>, matrix: Handle<'l>,
        options: Options<'l>, threads: i32, listener: Listener<'l>) -> ();
    "setReplace" => write::set_replace(writer: Handle<'l>, replace: bool) -> ();
    "commit" => write::commit(writer: Handle<'l>, sync: bool) -> ();
    "abort" => write::abort(writer: Handle<'l>) -> ();

    "rowsPerChunk" => distributed::rows_per_chunk(matrix: Handle<'l>) -> i64;
    "rowOffsets" => distributed::row_offsets(matrix: Handle<'l>, rows: JLongArray<'l>) -> JLongArray<'l>;
    "openWriterAround" => distributed::open_writer(name: JByteArray<'l>, head: Channel<'l>, gap: i64, tail: Channel<'l>,
        spool: JByteArray<'l>) -> i64;
    "chunkShape" => distributed::chunk_shape(tiles: Handle<'l>) -> JLongArray<'l>;
    "adopt" => distributed::adopt(tiles: Handle<'l>, part: Handle<'l>, offset: i64) -> ();

    "rootOfFile" => h5::root_of_file(path: JByteArray<'l>, limits: Limits<'l>) -> i64;
    "rootOfReader" => h5::root_of_reader(name: JByteArray<'l>, reader: Channel<'l>, limits: Limits<'l>) -> i64;
    "rootOfStream" => h5::root_of_stream(name: JByteArray<'l>, stream: Channel<'l>, spool: JByteArray<'l>,
        limits: Limits<'l>) -> i64;
    "rootForFile" => h5::root_for_file(path: JByteArray<'l>, rows: i64, cols: i64) -> i64;
    "rootForStream" => h5::root_for_stream(name: JByteArray<'l>, stream: Channel<'l>, spool: JByteArray<'l>,
        rows: i64, cols: i64) -> i64;
    "openDataset" => h5::open_dataset(root: Handle<'l>, name: JByteArray<'l>) -> JLongArray<'l>;
    "createDataset" => h5::create_dataset(root: Handle<'l>, rows: i64, cols: i64, name: JByteArray<'l>) -> ();
    "writeHeaders" => h5::write_headers(root: Handle<'l>) -> ();
    "writeValues" => h5::write_values(root: Handle<'l>, storage: JObject<'l>, layout: JLongArray<'l>) -> ();
    "closeRoot" => h5::close(root: Handle<'l>) -> ();
}

/// Called by `System.load`, with the class loader of the jar.
///
/// # Safety
/// `vm` must be the JVM that is loading the library.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_OnLoad(vm: *mut sys::JavaVM, _: *mut c_void) -> sys::jint {
    let load = || {
        // SAFETY: by this function's contract.
        unsafe { JavaVM::from_raw(vm) }.attach_current_thread_for_scope(|env| {
            let class = env.find_class(jni_str!("io/h5matrix/Native"))?;
            register(env, &class)?;
            java::initialize(env, &class)
        })
    };
    match catch_unwind(load) {
        Ok(Ok(())) => {
            logger::install();
            sys::JNI_VERSION_1_8
        }
        _ => sys::JNI_ERR,
    }
}
