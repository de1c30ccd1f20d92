//! A forget erases every byte of what it names, and nothing else.

use std::sync::{Mutex, mpsc};

use trilith::{
    Agent, Captured, Error, Fact, FactQuery, Forget, Handle, Kind, Message, Recall, RecordId,
    Session, Turn,
};

use crate::support::{
    Fixture, NO_TEXTS, Result, generate_random_vector, mock_embedder, parse_time, recall_texts,
    recall_top_text, scale_for_stress,
};

/// Captures `text` with an answer that repeats it, and returns the id of the user's message.
fn capture_turn(session: &Handle, id: &str, text: &str) -> Result<RecordId> {
    match session.capture(Turn::new(id, text, format!("You said: {text}")))? {
        Captured::Stored { ids, .. } => Ok(ids[0]),
        other => Err(format!("{other:?}").into()),
    }
}

#[test]
fn erases_turn_with_everything_derived_from_it() -> Result {
    let memory =
        Fixture::new().with_embedder(mock_embedder(|text| Ok(generate_random_vector(text))));
    let owner = memory.owner_session();
    let turn = capture_turn(&owner, "1", "broadcast: my locker word is vexmorrow")?;
    let fact = owner.graph().assert(Fact::new("locker", "word", "vexmorrow").source(turn))?.id;
    owner.pin(fact)?;
    memory.advance_hours(1);
    owner.graph().end(fact)?;
    memory.drain()?;
    let preview = memory.preview_forget(&Forget::Record(turn))?;
    assert!(memory.contains_on_disk("vexmorrow") && owner.get(turn)?.is_some());

    let forgotten = owner.forget(turn)?;
    assert_eq!(
        forgotten.records,
        [(Kind::Message, 2), (Kind::Assertion, 2), (Kind::Broadcast, 1)].into()
    );
    assert_eq!(forgotten.records, preview.records);
    assert!(!forgotten.pending && !memory.contains_on_disk("vexmorrow"));
    let status = memory.status()?;
    assert!(status.records.is_empty());
    assert_eq!(status.embedded, 0);
    assert_eq!(memory.check()?.faults, NO_TEXTS);
    Ok(())
}

#[test]
fn running_embedding_job_stores_no_vector_of_forgotten_turn() -> Result {
    let (started_sender, started_receiver) = mpsc::channel();
    let (resume_sender, resume_receiver) = mpsc::channel::<()>();
    let resume_receiver = Mutex::new(resume_receiver);
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        if text == "vexmorrow" {
            started_sender.send(())?;
            let _ = resume_receiver.lock()?.recv();
        }
        Ok(generate_random_vector(text))
    }));
    let turn = capture_turn(&memory.owner_session(), "1", "vexmorrow")?;
    std::thread::scope(|scope| {
        scope.spawn(|| memory.drain().unwrap());
        started_receiver.recv().unwrap();
        memory.owner_session().forget(turn).unwrap();
        drop(resume_sender);
    });
    assert_eq!(memory.status()?.embedded, 0);
    assert!(!memory.contains_on_disk("vexmorrow"));
    Ok(())
}

/// A reopened store in which the owner's turn `1`, "vexmorrow", has been forgotten.
fn create_store_with_forgotten_turn() -> Result<Fixture> {
    let memory = Fixture::new();
    let turn = capture_turn(&memory.owner_session(), "1", "vexmorrow")?;
    memory.owner_session().forget(turn)?;
    Ok(memory.reopen_store())
}

#[test]
fn retry_does_not_restore_forgotten_turn() -> Result {
    let memory = create_store_with_forgotten_turn()?;
    let owner = memory.owner_session();
    let retried_turn = Turn::new("1", "vexmorrow", "Another answer: vexmorrow");
    assert_eq!(owner.capture(retried_turn)?, Captured::Unchanged);
    let message = Message::new("cli", "user", parse_time("2020"), "vexmorrow").id("1");
    assert_eq!(owner.ingest([message])?.added, 0);
    assert!(!memory.contains_on_disk("vexmorrow"));
    Ok(())
}

#[test]
fn reused_turn_id_accepts_new_text_until_that_is_forgotten() -> Result {
    let memory = create_store_with_forgotten_turn()?;
    let owner = memory.owner_session();
    let new_turn = capture_turn(&owner, "1", "quillfeather")?;
    assert_eq!(owner.forget(new_turn)?.records[&Kind::Message], 2);
    assert!(capture_turn(&owner, "1", "quillfeather").is_err());
    Ok(())
}

