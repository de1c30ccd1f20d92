//! The entry points that the eraser calls for files and passages.

use std::path::PathBuf;

use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Error, Kind, Op, Record, Result, Space};

use super::external_files::ExternalErasure;
use super::history::{erase_history_of_moved_lines, forget_words_in_history};
use super::own_files::OwnFileEraser;
use super::pending::{self, FileErasure, WHOLE_DIRECTORY, compute_text_hash};
use crate::files::FileStore;
use crate::files::index::records::{self, compute_file_id, get_file_id, get_path};
use crate::files::index::reindex::{self, ReindexOutcome};
use crate::files::index::{file_state, revision};
use crate::files::roots::layout::Layout;
use crate::files::roots::mount;
use crate::files::roots::root::{Root, find_root, is_external};
use crate::files::text::line_selection::LineSelection;
use crate::files::tombstones::related::RelatedTombstones;
use crate::files::tombstones::visibility;
use crate::io::disk;

/// The changes to files that a forget's transaction has scheduled.
#[must_use = "the files are unchanged until `apply_to_files` is called"]
#[derive(Default)]
pub(crate) struct ScheduledErasures {
    first_id: Option<i64>,
}

impl ScheduledErasures {
    /// Changes the files, after the transaction has committed. Returns `false` if a file's directory
    /// is missing, in which case its erasure stays pending.
    pub(crate) fn apply_to_files(&self, file_store: &FileStore) -> Result<bool> {
        let Some(first_id) = self.first_id else { return Ok(true) };
        pending::finish_erasures_from(file_store, first_id)
    }

    fn add_ids(&mut self, ids: impl IntoIterator<Item = i64>) {
        self.first_id = self.first_id.into_iter().chain(ids).min();
    }
}

/// Erases the records of these files and passages, and schedules the changes to the files.
///
/// With `words`, only the notes or lines that contain them are erased. `whole_space` is a private
/// space that also loses its mounts and its directory.
pub(crate) fn erase_files(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    records: &[Record],
    words: Option<&str>,
    whole_space: Option<&Space>,
) -> Result<ScheduledErasures> {
    let mut scheduled = ScheduledErasures::default();
    if records.is_empty() && whole_space.is_none() {
        return Ok(scheduled);
    }
    tx.request_scrub();
    let layout = Layout::load_for_store(&file_store.directory, tx)?;
    for records in records.chunk_by(|left, right| left.space == right.space) {
        let space = &records[0].space;
        let roots = layout.list_roots(space);
        let is_whole_space = whole_space == Some(space);
        let own_root = Root::new(&file_store.directory, space.clone());
        let mut eraser = OwnFileEraser::new(file_store, &own_root);
        // Written last, since reindexing each file loads all the tombstones of its mount.
        let mut related_tombstones = RelatedTombstones::default();
        for record in records {
            let (path, file) = (get_path(record), get_file_id(record));
            let is_whole_file = record.content.kind() == Kind::File && words.is_none();
            // This runs first, since changing the file erases its history.
            let history_text = match words.filter(|_| record.content.kind() == Kind::File) {
                Some(words) => forget_words_in_history(file_store, tx, file, words)?,
                None => String::new(),
            };
            let erased_text = if is_external(path) {
                let mount = find_root(&roots, path);
                let erasure = ExternalErasure { file_store, mount, words, is_whole_space };
                erasure.hide_record(tx, record, &mut related_tombstones)?
            } else if is_whole_file {
                Some(erase_own_file(tx, &own_root, &mut eraser, path, is_whole_space)?)
            } else {
                erase_own_passage(file_store, tx, &own_root, &mut eraser, record, words)?
            };
            let Some(erased_text) = erased_text else {
                let advice = "its file has been edited since; recall it again for its new id";
                return Err(Error::invalid("passage", record.id, advice));
            };
            revision::erase_file_revisions(file_store, tx, file)?;
            if is_whole_file {
                file_store.writer.apply_change(tx, Op::erase(record))?;
                (file_store.sync.queue_retractions)(tx, file, vec![file])?;
            }
            if *space == Space::Shared {
                erase_history_of_moved_lines(file_store, tx, &(history_text + &erased_text))?;
            }
        }
        related_tombstones.write_tombstones(file_store, tx, space)?;
        scheduled.add_ids(eraser.scheduled.iter().map(|(id, _)| *id));
    }
    if let Some(space) = whole_space {
        mount::delete_mounts(tx, &layout, |mount| mount.space == *space)?;
        file_state::delete_all_file_states(tx, space)?;
        let id = pending::schedule_erasure(tx, space, WHOLE_DIRECTORY, &FileErasure::Directory)?;
        scheduled.add_ids([id]);
    }
    Ok(scheduled)
}

