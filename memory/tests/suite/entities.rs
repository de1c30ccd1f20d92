//! When two names are one entity, and which handles can read an entity.

use trilith::{Entity, EntityQuery, Error, Fact, FactQuery, Handle, RecordId, Session};

use crate::facts::format_fact_intervals;
use crate::support::{
    Fixture, NO_TEXTS, Result, generate_random_vector, mock_embedder, parse_time, recall_texts,
};

fn list_names(handle: &Handle, query: &EntityQuery) -> Vec<String> {
    let entities = handle.graph().entities(query).unwrap();
    let mut names: Vec<_> = entities.into_iter().map(|entity| entity.profile.name).collect();
    names.sort();
    names
}

#[test]
fn merges_names_by_normalization_never_by_similarity() -> Result {
    let memory = Fixture::new().with_embedder(mock_embedder(|text| {
        Ok(generate_random_vector(if text.contains("Order") { "" } else { text }))
    }));
    let main = memory.main_agent();
    for name in ["Purchase Order PO-2031-118", "Purchase Order PO-2031-119", "NORDA", " Norda"] {
        main.graph().describe(Entity::new(name))?;
    }
    memory.drain()?;
    let expected = ["Norda", "Purchase Order PO-2031-118", "Purchase Order PO-2031-119"];
    assert_eq!(list_names(&main, &EntityQuery::default()), expected);
    Ok(())
}

/// A store in which `piper` and then `knox` describe Acme.
fn create_store_with_two_descriptions() -> Result<Fixture> {
    let memory = Fixture::new();
    let first = Entity::new("Acme").of_type("client").tag("retail").attribute("seats", 4);
    let second = Entity::new("ACME").tag("audited").attribute("seats", 9);
    memory.agent("piper")?.graph().describe(first)?;
    memory.agent("knox")?.graph().describe(second)?;
    Ok(memory)
}

#[test]
fn descriptions_of_two_groups_merge_field_by_field() -> Result {
    let memory = create_store_with_two_descriptions()?;
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    assert_eq!(piper.graph().entity("acme")?.summary(), "ACME (client; audited; retail; seats: 9)");
    let query = EntityQuery::default().of_type("client").tag("audited");
    assert_eq!(list_names(&knox, &query), ["ACME"]);
    assert_eq!(recall_texts(&knox, "retail clients").len(), 1);
    Ok(())
}

#[test]
fn removal_keeps_description_of_another_group() -> Result {
    let memory = create_store_with_two_descriptions()?;
    let knox = memory.agent("knox")?;
    knox.graph().remove_entity("Acme")?;
    assert_eq!(knox.graph().entity("acme")?.summary(), "Acme (client; retail; seats: 4)");
    assert!(matches!(knox.graph().remove_entity("Acme"), Err(Error::Denied { .. })));
    Ok(())
}

/// A store in which `piper` has merged "Norda Ltd" into "Norda".
fn create_store_with_merge() -> Result<Fixture> {
    let memory = Fixture::new();
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    piper.graph().declare_single_valued("based_in")?;
    piper.graph().assert(Fact::new("Norda", "based_in", "Porto").since(parse_time("2019")))?;
    knox.graph().assert(Fact::new("Norda Ltd", "based_in", "Oslo").since(parse_time("2021")))?;
    piper.graph().merge("Norda Ltd", "Norda")?;
    Ok(memory)
}

fn list_locations(handle: &Handle) -> Vec<String> {
    format_fact_intervals(handle, &FactQuery::about("Norda").relation("based_in").history())
}

#[test]
fn merge_joins_timelines() -> Result {
    let memory = create_store_with_merge()?;
    let knox = memory.agent("knox")?;
    assert_eq!(list_locations(&knox), ["Porto 2019..2021", "Oslo 2021.."]);
    assert_eq!(knox.graph().entity("norda ltd")?.aliases, ["Norda Ltd"]);
    Ok(())
}

#[test]
fn only_merging_group_can_unmerge() -> Result {
    let memory = create_store_with_merge()?;
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    assert!(matches!(knox.graph().unmerge("Norda Ltd"), Err(Error::Denied { .. })));
    piper.graph().unmerge("Norda Ltd")?;
    assert_eq!(list_locations(&knox), ["Porto 2019.."]);
    Ok(())
}

#[test]
fn refuses_to_merge_unknown_entity() -> Result {
    let memory = create_store_with_merge()?;
    let result = memory.agent("piper")?.graph().merge("Nordah", "Norda");
    assert!(matches!(result, Err(Error::NotFound { .. })));
    Ok(())
}

/// A store in which the alias "Big Blue" was added last, and the id of the episode that uses it.
fn create_store_with_alias() -> Result<(Fixture, RecordId)> {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let episode_id = main.graph().log("Big Blue's order is late")?.id;
    main.graph().log("A big order of blue paint")?;
    main.graph().assert(Fact::new("IBM", "pays_by", "wire").source(episode_id))?;
    main.graph().alias("Big Blue", "IBM")?;
    Ok((memory, episode_id))
}

#[test]
fn alias_links_earlier_episode_to_entity() -> Result {
    let (memory, episode_id) = create_store_with_alias()?;
    let main = memory.main_agent();
    let episodes = main.graph().episodes("ibm", 10)?;
    assert_eq!(Vec::from_iter(episodes.iter().map(|episode| episode.id)), [episode_id]);
    assert_eq!(main.graph().mentioned_in("Big Blue's order is late")?[0].profile.name, "IBM");
    Ok(())
}

#[test]
fn alias_finds_facts_of_entity() -> Result {
    let (memory, episode_id) = create_store_with_alias()?;
    let main = memory.main_agent();
    assert!(recall_texts(&main, "Tell me about Big Blue").contains(&"IBM pays by wire".into()));
    let fact = &main.graph().facts(&FactQuery::about("Big Blue").relation("pays_by"))?[0];
    assert_eq!(fact.sources, [episode_id]);
    assert_eq!(fact.author.as_deref(), Some("main"));
    Ok(())
}

#[test]
fn private_graph_is_visible_only_to_its_user() -> Result {
    let memory = Fixture::new();
    let shop = memory.agent("shop")?;
    let [ana, ben] = ["ana", "ben"].map(|identity| shop.session(Session::direct("chat", identity)));
    ana.graph().assert(Fact::new("Rex", "allergic_to", "wheat"))?;
    ana.graph().describe(Entity::new("Rex").of_type("dog"))?;
    ben.graph().assert(Fact::new("Rex", "likes", "fish"))?;
    shop.graph().assert(Fact::new("Rex", "supplies", "tins"))?;

    for (reader, object) in [(&ana, "wheat .."), (&ben, "fish .."), (&*shop, "tins ..")] {
        assert_eq!(format_fact_intervals(reader, &FactQuery::about("Rex")), [object]);
        assert_eq!(reader.graph().walk("Rex")?.links.len(), 1);
    }
    for other in [&ben, &*shop, &memory.owner_session()] {
        assert_eq!(other.graph().entity("Rex")?.profile.type_name, None);
        assert_eq!(recall_texts(other, "wheat dog"), NO_TEXTS);
        assert!(matches!(other.graph().walk("wheat"), Err(Error::NotFound { .. })));
    }
    Ok(())
}
