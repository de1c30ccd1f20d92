//! The backend, through ZeroClaw's trait.

use anyhow::Result;
use tempfile::TempDir;
use trilith_zeroclaw::Backend;
use zeroclaw_api::memory_traits::MemoryCategory::{Conversation, Core};
use zeroclaw_api::memory_traits::{Memory, MemoryEntry, PrincipalScope, StoreOptions};

const RULE: &str = "Never deploy on a Friday";

struct Fixture {
    backend: Box<dyn Memory>,
    store: trilith::Memory,
    _directory: TempDir,
}

impl Fixture {
    fn new() -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let store = trilith::Memory::open(&directory)?;
        let backend = Box::new(Backend::new(store.clone(), "default")?);
        Ok(Self { backend, store, _directory: directory })
    }

    /// Two agents and two scopes of one principal each have the key `drink`. A third agent has an
    /// episode.
    async fn with_drinks() -> Result<Self> {
        let fixture = Self::new()?;
        let backend = &fixture.backend;
        backend.store("drink", "green tea", Core, None).await?;
        backend
            .store_with_agent("drink", "black tea", Core, None, None, None, Some("piper"))
            .await?;
        backend.store_for_principal(&build_scope(None), "drink", "mint tea", Core, None).await?;
        backend
            .store_for_principal(&build_scope(Some("work")), "drink", "iced tea", Core, None)
            .await?;
        fixture.store.agent("knox")?.graph().log("The tea order is late")?;
        Ok(fixture)
    }

    /// `other_row_count` rows in the session `other`, one in the session `s`, and the pinned [`RULE`].
    async fn with_deploy_rows(other_row_count: usize) -> Result<Self> {
        let fixture = Self::new()?;
        let backend = &fixture.backend;
        for index in 0..other_row_count {
            backend
                .store(&format!("m{index}"), "deploy deploy", Conversation, Some("other"))
                .await?;
        }
        let long_text = "we spoke of the deploy at some length today";
        backend.store("mine", long_text, Conversation, Some("s")).await?;
        let options = StoreOptions::default().with_importance(0.9).pinned(true);
        backend.store_with_options("rule", RULE, Core, None, options).await?;
        Ok(fixture)
    }

    async fn recall_rule(&self) -> Result<MemoryEntry> {
        Ok(self.backend.recall(RULE, 1, None, None, None).await?.remove(0))
    }
}

fn build_scope(tenant: Option<&str>) -> PrincipalScope {
    PrincipalScope::new("ana").with_tenant(tenant.map(String::from))
}

fn sort_contents(rows: Vec<MemoryEntry>) -> Vec<String> {
    let mut contents: Vec<_> = rows.into_iter().map(|row| row.content).collect();
    contents.sort();
    contents
}

#[tokio::test]
async fn recalls_only_from_named_agents() -> Result<()> {
    let fixture = Fixture::with_drinks().await?;
    let rows = fixture.backend.recall_for_agents(&[], "tea", 9, None, None, None).await?;
    assert_eq!(sort_contents(rows), ["green tea"]);
    let agents = ["default", "piper"];
    let rows = fixture.backend.recall_for_agents(&agents, "tea", 9, None, None, None).await?;
    assert_eq!(sort_contents(rows), ["black tea", "green tea"]);
    Ok(())
}

#[tokio::test]
async fn recalls_only_from_tenant_of_principal() -> Result<()> {
    let fixture = Fixture::with_drinks().await?;
    for (tenant, expected) in [(None, "mint tea"), (Some("work"), "iced tea")] {
        let scope = build_scope(tenant);
        let rows = fixture.backend.recall_for_principal(&scope, "tea", 1, None, None, None).await?;
        assert_eq!(sort_contents(rows), [expected]);
    }
    Ok(())
}

#[tokio::test]
async fn forget_keeps_same_key_of_other_owners() -> Result<()> {
    let fixture = Fixture::with_drinks().await?;
    assert!(fixture.backend.forget("drink").await?);
    assert!(!fixture.backend.forget("drink").await?);
    assert_eq!(fixture.backend.count_agent("piper").await?, 1);
    assert_eq!(fixture.backend.count_for_principal(&build_scope(None)).await?, 1);
    Ok(())
}

#[tokio::test]
async fn rejects_blank_principal() -> Result<()> {
    let fixture = Fixture::new()?;
    assert!(fixture.backend.get_for_principal(&PrincipalScope::new(""), "drink").await.is_err());
    Ok(())
}

#[tokio::test]
async fn team_memory_adds_episodes_of_other_agents() -> Result<()> {
    let fixture = Fixture::with_drinks().await?;
    let piper = Backend::new(fixture.store.clone(), "piper")?.with_team_memory();
    let rows = piper.recall("tea", 9, None, None, None).await?;
    assert_eq!(sort_contents(rows), ["The tea order is late", "black tea"]);
    Ok(())
}

#[tokio::test]
async fn widens_search_past_rows_of_other_sessions() -> Result<()> {
    let fixture = Fixture::with_deploy_rows(40).await?;
    let rows = fixture.backend.recall("deploy", 2, Some("s"), None, None).await?;
    let mut keys: Vec<_> = rows.into_iter().map(|row| row.key).collect();
    keys.sort();
    assert_eq!(keys, ["mine", "rule"]);
    Ok(())
}

#[tokio::test]
async fn recalled_row_keeps_its_options() -> Result<()> {
    let rule = Fixture::with_deploy_rows(0).await?.recall_rule().await?;
    assert!(rule.pinned);
    assert_eq!(rule.importance, Some(0.9));
    Ok(())
}

#[tokio::test]
async fn exact_match_scores_between_thresholds_of_zeroclaw() -> Result<()> {
    let rule = Fixture::with_deploy_rows(2).await?.recall_rule().await?;
    assert!((0.4..0.85).contains(&rule.score.unwrap()), "{:?}", rule.score);
    Ok(())
}

#[tokio::test]
async fn unrelated_query_recalls_no_pinned_row() -> Result<()> {
    let fixture = Fixture::with_deploy_rows(2).await?;
    assert!(fixture.backend.recall("hello", 5, None, None, None).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn wildcard_query_lists_rows_since_timestamp() -> Result<()> {
    let fixture = Fixture::with_deploy_rows(2).await?;
    let since = fixture.recall_rule().await?.timestamp;
    assert_eq!(fixture.backend.recall("*", 9, None, Some(&since), None).await?.len(), 1);
    Ok(())
}

#[tokio::test]
async fn superseded_row_appears_only_in_stats() -> Result<()> {
    let fixture = Fixture::with_deploy_rows(0).await?;
    fixture.backend.supersede(&[fixture.recall_rule().await?.id], "newer").await?;
    assert!(fixture.backend.recall("Friday", 5, None, None, None).await?.is_empty());
    assert_eq!(fixture.backend.list(None, None).await?.len(), 1);
    assert_eq!(fixture.backend.stats().await?.superseded_rows, 1);
    Ok(())
}

#[tokio::test]
async fn purges_only_named_session() -> Result<()> {
    let fixture = Fixture::with_deploy_rows(3).await?;
    assert_eq!(fixture.backend.purge_session("other").await?, 3);
    assert_eq!(fixture.backend.list(None, None).await?.len(), 2);
    Ok(())
}
