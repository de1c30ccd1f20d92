//! Opening a [`Replica`] of a store.

use std::sync::Arc;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Result, SpacePattern};

use super::Memory;
use crate::sync::{self, Replica};

impl Replica {
    /// Starts replicating `spaces` of `memory`. Only one `Replica` of a store can exist at a time.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for private files, for conversations whose agent is not named, or if the
    /// store is being synced already.
    pub fn new(memory: &Memory, spaces: &[SpacePattern]) -> Result<Self> {
        let engine = &memory.engine;
        Self::acquire_lock(Arc::clone(&engine.file_store), Arc::clone(engine) as _, spaces)
    }

    /// The spaces that `memory` was last synced with. The list is empty while sync is off.
    pub fn load_synced_spaces(memory: &Memory) -> Result<Vec<SpacePattern>> {
        memory.engine.store.read(sync::load_synced_patterns)
    }
}
