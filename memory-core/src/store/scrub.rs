//! Removes erased text from the WAL on request. `sqlite/wal.rs` explains why it remains there.

use super::Store;
use crate::model::Result;

impl Store {
    /// Whether the files may still hold text that has been erased.
    pub fn is_erasure_pending(&self) -> Result<bool> {
        self.read(|snapshot| {
            Ok(snapshot
                .connection()
                .prepare_cached("SELECT 1 FROM store WHERE erasing")?
                .exists([])?)
        })
    }

    /// Removes erased text from the files. Returns `false` if a reader blocked that.
    pub fn scrub_wal(&self) -> Result<bool> {
        if !self.is_erasure_pending()? {
            return Ok(true);
        }
        let connection = self.writer.acquire_write_lock()?;
        self.check_files()?;
        self.wal.truncate_wal(&connection)
    }
}
