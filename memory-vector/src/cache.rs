//! An LRU cache of embeddings, keyed by the hash of the text and limited in bytes.
//!
//! Invariant: it is in memory only, so no file holds the vector of an erased text.

use std::hash::RandomState;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use clru::{CLruCache, WeightScale};
use trilith_core::{Digest, lock_ignoring_poison};

const CAPACITY_BYTES: NonZeroUsize = NonZeroUsize::new(8 << 20).unwrap();
/// The approximate size of an entry's key, pointers and allocation headers.
const ENTRY_OVERHEAD_BYTES: usize = 128;

type TextHash = [u8; 16];

pub(crate) trait HeapSize {
    /// The approximate number of bytes that the value has allocated.
    fn compute_heap_size(&self) -> usize;
}

pub(crate) struct TextCache<V: HeapSize>(
    Mutex<CLruCache<TextHash, Arc<V>, RandomState, ByteScale>>,
);

impl<V: HeapSize> TextCache<V> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(CLruCache::with_scale(CAPACITY_BYTES, ByteScale)))
    }

    pub(crate) fn get_value(&self, text: &str) -> Option<Arc<V>> {
        let key = hash_text(text);
        lock_ignoring_poison(&self.0).get(&key).cloned()
    }

    pub(crate) fn insert_value(&self, text: &str, value: Arc<V>) {
        let key = hash_text(text);
        // A value that exceeds the whole capacity is not cached.
        let _ = lock_ignoring_poison(&self.0).put_with_weight(key, value);
    }

    pub(crate) fn clear_values(&self) {
        lock_ignoring_poison(&self.0).clear();
    }
}

fn hash_text(text: &str) -> TextHash {
    Digest::from_parts([text]).to_bytes()
}

struct ByteScale;

impl<V: HeapSize> WeightScale<TextHash, Arc<V>> for ByteScale {
    fn weight(&self, _key: &TextHash, value: &Arc<V>) -> usize {
        ENTRY_OVERHEAD_BYTES + value.compute_heap_size()
    }
}