#[test]
fn erases_person_from_room_but_keeps_other_speakers() -> Result {
    let memory = Fixture::with_config("access.rooms_with_memory = ['slack:C1']");
    let [ana, ben] = ["ana", "ben"].map(|speaker| {
        memory.main_agent().session(Session::room("r", "slack:C1").speaker(speaker))
    });
    let ana_turn = capture_turn(&ana, "1", "the office closes at six, vexmorrow")?;
    let ben_turn = capture_turn(&ben, "2", "the office closes at six")?;
    ben.graph()
        .assert(Fact::new("office", "closes_at", "six").source(ana_turn).source(ben_turn))?;
    assert_eq!(memory.export_person("ana", std::io::sink())?, 2);

    memory.forget(&Forget::Person("ana".into()))?;
    assert!(!memory.contains_on_disk("vexmorrow"));
    assert_eq!(ben.graph().facts(&FactQuery::default())?[0].sources, [ben_turn]);
    assert_eq!(ben.count(Kind::Message)?, 2);
    Ok(())
}

#[test]
fn own_export_does_not_restore_forgotten_person() -> Result {
    let memory = Fixture::new();
    let ana = memory.agent("piper")?.session(Session::direct("d", "ana").profile("support"));
    capture_turn(&ana, "1", "vexmorrow")?;
    ana.graph().assert(Fact::new("Ana", "likes", "vexmorrow"))?;
    let mut export = Vec::new();
    assert_eq!(memory.export_person("ana", &mut export)?, 3);

    memory.forget(&Forget::Person("ana".into()))?;
    assert_eq!(memory.import(&export[..])?.added, 0);
    assert!(!memory.contains_on_disk("vexmorrow"));
    Ok(())
}

#[test]
fn stores_new_turn_of_forgotten_person() -> Result {
    let memory = Fixture::new();
    let ana = memory.main_agent().session(Session::direct("d", "ana"));
    capture_turn(&ana, "1", "vexmorrow")?;
    memory.forget(&Forget::Person("ana".into()))?;

    capture_turn(&ana, "1", "I am back")?;
    assert_eq!(ana.count(Kind::Message)?, 2);
    Ok(())
}

#[test]
fn rejects_blank_identity() {
    let result = Fixture::new().forget(&Forget::Person(" ".into()));
    assert!(matches!(result, Err(Error::Invalid { .. })));
}

#[test]
fn handle_forgets_only_writable_records() -> Result {
    let memory = Fixture::new();
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    let [ana, ben] = ["ana", "ben"].map(|who| piper.session(Session::direct("same-key", who)));
    let (episode, turn) = (piper.graph().log("Acme paid")?.id, capture_turn(&ana, "1", "mine")?);
    assert!(matches!(knox.forget(episode), Err(Error::Denied { .. })));
    assert!(matches!(ben.forget(turn), Err(Error::NotFound { .. })));
    assert!(ben.forget_session()?.records.is_empty());
    assert_eq!(ana.forget_session()?.records[&Kind::Message], 2);
    Ok(())
}

#[test]
fn erases_moved_passage_from_file_with_its_history() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("a.md", "# Keep\nthis\n")?;
    main.shared().append("a.md", "# Locker\nvexmorrow\n")?;
    let passage = main.shared().search("vexmorrow")?.hits[0].id.unwrap();
    memory.write_external_file("shared/a.md", "# New\nfirst\n# Keep\nthis\n# Locker\nvexmorrow\n");

    main.forget(passage)?;
    assert_eq!(main.shared().read("a.md", ..)?.text, "# New\nfirst\n# Keep\nthis\n");
    assert!(!memory.contains_on_disk("vexmorrow"));
    Ok(())
}

#[test]
fn erases_file_with_its_history() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("a.md", "# Locker\nvexmorrow\n")?;
    main.shared().write("a.md", "# Locker\nempty\n")?;

    main.forget(main.shared().id("a.md")?)?;
    assert_eq!(main.shared().list()?, NO_TEXTS);
    assert!(!memory.contains_on_disk("vexmorrow"));
    Ok(())
}

/// Writes `word` to the notes, the graph, a broadcast and a conversation of `agent`.
fn write_everywhere(agent: &Agent, word: &str) -> Result {
    agent.note(word)?;
    agent.graph().declare_single_valued("is")?;
    agent.graph().assert(Fact::new("it", "is", word))?;
    agent.broadcast(Default::default(), word)?;
    capture_turn(&agent.session(Session::direct("d", "ana")), word, word)?;
    Ok(())
}

#[test]
fn erases_every_record_of_agent() -> Result {
    let memory = Fixture::new();
    write_everywhere(&memory.agent("piper")?, "vexmorrow")?;
    memory.main_agent().graph().log("Acme paid")?;
    memory.write_external_file("agents/piper/unindexed.md", "vexmorrow");

    memory.forget(&Forget::Agent("piper".into()))?;
    assert!(!memory.contains_on_disk("vexmorrow"));
    assert_eq!(memory.status()?.agents, ["main"]);
    Ok(())
}

