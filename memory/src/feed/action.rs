//! Decides how an item is imported, and under which key.
//!
//! Most kinds of record are immutable, and their tombstones are permanent. So an edited item, or
//! one that was deleted and has returned, gets the first free key among `key~1`, `key~2` and so on.

use trilith_core::store::Snapshot;
use trilith_core::{Content, Kind, Op, Record, RecordId, Result};

use super::items::ImportItem;
use super::{Feed, PendingItem, forgotten, ledger};
use crate::format1;

enum ImportAction {
    Insert,
    /// Overwrite the stored record, whose kind is replaceable.
    Replace,
    /// Write only the ledger row: the store has the record, though not from this source.
    Link,
    SkipForgotten,
    /// The id belongs to a tombstone or to a record with other text. `is_edit` is true if that
    /// record is an earlier version of the item.
    TryNextKey {
        is_edit: bool,
    },
}

impl Feed<'_> {
    /// Imports `item`, and returns its stored content, or `None` if it has been forgotten.
    pub(super) fn import_item(&mut self, mut item: ImportItem) -> Result<Option<Content>> {
        self.adopt_format1_content(&mut item)?;
        let version = item.compute_version();
        let original_key = item.content.key.clone().unwrap_or_default();
        let mut replaces_other_key = false;
        let mut generation = 0;
        loop {
            let id = item.content.id(&item.space);
            if self.ledger.get_version(id) == Some(version) {
                self.ledger.mark_seen(id, version);
                self.counts.unchanged += 1;
                return Ok(Some(item.content));
            }
            generation += 1;
            let build_next_content = |content: &Content| Content {
                key: Some(format!("{original_key}~{generation}")),
                fixed_id: None,
                ..content.clone()
            };
            match self.store.read(|snapshot| self.decide_action(snapshot, id, &mut item))? {
                ImportAction::TryNextKey { is_edit } => {
                    replaces_other_key |= is_edit && self.replaced_ids.insert(id);
                }
                // The key is free again, but the item keeps the key that an earlier pass assigned.
                ImportAction::Insert
                    if !self.is_first()
                        && item.content.kind().is_replaceable()
                        && self
                            .ledger
                            .contains_id(build_next_content(&item.content).id(&item.space)) => {}
                ImportAction::Insert if !replaces_other_key => {
                    self.counts.added += 1;
                    return self.write_item(item, id, version, true).map(Some);
                }
                ImportAction::Insert | ImportAction::Replace => {
                    self.counts.changed += 1;
                    return self.write_item(item, id, version, true).map(Some);
                }
                ImportAction::Link => {
                    self.counts.unchanged += 1;
                    return self.write_item(item, id, version, false).map(Some);
                }
                ImportAction::SkipForgotten => {
                    self.counts.unchanged += 1;
                    return Ok(None);
                }
            }
            item.content = build_next_content(&item.content);
        }
    }

    /// Uses the record that format 1 stored for `item`, if there is one. Replacing that record as
    /// an edit would drop its pin and the facts that cite it.
    fn adopt_format1_content(&self, item: &mut ImportItem) -> Result<()> {
        if let Some(copy) = &item.format1_copy
            && !copy.kind().is_replaceable()
            && let Some(stored) =
                self.store.read(|snapshot| format1::find_stored(snapshot, &item.space, copy))?
        {
            item.content = stored;
        }
        Ok(())
    }

    /// Also gives an undated `item` the time of the stored record `id`.
    fn decide_action(
        &self,
        snapshot: &Snapshot<'_>,
        id: RecordId,
        item: &mut ImportItem,
    ) -> Result<ImportAction> {
        if forgotten::is_forgotten_item(snapshot, item, self.store.clock().timestamp())? {
            return Ok(ImportAction::SkipForgotten);
        }
        let Some(stored) = snapshot.find_record(id)? else {
            return self.decide_for_absent_record(snapshot, id, item);
        };
        if !item.is_dated {
            item.content.at = stored.record.content.at;
        }
        self.decide_for_stored_record(snapshot, &stored.record, item)
    }

    fn decide_for_absent_record(
        &self,
        snapshot: &Snapshot<'_>,
        id: RecordId,
        item: &ImportItem,
    ) -> Result<ImportAction> {
        let is_immutable = !item.content.kind().is_replaceable();
        if is_immutable && (self.ledger.has_seen(id) || snapshot.is_forgotten(id)?) {
            return Ok(ImportAction::TryNextKey { is_edit: false });
        }
        if forgotten::has_forgotten_origin(snapshot, item)?
            || forgotten::extends_forgotten_text(snapshot, id, item)?
        {
            return Ok(ImportAction::SkipForgotten);
        }
        Ok(ImportAction::Insert)
    }

    fn decide_for_stored_record(
        &self,
        snapshot: &Snapshot<'_>,
        stored: &Record,
        item: &ImportItem,
    ) -> Result<ImportAction> {
        if !item.content.kind().is_replaceable() {
            if stored.content.text == item.content.text {
                return Ok(ImportAction::Link);
            }
            return Ok(ImportAction::TryNextKey { is_edit: true });
        }
        if stored.content == item.content && item.chunks.is_empty() {
            return Ok(ImportAction::Link);
        }
        // Two sources can use one key for different entries, whereas a later dump describes the
        // same entities. A value that a host wrote is never replaced.
        let is_from_this_source = self.ledger.contains_id(stored.id);
        let is_other_sources_entry = stored.content.kind() == Kind::Entry && !is_from_this_source;
        if is_other_sources_entry || !ledger::is_unmodified(snapshot, stored)? {
            return Ok(ImportAction::TryNextKey { is_edit: is_from_this_source });
        }
        Ok(ImportAction::Replace)
    }

    /// Queues the ledger row of `item`, and its record too if `needs_record`.
    fn write_item(
        &mut self,
        item: ImportItem,
        id: RecordId,
        version: i64,
        needs_record: bool,
    ) -> Result<Content> {
        let ImportItem { space, content, chunks, masked_count, .. } = item;
        self.ledger.mark_seen(id, version);
        if needs_record {
            self.counts.masked += masked_count as u64;
        }
        if self.dry_run {
            return Ok(content);
        }
        let text_bytes = chunks.iter().chain([&content]).map(|part| part.text.len()).sum();
        let change = if needs_record {
            Some(self.writer.prepare_change(Op::Put { space, content: content.clone(), chunks })?)
        } else {
            None
        };
        self.enqueue_item(PendingItem { id, version, change }, text_bytes)?;
        Ok(content)
    }
}