/// Erases the whole file at `path`, and returns its text.
fn erase_own_file(
    tx: &mut Tx<'_>,
    root: &Root,
    eraser: &mut OwnFileEraser<'_>,
    path: &str,
    is_whole_space: bool,
) -> Result<String> {
    let id = compute_file_id(&root.space, path);
    let resolved = root.resolve_path(path);
    let is_resolved = resolved.is_ok();
    let disk_text = resolved.and_then(|file| disk::read_text(&file.absolute));
    let (text, text_hash) = match disk_text {
        Ok(Some(text)) if !text.is_empty() => {
            let text_hash = compute_text_hash(&text);
            (text, Some(text_hash))
        }
        // A missing or emptied file may be restored, and then loses the text that has tombstones.
        Ok(_) => (records::load_joined_text(tx, id)?, Some(compute_text_hash(""))),
        Err(_) => (records::load_joined_text(tx, id)?, None),
    };
    let removed_text =
        eraser.write_tombstones(tx, path, &text, std::slice::from_ref(&(0..text.len())))?;
    file_state::delete_file_state(tx, &root.space, id)?;
    // A path through a symbolic link could name a file outside the store.
    if is_resolved {
        eraser.schedule_path(tx, path, &FileErasure::WholeFile { text_hash })?;
    }
    if !is_whole_space {
        eraser.erase_in_copies(tx, path, path, &removed_text)?;
        eraser.write_space_tombstones(tx, &removed_text)?;
    }
    Ok(text)
}

/// Returns the erased text, or `None` if the passage is no longer in its file.
fn erase_own_passage(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    eraser: &mut OwnFileEraser<'_>,
    record: &Record,
    words: Option<&str>,
) -> Result<Option<String>> {
    let path = get_path(record);
    // The lines that were indexed may have moved.
    match reindex::reindex_path(file_store, tx, root, path, None)? {
        ReindexOutcome::Unavailable(_) => {
            let advice = "it is missing or empty on disk, so a part of it cannot be erased; \
                restore it, or forget the whole file";
            return Err(Error::invalid("file", path, advice));
        }
        outcome => outcome.into_result()?,
    }
    let is_file = record.content.kind() == Kind::File;
    let text = root.read_text(path)?;
    let (target, text) = match (tx.find_record(record.id)?, text) {
        (Some(target), Some(text)) => (target.record.content, text),
        // A file that was deleted by hand can still have conflict copies and a history.
        (_, text) if is_file => (record.content.clone(), text.unwrap_or_default()),
        _ => return Ok(None),
    };
    let selection = LineSelection::select_text(file_store, &text, &target, words)?;
    eraser.erase_ranges(tx, path, &text, selection.ranges, words.filter(|_| is_file))?;
    Ok(Some(selection.erased_text))
}

/// The text to which the line numbers of `record` refer. It is read from disk, which keeps the
/// indentation, unless the file is unavailable or a passage may have moved.
pub(crate) fn load_indexed_text(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    record: &Record,
) -> Result<String> {
    let (space, path) = (&record.space, get_path(record));
    let joined_text = records::load_joined_text(snapshot, get_file_id(record))?;
    let roots = Root::list_for_space(&file_store.directory, snapshot, space)?;
    let resolved = find_root(&roots, path).and_then(|root| root.resolve_path(path).ok());
    let location = resolved.map(|file| file.absolute);
    let disk_text = location.as_deref().and_then(|location| disk::read_text(location).ok()?);
    let Some(disk_text) = disk_text.filter(|text| !text.is_empty()) else { return Ok(joined_text) };
    let (visible_text, _) = visibility::compute_visible_text(
        file_store,
        snapshot,
        space,
        path,
        location.as_deref(),
        &disk_text,
    )?;
    let remove_spaces = |text: &str| {
        text.trim_end()
            .replace(|character: char| character.is_whitespace() && character != '\n', "")
    };
    if record.content.kind() == Kind::Chunk
        && remove_spaces(&visible_text) != remove_spaces(&joined_text)
    {
        return Ok(joined_text);
    }
    // An own file is returned unmasked, since the text to erase can be a secret.
    Ok(if is_external(path) { visible_text.into() } else { disk_text })
}

/// The absolute path of the file of `record`, if that is in a mount.
pub(crate) fn find_mounted_path(
    snapshot: &Snapshot<'_>,
    record: &Record,
) -> Result<Option<PathBuf>> {
    let path = get_path(record);
    let root = mount::find_mounted_root(snapshot, &record.space, path)?;
    Ok(root.map(|root| root.to_absolute_path(path)))
}

/// The target of the own directory of `space`, if that is a symbolic link.
pub(crate) fn resolve_linked_directory(file_store: &FileStore, space: &Space) -> Option<PathBuf> {
    Root::new(&file_store.directory, space.clone()).directory.read_link().ok()
}
