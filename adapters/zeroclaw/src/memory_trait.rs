//! ZeroClaw's traits for [`Backend`].
//!
//! [`Memory`] has a method for each combination of operation and owner. Each maps to one call of
//! the backend with a [`RowOwner`](crate::backend::RowOwner).

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use zeroclaw_api::attribution::{Attributable, MemoryKind, Role};
use zeroclaw_api::memory_traits::{
    ExportFilter, Memory, MemoryCategory, MemoryEntry, MemoryStats, PrincipalScope, StoreOptions,
};

use crate::backend::Backend;
use crate::backend::RowOwner::{Agent, Principal, ThisAgent};
use crate::search::SearchRequest;

impl Attributable for Backend {
    fn role(&self) -> Role {
        Role::Memory(MemoryKind::Plugin)
    }

    fn alias(&self) -> &str {
        "trilith"
    }
}

#[async_trait]
impl Memory for Backend {
    fn name(&self) -> &str {
        "trilith"
    }

    async fn health_check(&self) -> bool {
        self.get("health").await.is_ok()
    }

    async fn store(
        &self,
        key: &str,
        content: &str,
        category: MemoryCategory,
        session_id: Option<&str>,
    ) -> Result<()> {
        self.store_with_options(key, content, category, session_id, StoreOptions::default()).await
    }

    async fn store_with_metadata(
        &self,
        key: &str,
        content: &str,
        category: MemoryCategory,
        session_id: Option<&str>,
        namespace: Option<&str>,
        importance: Option<f64>,
    ) -> Result<()> {
        self.store_with_agent(key, content, category, session_id, namespace, importance, None).await
    }

    async fn store_with_agent(
        &self,
        key: &str,
        content: &str,
        category: MemoryCategory,
        session_id: Option<&str>,
        namespace: Option<&str>,
        importance: Option<f64>,
        agent_id: Option<&str>,
    ) -> Result<()> {
        let options = StoreOptions {
            namespace: namespace.map(String::from),
            importance,
            ..StoreOptions::default()
        };
        self.store_with_options_and_agent(key, content, category, session_id, options, agent_id)
            .await
    }

    async fn store_with_options(
        &self,
        key: &str,
        content: &str,
        category: MemoryCategory,
        session_id: Option<&str>,
        options: StoreOptions,
    ) -> Result<()> {
        self.store_row(ThisAgent, key, content, category, session_id, options).await
    }

    async fn store_with_options_and_agent(
        &self,
        key: &str,
        content: &str,
        category: MemoryCategory,
        session_id: Option<&str>,
        options: StoreOptions,
        agent_id: Option<&str>,
    ) -> Result<()> {
        self.store_row(
            agent_id.map_or(ThisAgent, Agent),
            key,
            content,
            category,
            session_id,
            options,
        )
        .await
    }

    async fn store_for_principal(
        &self,
        scope: &PrincipalScope,
        key: &str,
        content: &str,
        category: MemoryCategory,
        session_id: Option<&str>,
    ) -> Result<()> {
        self.store_row(
            Principal(scope),
            key,
            content,
            category,
            session_id,
            StoreOptions::default(),
        )
        .await
    }

    async fn recall(
        &self,
        query: &str,
        limit: usize,
        session_id: Option<&str>,
        since: Option<&str>,
        until: Option<&str>,
    ) -> Result<Vec<MemoryEntry>> {
        self.search_rows(ThisAgent, SearchRequest::new(query, limit, session_id, since, until))
            .await
    }

    async fn recall_for_principal(
        &self,
        scope: &PrincipalScope,
        query: &str,
        limit: usize,
        session_id: Option<&str>,
        since: Option<&str>,
        until: Option<&str>,
    ) -> Result<Vec<MemoryEntry>> {
        self.search_rows(
            Principal(scope),
            SearchRequest::new(query, limit, session_id, since, until),
        )
        .await
    }

    async fn recall_for_agents(
        &self,
        agents: &[&str],
        query: &str,
        limit: usize,
        session_id: Option<&str>,
        since: Option<&str>,
        until: Option<&str>,
    ) -> Result<Vec<MemoryEntry>> {
        let request = SearchRequest::new(query, limit, session_id, since, until);
        let this_agent = [&*self.alias];
        let mut rows = Vec::new();
        for agent in if agents.is_empty() { &this_agent } else { agents } {
            rows.extend(self.search_rows(Agent(agent), request.clone()).await?);
        }
        let get_score = |row: &MemoryEntry| row.score.unwrap_or_default();
        rows.sort_by(|left, right| {
            get_score(right).total_cmp(&get_score(left)).then(right.timestamp.cmp(&left.timestamp))
        });
        rows.truncate(request.limit);
        Ok(rows)
    }

    async fn get(&self, key: &str) -> Result<Option<MemoryEntry>> {
        self.get_row(ThisAgent, key).await
    }

    async fn get_for_agent(&self, key: &str, agent_id: &str) -> Result<Option<MemoryEntry>> {
        self.get_row(Agent(agent_id), key).await
    }

