//! One agent's or one principal's rows. A row is an [`Entry`], with ZeroClaw's other columns as
//! its attributes.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use trilith::jiff::Timestamp;
use trilith::{Agent, Entries, Entry, Handle, Moment, Record, Session};
use zeroclaw_api::memory_traits::{
    ExportFilter, MemoryCategory, MemoryEntry, PrincipalScope, StoreOptions,
};

const DEFAULT_NAMESPACE: &str = "default";

pub(crate) struct ScopedStore {
    pub(crate) handle: Handle,
    /// The agent's name in ZeroClaw.
    alias: String,
    principal: Option<PrincipalScope>,
}

impl ScopedStore {
    pub(crate) fn new(agent: &Agent, alias: String, principal: Option<PrincipalScope>) -> Self {
        let handle = match &principal {
            Some(scope) => agent.session(Session::direct("zeroclaw", &scope.principal_id)),
            None => Handle::clone(agent),
        };
        Self { handle, alias, principal }
    }

    pub(crate) fn open_entries(&self) -> trilith::Result<Entries<'_>> {
        let entries = self.handle.entries()?;
        if self.principal.is_some() { entries.private() } else { Ok(entries) }
    }

    /// The prefix that keeps the keys of a principal's namespaces and tenants distinct.
    /// `trilith import` builds the same prefix.
    fn format_key_prefix(&self) -> String {
        let Some(PrincipalScope { namespace, tenant_id, .. }) = &self.principal else {
            return String::new();
        };
        match (namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE), tenant_id) {
            (DEFAULT_NAMESPACE, None) => String::new(),
            (name, None) => format!("{}:{name}-|", name.len()),
            (name, Some(tenant)) => format!("{}:{name}t{}:{tenant}|", name.len(), tenant.len()),
        }
    }

    pub(crate) fn store_entry(
        &self,
        key: &str,
        text: &str,
        category: &MemoryCategory,
        session_id: Option<&str>,
        mut options: StoreOptions,
    ) -> Result<()> {
        if let Some(principal) = &self.principal {
            options.namespace.clone_from(&principal.namespace);
            options.tenant_id.clone_from(&principal.tenant_id);
        }
        let mut entry = Entry::new(self.format_key_prefix() + key, text);
        let mut imported_id = None;
        if let Some(previous) = self.open_entries()?.get(&entry.key)? {
            let is_in_scope = self.convert_record(previous.clone()).is_some();
            ensure!(is_in_scope, "the key is in use in another namespace or tenant");
            imported_id =
                Entry::of(previous).and_then(|mut previous| previous.attributes.remove("id"));
        }
        let kind = options.kind.map(|kind| json!(kind).to_string());
        let attributes = [
            ("id", json!(imported_id)),
            ("session_id", json!(session_id)),
            ("namespace", json!(options.namespace)),
            ("importance", json!(options.importance)),
            ("kind", json!(kind)),
            ("tenant_id", json!(options.tenant_id)),
            ("pinned", json!(options.pinned.then_some(1))),
        ];
        for (name, value) in attributes {
            if !value.is_null() {
                entry.attributes.insert(name.into(), value);
            }
        }
        entry.category = Some(category.to_string());
        let id = self.open_entries()?.put(entry)?.id;
        if !options.pinned {
            return Ok(());
        }
        match self.handle.pin(id) {
            // ZeroClaw has no limit on pins, and the row is stored with its `pinned` attribute.
            Ok(()) | Err(trilith::Error::Invalid { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// `None` if `record` is not an entry, or belongs to another namespace or tenant.
    pub(crate) fn convert_record(&self, record: Record) -> Option<MemoryEntry> {
        let record_id = record.id;
        let timestamp = record.content.at.to_string();
        let entry = Entry::of(record)?;
        let get_attribute = |name: &str| entry.attributes.get(name).unwrap_or(&Value::Null);
        let get_string = |name: &str| get_attribute(name).as_str().map(String::from);

        let namespace = get_string("namespace").unwrap_or(DEFAULT_NAMESPACE.into());
        let tenant_id = get_string("tenant_id");
        if let Some(scope) = &self.principal {
            let scope_namespace = scope.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
            if scope_namespace != namespace || scope.tenant_id != tenant_id {
                return None;
            }
        }
        Some(MemoryEntry {
            id: get_string("id").unwrap_or_else(|| record_id.to_string()),
            key: entry.key.strip_prefix(&self.format_key_prefix())?.into(),
            category: serde_json::from_value(json!(entry.category)).unwrap_or(MemoryCategory::Core),
            session_id: get_string("session_id"),
            importance: get_attribute("importance").as_f64(),
            superseded_by: get_string("superseded_by"),
            kind: get_string("kind").and_then(|json| serde_json::from_str(&json).ok()),
            pinned: *get_attribute("pinned") == 1,
            principal_id: self.principal.as_ref().map(|scope| scope.principal_id.clone()),
            agent_alias: Some(self.alias.clone()),
            agent_id: Some(self.alias.clone()),
            content: entry.text,
            score: None,
            timestamp,
            namespace,
            tenant_id,
        })
    }

    pub(crate) fn get_entry(&self, key: &str) -> Result<Option<MemoryEntry>> {
        let record = self.open_entries()?.get(&(self.format_key_prefix() + key))?;
        Ok(record.and_then(|record| self.convert_record(record)))
    }

    /// Every row that matches `filter`, superseded ones included, oldest first.
    pub(crate) fn export_entries(&self, filter: &ExportFilter) -> Result<Vec<MemoryEntry>> {
        let since = parse_time_bound(filter.since.as_deref(), Timestamp::MIN)?;
        let until = parse_time_bound(filter.until.as_deref(), Timestamp::MAX)?;
        let mut records = self.open_entries()?.list()?;
        records.retain(|record| (since..=until).contains(&record.content.at.timestamp()));
        records.sort_by_key(|record| record.content.at.timestamp());
        let rows = records.into_iter().filter_map(|record| self.convert_record(record));
        Ok(rows.filter(|row| matches_filter(row, filter)).collect())
    }

    /// The rows that match `filter` and are not superseded, newest first.
    pub(crate) fn list_entries(&self, filter: &ExportFilter) -> Result<Vec<MemoryEntry>> {
        let mut rows = self.export_entries(filter)?;
        rows.retain(|row| row.superseded_by.is_none());
        rows.reverse();
        Ok(rows)
    }

    pub(crate) fn forget_entry(&self, key: &str) -> Result<bool> {
        if self.get_entry(key)?.is_none() {
            return Ok(false);
        }
        Ok(self.open_entries()?.remove(&(self.format_key_prefix() + key))?)
    }

    /// Forgets the rows that match `filter`, and returns their number.
    pub(crate) fn purge_entries(&self, filter: &ExportFilter) -> Result<usize> {
        let mut purged_count = 0;
        for row in self.export_entries(filter)? {
            purged_count += usize::from(self.forget_entry(&row.key)?);
        }
        Ok(purged_count)
    }

    pub(crate) fn supersede_entries(&self, ids: &[String], new_id: &str) -> Result<()> {
        let entries = self.open_entries()?;
        for row in self.export_entries(&ExportFilter::default())? {
            if ids.contains(&row.id)
                && let Some(mut entry) = entries.get(&row.key)?.and_then(Entry::of)
            {
                entry.attributes.insert("superseded_by".into(), new_id.into());
                entry.retired = true;
                entries.put(entry)?;
            }
        }
        Ok(())
    }
}

fn parse_time_bound(text: Option<&str>, default: Timestamp) -> Result<Timestamp> {
    match text {
        Some(text) => Ok(text.parse::<Moment>()?.timestamp()),
        None => Ok(default),
    }
}

/// Whether `row` has the namespace, the category and the session that `filter` requests.
fn matches_filter(row: &MemoryEntry, filter: &ExportFilter) -> bool {
    filter.namespace.as_ref().is_none_or(|namespace| row.namespace == *namespace)
        && filter.category.as_ref().is_none_or(|category| row.category == *category)
        && (filter.session_id.is_none() || row.session_id == filter.session_id)
}
