//! The order of hits, and the relevance threshold.

use trilith::{Episode, Fact, Message, Recall, Turn};

use crate::support::{Fixture, NO_TEXTS, Result, parse_time, recall_texts, recall_top_text};

/// A store with three agents' records from 1 May, 14 June and 15 June 2026, which is today.
fn create_team_store() -> Result<Fixture> {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    let shared_files = owner.shared();

    memory.set_time("2026-05-01T09:00:00Z");
    shared_files
        .write("user-profile.md", "# Contact\nEmail: tess@example.com\n\n# Food\nVegetarian.")?;
    shared_files
        .write("roster.md", "# Piper\nEmail and invoices.\n\n# Knox\nSecurity and servers.")?;
    shared_files.write("infra.md", "# Deployment config\nreplicas: 2")?;
    let prompt = "Send an email about that invoice, and check the logs";
    owner.capture(Turn::new("1", prompt, "I sent the email."))?;
    owner.note("Logged the security audit")?;
    memory.agent("piper")?.graph().log("The invoice from Acme was paid twice")?;
    memory.agent("knox")?.graph().log("The invoice server needs a new certificate")?;

    memory.set_time("2026-06-14T09:00:00Z");
    owner.note("Booked the ferry")?;
    owner.graph().log("Odile agreed to the price")?;

    memory.set_time("2026-06-15T09:00:00Z");
    shared_files.write("infra.md", "# Deployment config\nreplicas: 3")?;
    Ok(memory)
}

#[test]
fn ranks_answer_first_across_layers() -> Result {
    let memory = create_team_store()?;
    for (question, expected_answer) in [
        ("What's the user's email?", "tess@example.com"),
        ("What did Piper find about that invoice?", "paid twice"),
        ("Who handles security?", "# Knox"),
        ("When did we change the deployment config?", "- replicas: 2\n+ replicas: 3"),
    ] {
        let texts = recall_texts(&memory.owner_session(), question);
        assert!(texts[0].contains(expected_answer), "{question}: {texts:#?}");
    }
    Ok(())
}

#[test]
fn date_only_query_lists_records_of_that_date() -> Result {
    let memory = create_team_store()?;
    let mut texts = recall_texts(&memory.owner_session(), "What did I log yesterday?");
    texts.sort();
    assert_eq!(texts, ["# 2026-06-14\n\n- 09:00 Booked the ferry", "Odile agreed to the price"]);
    assert_eq!(recall_texts(&memory.owner_session(), "What did I log on 3 March?"), NO_TEXTS);
    Ok(())
}

#[test]
fn ranks_message_from_or_about_query_date_first() -> Result {
    let memory = Fixture::with_config("time_zone = 'Pacific/Auckland'");
    let owner = memory.owner_session();
    let messages = [
        ("2026-03-10T00:30+13:00", "I shipped the parcel yesterday"),
        ("2026-03-09", "I shipped nothing"),
        ("2026-04-15", "I shipped a crate"),
        ("2026-06-10", "I shipped two boxes"),
    ];
    owner
        .ingest(messages.map(|(time, text)| Message::new(time, "user", parse_time(time), text)))?;
    for (date, expected_text) in [
        ("on 09.03.2026", "I shipped the parcel yesterday"),
        ("two months ago", "I shipped a crate"),
        ("in April 2026", "I shipped a crate"),
        ("last week", "I shipped two boxes"),
    ] {
        assert_eq!(
            recall_top_text(&owner, format!("what did I ship {date}?")),
            expected_text,
            "{date}"
        );
    }
    Ok(())
}

