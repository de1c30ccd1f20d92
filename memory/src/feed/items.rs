//! Sanitizes the items of a feed before they are compared with the ledger.

use trilith_core::{Content, Digest, Op, RecordId, Result, Space};

use super::{Feed, FeedStats};
use crate::{format1, pins};

/// A sanitized item, as it would be stored.
pub(super) struct ImportItem {
    pub(super) space: Space,
    pub(super) content: Content,
    /// `content` as format 1 stored it, if that differs.
    pub(super) format1_copy: Option<Content>,
    pub(super) chunks: Vec<Content>,
    pub(super) masked_count: usize,
    /// If false, `content.at` is only the time of this pass, and a different time is not an edit.
    pub(super) is_dated: bool,
    /// The message that this item answers.
    pub(super) question_id: Option<RecordId>,
}

impl ImportItem {
    /// The hash that the ledger stores. Its inputs must not change.
    pub(super) fn compute_version(&self) -> i64 {
        let Content { text, at, detail, .. } = &self.content;
        let chunks: Vec<_> = self.chunks.iter().map(|chunk| (&chunk.key, &chunk.detail)).collect();
        let json = serde_json::to_vec(&(text, self.is_dated.then_some(at), detail, chunks));
        Digest::from_parts(json).to_i64()
    }
}

impl Feed<'_> {
    /// Imports `content`, and returns it as stored, or `None` if it has been forgotten.
    pub(crate) fn put_content(
        &mut self,
        space: &Space,
        content: Content,
        is_dated: bool,
    ) -> Result<Option<Content>> {
        let raw_text = content.text.clone();
        self.put_op(Op::put(space.clone(), content), raw_text, 0, is_dated, None)
    }

    /// `raw_text` is the source's text. `masked_count` secrets have been masked in `op` already.
    /// `question_id` is the message that `op` answers.
    pub(crate) fn put_op(
        &mut self,
        op: Op,
        raw_text: String,
        masked_count: usize,
        is_dated: bool,
        question_id: Option<RecordId>,
    ) -> Result<Option<Content>> {
        let change = self.writer.sanitize_change(op)?;
        let masked_count = masked_count + change.masked_count;
        let Op::Put { space, content, chunks } = change.into_op() else { return Ok(None) };
        let format1_copy = format1::build_copy(&content, raw_text);
        self.import_item(ImportItem {
            space,
            content,
            format1_copy,
            chunks,
            masked_count,
            is_dated,
            question_id,
        })
    }

    /// Imports a secondary record of an item, such as its pin. `before_item` is `self.counts` from
    /// before the item's main record. If only the secondary record is new, the item counts as changed.
    pub(crate) fn put_secondary_record(
        &mut self,
        space: &Space,
        content: Content,
        before_item: FeedStats,
    ) -> Result<()> {
        let mut counts = self.counts;
        self.put_content(space, content, false)?;
        if self.counts.added > counts.added && counts.unchanged > before_item.unchanged {
            counts.changed += 1;
            counts.unchanged = before_item.unchanged;
        }
        self.counts = counts;
        Ok(())
    }

    /// Marks the entry `id`, and its pin, as seen in this pass.
    pub(crate) fn keep_stored_entry(&mut self, space: &Space, id: RecordId) {
        for id in [id, pins::compute_pin_id(space, id)] {
            if let Some(version) = self.ledger.get_version(id) {
                self.ledger.mark_seen(id, version);
            }
        }
    }

    /// Whether this or an earlier pass over the source has imported the record `id`.
    pub(crate) fn has_imported(&self, id: RecordId) -> bool {
        self.ledger.contains_id(id)
    }

    /// Whether this pass is not a dry run, and has seen no item yet.
    pub(crate) fn is_first_write(&self) -> bool {
        !self.dry_run && !self.ledger.has_seen_any()
    }
}
