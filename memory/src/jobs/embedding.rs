//! Embedding as an outbox job.
//!
//! The store records its active model, so a process without an embedder still enqueues the jobs.
//! Any process that has the model runs them.

use std::ops::Range;
use std::sync::Arc;

use trilith_core::keyword::KeywordIndex;
use trilith_core::store::{Delta, Projection, Snapshot, SpaceId, Store, Tx};
use trilith_core::{Embedder, Fault, Job, Result};
use trilith_outbox::{Handler, JobOutcome, SqliteOutbox};
use trilith_vector::{Encoder, Model, embed_records};

use super::check_no_pending_erasure;

/// Enough records to batch texts of similar length, and at most a few seconds of work.
const RECORDS_PER_JOB: u32 = 256;

/// The handler of embedding jobs: an embedder, and its model in the store.
#[derive(Clone)]
pub(crate) struct Embedding {
    store: Arc<Store>,
    handler_name: String,
    pub(crate) encoder: Arc<Encoder>,
    pub(crate) model: Model,
}

impl Embedding {
    /// Activates the model of `embedder`. If it was not active, enqueues every record.
    pub(crate) fn activate_model(store: &Arc<Store>, embedder: Arc<dyn Embedder>) -> Result<Self> {
        let model = match store.read(Model::load_active)? {
            Some(active) if active.matches_embedder(&*embedder) => active,
            _ => store.write(|tx| switch_model(tx, &*embedder))?,
        };
        Ok(Self {
            store: Arc::clone(store),
            handler_name: model.handler_name(),
            encoder: Encoder::new(embedder).into(),
            model,
        })
    }
}

fn switch_model(tx: &Tx<'_>, embedder: &dyn Embedder) -> Result<Model> {
    match Model::load_active(tx)? {
        // Another process has activated the model since the caller's read.
        Some(active) if active.matches_embedder(embedder) => return Ok(active),
        Some(active) => SqliteOutbox::cancel_jobs(tx, &active.handler_name())?,
        None => {}
    }
    let model = Model::activate_embedder(tx, embedder)?;
    enqueue_all_records(tx)?;
    Ok(model)
}

/// Enqueues every record. A job skips the records that already have a vector.
pub(crate) fn enqueue_all_records(tx: &Tx<'_>) -> Result<()> {
    let Some(model) = Model::load_active(tx)? else { return Ok(()) };
    for (space, _) in tx.list_spaces()? {
        enqueue_ordinals(tx, &model, space, 0..tx.load_next_ordinal(space)?)?;
    }
    Ok(())
}

/// Counts the searchable records that have no vector of `model`.
pub(crate) fn count_unembedded_records(
    keywords: &KeywordIndex,
    snapshot: &Snapshot<'_>,
    model: &Model,
) -> Result<u64> {
    let mut searchable_count = 0;
    for (space, _) in snapshot.list_spaces()? {
        searchable_count +=
            u64::from(keywords.load_doc_values_index(snapshot, space)?.record_count());
    }
    Ok(searchable_count.saturating_sub(model.count_embedded(snapshot)?))
}

/// Whether some records have no vector although no embedding job remains.
pub(crate) fn has_missing_jobs(keywords: &KeywordIndex, snapshot: &Snapshot<'_>) -> Result<bool> {
    let Some(model) = Model::load_active(snapshot)? else { return Ok(false) };
    Ok(!SqliteOutbox::has_jobs(snapshot, &model.handler_name())?
        && count_unembedded_records(keywords, snapshot, &model)? > 0)
}

fn enqueue_ordinals(
    tx: &Tx<'_>,
    model: &Model,
    space: SpaceId,
    ordinals: Range<u32>,
) -> Result<()> {
    for start in ordinals.clone().step_by(RECORDS_PER_JOB as usize) {
        let end = ordinals.end.min(start.saturating_add(RECORDS_PER_JOB));
        let job = Job { handler: model.handler_name(), space, ordinals: start..end };
        trilith_outbox::enqueue_job(tx, &job)?;
    }
    Ok(())
}

impl Handler for Embedding {
    fn name(&self) -> &str {
        &self.handler_name
    }

    fn run_job(&self, job: &Job) -> Result<JobOutcome, Fault> {
        let before_request = || check_no_pending_erasure(&self.store);
        let failures = embed_records(&self.store, &self.encoder, &self.model, job, before_request)?;
        Ok(match failures {
            None => JobOutcome::Skipped,
            Some(failures) if failures.is_empty() => JobOutcome::Completed,
            Some(failures) => JobOutcome::RecordsFailed(failures),
        })
    }

    fn can_split_jobs(&self) -> bool {
        true
    }
}

/// Enqueues new records for embedding, in the transaction that stores them.
pub(crate) struct EmbeddingJobs;

impl Projection for EmbeddingJobs {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        let Some(model) = Model::load_active(tx)? else { return Ok(()) };
        for added in delta.added.chunk_by(|left, right| left.slot.space == right.slot.space) {
            let searchable = added.iter().filter(|stored| stored.record.content.is_searchable());
            let mut slots = searchable.map(|stored| stored.slot);
            if let Some(first) = slots.next() {
                let last = slots.next_back().unwrap_or(first);
                enqueue_ordinals(tx, &model, first.space, first.ordinal..last.ordinal + 1)?;
            }
        }
        Ok(())
    }
}