#[test]
fn near_duplicates_do_not_displace_distinct_hits() -> Result {
    let note = "Nightly at two, to the cold bucket: that is the schedule for each backup";
    let distinct_message =
        "Odile wants the schedule of the backup moved to Sundays after the audit";
    for duplicate_count in [40, 400] {
        let memory = Fixture::new();
        let owner = memory.owner_session();
        owner.shared().write("ops.md", note)?;
        let duplicates =
            (0..duplicate_count).map(|run| format!("backup schedule check, run {run}"));
        let messages = duplicates.chain([distinct_message.into()]);
        owner
            .ingest(messages.map(|text| Message::new(&text, "user", parse_time("2026"), &text)))?;

        let texts = recall_texts(&owner, Recall::new("backup schedule").limit(5));
        assert_eq!(texts.len(), 5);
        assert!(texts.contains(&note.into()), "{texts:#?}");
        assert!(texts.contains(&distinct_message.into()), "{texts:#?}");
        assert_eq!(recall_texts(&owner, "hello"), NO_TEXTS);
    }
    Ok(())
}

const OLD_ADDRESS: &str = "I live in Porto";
const NEW_ADDRESS: &str = "We finally moved, so now I live with my sister in Oslo";

fn create_store_with_two_addresses() -> Result<Fixture> {
    let memory = Fixture::new();
    memory.owner_session().ingest([
        Message::new("a", "user", parse_time("2024"), OLD_ADDRESS),
        Message::new("b", "user", parse_time("2026"), NEW_ADDRESS),
    ])?;
    Ok(memory)
}

#[test]
fn ranks_superseding_message_first() -> Result {
    let memory = create_store_with_two_addresses()?;
    assert_eq!(
        recall_texts(&memory.owner_session(), "where do I live?"),
        [NEW_ADDRESS, OLD_ADDRESS]
    );
    Ok(())
}

#[test]
fn ranks_superseded_message_first_for_past_date() -> Result {
    let memory = create_store_with_two_addresses()?;
    assert_eq!(recall_top_text(&memory.owner_session(), "where did I live in 2024?"), OLD_ADDRESS);
    Ok(())
}

#[test]
fn ranks_superseding_episode_first() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    let newer_text = "The demo moved to Thursday afternoon";
    agent.graph().log(Episode::new(newer_text).at(parse_time("2026-06-02")))?;
    agent.graph().log(Episode::new("The demo is Tuesday").at(parse_time("2026-06-01")))?;
    assert_eq!(recall_top_text(&agent, "when is the demo?"), newer_text);
    Ok(())
}

#[test]
fn ranks_assistant_message_first_if_no_other_matches() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    let reply = "The spare router, ZQ9K";
    owner.capture(Turn::new("1", "Which one should I keep in the cupboard?", reply))?;
    owner.capture(Turn::new("2", "Right, and I will buy some cable for it tomorrow", "Good"))?;
    assert_eq!(recall_top_text(&owner, "ZQ9K"), reply);
    Ok(())
}

fn create_store_with_common_words() -> Result<Fixture> {
    let memory = Fixture::new();
    for text in ["We need more clay", "The service is written in Go", "Will signs the cheques"] {
        memory.main_agent().graph().log(text)?;
    }
    Ok(memory)
}

#[test]
fn threshold_excludes_match_on_common_word_alone() -> Result {
    let memory = create_store_with_common_words()?;
    for query in
        ["I needed a recipe for lentil soup with smoked paprika", "thanks, that's all for now"]
    {
        assert_eq!(recall_texts(&memory.main_agent(), query), NO_TEXTS, "{query}");
    }
    Ok(())
}

#[test]
fn matches_name_that_is_also_common_word() -> Result {
    let memory = create_store_with_common_words()?;
    assert_eq!(recall_top_text(&memory.main_agent(), "Go"), "The service is written in Go");
    assert_eq!(recall_top_text(&memory.main_agent(), "will"), "Will signs the cheques");
    Ok(())
}

#[test]
fn expands_graph_from_fact_with_partly_named_entity() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    agent.graph().assert_all([
        Fact::new("the Norda Trust site", "hosted_on", "birch"),
        Fact::new("birch", "stands_in", "Delft"),
    ])?;
    assert_eq!(
        recall_texts(&agent, "Which city hosts Norda's site?"),
        ["the Norda Trust site hosted on birch", "birch stands in Delft"]
    );
    Ok(())
}
