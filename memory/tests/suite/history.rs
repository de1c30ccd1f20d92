//! Queries about past and future times, and about changes.

use trilith::{Fact, FactQuery, Kind, KnownFact, Session};

use crate::support::{Fixture, NO_TEXTS, Result, parse_time, recall_texts, recall_top_text};

fn create_relocation_store() -> Result<Fixture> {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().declare_single_valued("lives_in")?;
    for (city, from) in [("Faro", "2019"), ("Oslo", "2021"), ("Porto", "2024-03")] {
        main.graph().assert(Fact::new("Ines", "lives_in", city).since(parse_time(from)))?;
    }
    Ok(memory)
}

#[test]
fn query_with_date_returns_value_at_that_date() -> Result {
    let memory = create_relocation_store()?;
    for (query, city) in [
        ("where does Ines live?", "Porto"),
        ("where did Ines live in 2022?", "Oslo"),
        ("where did Ines live six years ago?", "Faro"),
        ("I was born in 2020. Where does Ines live?", "Porto"),
    ] {
        assert_eq!(
            recall_texts(&memory.main_agent(), query),
            [format!("Ines lives in {city}")],
            "{query}"
        );
    }
    Ok(())
}

#[test]
fn renders_past_value_as_history() -> Result {
    let memory = create_relocation_store()?;
    let context = memory.main_agent().recall("where did Ines live in 2022?")?;
    assert!(context.render().contains(r#""history":true"#));
    Ok(())
}

#[test]
fn change_pairs_old_value_with_new_value() -> Result {
    let memory = create_relocation_store()?;
    let main = memory.main_agent();
    main.graph().assert(
        Fact::new("Ines", "rents", "a boat").since(parse_time("2018")).until(parse_time("2022")),
    )?;
    let get_object = |fact: Option<KnownFact>| fact.map(|fact| fact.object).unwrap_or_default();
    let query = FactQuery::about("Ines");
    let mut summaries = Vec::new();
    for change in main.graph().changes(&query, parse_time("2020"), parse_time("2024"))? {
        let (before, after) = (get_object(change.before), get_object(change.after));
        summaries.push(format!("{} {before}>{after}", change.at));
    }
    assert_eq!(summaries, ["2021 Faro>Oslo", "2022 a boat>", "2024-03 Oslo>Porto"]);
    Ok(())
}

#[test]
fn refuses_changes_for_inverted_period() -> Result {
    let memory = Fixture::new();
    let (since, until) = (parse_time("2024"), parse_time("2020"));
    assert!(memory.main_agent().graph().changes(&FactQuery::default(), since, until).is_err());
    Ok(())
}

#[test]
fn query_about_change_returns_date_with_both_values() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().declare_single_valued("config")?;
    for (value, from) in [("blue-green", "2026-01-10"), ("canary", "2026-03-02")] {
        main.graph().assert(Fact::new("deployment", "config", value).since(parse_time(from)))?;
    }
    assert_eq!(
        recall_top_text(&main, "When did we change the deployment config?"),
        "deployment config canary (changed from blue-green to canary, 2026-03-02)"
    );
    Ok(())
}

/// A store in which the region in a shared file changed on 20 June.
fn create_revision_store() -> Result<Fixture> {
    let memory = Fixture::with_config("time_zone = 'UTC'\naccess.guests_read_shared = ['main']");
    let main = memory.main_agent();
    main.shared().write("infra.md", "# Deployment config\nregion: vexmorrow\nreplicas: 2\n")?;
    memory.set_time("2026-06-20T09:00:00Z");
    main.shared().write("infra.md", "# Deployment config\nregion: lisbon\nreplicas: 2\n")?;

    Ok(memory)
}

#[test]
fn query_about_change_returns_file_revision() -> Result {
    let memory = create_revision_store()?;
    let change =
        memory.agent("knox")?.recall("When did we change the deployment config?")?.hits.remove(0);
    assert_eq!(
        change.text,
        "Changed infra.md, under Deployment config:\n- region: vexmorrow\n+ region: lisbon"
    );
    assert!(change.history && change.at == Some("2026-06-20T09:00:00Z".parse()?));
    Ok(())
}

#[test]
fn query_about_present_omits_file_revision() -> Result {
    let memory = create_revision_store()?;
    assert_eq!(recall_texts(&memory.main_agent(), "what is the deployment region?").len(), 1);
    Ok(())
}

#[test]
fn guest_cannot_recall_file_revision() -> Result {
    let memory = create_revision_store()?;
    let guest = memory.main_agent().session(Session::direct("c", "guest"));
    assert_eq!(recall_texts(&guest, "when did vexmorrow change?"), NO_TEXTS);
    Ok(())
}

#[test]
fn removing_file_erases_its_revisions() -> Result {
    let memory = create_revision_store()?;
    let main = memory.main_agent();
    main.shared().remove("infra.md")?;
    assert_eq!(main.count(Kind::Revision)?, 0);
    Ok(())
}

#[test]
fn note_uses_date_in_configured_time_zone() -> Result {
    let memory = Fixture::with_config("time_zone = 'Pacific/Auckland'");
    memory.set_time("2026-03-10T00:30:00+13:00");
    assert_eq!(memory.main_agent().note("shipped it yesterday")?.path, "memory/2026-03-10.md");
    memory.advance_hours(72);
    memory.drain()?;
    assert!(memory.main_agent().recall("shipped")?.render().contains("2026-03-10 00:30 +13:00"));
    Ok(())
}

#[test]
fn tense_of_query_selects_facts() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().declare_single_valued("lives_in")?;
    for (city, from) in [("Porto", "2019"), ("Oslo", "2026-05"), ("Rome", "2026-06-19")] {
        main.graph().assert(Fact::new("Ines", "lives_in", city).since(parse_time(from)))?;
    }
    for (query, expected) in [
        ("where does Ines live?", "Oslo"),
        ("will you tell me where Ines lives?", "Oslo"),
        ("do you have it noted where Ines lives?", "Oslo"),
        ("where did Ines live in March?", "Porto"),
        ("where did Ines live before Oslo?", "Oslo Porto"),
        ("has Ines ever lived by the sea?", "Oslo Porto"),
        ("where will Ines live?", "Oslo Rome"),
        ("where does Ines live on Saturday?", "Oslo Rome"),
        ("send some flowers in April to the place where Ines lives", "Oslo Porto Rome"),
    ] {
        let recalled_text = recall_texts(&main, query).join(" ");
        let recalled_cities =
            ["Oslo", "Porto", "Rome"].into_iter().filter(|city| recalled_text.contains(city));
        assert_eq!(recalled_cities.collect::<Vec<_>>().join(" "), expected, "{query}");
    }
    Ok(())
}
