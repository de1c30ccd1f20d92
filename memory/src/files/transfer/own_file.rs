//! The operations on one own file that sync and import share.

use std::ops::Range;

use trilith_core::store::{ApplyOutcome, Snapshot, Tx};
use trilith_core::{Change, Content, Digest, Error, HlcTimestamp, Kind, Moment, Result, Space};

use super::replication::{VersionRelation, receive_file};
use crate::files::FileStore;
use crate::files::edit::transactional;
use crate::files::erasure::copies::CONFLICT_MARKER;
use crate::files::erasure::history;
use crate::files::erasure::own_files::OwnFileEraser;
use crate::files::index::{absence, records, reindex};
use crate::files::roots::root::{ResolvedPath, Root, is_external};
use crate::files::text::fingerprint::FingerprintSet;
use crate::files::text::ranges::remove_ranges;
use crate::files::text::source_text::{RetainedLines, SourceText};
use crate::files::tombstones::line_tombstones;
use crate::io::disk;

/// The contents of one version of a file.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct FileText {
    pub(crate) text: String,
    /// The file's bytes, if they are not valid Unicode and `text` has U+FFFD instead of some.
    pub(crate) malformed_bytes: Option<Vec<u8>>,
}

impl FileText {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), malformed_bytes: None }
    }

    pub(crate) fn from_malformed_bytes(bytes: Vec<u8>) -> Self {
        let text = disk::normalize_line_endings(&encoding_rs::UTF_8.decode(&bytes).0);
        Self { text, malformed_bytes: Some(bytes) }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.malformed_bytes.as_deref().unwrap_or(self.text.as_bytes())
    }
}

/// A validated path in one of the store's own directories.
pub(crate) struct OwnFile<'a> {
    pub(crate) file_store: &'a FileStore,
    pub(crate) root: Root,
    pub(crate) resolved: ResolvedPath,
}

impl<'a> OwnFile<'a> {
    /// `None` if `content` is not a file of the store's own directories.
    pub(crate) fn from_content(
        file_store: &'a FileStore,
        space: &Space,
        content: &Content,
    ) -> Result<Option<Self>> {
        let Some((root, path)) = locate_own_file(file_store, space, content) else {
            return Ok(None);
        };
        Self::from_path(file_store, root, path).map(Some)
    }

    pub(crate) fn from_path(file_store: &'a FileStore, root: Root, path: &str) -> Result<Self> {
        Ok(Self { file_store, resolved: root.resolve_path(path)?, root })
    }

    /// The path within its root.
    pub(crate) fn path(&self) -> &str {
        &self.resolved.relative
    }

    pub(crate) fn read_text(&self) -> Result<Option<FileText>> {
        let path = &self.resolved.absolute;
        Ok(match disk::read_decoded_text(path)? {
            Some(decoded) if decoded.is_malformed => {
                Some(FileText::from_malformed_bytes(std::fs::read(path).map_err(Error::io(path))?))
            }
            decoded => decoded.map(|decoded| FileText::new(decoded.text)),
        })
    }

    pub(crate) fn write_text(&self, tx: &Tx<'_>, text: &FileText) -> Result<()> {
        let path = &self.resolved.absolute;
        if disk::is_missing(path) {
            absence::detect_emptied_directory(self.file_store, tx, &self.root, path)?;
        }
        match &text.malformed_bytes {
            Some(bytes) => transactional::replace_file(tx, path, bytes),
            None => transactional::replace_text(tx, path, &text.text),
        }
    }

    pub(crate) fn update_index(&self, tx: &mut Tx<'_>) -> Result<()> {
        reindex::reindex_path(self.file_store, tx, &self.root, self.path(), None)?.into_result()
    }

    /// Removes the forgotten lines that are not in `retained_lines` from the file and its history.
    pub(crate) fn remove_forgotten_lines(
        &self,
        tx: &mut Tx<'_>,
        retained_lines: &RetainedLines<'_>,
    ) -> Result<()> {
        if let Some(text) = disk::read_text(&self.resolved.absolute)? {
            let ranges = self.find_forgotten_ranges(tx, &text, retained_lines)?;
            self.erase_ranges(tx, &text, ranges)?;
        }
        history::erase_quoting_revisions(self.file_store, tx, self.path())
    }

    /// The ranges of `text`, a version of this file, that match the file's tombstones.
    fn find_forgotten_ranges(
        &self,
        snapshot: &Snapshot<'_>,
        text: &str,
        retained_lines: &RetainedLines<'_>,
    ) -> Result<Vec<Range<usize>>> {
        let (file_store, space, path) = (self.file_store, &self.root.space, self.path());
        line_tombstones::find_forgotten_ranges(
            file_store,
            snapshot,
            space,
            path,
            text,
            retained_lines,
        )
    }

