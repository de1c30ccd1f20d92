//! Pinning and unpinning records.

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Op, RecordId, Result};

use super::Handle;
use crate::erase::{EraseMode, EraseReason};
use crate::pins;

impl Handle {
    /// Puts a fact, an episode or a message first in every recall that may read it.
    ///
    /// A pinned fact is followed to the value that replaces it. A passage pins its whole file, as
    /// [`Files::pin`](crate::Files::pin) does.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], [`Error::Denied`] if the handle may not write to the record's space, or
    /// [`Error::Invalid`] if recall would not serve it, or its space has 32 pins in effect.
    ///
    /// ```
    /// # use trilith::{Fact, Memory};
    /// # let directory = tempfile::tempdir()?;
    /// let main = Memory::open(&directory)?.agent("main")?;
    /// main.pin(main.graph().assert(Fact::new("the user", "is", "vegetarian"))?.id)?;
    /// assert!(main.recall("book a table for Friday")?.render().contains("vegetarian"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn pin(&self, id: RecordId) -> Result<()> {
        let writer = &self.engine.writer;
        writer.commit_changes(|tx| {
            let target = pins::find_pin_target(tx, &self.scope, id)?;
            self.scope.check_write(&target.record.space)?;
            let pin = pins::build_pin_content(target.record.id, self.engine.store.clock().now());
            let change = Op::put(target.record.space.clone(), pin);
            if tx.find_record(change.id())?.is_none() {
                pins::check_pin_has_effect(tx, &self.scope, target)?;
                writer.apply_change(tx, change)?;
            }
            Ok(())
        })
    }

    /// Undoes [`Handle::pin`]. For a fact, it also undoes the pins of the values that it replaced.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or [`Error::Denied`] if the handle may not write to the pin's space.
    pub fn unpin(&self, id: RecordId) -> Result<()> {
        self.engine.eraser.erase_records(
            EraseReason::Remove,
            EraseMode::Commit,
            |plan, snapshot| {
                for pin in pins::list_removable_pins(snapshot, &self.scope, id)? {
                    plan.add_record(snapshot, pin)?;
                }
                Ok(())
            },
        )?;
        Ok(())
    }
}
