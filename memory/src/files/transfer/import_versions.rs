//! The two versions of a file that an import compares, and the write that replaces the local one.

use foldhash::HashMap;
use trilith_core::store::Tx;
use trilith_core::{Change, Content, Error, Op, Result, limits};

use super::own_file::{FileText, OwnFile};
use crate::files::FileStore;
use crate::files::erasure::forget;
use crate::files::index::records;
use crate::files::text::source_text::{RetainedLines, collect_retained_lines};
use crate::io::disk;

/// The export's version of a file and this store's.
pub(crate) struct Versions<'a> {
    pub(crate) file: OwnFile<'a>,
    pub(crate) change: &'a Change,
    pub(crate) content: &'a Content,
    pub(crate) imported: &'a FileText,
    /// `None` if the file is missing or blank.
    pub(crate) local: Option<FileText>,
    /// Whether the local file was created before the two stores were first merged.
    pub(crate) is_independent: bool,
}

impl<'a> Versions<'a> {
    pub(crate) fn load_local(
        file_store: &'a FileStore,
        change: &'a Change,
        imported: &'a FileText,
        is_independent: bool,
    ) -> Result<Self> {
        limits::FILE.check_size(imported.as_bytes().len())?;
        let build_kind_error =
            || Error::invalid("change", change.op.id(), "it does not store a file");
        let Op::Put { space, content, .. } = &change.op else { return Err(build_kind_error()) };
        let file =
            OwnFile::from_content(file_store, space, content)?.ok_or_else(build_kind_error)?;
        if content.key.as_deref() != Some(file.path()) {
            return Err(Error::invalid("path", file.path(), "it is not in its normal form"));
        }
        let local =
            file.read_text()?.filter(|local| !local.text.trim().is_empty() || local == imported);
        Ok(Self { file, change, content, imported, local, is_independent })
    }

    /// The local lines that the export has too or, if the local file is independent, all of them.
    pub(crate) fn list_common_lines(&self) -> RetainedLines<'_> {
        let local_text = self.local.as_ref().map_or("", |local| &local.text);
        let local_lines = collect_retained_lines(local_text);
        if self.is_independent {
            return local_lines;
        }
        &local_lines & &collect_retained_lines(&self.imported.text)
    }

    /// Stores the export's version with its stamp. The chunks are made again from the text, since
    /// another release may have split or masked it differently, and keep only their dates.
    pub(crate) fn apply_change(&self, tx: &mut Tx<'_>) -> Result<()> {
        let file_store = self.file.file_store;
        let Change { stamp, op, .. } = self.change;
        let text = disk::normalize_line_endings(&self.imported.text);
        let masked_text = file_store.masker.mask_text(&text).0;
        let mut version = records::build_version_put(
            op.space(),
            self.file.path(),
            &masked_text,
            &[],
            self.content.at,
        );
        if let (Op::Put { chunks: exported_chunks, .. }, Op::Put { chunks, .. }) =
            (op, &mut version)
        {
            let dates: HashMap<_, _> =
                exported_chunks.iter().map(|chunk| (&chunk.key, chunk.at)).collect();
            for chunk in chunks {
                chunk.at = dates.get(&chunk.key).copied().unwrap_or(chunk.at);
            }
        }
        file_store.writer.prepare_replicated(Change::new(*stamp, version))?.apply_to(tx).map(drop)
    }

    /// Writes the export's version, and keeps `loser`, the local one, as a conflict copy.
    pub(crate) fn write_file(
        &self,
        tx: &mut Tx<'_>,
        is_restore: bool,
        loser: Option<FileText>,
        retained_lines: &RetainedLines<'_>,
    ) -> Result<()> {
        if let Some(stored) = tx.find_record(self.change.op.id())? {
            let (stamp, at) = (stored.record.stamp, stored.record.content.at);
            match loser {
                Some(loser) => {
                    self.file.write_conflict_copy(tx, stamp, at, &loser, retained_lines)?
                }
                // The index has the only copy of a version whose file was lost.
                None if stamp != self.change.stamp => {
                    let text = forget::load_indexed_text(self.file.file_store, tx, &stored.record)?;
                    if !has_all_lines(&self.imported.text, &text) {
                        let indexed = FileText::new(text);
                        self.file.write_conflict_copy(tx, stamp, at, &indexed, retained_lines)?;
                    }
                }
                None => {}
            }
        }
        if !is_restore {
            self.apply_change(tx)?;
        }
        self.file.write_text(tx, self.imported)?;
        self.file.update_index(tx)?;
        self.file.remove_forgotten_lines(tx, retained_lines)
    }
}

/// Whether `text` has every non-blank line of `other`, in the same order.
pub(crate) fn has_all_lines(text: &str, other: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let mut expected_lines = other.lines().map(str::trim).filter(|line| !line.is_empty());
    expected_lines.all(|expected| lines.any(|line| line == expected))
}