    /// Whether the file on disk has a match of `fingerprints` outside `retained_lines`.
    pub(crate) fn has_matches(
        &self,
        fingerprints: &FingerprintSet,
        retained_lines: &RetainedLines<'_>,
    ) -> Result<bool> {
        let Some(text) = disk::read_text(&self.resolved.absolute)? else { return Ok(false) };
        let source = SourceText::new(&self.file_store.masker, &text);
        Ok(!source.find_ranges_to_erase(fingerprints, retained_lines).is_empty())
    }

    /// Erases the matches of `fingerprints` outside `retained_lines`. Returns whether there were any.
    pub(crate) fn erase_matches(
        &self,
        tx: &mut Tx<'_>,
        fingerprints: &FingerprintSet,
        retained_lines: &RetainedLines<'_>,
    ) -> Result<bool> {
        let Some(text) = disk::read_text(&self.resolved.absolute)? else { return Ok(false) };
        let source = SourceText::new(&self.file_store.masker, &text);
        let ranges = source.find_ranges_to_erase(fingerprints, retained_lines);
        let has_matches = !ranges.is_empty();
        self.erase_ranges(tx, &text, ranges)?;
        Ok(has_matches)
    }

    /// Erases `ranges` of `text`, the file's contents, from the file and from its conflict copies.
    pub(crate) fn erase_ranges(
        &self,
        tx: &mut Tx<'_>,
        text: &str,
        ranges: Vec<Range<usize>>,
    ) -> Result<()> {
        if ranges.is_empty() {
            return Ok(());
        }
        let eraser = OwnFileEraser::new(self.file_store, &self.root);
        eraser.erase_and_finish(tx, self.path(), text, ranges)
    }

    /// The path and the contents of the conflict copy of `version`. `None` if all its lines are forgotten.
    pub(crate) fn prepare_conflict_copy(
        &self,
        snapshot: &Snapshot<'_>,
        version: &FileText,
        retained_lines: &RetainedLines<'_>,
    ) -> Result<Option<(String, FileText)>> {
        let ranges = self.find_forgotten_ranges(snapshot, &version.text, retained_lines)?;
        let text = remove_ranges(&version.text, &ranges);
        if text.trim().is_empty() {
            return Ok(None);
        }
        let hash =
            Digest::from_parts([&*self.file_store.masker.mask_text(&text).0]).to_i64() as u32;
        let (stem, extension) = self.path().rsplit_once('.').unwrap_or((self.path(), "md"));
        let copy_path = format!("{stem}{CONFLICT_MARKER}{hash:08x}.{extension}");
        let malformed_bytes = version.malformed_bytes.clone().filter(|_| text == version.text);
        Ok(Some((copy_path, FileText { text, malformed_bytes })))
    }

    /// Stores a losing `version` as a conflict copy. The copy has that version's `stamp` and is named
    /// for its text, so it is the same record on every host, and stays deleted once it is deleted.
    pub(crate) fn write_conflict_copy(
        &self,
        tx: &mut Tx<'_>,
        stamp: HlcTimestamp,
        at: Moment,
        version: &FileText,
        retained_lines: &RetainedLines<'_>,
    ) -> Result<()> {
        let Some((path, copy)) = self.prepare_conflict_copy(tx, version, retained_lines)? else {
            return Ok(());
        };
        let masked = self.file_store.masker.mask_text(&copy.text).0;
        let put = records::build_version_put(&self.root.space, &path, &masked, &[], at);
        let change = Change::new(stamp, put);
        let find_relation = |_| VersionRelation::Ordered;
        let result = receive_file(self.file_store, tx, change, Some(&copy.text), &find_relation)?;
        if result.outcome == ApplyOutcome::Changed && copy.malformed_bytes.is_some() {
            Self::from_path(self.file_store, self.root.clone(), &path)?.write_text(tx, &copy)?;
        }
        Ok(())
    }
}

/// The root and the unvalidated path of `content`, if it is the record of an own file.
pub(crate) fn locate_own_file<'c>(
    file_store: &FileStore,
    space: &Space,
    content: &'c Content,
) -> Option<(Root, &'c str)> {
    let has_directory = matches!(space, Space::Shared | Space::Private(_));
    if !has_directory || content.kind() != Kind::File {
        return None;
    }
    let path = content.key.as_deref().filter(|path| !is_external(path))?;
    Some((Root::new(&file_store.directory, space.clone()), path))
}
