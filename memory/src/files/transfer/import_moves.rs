//! Keeps text that was moved to another file, and forgotten there, out of an import's conflict copies.
//!
//! The losing version of a file can contain such text only if its store did not know of the forget.
//! So each side loses the text of the fingerprints that only the other side had.
//!
//! The winning version is not changed: without a common ancestor, a moved line cannot be
//! distinguished from an equal line that was added independently.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use trilith_core::store::Snapshot;
use trilith_core::{RecordId, Result, Space};

use super::own_file::FileText;
use crate::files::FileStore;
use crate::files::text::fingerprint::{Fingerprint, FingerprintSet};
use crate::files::text::ranges::remove_ranges;
use crate::files::text::source_text::{SourceText, collect_retained_lines};
use crate::files::tombstones::storage::{self, TombstoneScope};

/// The store that a losing version is from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Local,
    Export,
}

/// The forgets that each side of one import has missed.
#[derive(Default)]
pub(crate) struct MissedForgets {
    /// The export's tombstones that this store did not have.
    pub(crate) new_tombstones: HashSet<RecordId>,
    fingerprints: HashMap<(Space, Side), FingerprintSet>,
}

impl MissedForgets {
    /// The fingerprints of the own files of `space` that `side` did not have.
    pub(crate) fn load_fingerprints(
        &mut self,
        snapshot: &Snapshot<'_>,
        space: &Space,
        side: Side,
        exported_tombstones: &HashSet<RecordId>,
    ) -> Result<&FingerprintSet> {
        let entry = match self.fingerprints.entry((space.clone(), side)) {
            Entry::Occupied(entry) => return Ok(entry.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let scope = TombstoneScope::from_own_files(space).to_fingerprint_scope();
        let is_missed = |fingerprint: &Fingerprint| match side {
            Side::Local => self.new_tombstones.contains(&fingerprint.to_tombstone_id(scope)),
            Side::Export => !exported_tombstones.contains(&fingerprint.to_tombstone_id(scope)),
        };
        let fingerprints = storage::load_fingerprints(snapshot, scope)?;
        Ok(entry.insert(fingerprints.into_iter().filter(is_missed).collect()))
    }
}

/// `loser` without the matches of `fingerprints`, except in the lines that `winner_text` has too.
pub(crate) fn remove_missed_text(
    file_store: &FileStore,
    fingerprints: &FingerprintSet,
    loser: &FileText,
    winner_text: &str,
) -> FileText {
    if fingerprints.is_empty() {
        return loser.clone();
    }
    let source = SourceText::new(&file_store.masker, &loser.text);
    let ranges = source.find_ranges_to_erase(fingerprints, &collect_retained_lines(winner_text));
    if ranges.is_empty() {
        return loser.clone();
    }
    FileText::new(remove_ranges(&loser.text, &ranges))
}
