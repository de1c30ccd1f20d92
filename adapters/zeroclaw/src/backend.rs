//! [`Backend`], which resolves the owner of a call's rows and runs the call on a blocking thread.

use anyhow::Result;
use zeroclaw_api::memory_traits::{
    ExportFilter, MemoryCategory, MemoryEntry, PrincipalScope, StoreOptions,
};

use crate::scoped_store::ScopedStore;
use crate::search::{SearchRequest, search_entries};

/// One agent's memory.
#[derive(Clone, Debug)]
pub struct Backend {
    memory: trilith::Memory,
    pub(crate) alias: String,
    includes_team_memory: bool,
}

/// The owner of the rows that a call reads or writes.
#[derive(Clone, Copy)]
pub(crate) enum RowOwner<'a> {
    ThisAgent,
    Agent(&'a str),
    Principal(&'a PrincipalScope),
}

impl Backend {
    /// The memory of the agent that ZeroClaw names `alias`.
    ///
    /// # Errors
    ///
    /// [`trilith::Error::Invalid`] if `alias` is not a valid agent name.
    pub fn new(memory: trilith::Memory, alias: &str) -> trilith::Result<Self> {
        memory.agent(to_agent_name(alias))?;
        Ok(Self { memory, alias: alias.into(), includes_team_memory: false })
    }

    /// Also recalls from the agent's files, the shared files and the graph, except for a principal.
    ///
    /// The trait does not identify a chat's participants, so use this only for an agent whose only
    /// user is its owner.
    #[must_use]
    pub fn with_team_memory(self) -> Self {
        Self { includes_team_memory: true, ..self }
    }

    /// Runs `call` on the rows of `owner`, on a blocking thread.
    pub(crate) async fn call_store<T: Send + 'static>(
        &self,
        owner: RowOwner<'_>,
        call: impl FnOnce(ScopedStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (alias, principal) = match owner {
            RowOwner::ThisAgent => (&*self.alias, None),
            RowOwner::Agent(alias) => (alias, None),
            RowOwner::Principal(scope) => {
                (scope.agent_alias.as_deref().unwrap_or("default"), Some(scope.clone()))
            }
        };
        let agent = self.memory.agent(to_agent_name(alias))?;
        let alias = alias.to_owned();
        trilith::unblock(move || call(ScopedStore::new(&agent, alias, principal))).await
    }

    pub(crate) async fn store_row(
        &self,
        owner: RowOwner<'_>,
        key: &str,
        content: &str,
        category: MemoryCategory,
        session_id: Option<&str>,
        options: StoreOptions,
    ) -> Result<()> {
        let key = key.to_owned();
        let content = content.to_owned();
        let session_id = session_id.map(String::from);
        self.call_store(owner, move |store| {
            store.store_entry(&key, &content, &category, session_id.as_deref(), options)
        })
        .await
    }

    pub(crate) async fn search_rows(
        &self,
        owner: RowOwner<'_>,
        request: SearchRequest,
    ) -> Result<Vec<MemoryEntry>> {
        let is_this_agent = match owner {
            RowOwner::ThisAgent => true,
            RowOwner::Agent(alias) => alias == self.alias,
            RowOwner::Principal(_) => false,
        };
        let includes_team_memory = self.includes_team_memory && is_this_agent;
        self.call_store(owner, move |store| search_entries(&store, &request, includes_team_memory))
            .await
    }

    pub(crate) async fn get_row(
        &self,
        owner: RowOwner<'_>,
        key: &str,
    ) -> Result<Option<MemoryEntry>> {
        let key = key.to_owned();
        self.call_store(owner, move |store| store.get_entry(&key)).await
    }

    pub(crate) async fn forget_row(&self, owner: RowOwner<'_>, key: &str) -> Result<bool> {
        let key = key.to_owned();
        self.call_store(owner, move |store| store.forget_entry(&key)).await
    }

    pub(crate) async fn list_rows(
        &self,
        owner: RowOwner<'_>,
        filter: ExportFilter,
    ) -> Result<Vec<MemoryEntry>> {
        self.call_store(owner, move |store| store.list_entries(&filter)).await
    }

    pub(crate) async fn export_rows(
        &self,
        owner: RowOwner<'_>,
        filter: ExportFilter,
    ) -> Result<Vec<MemoryEntry>> {
        self.call_store(owner, move |store| store.export_entries(&filter)).await
    }

    pub(crate) async fn purge_rows(
        &self,
        owner: RowOwner<'_>,
        filter: ExportFilter,
    ) -> Result<usize> {
        self.call_store(owner, move |store| store.purge_entries(&filter)).await
    }

    /// The number of rows of `owner`, superseded ones included.
    pub(crate) async fn count_rows(&self, owner: RowOwner<'_>) -> Result<usize> {
        Ok(self.export_rows(owner, ExportFilter::default()).await?.len())
    }
}

fn to_agent_name(alias: &str) -> &str {
    if alias == "default" { "main" } else { alias }
}
