//! The handles that agents and sessions act through.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::store::Store;
use trilith_core::{Kind, Record, RecordId, Result, Scope, Session, Space};

use super::engine::Engine;
use super::{Files, Graph};
use crate::query;
use crate::write::RecordWriter;

/// A [`Handle`] with an agent's rights, which can also open sessions.
#[derive(Clone, Debug)]
pub struct Agent(Handle);

impl Agent {
    pub(super) fn new(engine: Arc<Engine>, scope: Scope) -> Self {
        Self(Handle { engine, scope: Arc::new(scope) })
    }

    /// The handle of one of this agent's conversations. Its participants decide what it may read.
    ///
    /// ```
    /// # use trilith::{Memory, Session, Turn};
    /// # let directory = tempfile::tempdir()?;
    /// let clinic = Memory::open(&directory)?.agent("clinic")?;
    /// let ana = clinic.session(Session::direct("chat-1", "telegram:1"));
    /// let ben = clinic.session(Session::direct("chat-2", "telegram:2"));
    ///
    /// ana.capture(Turn::new("1", "My biopsy is on Friday", "Noted."))?;
    /// assert!(!ana.recall("biopsy")?.hits.is_empty());
    /// assert!(ben.recall("biopsy")?.hits.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[expect(clippy::needless_pass_by_value, reason = "a session is nearly always built in place")]
    pub fn session(&self, session: Session) -> Handle {
        // Read each time, since an import or a sync can give an empty store another's salt.
        let salt = self.engine.store.get_salt();
        let scope = self.engine.access.build_session_scope(&self.scope, &session, Some(&salt));
        Handle { engine: Arc::clone(&self.engine), scope: Arc::new(scope) }
    }
}

impl Deref for Agent {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0
    }
}

/// The store as one agent or one session may use it. No argument can widen its scope.
///
/// A record outside its scope behaves as if it did not exist. A write outside its scope fails with
/// [`Error::Denied`].
#[derive(Clone)]
pub struct Handle {
    pub(super) engine: Arc<Engine>,
    pub(crate) scope: Arc<Scope>,
}

impl Handle {
    /// The spaces that this handle may read and write.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Layer 1: the agent's private Markdown.
    pub fn files(&self) -> Files<'_> {
        Files::new(self, Space::Private(self.scope.agent().clone()))
    }

    /// Layer 2: the team's Markdown, which only the orchestrator writes.
    pub fn shared(&self) -> Files<'_> {
        Files::new(self, Space::Shared)
    }

    /// Layer 3: episodes and facts.
    pub fn graph(&self) -> Graph<'_> {
        Graph::new(self)
    }

    /// The record with this id, if it exists and is readable.
    pub fn get(&self, id: RecordId) -> Result<Option<Record>> {
        let found =
            self.engine.store.read(|snapshot| snapshot.find_readable_record(&self.scope, id))?;
        Ok(found.map(|stored_record| stored_record.record))
    }

    /// Up to `limit` readable records of `kind`, by space and then in the order of first storage.
    ///
    /// For the next page, pass the id of the last record as `after`.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if `after` has been erased or is not readable.
    pub fn list(&self, kind: Kind, after: Option<RecordId>, limit: usize) -> Result<Vec<Record>> {
        let store = &self.engine.store;
        store.read(|snapshot| query::list_records(snapshot, &self.scope, kind, after, limit))
    }

    /// The messages of this session's last `turn_count` turns, oldest first.
    ///
    /// The list is empty for a session that stores no turns.
    pub fn last_turns(&self, turn_count: usize) -> Result<Vec<Record>> {
        let (Ok(space), Some(session)) = (self.scope.conversation(), self.scope.session()) else {
            return Ok(Vec::new());
        };
        self.engine.store.read(|snapshot| {
            let Some(space) = snapshot.find_space_id(space)? else { return Ok(Vec::new()) };
            let index = self.engine.keyword_index.load_doc_values_index(snapshot, space)?;
            let session = self.engine.masker.to_stored_identifier(session);
            let ordinals = query::get_last_turns(&index, &session, turn_count).iter();
            ordinals
                .filter_map(|ordinal| snapshot.load_record(space.slot(*ordinal)).transpose())
                .collect()
        })
    }

    /// The number of readable records of `kind`.
    pub fn count(&self, kind: Kind) -> Result<u64> {
        self.engine.store.read(|snapshot| query::count_records(snapshot, &self.scope, kind))
    }

    pub(crate) fn store(&self) -> &Store {
        &self.engine.store
    }

    pub(crate) fn writer(&self) -> &RecordWriter {
        &self.engine.writer
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.scope).finish()
    }
}