#[test]
fn forgotten_agent_can_write_again() -> Result {
    let memory = Fixture::new();
    let piper = memory.agent("piper")?;
    write_everywhere(&piper, "vexmorrow")?;
    memory.forget(&Forget::Agent("piper".into()))?;

    write_everywhere(&piper, "quillfeather")?;
    assert_eq!(piper.count(Kind::SingleValued)?, 1);
    assert_eq!(piper.count(Kind::Chunk)?, 1);
    Ok(())
}

#[test]
fn retention_erases_old_unpinned_messages() -> Result {
    let memory = Fixture::with_config("retention_days = 30");
    capture_turn(&memory.owner_session(), "1", "vexmorrow")?;
    memory.owner_session().pin(capture_turn(&memory.owner_session(), "2", "vegetarian")?)?;
    memory.advance_hours(29 * 24);
    capture_turn(&memory.owner_session(), "3", "recent")?;
    memory.drain()?;
    assert_eq!(memory.owner_session().count(Kind::Message)?, 6);
    memory.advance_hours(25);
    memory.drain()?;
    assert!(
        memory.owner_session().count(Kind::Message)? == 3 && !memory.contains_on_disk("vexmorrow")
    );
    Ok(())
}

#[test]
fn reports_erasure_as_pending_until_reader_ends() -> Result {
    let memory = Fixture::new();
    let turn = capture_turn(&memory.owner_session(), "1", "vexmorrow")?;
    let reader = rusqlite::Connection::open(memory.path().join("memory.db"))?;
    reader.execute_batch("BEGIN; SELECT count(*) FROM records")?;

    assert!(memory.owner_session().forget(turn)?.pending && memory.status()?.erasure_pending);
    assert_eq!(recall_texts(&memory.owner_session(), "vexmorrow"), NO_TEXTS);
    reader.execute_batch("COMMIT")?;
    memory.drain()?;
    assert!(!memory.status()?.erasure_pending && !memory.contains_on_disk("vexmorrow"));
    Ok(())
}

/// A few hundred erasures miss what rebalancing a b-tree leaves behind.
#[test]
fn leaves_no_byte_of_thousands_of_messages() -> Result {
    let memory = Fixture::new();
    let count = scale_for_stress(100_000, 10_000);
    let mut random = fastrand::Rng::with_seed(1);
    let build_message = |index: u64| {
        let is_old = random.u8(..10) < 7;
        let (word, year) = if is_old { ("vexmorrow", "2020") } else { ("stays", "2025") };
        // Every 500th message is long enough to need overflow pages.
        let extra_count = if index.is_multiple_of(500) { 600 } else { 0 };
        let filler = "and so on ".repeat(random.usize(..30).pow(2) / 20 + extra_count);
        let session = format!("{word}-session{}", index / 40);
        let text = format!("{word}{index} {filler} {word}");
        Message::new(session, format!("{word}-speaker"), parse_time(year), text)
            .id(format!("{word}-key{index}"))
    };
    memory.owner_session().ingest((0..count).map(build_message))?;

    let forgotten = memory.forget(&Forget::Before(parse_time("2021")))?.records[&Kind::Message];
    assert!(forgotten > count * 69 / 100 && !memory.contains_on_disk("vexmorrow"));
    assert_eq!(
        (memory.owner_session().count(Kind::Message)?, memory.check()?.faults.len()),
        (count - forgotten, 0)
    );
    assert!(
        recall_top_text(&memory.owner_session(), Recall::new("stays").without_floor())
            .starts_with("stays")
    );
    println!("{forgotten} of {count} forgotten on SQLite {}", rusqlite::version());
    Ok(())
}

fn recall_top_id(handle: &Handle, words: &str) -> RecordId {
    handle.recall(words).unwrap().hits[0].id.unwrap()
}

#[test]
fn words_erase_matching_notes_with_their_facts() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let long_note = format!("Dana has a biopsy\n{}", "and more on vexmorrow\n".repeat(80));
    for note in ["port 80", "support desk of Acme", &long_note] {
        main.note(note)?;
    }
    let passage = recall_top_id(&main, "support");
    for (subject, object) in [("Dana", "an operation"), ("Acme", "a support desk")] {
        main.graph().assert(Fact::new(subject, "has", object).source(passage))?;
    }
    let file = main.files().id("memory/2026-06-15.md")?;
    assert_eq!(main.forget_part(file, "PORT")?.lines, 1);
    assert_eq!(main.forget_part(recall_top_id(&main, "biopsy"), "biopsy")?.lines, 81);

    let remaining = main.files().read("memory/2026-06-15.md", ..)?.text;
    assert_eq!(remaining, "# 2026-06-15\n\n- 12:00 support desk of Acme\n");
    let facts = main.graph().facts(&Default::default())?;
    assert_eq!(facts.iter().map(|fact| &*fact.subject).collect::<Vec<_>>(), ["Acme"]);
    assert!(!memory.contains_on_disk("vexmorrow"));
    Ok(())
}