    async fn get_for_principal(
        &self,
        scope: &PrincipalScope,
        key: &str,
    ) -> Result<Option<MemoryEntry>> {
        self.get_row(Principal(scope), key).await
    }

    async fn list(
        &self,
        category: Option<&MemoryCategory>,
        session_id: Option<&str>,
    ) -> Result<Vec<MemoryEntry>> {
        self.list_rows(ThisAgent, build_filter(category, session_id)).await
    }

    async fn list_for_principal(
        &self,
        scope: &PrincipalScope,
        category: Option<&MemoryCategory>,
        session_id: Option<&str>,
    ) -> Result<Vec<MemoryEntry>> {
        self.list_rows(Principal(scope), build_filter(category, session_id)).await
    }

    async fn export(&self, filter: &ExportFilter) -> Result<Vec<MemoryEntry>> {
        self.export_rows(ThisAgent, filter.clone()).await
    }

    async fn export_agent(&self, alias: &str) -> Result<Vec<MemoryEntry>> {
        self.export_rows(Agent(alias), ExportFilter::default()).await
    }

    async fn export_for_principal(
        &self,
        scope: &PrincipalScope,
        filter: &ExportFilter,
    ) -> Result<Vec<MemoryEntry>> {
        self.export_rows(Principal(scope), filter.clone()).await
    }

    async fn forget(&self, key: &str) -> Result<bool> {
        self.forget_row(ThisAgent, key).await
    }

    async fn forget_for_agent(&self, key: &str, agent_id: &str) -> Result<bool> {
        self.forget_row(Agent(agent_id), key).await
    }

    async fn forget_for_principal(&self, scope: &PrincipalScope, key: &str) -> Result<bool> {
        self.forget_row(Principal(scope), key).await
    }

    async fn purge_namespace(&self, namespace: &str) -> Result<usize> {
        let filter = ExportFilter { namespace: Some(namespace.into()), ..ExportFilter::default() };
        self.purge_rows(ThisAgent, filter).await
    }

    async fn purge_namespace_for_principal(
        &self,
        scope: &PrincipalScope,
        namespace: &str,
    ) -> Result<usize> {
        let scope = scope.clone().with_namespace(Some(namespace.into()));
        self.purge_rows(Principal(&scope), ExportFilter::default()).await
    }

    async fn purge_session(&self, session_id: &str) -> Result<usize> {
        self.purge_rows(ThisAgent, build_filter(None, Some(session_id))).await
    }

    async fn purge_session_for_agent(&self, session_id: &str, agent_id: &str) -> Result<usize> {
        self.purge_rows(Agent(agent_id), build_filter(None, Some(session_id))).await
    }

    async fn purge_session_for_principal(
        &self,
        scope: &PrincipalScope,
        session_id: &str,
    ) -> Result<usize> {
        self.purge_rows(Principal(scope), build_filter(None, Some(session_id))).await
    }

    async fn purge_agent(&self, alias: &str) -> Result<usize> {
        self.purge_rows(Agent(alias), ExportFilter::default()).await
    }

    async fn count(&self) -> Result<usize> {
        self.count_rows(ThisAgent).await
    }

    async fn count_agent(&self, alias: &str) -> Result<usize> {
        self.count_rows(Agent(alias)).await
    }

    async fn count_for_principal(&self, scope: &PrincipalScope) -> Result<usize> {
        self.count_rows(Principal(scope)).await
    }

    async fn count_in_scope(
        &self,
        namespace: Option<&str>,
        category: Option<&MemoryCategory>,
    ) -> Result<u64> {
        let filter =
            ExportFilter { namespace: namespace.map(String::from), ..build_filter(category, None) };
        Ok(self.list_rows(ThisAgent, filter).await?.len() as u64)
    }

    async fn supersede(&self, ids: &[String], new_id: &str) -> Result<()> {
        let ids = ids.to_vec();
        let new_id = new_id.to_owned();
        self.call_store(ThisAgent, move |store| store.supersede_entries(&ids, &new_id)).await
    }

    async fn stats(&self) -> Result<MemoryStats> {
        let rows = self.export_rows(ThisAgent, ExportFilter::default()).await?;
        let mut by_category = BTreeMap::new();
        for row in &rows {
            *by_category.entry(row.category.to_string()).or_default() += 1;
        }
        Ok(MemoryStats {
            total_rows: rows.len() as u64,
            by_category: by_category.into_iter().collect(),
            superseded_rows: rows.iter().filter(|row| row.superseded_by.is_some()).count() as u64,
            pinned_rows: rows.iter().filter(|row| row.pinned).count() as u64,
            bytes: rows.iter().map(|row| row.content.len() as u64).sum(),
        })
    }
}

fn build_filter(category: Option<&MemoryCategory>, session_id: Option<&str>) -> ExportFilter {
    let session_id = session_id.map(String::from);
    ExportFilter { category: category.cloned(), session_id, ..ExportFilter::default() }
}
