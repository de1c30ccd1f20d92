//! What an erasure covers: the selected records, and all that would be left without a source.
//!
//! Invariant: planning only reads, so a dry run is the same code.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use trilith_core::store::Snapshot;
use trilith_core::{Kind, Op, Record, RecordId, Result, Space};

use super::{EraseReason, Forgotten, graph};
use crate::erasure_journal::TombstoneTarget;
use crate::files::{self, FileStore};
use crate::jobs::SinkRoutes;
use crate::{message_fingerprint, pins};

/// Everything that one erasure changes.
pub(crate) struct ErasePlan<'a> {
    pub(super) file_store: &'a FileStore,
    pub(super) reason: EraseReason,
    pub(super) erased_ids: HashSet<RecordId>,
    pub(super) counts: BTreeMap<Kind, u64>,
    /// The number of lines that are removed from files that remain.
    pub(super) line_count: u64,
    /// Each affected space with its new tombstones. There can be millions.
    pub(super) targets: BTreeMap<Space, Vec<TombstoneTarget>>,
    /// Records to write in the erasure's first transaction.
    pub(super) replacements: Vec<Op>,
    /// Names the records that remain, although the caller may have meant them too.
    pub(super) external_copies: Vec<String>,
    /// The files to delete, and the passages to remove from their files.
    pub(super) files: Vec<Record>,
    /// The words that select which notes of a passage are erased, if not all are.
    pub(crate) selector_text: Option<String>,
    /// The private space whose whole directory is deleted.
    pub(super) directory_space: Option<Space>,
}

impl<'a> ErasePlan<'a> {
    pub(super) fn new(file_store: &'a FileStore, reason: EraseReason) -> Self {
        Self {
            file_store,
            reason,
            erased_ids: HashSet::default(),
            counts: BTreeMap::new(),
            line_count: 0,
            targets: BTreeMap::new(),
            replacements: Vec::new(),
            external_copies: Vec::new(),
            files: Vec::new(),
            selector_text: None,
            directory_space: None,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.directory_space.is_none()
    }

    /// Adds `record`, and every record that would be left without a source.
    pub(crate) fn add_record(&mut self, snapshot: &Snapshot<'_>, record: Record) -> Result<()> {
        if self.erased_ids.contains(&record.id) {
            return Ok(());
        }
        if self.erases_lines(record.content.kind()) {
            self.files.push(record.clone());
        }
        let mut unvisited = vec![record];
        while let Some(record) = unvisited.pop() {
            if !self.erased_ids.insert(record.id) {
                continue;
            }
            for derived_id in snapshot.find_derived_ids(record.id)? {
                unvisited.extend(self.find_orphan(snapshot, derived_id)?);
            }
            self.add_tombstones(record);
        }
        Ok(())
    }

    /// Whether `files::erase_files` handles records of `kind`, and writes a tombstone for each line.
    fn erases_lines(&self, kind: Kind) -> bool {
        matches!(kind, Kind::File | Kind::Chunk) && self.reason != EraseReason::Remove
    }

    /// The record with this id, if it is not yet in the plan and none of its sources survives.
    fn find_orphan(&self, snapshot: &Snapshot<'_>, id: RecordId) -> Result<Option<Record>> {
        if self.erased_ids.contains(&id) {
            return Ok(None);
        }
        let Some(derived) = snapshot.find_record(id)? else { return Ok(None) };
        for source in &derived.record.content.sources {
            if self.erased_ids.contains(source) {
                continue;
            }
            // A source with neither a record nor a tombstone here is on another host.
            if snapshot.find_record(*source)?.is_some()
                || (snapshot.find_erasure(*source)?.is_none()
                    && (self.file_store.sync.is_space_synced)(snapshot, &derived.record.space)?)
            {
                return Ok(None);
            }
        }
        Ok(Some(derived.record))
    }

    fn add_tombstones(&mut self, Record { id, space, content, .. }: Record) {
        let kind = content.kind();
        *self.counts.entry(kind).or_default() += 1;
        let content_id = content
            .compute_content_fingerprint(&space)
            .filter(|_| self.reason != EraseReason::Remove);
        let has_fingerprint = kind == Kind::Message && self.reason == EraseReason::Forget;
        let fingerprint =
            has_fingerprint.then(|| message_fingerprint::compute_fingerprint(&space, &content));

        // A file's tombstone covers its passages.
        let needs_tombstone = !self.erases_lines(kind) && kind != Kind::Chunk;
        let targets = self.targets.entry(space).or_default();
        if needs_tombstone {
            targets.extend(fingerprint.map(|id| (Kind::Fingerprint, id)));
            targets.extend(content_id.map(|content_id| (Kind::CONTENT_FINGERPRINT, content_id)));
            targets.push((kind, id));
        }
    }

    /// Adds what follows from the whole selection.
    pub(super) fn complete_selection(&mut self, snapshot: &Snapshot<'_>) -> Result<()> {
        graph::complete_plan(self, snapshot)?;
        for (space, targets) in &mut self.targets {
            if targets.iter().any(|(kind, _)| *kind == Kind::Fingerprint) {
                targets.push((Kind::Fingerprint, message_fingerprint::compute_marker(space)));
            }
            // Hashes come first, in id order, which inserts fastest. Records keep their order.
            let (mut sorted_targets, record_targets): (Vec<TombstoneTarget>, Vec<TombstoneTarget>) =
                targets.drain(..).partition(|(_, id)| !self.erased_ids.contains(id));
            sorted_targets.sort_unstable_by_key(|(_, id)| u128::from_be_bytes(id.to_bytes()));
            sorted_targets.extend(record_targets);
            *targets = sorted_targets;

            let Some(space_id) = snapshot.find_space_id(space)? else { continue };
            for pinned_id in pins::list_pin_targets(snapshot, space_id)? {
                if self.erased_ids.contains(&pinned_id) {
                    targets.push((Kind::Pin, pins::compute_pin_id(space, pinned_id)));
                }
            }
        }
        Ok(())
    }

    pub(super) fn build_report(
        &self,
        snapshot: &Snapshot<'_>,
        routes: &SinkRoutes,
    ) -> Result<Forgotten> {
        Ok(Forgotten {
            records: self.counts.clone(),
            lines: self.line_count,
            unreachable: self.list_unreachable_copies(snapshot, routes)?,
            ..Forgotten::default()
        })
    }

    fn list_unreachable_copies(
        &self,
        snapshot: &Snapshot<'_>,
        routes: &SinkRoutes,
    ) -> Result<Vec<String>> {
        let sinks = self.targets.keys().flat_map(|space| routes.iter_sink_names(space));
        let mut copies: BTreeSet<_> = sinks.map(|name| format!("the sink `{name}`")).collect();
        copies.extend(self.external_copies.iter().cloned());
        let mut paths = Vec::new();
        paths.extend(
            self.directory_space
                .iter()
                .filter_map(|space| files::resolve_linked_directory(self.file_store, space)),
        );
        for record in &self.files {
            paths.extend(files::find_mounted_path(snapshot, record)?);
            if self.directory_space.is_none() {
                paths.extend(files::list_editor_backups(self.file_store, record));
            }
        }
        copies.extend(paths.iter().map(|path| path.display().to_string()));
        Ok(copies.into_iter().collect())
    }
}