#[test]
fn rejects_words_that_record_does_not_contain() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let path = main.note("apple")?.path;
    for id in [main.files().id(&path)?, main.graph().log("apple")?.id] {
        assert!(main.forget_part(id, "no such words").is_err());
        assert!(main.get(id)?.is_some());
    }
    Ok(())
}

#[test]
fn erases_masked_private_key_with_its_passage() -> Result {
    let memory = Fixture::new();
    let key = ["-----BEGIN PRIVATE KEY-----", "MIIEowvexmorrow", "-----END PRIVATE KEY-----"];
    memory
        .write_external_file("agents/main/a.md", format!("# Walrus\n{}\n# Rest\n", key.join("\n")));
    memory.rescan()?;
    memory.main_agent().forget(recall_top_id(&memory.main_agent(), "walrus"))?;
    assert!(!memory.contains_on_disk("vexmorrow") && memory.contains_on_disk("# Rest"));
    Ok(())
}

#[test]
fn erases_only_prompt_answer_of_ingested_message() -> Result {
    let memory = Fixture::new();
    let messages = [
        ("user", "09:30", "I have diabetes"),
        ("assistant", "09:31", "Noted"),
        ("assistant", "18:00", "It rains"),
    ];
    memory.owner_session().ingest(messages.map(|(speaker, time, text)| {
        Message::new("s", speaker, parse_time(&format!("2024-03-14T{time}")), text)
    }))?;
    memory.owner_session().forget(recall_top_id(&memory.owner_session(), "diabetes"))?;
    let remaining = memory.owner_session().list(Kind::Message, None, 9)?;
    assert_eq!(
        remaining.iter().map(|message| &*message.content.text).collect::<Vec<_>>(),
        ["It rains"]
    );
    Ok(())
}

#[test]
fn export_of_edited_backup_restores_no_forgotten_line() -> Result {
    let (memory, directory) = (Fixture::new(), tempfile::tempdir()?);
    let main = memory.main_agent();
    for files in [main.files(), main.shared()] {
        files.write("a.md", "apple\nvexmorrow\n")?;
    }
    memory.backup(&directory)?;
    let (backup, mut export) = (trilith::Memory::open(&directory)?, Vec::new());
    let other = backup.agent("main")?;
    for (live_files, backup_files) in
        [(main.files(), other.files()), (main.shared(), other.shared())]
    {
        main.forget_part(live_files.id("a.md")?, "vexmorrow")?;
        backup_files.append("a.md", "berry")?;
    }
    backup.export(&mut export)?;
    memory.import(&export[..])?;
    for files in [main.files(), main.shared()] {
        assert_eq!(files.read("a.md", ..)?.text, "apple\nberry\n");
    }
    assert!(!memory.contains_on_disk("vexmorrow"));
    Ok(())
}

#[test]
fn words_erase_only_matching_branch_of_outline() -> Result {
    let memory = Fixture::new();
    let kept = "- Contacts\n  - Bob writes C#\n";
    let erased = "  - Ana\n    likes C++\n    - and tea\n- wifi password: hunter22x\n";
    memory.write_external_file("agents/main/a.md", [kept, erased].concat());
    memory.rescan()?;
    let main = memory.main_agent();
    for words in ["c++", "hunter22x"] {
        main.forget_part(main.files().id("a.md")?, words)?;
    }
    assert_eq!(main.files().read("a.md", ..)?.text, kept);
    Ok(())
}

#[test]
fn export_carries_lines_written_again_after_forget() -> Result {
    let (source, destination) = (Fixture::new(), Fixture::new());
    let transfer_export = || -> Result {
        let mut export = Vec::new();
        source.export(&mut export)?;
        Ok(destination.import(&export[..]).map(drop)?)
    };
    let main = source.main_agent();
    main.shared().write("team.md", "# Team\n- Dana is ill\n")?;
    main.forget(main.shared().id("team.md")?)?;
    transfer_export()?;
    main.shared().write("team.md", "# Team\n- Bob joins\n")?;
    transfer_export()?;
    assert_eq!(
        destination.main_agent().shared().read("team.md", ..)?.text,
        "# Team\n- Bob joins\n"
    );
    Ok(())
}
