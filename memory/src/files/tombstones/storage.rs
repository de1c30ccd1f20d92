//! Writes and loads the tombstones of text that was forgotten from a file.
//!
//! A forget stores the fingerprints of the text that it erases. Format 1 has a tombstone for each
//! exact line instead. Those still apply, and are still written for own files, for hosts that have
//! not been upgraded.

use std::collections::hash_map::Entry;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Kind, Op, RecordId, Result, Space};

use super::related::SignatureIndex;
use crate::files::FileStore;
use crate::files::index::records::compute_file_id;
use crate::files::text::fingerprint::{Fingerprint, FingerprintScope, FingerprintSet};
use crate::files::text::tokens::has_content;

/// A file's path or location within a space, under which tombstones are stored.
pub(crate) struct TombstoneScope {
    pub(crate) space: Space,
    name: String,
}

impl TombstoneScope {
    pub(crate) fn new(space: &Space, name: impl Into<String>) -> Self {
        Self { space: space.clone(), name: name.into() }
    }

    /// The scope of text that was forgotten from any own file of `space`. No file has this name.
    pub(crate) fn from_own_files(space: &Space) -> Self {
        Self::new(space, "own files")
    }

    /// The scope of all files of the mount at `directory`.
    pub(crate) fn from_mount_directory(space: &Space, directory: &Path) -> Self {
        Self::new(space, format!("mount {}", directory.display()))
    }

    pub(crate) fn to_fingerprint_scope(&self) -> FingerprintScope {
        FingerprintScope::from_file_id(compute_file_id(&self.space, &self.name))
    }

    fn compute_line_id(&self, line: &str) -> RecordId {
        let words: String = line.split_whitespace().collect();
        RecordId::from_key(&self.space, Kind::Chunk, &format!("{}\n{words}", self.name))
    }

    /// An id that has a tombstone if any line of the scope has, so that other files cost one lookup.
    pub(crate) fn compute_flag_id(&self) -> RecordId {
        RecordId::from_key(&self.space, Kind::Chunk, &self.name)
    }

    /// Writes the tombstones of format 1 for `lines`.
    pub(crate) fn write_line_tombstones<'a>(
        &self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        lines: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let ids = lines
            .filter(|line| has_content(line))
            .map(|line| self.compute_line_id(&file_store.masker.mask_text(line).0));
        write_tombstones(file_store, tx, &self.space, ids.chain([self.compute_flag_id()]))
    }

    pub(crate) fn write_fingerprints(
        &self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        fingerprints: &HashSet<Fingerprint>,
    ) -> Result<()> {
        let scope = self.to_fingerprint_scope();
        let ids = fingerprints.iter().map(|fingerprint| fingerprint.to_tombstone_id(scope));
        write_tombstones(file_store, tx, &self.space, ids)
    }

    /// The ids that a tombstone of format 1 can have. A secret may not have been masked at that time.
    pub(crate) fn list_line_ids(
        &self,
        file_store: &FileStore,
        line: &str,
    ) -> impl Iterator<Item = RecordId> + use<> {
        let (masked_line, secret_count) = file_store.masker.mask_text(line);
        let unmasked_id = (secret_count > 0).then(|| self.compute_line_id(line));
        unmasked_id.into_iter().chain([self.compute_line_id(&masked_line)])
    }

    pub(crate) fn has_line_tombstone(
        &self,
        file_store: &FileStore,
        snapshot: &Snapshot<'_>,
        line: &str,
    ) -> Result<bool> {
        for id in self.list_line_ids(file_store, line) {
            if snapshot.is_forgotten(id)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(crate) fn write_tombstones(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    space: &Space,
    ids: impl Iterator<Item = RecordId>,
) -> Result<()> {
    for id in ids {
        file_store.writer.apply_change(tx, Op::tombstone(space.clone(), id))?;
    }
    Ok(())
}

/// The fingerprints loaded so far. Valid within one transaction, until that writes tombstones.
#[derive(Default)]
pub(crate) struct TombstoneCache {
    fingerprints: HashMap<FingerprintScope, FingerprintSet>,
    signatures: HashMap<Space, SignatureIndex>,
}

impl TombstoneCache {
    pub(crate) fn get_or_load(
        &mut self,
        snapshot: &Snapshot<'_>,
        scope: FingerprintScope,
    ) -> Result<&FingerprintSet> {
        Ok(match self.fingerprints.entry(scope) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(load_fingerprint_set(snapshot, scope)?),
        })
    }

    pub(crate) fn load_signatures(
        &mut self,
        snapshot: &Snapshot<'_>,
        space: &Space,
    ) -> Result<&SignatureIndex> {
        Ok(match self.signatures.entry(space.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(SignatureIndex::load_for_space(snapshot, space)?),
        })
    }
}

pub(crate) fn load_fingerprints(
    snapshot: &Snapshot<'_>,
    scope: FingerprintScope,
) -> Result<Vec<Fingerprint>> {
    let bounds = [0, u8::MAX].map(|byte| Fingerprint([byte; 10]).to_tombstone_id(scope).to_bytes());
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT id FROM tombstones WHERE id BETWEEN ? AND ?")?;
    let fingerprints = select.query_and_then(bounds, |row| {
        let [_, _, _, _, _, _, bytes @ ..]: [u8; 16] = row.get(0)?;
        Ok(Fingerprint(bytes))
    });
    fingerprints?.collect()
}

pub(crate) fn load_fingerprint_set(
    snapshot: &Snapshot<'_>,
    scope: FingerprintScope,
) -> Result<FingerprintSet> {
    Ok(load_fingerprints(snapshot, scope)?.into_iter().collect())
}

/// The fingerprints of `scope` among the tombstone `ids`.
pub(crate) fn select_fingerprints(
    ids: &HashSet<RecordId>,
    scope: FingerprintScope,
) -> FingerprintSet {
    let fingerprints = ids.iter().copied().map(Fingerprint::split_tombstone_id);
    fingerprints
        .filter_map(|(other, fingerprint)| (other == scope).then_some(fingerprint))
        .collect()
}
