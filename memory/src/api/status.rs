//! The operator's summary of a store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trilith_core::store::{FORMAT, Snapshot};
use trilith_core::{Access, HandlerStatus, Kind, OutboxStats, Result, SpaceKind};
use trilith_vector::Model;

use super::Memory;
use crate::files::Mount;
use crate::jobs::embedding;
use crate::{erasure_journal, sync};

/// What a store holds, and what work is outstanding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// The store's directory.
    pub folder: PathBuf,
    /// The format of its database.
    pub format: u32,
    /// The size of the database and its WAL, in bytes.
    pub bytes: u64,
    /// The number of records of each kind.
    pub records: BTreeMap<Kind, u64>,
    /// The agents that have files, a group or conversations.
    pub agents: Vec<String>,
    /// The number of spaces that hold one person's conversations with one agent.
    pub participants: u64,
    /// The external directories that are indexed.
    pub mounts: Vec<Mount>,
    /// The embedding model, if the store has one.
    pub model: Option<String>,
    /// Why the configured model could not be loaded.
    pub model_fault: Option<String>,
    /// The number of records that have a vector of that model.
    pub embedded: u64,
    /// The number of records that are waiting for a vector.
    pub awaiting_embedding: u64,
    /// The outbox's jobs.
    pub jobs: OutboxStats,
    /// The jobs of each handler, with the cause and the next attempt if they are failing.
    #[serde(default)]
    pub handlers: Vec<HandlerStatus>,
    /// Whether an erasure is unfinished, or a reader has delayed overwriting its text on disk.
    pub erasure_pending: bool,
    /// The state of replication, if the store is synced.
    pub sync: Option<sync::SyncStatus>,
}

impl Memory {
    /// Counts what the store holds. It reads the header of every record, so avoid it on a hot path.
    pub fn status(&self) -> Result<Status> {
        let engine = &self.engine;
        let database_path = engine.store.path();
        let read_size = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
        let mut status = Status {
            folder: engine.file_store.directory.clone(),
            format: FORMAT,
            mounts: self.mounts()?,
            bytes: read_size(database_path) + read_size(&database_path.with_extension("db-wal")),
            model_fault: self.get_embedder_error(),
            jobs: engine.outbox.get_stats()?,
            erasure_pending: engine.store.is_erasure_pending()?
                || engine.store.read(erasure_journal::has_pending_erasures)?,
            handlers: engine.outbox.list_handlers()?,
            ..Status::default()
        };
        engine.store.read(|snapshot| {
            status.add_record_counts(snapshot, &engine.access)?;
            status.sync = sync::load_sync_status(snapshot)?;
            if let Some(model) = Model::load_active(snapshot)? {
                status.embedded = model.count_embedded(snapshot)?;
                status.awaiting_embedding =
                    embedding::count_unembedded_records(&engine.keyword_index, snapshot, &model)?;
                status.model = Some(model.name);
            }
            Ok(())
        })?;
        Ok(status)
    }
}

impl Status {
    /// Fills `records`, `participants` and `agents` from the spaces that have records.
    fn add_record_counts(&mut self, snapshot: &Snapshot<'_>, access: &Access) -> Result<()> {
        for (space_id, space) in snapshot.list_spaces()? {
            let counts = snapshot.count_records_by_kind(space_id)?;
            if counts.is_empty() {
                continue;
            }
            for (kind, count) in counts {
                *self.records.entry(kind).or_default() += count;
            }
            if space.kind() == SpaceKind::Participant {
                self.participants += 1;
            }
            // The name of a shared group is not an agent's.
            if let Some(agent) = space.agent()
                && access.build_agent_scope(agent).is_ok()
            {
                self.agents.push(agent.to_string());
            }
        }
        self.agents.sort();
        self.agents.dedup();
        Ok(())
    }
}
