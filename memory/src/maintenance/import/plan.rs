//! Decides what each change of an export does. It only reads, so a dry run is the same code.
//!
//! `Tx::apply_change` compares only ids and stamps, which suits replicas of one store. Two stores that
//! were made independently can give one id to records that they both made, such as the same fact.
//! The other store's tombstone or version then says nothing about the record here, which stays.

use foldhash::{HashMap, HashSet};
use rusqlite::OptionalExtension;
use trilith_core::store::{Snapshot, SpaceId, StoredRecord, Tx};
use trilith_core::{Content, Digest, HlcTimestamp, Kind, Op, Record, RecordId, Result};
use trilith_graph::build_description_erasure;

use super::report::Effect;
use crate::files;

const INDEPENDENT_RECORD_REASON: &str =
    "the exported store has erased an equal record; this store made its own, which stays";

/// What the planner needs of a change, which preparing it consumes.
pub(super) struct ChangeSummary {
    pub(super) id: RecordId,
    pub(super) stamp: HlcTimestamp,
    pub(super) kind: Kind,
    /// The hashes of its contents before and after masking. `None` for a tombstone.
    pub(super) content_hashes: Option<[i64; 2]>,
    pub(super) sources: Vec<RecordId>,
}

pub(super) struct ChangePlan {
    pub(super) effect: Effect,
    pub(super) should_apply: bool,
}

impl ChangePlan {
    fn with_write(effect: Effect) -> Self {
        Self { effect, should_apply: true }
    }

    fn without_write(effect: Effect) -> Self {
        Self { effect, should_apply: false }
    }

    fn with_skip_reason(reason: impl Into<String>) -> Self {
        Self::without_write(Effect::Skipped(reason.into()))
    }
}

/// A row of `import_baselines`.
#[derive(Clone, Copy)]
struct Baseline {
    next_ordinal: u32,
    tick: i64,
}

#[derive(Default)]
pub(super) struct Planner {
    /// In a dry run, what [`record_baselines`] would have stored.
    previewed_baselines: HashMap<SpaceId, Baseline>,
    /// The records that the planned changes erase. A dry run still finds them in the store.
    erased_ids: HashSet<RecordId>,
}

/// Marks every stored record as independent of the store whose salt `tx` is taking on.
pub(super) fn record_baselines(tx: &mut Tx<'_>) -> Result<()> {
    let tick = tx.next_stamp().tick;
    let insert = "INSERT OR REPLACE INTO import_baselines SELECT id, next_ordinal, ? FROM spaces";
    tx.connection().execute(insert, [tick])?;
    Ok(())
}

/// A hash of what distinguishes two versions of one record, or `None` for a tombstone.
pub(super) fn hash_op(op: &Op) -> Option<i64> {
    let Op::Put { content, chunks, .. } = op else { return None };
    Some(hash_content(content, chunks))
}

fn hash_content<'a>(content: &Content, chunks: impl IntoIterator<Item = &'a Content>) -> i64 {
    let mut digest = Digest::from_parts([&content.text]);
    if content.kind().is_replaceable() {
        digest.add_part(serde_json::to_vec(&content.detail).unwrap_or_default());
    }
    let chunk_hashes = chunks.into_iter().map(|chunk| Digest::from_parts([&chunk.text]).to_i64());
    chunk_hashes.fold(digest.to_i64(), i64::wrapping_add)
}

impl Planner {
    pub(super) fn preview_baselines(&mut self, snapshot: &Snapshot<'_>, now: i64) -> Result<()> {
        let stored_tick: i64 =
            snapshot.connection().query_row("SELECT tick FROM store", [], |row| row.get(0))?;
        for (space, _) in snapshot.list_spaces()? {
            let baseline = Baseline {
                next_ordinal: snapshot.load_next_ordinal(space)?,
                tick: now.max(stored_tick),
            };
            self.previewed_baselines.insert(space, baseline);
        }
        Ok(())
    }

    /// Tells the planner that the store now reflects all planned changes.
    pub(super) fn mark_applied(&mut self) {
        self.erased_ids.clear();
    }

