//! ZeroClaw's `recall`, as a Trilith search whose hits are converted to rows.

use anyhow::Result;
use trilith::record::Detail;
use trilith::{Hit, Kind, Layer, Recall, When};
use zeroclaw_api::memory_traits::{
    ExportFilter, MemoryCategory, MemoryEntry, is_recent_recall_query,
};

use crate::scoped_store::ScopedStore;

/// The factor by which a search is widened if the session filter leaves too few rows.
const LIMIT_GROWTH_FACTOR: usize = 8;

/// The arguments of a recall.
#[derive(Clone)]
pub(crate) struct SearchRequest {
    query: String,
    pub(crate) limit: usize,
    filter: ExportFilter,
}

impl SearchRequest {
    pub(crate) fn new(
        query: &str,
        limit: usize,
        session_id: Option<&str>,
        since: Option<&str>,
        until: Option<&str>,
    ) -> Self {
        let filter = ExportFilter {
            session_id: session_id.map(String::from),
            since: since.map(String::from),
            until: until.map(String::from),
            ..ExportFilter::default()
        };
        Self { query: query.into(), limit, filter }
    }

    fn to_recall(&self) -> Result<Recall> {
        let layers = [Layer::Private, Layer::Shared, Layer::Graph];
        let mut recall = Recall::new(&self.query).limit(self.limit).layers(layers);
        recall.since = self.filter.since.as_deref().map(str::parse::<When>).transpose()?;
        recall.until = self.filter.until.as_deref().map(str::parse::<When>).transpose()?;
        Ok(recall)
    }

    /// As in ZeroClaw, a core or daily row without a session matches every session.
    fn matches_session(&self, row: &MemoryEntry) -> bool {
        match (&self.filter.session_id, &row.session_id) {
            (None, _) => true,
            (Some(requested), Some(actual)) => requested == actual,
            (Some(_), None) => matches!(row.category, MemoryCategory::Core | MemoryCategory::Daily),
        }
    }
}

pub(crate) fn search_entries(
    store: &ScopedStore,
    request: &SearchRequest,
    includes_team_memory: bool,
) -> Result<Vec<MemoryEntry>> {
    if is_recent_recall_query(&request.query) {
        let mut rows = store.list_entries(&request.filter)?;
        rows.truncate(request.limit);
        return Ok(rows);
    }
    let mut recall = request.to_recall()?;
    loop {
        let context = if includes_team_memory {
            store.handle.recall(recall.clone())?
        } else {
            store.open_entries()?.search(recall.clone())?
        };
        let is_exhausted = context.hits.len() < recall.limit;
        let mut rows = Vec::new();
        for hit in context.hits {
            rows.extend(convert_hit(store, hit)?.filter(|row| request.matches_session(row)));
        }
        if is_exhausted || rows.len() >= request.limit {
            rows.truncate(request.limit);
            return Ok(rows);
        }
        recall.limit = recall.limit.saturating_mul(LIMIT_GROWTH_FACTOR);
    }
}

fn convert_hit(store: &ScopedStore, hit: Hit) -> Result<Option<MemoryEntry>> {
    let Some(id) = hit.id else { return Ok(None) };
    let Some(mut record) = store.handle.get(id)? else { return Ok(None) };
    if record.content.kind() != Kind::Entry {
        // A passage, an episode or a fact becomes a read-only core row.
        let origin = hit.path.or(hit.author).unwrap_or_default();
        record.content.key = Some(format!("{}:{origin}", hit.layer));
        record.content.text = hit.text;
        record.content.detail =
            Detail::Entry { category: None, attributes: Default::default(), retired: false };
    }
    let score = Some(scale_score(hit.score));
    Ok(store.convert_record(record).map(|row| MemoryEntry { score, ..row }))
}

/// Maps 0..=1 to 0.3..=0.84. ZeroClaw drops a row that scores under 0.4. Over 0.85 it treats two
/// rows as duplicates and supersedes the older, which relevance alone must never cause.
fn scale_score(score: f32) -> f64 {
    0.3 + 0.54 * f64::from(score)
}
