//! Loads the pinned records and the first passages of pinned files, which every recall returns.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use trilith_core::store::Snapshot;
use trilith_core::{Hit, HlcTimestamp, Query, RecordId, Result, lock_ignoring_poison};

use super::request::Recall;
use crate::pins::{Pinned, list_served_pins};
use crate::query::build_hit;

/// The total for all pinned files. It exceeds the capacity of a rendered block.
const MAX_PASSAGES: usize = 32;

/// The ids of the first passages of each long pinned file, with the stamp of the file's version.
///
/// An edited passage is stored after the others, so finding the first ones reads the whole file.
#[derive(Default)]
pub(crate) struct FirstPassageCache(Mutex<HashMap<RecordId, (HlcTimestamp, Vec<RecordId>)>>);

impl FirstPassageCache {
    const MAX_FILE_COUNT: usize = 4_096;

    /// The first `limit` passages of the file, in the order of their lines.
    fn read_passages(
        &self,
        snapshot: &Snapshot<'_>,
        file_id: RecordId,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let Some(file) = snapshot.find_record(file_id)? else { return Ok(Vec::new()) };
        let cached = lock_ignoring_poison(&self.0).get(&file_id).cloned();
        if let Some((_, ids)) = cached.filter(|(stamp, _)| *stamp == file.record.stamp) {
            let chunks = ids.into_iter().take(limit).map(|id| snapshot.find_record(id));
            if let Some(chunks) = chunks.collect::<Result<Option<Vec<_>>>>()? {
                return Ok(chunks.into_iter().map(|chunk| build_hit(chunk.record)).collect());
            }
        }
        let chunks = snapshot.list_chunks(file_id, u32::MAX)?;
        let mut passages: Vec<_> =
            chunks.into_iter().map(|chunk| build_hit(chunk.record)).collect();
        passages.sort_by_key(|passage| passage.lines.map(|lines| lines.first));
        if passages.len() > limit {
            let ids = passages.iter().take(MAX_PASSAGES).filter_map(|passage| passage.id);
            let mut cache = lock_ignoring_poison(&self.0);
            if cache.len() >= Self::MAX_FILE_COUNT {
                cache.clear();
            }
            cache.insert(file_id, (file.record.stamp, ids.collect()));
            passages.truncate(limit);
        }
        Ok(passages)
    }
}

/// The hits of every pin that `query` may read.
pub(super) fn load_pinned_hits(
    snapshot: &Snapshot<'_>,
    cache: &FirstPassageCache,
    query: &Query,
    recall: &Recall,
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    let mut file_ids = Vec::new();
    for (space_id, space) in snapshot.list_readable_spaces(&query.scope)? {
        if !recall.includes_space(&space) {
            continue;
        }
        for pinned in list_served_pins(snapshot, &query.scope, space_id, query.now)? {
            match pinned {
                Pinned::Record(hit) => hits.push(*hit),
                Pinned::File(id) => file_ids.push(id),
            }
        }
    }
    // Passages come last, so that one long file does not displace the short facts.
    for file_id in &file_ids {
        let limit = MAX_PASSAGES.div_ceil(file_ids.len());
        hits.extend(cache.read_passages(snapshot, *file_id, limit)?);
    }
    let mut seen_ids = HashSet::default();
    hits.retain(|hit| recall.includes_layer(&hit.layer) && seen_ids.insert(hit.id));
    for hit in &mut hits {
        hit.score = 1.0;
    }
    Ok(hits)
}