    pub(super) fn plan_change(
        &mut self,
        snapshot: &Snapshot<'_>,
        change: &ChangeSummary,
    ) -> Result<ChangePlan> {
        // It keeps words from being stored again, and erases no record.
        if change.kind == Kind::Fingerprint {
            return Ok(ChangePlan::with_write(Effect::Unchanged));
        }
        let local =
            snapshot.find_record(change.id)?.filter(|_| !self.erased_ids.contains(&change.id));
        match (change.content_hashes, local) {
            (None, local) => self.plan_erasure(snapshot, change, local),
            (Some(_), None) => self.plan_new_record(snapshot, change),
            (Some(hashes), Some(local)) => {
                self.plan_other_version(snapshot, change, hashes, &local)
            }
        }
    }

    /// Whether the record `id` was here before this store merged with the export's.
    pub(super) fn is_independent(&self, snapshot: &Snapshot<'_>, id: RecordId) -> Result<bool> {
        let Some(local) = snapshot.find_record(id)? else { return Ok(false) };
        Ok(self.find_baseline(snapshot, &local)?.is_some())
    }

    /// The baseline of `local`'s space, if `local` is older than that.
    fn find_baseline(
        &self,
        snapshot: &Snapshot<'_>,
        local: &StoredRecord,
    ) -> Result<Option<Baseline>> {
        let baseline = match self.previewed_baselines.get(&local.slot.space) {
            Some(baseline) => Some(*baseline),
            None => snapshot
                .connection()
                .prepare_cached("SELECT next_ordinal, tick FROM import_baselines WHERE space = ?")?
                .query_row([local.slot.space.0], |row| {
                    Ok(Baseline { next_ordinal: row.get(0)?, tick: row.get(1)? })
                })
                .optional()?,
        };
        Ok(baseline.filter(|baseline| local.slot.ordinal < baseline.next_ordinal))
    }

    /// Whether `change` was made without knowledge of `local`. Permanent tombstones have tick 0.
    fn is_concurrent(
        &self,
        snapshot: &Snapshot<'_>,
        change: &ChangeSummary,
        local: &StoredRecord,
    ) -> Result<bool> {
        let baseline = self.find_baseline(snapshot, local)?;
        Ok(baseline.is_some_and(|baseline| change.stamp.tick <= baseline.tick))
    }

    fn plan_new_record(
        &self,
        snapshot: &Snapshot<'_>,
        change: &ChangeSummary,
    ) -> Result<ChangePlan> {
        if has_tombstone(snapshot, change.id, change.stamp)? {
            return Ok(ChangePlan::with_skip_reason("the record was erased from this store"));
        }
        if self.has_lost_all_sources(snapshot, &change.sources, change.stamp)? {
            let reason = "the record's sources were erased from this store";
            return Ok(ChangePlan::with_write(Effect::Skipped(reason.into())));
        }
        Ok(ChangePlan::with_write(Effect::Added))
    }

    fn plan_other_version(
        &self,
        snapshot: &Snapshot<'_>,
        change: &ChangeSummary,
        content_hashes: [i64; 2],
        local: &StoredRecord,
    ) -> Result<ChangePlan> {
        let Record { id, stamp, content, .. } = &local.record;
        let chunks = match change.kind {
            Kind::File => snapshot.list_chunks(*id, u32::MAX)?,
            _ => Vec::new(),
        };
        let local_hash = hash_content(content, chunks.iter().map(|chunk| &chunk.record.content));
        let is_equal = content_hashes.contains(&local_hash);
        if !change.kind.is_replaceable() {
            return Ok(ChangePlan::without_write(match is_equal {
                true => Effect::Unchanged,
                false => Effect::Rejected("its id is already stored with other text".into()),
            }));
        }
        let reason_to_keep = if change.stamp <= *stamp {
            Some("this store has a later version of the record")
        } else if self.is_concurrent(snapshot, change, local)? {
            Some("this store made its own version of the record before the two were merged")
        } else if change.kind == Kind::File && files::is_tracked(snapshot, local)? {
            Some("this store indexes its own copy of the file")
        } else {
            None
        };
        Ok(match reason_to_keep {
            Some(_) if is_equal || change.stamp == *stamp => {
                ChangePlan::without_write(Effect::Unchanged)
            }
            Some(reason) => ChangePlan::with_skip_reason(reason),
            None if is_equal => ChangePlan::with_write(Effect::Unchanged),
            None => ChangePlan::with_write(Effect::Changed),
        })
    }

