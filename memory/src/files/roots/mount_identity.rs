//! Decides whether the passages under a mount's name came from a given directory.
//!
//! An export and a sync event carry a mount's passages under its name, but not its location. Another
//! directory that took this name would overwrite them. A mount that has moved should keep its name.

use foldhash::HashSet;
use trilith_core::Result;
use trilith_core::store::Snapshot;

use super::root::Root;
use crate::files::index::file_state;
use crate::files::index::records::{self, get_path};

/// Bounds the number of files that are read from disk.
const MAX_SAMPLE_COUNT: usize = 32;

/// Whether `root`'s prefix has untracked files, of which fewer than half are in `root`'s directory.
pub(crate) fn has_files_of_other_directory(snapshot: &Snapshot<'_>, root: &Root) -> Result<bool> {
    let (sample_count, match_count) = compare_files(snapshot, root, false, 50)?;
    Ok(2 * match_count < sample_count)
}

/// Whether most files that were indexed under `root`'s prefix are in `root`'s directory, almost unchanged.
pub(crate) fn has_moved_files(snapshot: &Snapshot<'_>, root: &Root) -> Result<bool> {
    let (sample_count, match_count) = compare_files(snapshot, root, true, 90)?;
    Ok(2 * match_count > sample_count)
}

/// Samples the tracked files of `root`'s prefix, or the untracked ones. Returns their
/// number, and how many of them have `min_word_percent` of their words in `root`'s directory.
fn compare_files(
    snapshot: &Snapshot<'_>,
    root: &Root,
    is_tracked: bool,
    min_word_percent: usize,
) -> Result<(usize, usize)> {
    let files = records::list_files(snapshot, &root.space, |path| root.contains_path(path))?;
    let (mut sample_count, mut match_count) = (0, 0);
    for file in files.iter().step_by(files.len() / MAX_SAMPLE_COUNT + 1) {
        let stored_text = records::load_joined_text(snapshot, file.record.id)?;
        if stored_text.is_empty() || file_state::is_tracked(snapshot, file)? != is_tracked {
            continue;
        }
        let disk_text = root.read_text(get_path(&file.record));
        sample_count += 1;
        let is_match = |text: String| has_words(&text, &stored_text, min_word_percent);
        if disk_text.ok().flatten().is_some_and(is_match) {
            match_count += 1;
        }
    }
    Ok((sample_count, match_count))
}

/// Whether `text` has at least `min_percent` of the distinct words of `stored_text`.
fn has_words(text: &str, stored_text: &str, min_percent: usize) -> bool {
    let (words, stored_words) = (collect_words(text), collect_words(stored_text));
    100 * stored_words.intersection(&words).count() >= min_percent * stored_words.len()
}

fn collect_words(text: &str) -> HashSet<&str> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).collect()
}
