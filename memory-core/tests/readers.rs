//! The store's pool of read connections.

use std::sync::Barrier;

use trilith_core::store::{Snapshot, Store, StoreOptions};

/// A `cache_size` that identifies the first connection.
const MARKER_CACHE_SIZE: i64 = 77;

#[test]
fn reuses_oldest_connection_after_overlapping_reads() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), StoreOptions::default()).unwrap();
    let [first_started, second_started, first_finished] = [(); 3].map(|()| Barrier::new(2));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let first_result = store.read(|snapshot| {
                snapshot.connection().pragma_update(None, "cache_size", MARKER_CACHE_SIZE)?;
                first_started.wait();
                second_started.wait();
                Ok(())
            });
            first_finished.wait();
            first_result.unwrap();
        });
        first_started.wait();
        let second_result = store.read(|_| {
            second_started.wait();
            first_finished.wait();
            Ok(())
        });
        second_result.unwrap();
    });

    assert_eq!(store.read(query_cache_size).unwrap(), MARKER_CACHE_SIZE);
}

fn query_cache_size(snapshot: &Snapshot<'_>) -> trilith_core::Result<i64> {
    Ok(snapshot.connection().pragma_query_value(None, "cache_size", |row| row.get(0))?)
}
