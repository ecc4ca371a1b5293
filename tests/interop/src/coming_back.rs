//! Programs that read a file piecemeal and out of order get libhdf5's values, and decode each chunk about once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use h5matrix::ndarray::{Array2, IxDyn, s};
use h5matrix::{File, Source, set_chunk_cache_bytes};
use serde_json::json;

use crate::libhdf5::Libhdf5;
use crate::random::Random;
use crate::reading::for_seeded_datasets;

struct Counting {
    content: Vec<u8>,
    fetched: Arc<AtomicUsize>,
}

impl Source for Counting {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.content.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.fetched.fetch_add(buffer.len(), Relaxed);
        io::Read::read_exact(&mut &self.content[offset as usize..], buffer)
    }
}

/// The size of the cache holds for the whole process, so all that depends on it is one test.
#[test]
fn the_cache_saves_decoding_and_changes_no_value() {
    for (seed, bytes) in [(11, 0), (12, 5000), (13, 128 << 20)] {
        set_chunk_cache_bytes(bytes);
        threads_share_a_dataset(seed);
    }

    let (mut libhdf5, values) = (Libhdf5::new(), Random::new(14).values(&[400, 500]));
    libhdf5.add("rows.h5", "/X", values.view(), json!({"storage": {"chunks": [40, 250], "compression": 1}}));
    libhdf5.write();
    let (content, fetched) = (fs::read(libhdf5.path("rows.h5")).unwrap(), Arc::default());
    let length = content.len();
    let file = File::from_source("rows.h5", Counting { content, fetched: Arc::clone(&fetched) }).unwrap();
    for row in 0..400 {
        assert_eq!(
            file.dataset("/X").unwrap().read_slice::<f64, IxDyn>(s![row, ..]).unwrap(),
            values.slice(s![row, ..]).into_dyn()
        );
    }
    assert!(fetched.load(Relaxed) < 3 * length, "{fetched:?} bytes were fetched of {length}");
}

fn threads_share_a_dataset(seed: u64) {
    for_seeded_datasets(seed, |random, dataset, values| {
        let slices = Vec::from_iter((0..6).map(|_| random.slice(values.shape())));
        let read_all = || {
            for slice in slices.iter().filter(|_| !dataset.filters().is_empty()) {
                assert!(
                    dataset.read_slice::<f64, IxDyn>(slice.clone()).unwrap() == values.slice(slice),
                    "{slice:?} of {dataset:?}"
                );
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(read_all)));
    });
}

#[test]
fn a_chunk_that_another_program_overwrites_is_read_anew() {
    let mut libhdf5 = Libhdf5::new();
    for (name, value) in [("old.h5", 1.0), ("new.h5", 2.0)] {
        let storage = json!({"storage": {"chunks": [10, 10], "fletcher32": true}});
        libhdf5.add(name, "/X", Array2::from_elem((10, 10), value).view(), storage);
    }
    libhdf5.write();
    let dataset = File::open(libhdf5.path("old.h5")).unwrap().dataset("/X").unwrap();
    let cell = || dataset.read_slice::<f64, IxDyn>(s![3, 4]).unwrap().sum();
    assert_eq!([cell(), cell(), cell()], [1.0; 3]);
    let mut file = fs::File::options().write(true).open(libhdf5.path("old.h5")).unwrap();
    io::copy(&mut fs::File::open(libhdf5.path("new.h5")).unwrap(), &mut file).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(10)).unwrap();
    assert_eq!(cell(), 2.0);
}

#[test]
fn names_and_attributes_are_found_in_any_order() {
    let libhdf5 = Libhdf5::written_by("piecemeal.py");
    let file = File::open(libhdf5.path("cells.h5ad")).unwrap();
    let rows = Vec::from_iter((0..7000u64).map(|index| index * 2_654_435_761 % 5000));
    let names = file.matrix("/X").unwrap().select_rows(&rows).unwrap().row_names().unwrap().unwrap();
    assert_eq!(names, Vec::from_iter(rows.iter().map(|row| format!("cell {row}").repeat(*row as usize % 9))));

    let x = file.dataset("/X").unwrap();
    for number in (0..300).rev() {
        assert_eq!(x.attribute(&format!("a{number}")).unwrap().read::<i64, IxDyn>().unwrap().sum(), number);
    }
    assert!(["", "a", "a300", "b"].iter().all(|name| x.find_attribute(name).unwrap().is_none()));
}