    fn plan_erasure(
        &mut self,
        snapshot: &Snapshot<'_>,
        change: &ChangeSummary,
        local: Option<StoredRecord>,
    ) -> Result<ChangePlan> {
        let covers = |stamp: HlcTimestamp| !change.kind.is_replaceable() || stamp <= change.stamp;
        if let Some(file) = local.as_ref().filter(|local| local.record.content.kind() == Kind::File)
        {
            // A deleted file that facts cite leaves a record without chunks.
            if !covers(file.record.stamp) || snapshot.list_chunks(change.id, 1)?.is_empty() {
                return Ok(ChangePlan::without_write(Effect::Unchanged));
            }
            let path = file.record.content.key.as_deref().unwrap_or_default();
            return Ok(ChangePlan::with_skip_reason(format!(
                "the exported store has deleted {path}, and an import deletes no file"
            )));
        }

        // A later version of a description can have fields that were set before the erasure.
        if let Some(local) = local.as_ref().filter(|local| !covers(local.record.stamp))
            && build_description_erasure(&local.record, change.stamp)?.is_some()
        {
            return Ok(match self.is_concurrent(snapshot, change, local)? {
                true => ChangePlan::with_skip_reason(INDEPENDENT_RECORD_REASON),
                false => ChangePlan::with_write(Effect::Changed),
            });
        }

        let mut erased: Vec<_> =
            local.into_iter().filter(|local| covers(local.record.stamp)).collect();
        let is_newly_erased = self.erased_ids.insert(change.id);
        let keeps_later_version = change.kind.is_replaceable() && erased.is_empty();
        let mut pending_ids = vec![change.id];
        while let Some(source_id) = pending_ids.pop() {
            for derived in snapshot.find_derived_records(source_id)? {
                let Record { id, stamp, content, .. } = &derived.record;
                if (source_id != change.id || covers(*stamp))
                    && self.has_lost_all_sources(snapshot, &content.sources, *stamp)?
                    && self.erased_ids.insert(*id)
                {
                    pending_ids.push(*id);
                    erased.push(derived);
                }
            }
        }

        let mut is_independent = false;
        for record in &erased {
            is_independent |= self.is_concurrent(snapshot, change, record)?;
        }
        if is_newly_erased && (is_independent || keeps_later_version) {
            self.erased_ids.remove(&change.id);
        }
        if is_independent {
            for record in &erased {
                self.erased_ids.remove(&record.record.id);
            }
            return Ok(ChangePlan::with_skip_reason(INDEPENDENT_RECORD_REASON));
        }
        Ok(ChangePlan::with_write(match erased.len() as u64 {
            0 => Effect::Unchanged,
            record_count => Effect::Removed { record_count },
        }))
    }

    fn has_lost_all_sources(
        &self,
        snapshot: &Snapshot<'_>,
        sources: &[RecordId],
        stamp: HlcTimestamp,
    ) -> Result<bool> {
        for source in sources {
            if !self.erased_ids.contains(source) && !has_tombstone(snapshot, *source, stamp)? {
                return Ok(false);
            }
        }
        Ok(!sources.is_empty())
    }
}

/// Whether a tombstone rejects the version of `id` with `stamp`.
fn has_tombstone(snapshot: &Snapshot<'_>, id: RecordId, stamp: HlcTimestamp) -> Result<bool> {
    let tombstone = snapshot.find_erasure(id)?;
    Ok(tombstone
        .is_some_and(|tombstone| !tombstone.op.kind().is_replaceable() || stamp <= tombstone.stamp))
}
