//! Logging episodes, and listing them by time or by the entities that they mention.

use serde::{Deserialize, Serialize};
use trilith_core::store::{ApplyOutcome, Slot, Snapshot};
use trilith_core::text::QueryTerms;
use trilith_core::{Content, Detail, EntityQuery, Error, Kind, Op, Record, Result, When};
use trilith_graph::contains_name;

use super::Graph;
use crate::api::Handle;
use crate::write::Receipt;

/// An event, described in free text. A string converts into an episode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Episode {
    /// The description of the event.
    pub text: String,
    /// The time of the event. By default, now.
    #[serde(default)]
    pub at: Option<When>,
    /// An idempotency key, unique within the group.
    #[serde(default)]
    pub key: Option<String>,
}

impl Episode {
    /// An episode at the current time.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), at: None, key: None }
    }

    /// Sets the time of the event.
    #[must_use]
    pub fn at(self, at: impl Into<When>) -> Self {
        Self { at: Some(at.into()), ..self }
    }

    /// Sets the idempotency key, which makes a retry safe.
    #[must_use]
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }
}

impl<T: Into<String>> From<T> for Episode {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

impl Graph<'_> {
    /// Logs an episode. Recall finds it as soon as this returns.
    ///
    /// # Errors
    ///
    /// [`Error::Denied`], [`Error::TooLarge`], or [`Error::KeyReused`].
    pub fn log(&self, episode: impl Into<Episode>) -> Result<Receipt> {
        let writer = &self.handle.engine.writer;
        let content = self.build_episode_content(episode.into())?;
        let key = content.key.clone();
        let change = writer.prepare_change(Op::put(self.space.clone(), content))?;
        let masked = change.masked_count;
        let applied = writer.commit_changes(|tx| change.apply_to(tx))?;
        match applied.outcome {
            ApplyOutcome::Changed | ApplyOutcome::Unchanged => {
                Ok(Receipt { id: applied.id, masked })
            }
            ApplyOutcome::Conflict => Err(Error::KeyReused { key: key.unwrap_or_default() }),
            ApplyOutcome::Forgotten => Err(Error::Forgotten { id: applied.id }),
        }
    }

    pub(crate) fn build_episode_content(&self, episode: Episode) -> Result<Content> {
        let Handle { engine, scope } = self.handle;
        scope.check_write(&self.space)?;
        let at = engine.store.clock().resolve_or_now(episode.at);
        let mut content = Content::new(Detail::Episode, episode.text, at);
        content.key = episode.key;
        content.author = Some(scope.agent().to_string());
        content.person = scope.speaker();
        Ok(content)
    }

    /// The last `limit` episodes up to now in the space that this graph writes, oldest first.
    pub fn latest_episodes(&self, limit: usize) -> Result<Vec<Record>> {
        let Handle { engine, scope } = self.handle;
        let now = engine.store.clock().timestamp().as_microsecond();
        engine.store.read(|snapshot| {
            let space_id =
                snapshot.find_space_id(&self.space)?.filter(|_| scope.can_read(&self.space));
            let Some(space_id) = space_id else { return Ok(Vec::new()) };
            let doc_values_index =
                engine.keyword_index.load_doc_values_index(snapshot, space_id)?;
            let mut episodes = Vec::new();
            for (ordinal, doc_values) in doc_values_index.iter_doc_values() {
                if doc_values.kind == Kind::Episode && doc_values.at <= now {
                    episodes.push((doc_values.at, ordinal));
                }
            }
            episodes.sort_unstable();
            let mut records = Vec::new();
            for (_, ordinal) in &episodes[episodes.len().saturating_sub(limit)..] {
                records.extend(snapshot.load_record(space_id.slot(*ordinal))?);
            }
            Ok(records)
        })
    }

    /// The newest `limit` readable episodes that mention `entity`, by its name or by an alias.
    pub fn episodes(&self, entity: &str, limit: usize) -> Result<Vec<Record>> {
        let names = match self.entities(&EntityQuery::named(entity))?.into_iter().next() {
            Some(known) => [known.aliases, vec![known.profile.name]].concat(),
            None => vec![entity.into()],
        };
        let mentions_entity =
            |record: &Record| names.iter().any(|name| contains_name(&record.content.text, name));
        self.handle.engine.store.read(|snapshot| {
            let mut records = Vec::new();
            for (_, slot) in self.find_episode_candidates(snapshot, &names)?.into_iter().rev() {
                if records.len() == limit {
                    break;
                }
                records.extend(snapshot.load_record(slot)?.filter(mentions_entity));
            }
            Ok(records)
        })
    }

    /// The time and slot of each episode or revision that has all terms of a name, oldest first.
    fn find_episode_candidates(
        &self,
        snapshot: &Snapshot<'_>,
        names: &[String],
    ) -> Result<Vec<(i64, Slot)>> {
        let Handle { engine, scope } = self.handle;
        let spaces = snapshot.list_readable_spaces(scope)?;
        let mut candidates = Vec::new();
        for name in names {
            let terms = QueryTerms::from_query(name).terms;
            let space_ids = spaces.iter().map(|(id, _)| *id);
            for matches in engine.keyword_index.find_matches(snapshot, space_ids, &terms)?.spaces {
                for ordinal in matches.find_records_with_all_terms() {
                    if let Some(doc_values) = matches.doc_values_index.get_doc_values(ordinal)
                        && matches!(doc_values.kind, Kind::Episode | Kind::Revision)
                    {
                        candidates.push((doc_values.at, matches.space.slot(ordinal)));
                    }
                }
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        Ok(candidates)
    }
}
