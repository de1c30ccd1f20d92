//! In-memory copies of columns, which are updated from the store before each use.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashMap;

use super::{Column, Snapshot};
use crate::model::{Result, SpaceId};
use crate::mutex::lock_ignoring_poison;

/// One space's column, in the layout that a search needs.
pub trait ColumnCache: Clone + Default {
    /// Allocates space for the ordinals below `end`, whose values have `width` bytes.
    fn grow_to(&mut self, end: u32, width: usize);

    /// Stores one value, which can be unchanged or all zeros.
    fn set_value(&mut self, ordinal: u32, value: &[u8]);

    /// Runs after the last [`ColumnCache::set_value`] of an update.
    fn finish_update(&mut self) {}
}

/// The caches of the most recently searched spaces.
#[derive(Default)]
pub struct ColumnCaches<C> {
    entries: Mutex<HashMap<(SpaceId, u32), Entry<C>>>,
}

struct Entry<C> {
    last_used: Instant,
    copies: Arc<Mutex<Copies<C>>>,
}

#[derive(Default)]
struct Copies<C> {
    newest: Versioned<C>,
    /// An older copy, which exists once a search has overlapped with a write.
    spare: Option<Versioned<C>>,
}

#[derive(Clone, Default)]
struct Versioned<C> {
    version: Option<i64>,
    cache: Arc<C>,
}

impl<C: ColumnCache> Copies<C> {
    /// Returns the copy to update. Updating one that a search is using would clone all of it.
    fn select_idle_copy(&mut self) -> &mut Versioned<C> {
        let is_idle = |copy: &Versioned<C>| Arc::strong_count(&copy.cache) == 1;
        if !is_idle(&self.newest) {
            let next = self.spare.take().filter(is_idle).unwrap_or_else(|| self.newest.clone());
            self.spare = Some(std::mem::replace(&mut self.newest, next));
        }
        &mut self.newest
    }
}

impl<C: ColumnCache> ColumnCaches<C> {
    /// Returns the cache of `column`, at least as new as `snapshot`.
    ///
    /// The cache can be newer, so it can have records that `snapshot` lacks, and the reverse.
    pub fn load_cache(
        &self,
        snapshot: &Snapshot<'_>,
        space: SpaceId,
        column: Column,
    ) -> Result<Arc<C>> {
        let stored_version = column.load_version(snapshot, space)?;
        let copies = self.get_or_insert_entry(space, column);
        let mut copies = lock_ignoring_poison(&copies);
        if copies.newest.version < stored_version {
            let copy = copies.select_idle_copy();
            let cached_version = copy.version.unwrap_or(i64::MIN);
            let cache = Arc::make_mut(&mut copy.cache);
            cache.grow_to(snapshot.load_next_ordinal(space)?, column.width);
            let result =
                column.read_values_since(snapshot, space, cached_version, |ordinal, value| {
                    cache.set_value(ordinal, value)
                });
            cache.finish_update();
            result?;
            copy.version = stored_version;
        }
        Ok(Arc::clone(&copies.newest.cache))
    }

    /// Evicts the least recently used entry if there are too many.
    fn get_or_insert_entry(&self, space: SpaceId, column: Column) -> Arc<Mutex<Copies<C>>> {
        const MAX_ENTRIES: usize = 512;
        let mut entries = lock_ignoring_poison(&self.entries);
        let last_used = Instant::now();
        let entry = entries.entry((space, column.id));
        let entry = entry.or_insert_with(|| Entry { last_used, copies: Arc::default() });
        entry.last_used = last_used;
        let copies = Arc::clone(&entry.copies);
        if entries.len() > MAX_ENTRIES {
            let oldest = entries.values().map(|entry| entry.last_used).min();
            entries.retain(|_, entry| Some(entry.last_used) != oldest);
        }
        copies
    }
}
