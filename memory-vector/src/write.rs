//! Embedding records and storing their vectors.
//!
//! The embedder runs outside any transaction, so a record can be erased in the meantime.
//!
//! Invariant: a text is sent, and a vector is inserted, only if its record still exists.

use trilith_core::store::{Snapshot, SpaceId, Store, StoredRecord, Tx};
use trilith_core::{Fault, Job, Result};

use crate::batching::{Input, embed_in_batches, measure_baseline};
use crate::encoder::{Encoder, RecordVectors};
use crate::model::Model;
use crate::quantized::quantize_vector;
use crate::rows::{CodeUpdates, SpaceState};

/// A space gets its first centroid at this size, and a new one each time that it grows fourfold.
const MIN_CENTROID_COUNT: u32 = 256;
/// From this size on the centroid is stable, and recomputing the codes would delay other writers.
const FINAL_CENTROID_COUNT: u32 = 65_536;

/// Embeds those of a job's records that still exist and have no vector yet.
///
/// Returns the ordinal and error of each record that the embedder fails on while it embeds other
/// texts, or `None` if no record needs a vector.
///
/// # Errors
///
/// A transient fault if the embedder is unavailable, or if `before_request` fails, which is called
/// before each request that holds a record's text. The vectors computed until then are stored.
pub fn embed_records(
    store: &Store,
    encoder: &Encoder,
    model: &Model,
    job: &Job,
    before_request: impl Fn() -> Result<(), Fault>,
) -> Result<Option<Vec<(u32, Fault)>>, Fault> {
    let (records, stored_baseline) = store.read(|snapshot| {
        Ok((list_unembedded_records(snapshot, model, job)?, model.load_baseline(snapshot)?))
    })?;
    if records.is_empty() {
        return Ok(None);
    }
    let new_baseline = match stored_baseline {
        Some(_) => None,
        None => Some(measure_baseline(encoder)?),
    };
    let texts: Vec<_> = records
        .iter()
        .map(|stored| (stored.slot.ordinal, stored.record.content.searchable_text()))
        .collect();
    let trimmed_texts = texts.iter().map(|(ordinal, text)| (*ordinal, text.trim()));
    let results = embed_in_batches(encoder, trimmed_texts, |batch| {
        before_request()?;
        Ok(store.read(|snapshot| remove_erased_inputs(snapshot, job.space, batch))?)
    });
    store.write(|tx| {
        if let Some(baseline) = new_baseline {
            model.set_baseline(tx, baseline)?;
        }
        let vectors = results.vectors.iter().map(|(ordinal, vectors)| (*ordinal, &**vectors));
        insert_vectors(tx, model, job.space, vectors)
    })?;
    match results.outage {
        Some(fault) => Err(fault),
        None => Ok(Some(results.failures.into_iter().collect())),
    }
}

fn list_unembedded_records(
    snapshot: &Snapshot<'_>,
    model: &Model,
    job: &Job,
) -> Result<Vec<StoredRecord>> {
    let query = "SELECT 1 FROM vectors WHERE key = ?";
    let mut statement = snapshot.connection().prepare_cached(query)?;
    let mut records = Vec::new();
    for stored in snapshot.scan_records(job.space, job.ordinals.clone(), None, usize::MAX)? {
        if stored.record.content.is_searchable()
            && !statement.exists([model.vector_key(stored.slot)])?
        {
            records.push(stored);
        }
    }
    Ok(records)
}

fn remove_erased_inputs(
    snapshot: &Snapshot<'_>,
    space: SpaceId,
    batch: &mut Vec<Input<'_>>,
) -> Result<()> {
    let query = "SELECT 1 FROM records WHERE slot = ?";
    let mut statement = snapshot.connection().prepare_cached(query)?;
    for (_, ordinals) in batch.iter_mut() {
        for ordinal in std::mem::take(ordinals) {
            if statement.exists([space.slot(ordinal).key()])? {
                ordinals.push(ordinal);
            }
        }
    }
    batch.retain(|(_, ordinals)| !ordinals.is_empty());
    Ok(())
}

/// Stores the vectors and codes of `records`, which must be in ascending order of ordinals.
pub(crate) fn insert_vectors<'a>(
    tx: &Tx<'_>,
    model: &Model,
    space: SpaceId,
    records: impl Iterator<Item = (u32, &'a RecordVectors)>,
) -> Result<()> {
    if !model.is_stored(tx)? {
        return Ok(());
    }
    let mut insert_vector = tx
        .connection()
        .prepare_cached("INSERT OR IGNORE INTO vectors SELECT ?, ? FROM records WHERE slot = ?")?;
    let mut insert_words =
        tx.connection().prepare_cached("INSERT OR REPLACE INTO word_codes VALUES (?, ?)")?;
    let mut state = SpaceState::load_state(tx, model, space)?;
    let mut code_updates = CodeUpdates::new();
    for (ordinal, RecordVectors { unit_vector, word_codes }) in records {
        let slot = space.slot(ordinal);
        let key = model.vector_key(slot);
        let quantized = quantize_vector(unit_vector);
        if insert_vector.execute((key, &quantized, slot.key()))? == 0 {
            continue;
        }
        if !word_codes.is_empty() {
            insert_words.execute((key, word_codes))?;
        }
        code_updates.push((ordinal, Some(state.compute_code(&quantized))));
        state.vector_count += 1;
    }
    if needs_new_centroid(&state) {
        state.recompute_centroid(tx, model, space)?;
        code_updates = state.compute_codes(tx, model, space)?;
    }
    model.code_column().write_values(tx, space, &code_updates)?;
    state.save_state(tx, model, space)
}

fn needs_new_centroid(state: &SpaceState) -> bool {
    state.centroid_count < FINAL_CENTROID_COUNT
        && state.vector_count >= MIN_CENTROID_COUNT.max(4 * state.centroid_count)
}
