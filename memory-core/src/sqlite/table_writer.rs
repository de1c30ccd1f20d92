//! Write access to the tables, for the modules below the record store.

use std::ops::Deref;

use super::Snapshot;
use crate::model::HlcTimestamp;

/// The tables within an open write transaction. It dereferences to a [`Snapshot`].
pub struct TableWriter<'a> {
    snapshot: Snapshot<'a>,
    /// The hybrid clock, which the transaction advances with each change.
    pub(crate) last_stamp: HlcTimestamp,
}

impl<'a> TableWriter<'a> {
    pub(crate) fn new(snapshot: Snapshot<'a>, last_stamp: HlcTimestamp) -> Self {
        Self { snapshot, last_stamp }
    }

    /// A version number that is higher than that of any earlier transaction.
    pub(crate) fn get_version(&self) -> i64 {
        self.last_stamp.tick
    }
}

impl<'a> Deref for TableWriter<'a> {
    type Target = Snapshot<'a>;

    fn deref(&self) -> &Snapshot<'a> {
        &self.snapshot
    }
}
