//! Applies this store's forgets to a file that the exported store has renamed.
//!
//! Fingerprints are stored under a file's path, so they do not match under the new path. An export
//! has no renames, only a deletion and a new file. So the new file is paired with the deleted one
//! by its lines.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use trilith_core::store::Snapshot;
use trilith_core::{RecordId, Result};

use crate::files::FileStore;
use crate::files::index::{records, renames};
use crate::files::text::fingerprint::{Fingerprint, FingerprintScope, FingerprintSet};
use crate::files::text::ranges::overlaps_any;
use crate::files::text::source_text::{SourceText, collect_retained_lines};
use crate::files::tombstones::storage;

/// Fewer common lines than this, such as a heading, occur by chance in a much longer file.
const MIN_COMMON_LINE_COUNT: usize = 3;

/// The text that this store has forgotten from files which the exported store has deleted or
/// renamed without knowing of the forget.
#[derive(Default)]
pub(crate) struct LocalErasures {
    fingerprints: FingerprintSet,
    files_by_fingerprint: HashMap<Fingerprint, Vec<RecordId>>,
    fingerprints_by_file: HashMap<RecordId, FingerprintSet>,
}

impl LocalErasures {
    pub(crate) fn load_for_files(
        snapshot: &Snapshot<'_>,
        deleted_files: &[RecordId],
        exported_tombstones: &HashSet<RecordId>,
    ) -> Result<Self> {
        let mut erasures = Self::default();
        for file in deleted_files {
            let scope = FingerprintScope::from_file_id(*file);
            let mut fingerprints = storage::load_fingerprints(snapshot, scope)?;
            fingerprints.retain(|fingerprint| {
                !exported_tombstones.contains(&fingerprint.to_tombstone_id(scope))
            });
            let fingerprints: FingerprintSet = fingerprints.into_iter().collect();
            for fingerprint in fingerprints.iter() {
                erasures.files_by_fingerprint.entry(fingerprint).or_default().push(*file);
            }
            erasures.fingerprints_by_file.insert(*file, fingerprints);
        }
        erasures.fingerprints = erasures.files_by_fingerprint.keys().copied().collect();
        Ok(erasures)
    }

    /// The forgotten ranges of `text`, if it is one of those files under a new path.
    pub(crate) fn find_forgotten_ranges(
        &self,
        file_store: &FileStore,
        snapshot: &Snapshot<'_>,
        text: &str,
    ) -> Result<Vec<Range<usize>>> {
        if self.fingerprints.is_empty() {
            return Ok(Vec::new());
        }
        let source = SourceText::new(&file_store.masker, text);
        let tokenized = source.get_tokenized();
        let mut match_counts = HashMap::<RecordId, usize>::default();
        self.fingerprints.visit_matches(tokenized, |fingerprint, tokens| {
            for file in self.files_by_fingerprint.get(&fingerprint).into_iter().flatten() {
                *match_counts.entry(*file).or_default() += tokens.len();
            }
        });
        let Some((file, _)) = match_counts.into_iter().max_by_key(|&(file, count)| (count, file))
        else {
            return Ok(Vec::new());
        };
        let fingerprints = &self.fingerprints_by_file[&file];
        let local_id = renames::find_new_file(snapshot, file)?.map_or(file, |record| record.id);
        let local_text = records::load_joined_text(snapshot, local_id)?;
        let local_lines = collect_retained_lines(&local_text);

        let mut ranges = source.find_matches(fingerprints);
        let mut retained_ranges = Vec::new();
        let mut common_count = 0;
        for line in &tokenized.lines {
            let (masked_line, _) = file_store.masker.mask_text(&text[line.bytes.clone()]);
            let is_retained = local_lines.contains(masked_line.trim());
            if is_retained {
                retained_ranges.push(line.bytes.clone());
            }
            common_count += usize::from(is_retained || overlaps_any(&ranges, &line.bytes));
        }
        let old_line_count = local_lines.len() + fingerprints.iter().count();
        let is_renamed = 2 * common_count > tokenized.lines.len()
            || (common_count >= MIN_COMMON_LINE_COUNT && 2 * common_count > old_line_count);
        // A line that the local file still has was written again after the forget.
        ranges.retain(|range| is_renamed && !overlaps_any(&retained_ranges, range));
        Ok(source.expand_ranges(ranges))
    }
}
