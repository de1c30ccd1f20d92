//! Version vectors, which distinguish an edit of a shared file from a conflict.
//!
//! A file's vector holds the latest applied stamp from each store. If hosts A and B both edit the
//! version `{A: 1}`, they send `{A: 2}` and `{A: 1, B: 3}`. Neither vector includes the other's
//! stamp, so the versions are concurrent and both are kept.
//!
//! A file's forgets have a second vector, under its forget key, since a tombstone has no stamp.

use trilith_core::store::{Snapshot, Tx};
use trilith_core::{HlcTimestamp, RecordId, Result};

use crate::files::{self, VersionRelation};

pub(super) fn load_version_vector(
    snapshot: &Snapshot<'_>,
    file: RecordId,
) -> Result<Vec<HlcTimestamp>> {
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT tick, origin FROM sync_version_vectors WHERE file = ?")?;
    let stamps = select.query_and_then([file.to_bytes()], |row| {
        Ok(HlcTimestamp { tick: row.get(0)?, origin: row.get(1)? })
    })?;
    stamps.collect()
}

/// The version vector of the forgets in `file`.
pub(super) fn load_forget_stamps(
    snapshot: &Snapshot<'_>,
    file: RecordId,
) -> Result<Vec<HlcTimestamp>> {
    load_version_vector(snapshot, files::compute_forget_key(file))
}

/// Merges `versions` into the version vector of `file`.
pub(super) fn record_versions(
    tx: &Tx<'_>,
    file: RecordId,
    versions: &[HlcTimestamp],
) -> Result<()> {
    for version in versions {
        record_version(tx, file, *version)?;
    }
    Ok(())
}

pub(super) fn record_version(tx: &Tx<'_>, file: RecordId, version: HlcTimestamp) -> Result<()> {
    tx.connection()
        .prepare_cached(
            "INSERT INTO sync_version_vectors VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET tick = max(tick, ?3)",
        )?
        .execute((file.to_bytes(), version.origin, version.tick))?;
    Ok(())
}

/// Stamps a forget of text. It precedes the version or deletion that the forget makes.
pub(crate) fn record_forget(tx: &mut Tx<'_>, forget_key: RecordId) -> Result<()> {
    let stamp = tx.next_stamp();
    record_version(tx, forget_key, stamp)
}

/// Whether the version vector `vector` includes `stamp`.
pub(super) fn includes_stamp(vector: &[HlcTimestamp], stamp: HlcTimestamp) -> bool {
    vector.iter().any(|entry| entry.origin == stamp.origin && entry.tick >= stamp.tick)
}

/// A version of a file, with the version vector of the host that made it.
pub(super) struct Version<'a> {
    pub(super) stamp: HlcTimestamp,
    pub(super) version_vector: &'a [HlcTimestamp],
}

impl Version<'_> {
    fn descends_from(&self, stamp: HlcTimestamp) -> bool {
        includes_stamp(self.version_vector, stamp) || includes_stamp(&[self.stamp], stamp)
    }

    /// How this remote version is related to `local`, in a file with `forget_stamps`.
    pub(super) fn compute_relation(
        &self,
        local: &Self,
        forget_stamps: &[HlcTimestamp],
    ) -> VersionRelation {
        if self.descends_from(local.stamp) || local.descends_from(self.stamp) {
            return VersionRelation::Ordered;
        }
        // Imported fingerprints have no stamp, so an empty vector proves nothing.
        let knows_forgets = |version: &Self| {
            !forget_stamps.is_empty()
                && forget_stamps.iter().all(|stamp| version.descends_from(*stamp))
        };
        VersionRelation::Concurrent {
            local_knows_forgets: knows_forgets(local),
            remote_knows_forgets: knows_forgets(self),
        }
    }
}
