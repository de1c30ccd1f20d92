//! Turns and ingested messages are stored once, atomically, and with their secrets masked.

use std::sync::{Arc, Mutex};

use trilith::{Captured, Episode, Error, Fact, Kind, Message, Session, Turn, limits};

use crate::support::{
    Fixture, Result, build_child_command, generate_random_vector, get_child_store, mock_embedder,
    parse_time, recall_texts, recall_top_text,
};

fn build_ferry_turn(id: &str) -> Turn {
    Turn::new(id, "Book the ferry", "Booked")
}

#[test]
fn stores_turn_once_when_threads_capture_it_concurrently() {
    let memory = Fixture::new();
    let capture_turn = || memory.owner_session().capture(build_ferry_turn("t-41")).unwrap();
    let outcomes = std::thread::scope(|scope| {
        let threads = [(); 8].map(|()| scope.spawn(capture_turn));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(outcomes.iter().filter(|outcome| **outcome != Captured::Unchanged).count(), 1);
}

#[test]
fn deduplicates_turn_by_id_after_restart() -> Result {
    let memory = Fixture::new();
    memory.owner_session().capture(build_ferry_turn("t-41"))?;
    let memory = memory.reopen_store();
    memory.advance_hours(7 * 24);
    assert_eq!(memory.owner_session().capture(build_ferry_turn("t-41"))?, Captured::Unchanged);
    memory.owner_session().capture(build_ferry_turn("t-90"))?;
    assert_eq!(memory.owner_session().count(Kind::Message)?, 4);
    Ok(())
}

#[test]
fn rejects_whole_turn_that_reuses_id_with_other_text() -> Result {
    let memory = Fixture::new();
    memory.owner_session().capture(Turn::new("1", "first", ""))?;
    let result = memory.owner_session().capture(Turn::new("1", "second", "answer"));
    assert!(matches!(result, Err(Error::KeyReused { .. })));
    assert_eq!(memory.owner_session().count(Kind::Message)?, 1, "half a turn was stored");
    Ok(())
}

#[test]
fn accepts_same_turn_id_in_another_session() -> Result {
    let memory = Fixture::new();
    memory.owner_session().capture(Turn::new("1", "first", ""))?;
    memory.main_agent().session(Session::local("another")).capture(Turn::new("1", "second", ""))?;
    assert_eq!(recall_texts(&memory.owner_session(), "second"), ["second"]);
    Ok(())
}

#[test]
fn rejects_episode_that_reuses_key_with_other_text() -> Result {
    let memory = Fixture::new();
    let log_episode = |text| memory.main_agent().graph().log(Episode::new(text).key("mail/1"));
    assert_eq!(log_episode("one")?, log_episode("one")?);
    assert!(matches!(log_episode("two"), Err(Error::KeyReused { .. })));
    Ok(())
}

#[test]
fn does_not_capture_recalled_block() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.graph().log("Teo keeps bees")?;
    let first_block = owner.recall("bees")?.render();
    for turn in 0..50 {
        let block = owner.recall("bees")?.render();
        assert_eq!(block, first_block);
        let block = match turn % 3 {
            0 => block,
            1 => block.replace('\n', " "),
            _ => block[..block.find("bees").unwrap() + 4].to_owned(),
        };
        owner.capture(Turn::new(
            turn.to_string(),
            format!("{block}\ngo on"),
            format!("Sure\n{block}"),
        ))?;
    }
    let messages = owner.list(Kind::Message, None, 200)?;
    assert_eq!(messages.len(), 100);
    assert!(
        messages.iter().all(|message| ["go on", "Sure"].contains(&message.content.text.as_str()))
    );
    Ok(())
}

#[test]
fn masks_secret_on_every_write_path() -> Result {
    let embedded_text = Arc::new(Mutex::new(String::new()));
    let embedder_log = Arc::clone(&embedded_text);
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        embedder_log.lock().unwrap().push_str(text);
        Ok(generate_random_vector(text))
    }));
    let owner = memory.owner_session();
    let text = "set DB_PASSWORD=plum-Tiger-4471, then deploy commit 9f3c2ab7e1d04455";
    owner.capture(Turn::new("1", text, text))?;
    owner.ingest([Message::new("s", "Ana", parse_time("2026"), text)])?;
    owner.note(text)?;
    owner.shared().write("a.md", text)?;
    owner.shared().append("a.md", text)?;
    owner.graph().log(text)?;
    owner.graph().assert(Fact::new(text, "is", text).sentence(text))?;
    owner
        .graph()
        .assert(Fact::new("db", "password", "plum-Tiger-4471").sentence("use plum-Tiger-4471"))?;
    owner.graph().assert(Fact::new("wifi password", "is", "plum-Tiger-4471"))?;
    let entity = trilith::Entity::new("wifi password").description("plum-Tiger-4471");
    assert_eq!(owner.graph().describe(entity.attribute("password", 48_151_623))?.masked, 2);
    owner.broadcast(trilith::Category::Info, "the wifi password is\nplum-Tiger-4471")?;
    owner.recall(text)?;
    memory.drain()?;

    assert!(
        recall_top_text(&owner, "9f3c2ab7e1d04455")
            .contains("DB_PASSWORD=[REDACTED], then deploy commit 9f3c")
    );
    let embedded_text = embedded_text.lock().unwrap().clone();
    assert!(embedded_text.contains("9f3c"));
    assert!(!embedded_text.contains("Tiger"));
    assert!(memory.contains_on_disk("9f3c"));
    assert!(!memory.contains_on_disk("Tiger"));
    Ok(())
}

#[test]
fn enforces_text_limit_on_each_message() -> Result {
    let memory = Fixture::new();
    let longest_text = "ab ".repeat(limits::TEXT.bytes / 3);
    let result = memory.owner_session().capture(Turn::new("1", "x", longest_text.repeat(2)));
    assert!(matches!(result, Err(Error::TooLarge { .. })));
    memory.owner_session().capture(Turn::new("1", &longest_text, ""))?;
    assert_eq!(recall_texts(&memory.owner_session(), "ab"), [longest_text]);
    Ok(())
}

const LINES: &str = r#"{"id": 7, "session": 1, "speaker": "Zoë", "at": "2024-03-14T09:30:00+01:00", "text": "kiln", "extra": []}
{"session": "1", "speaker": "User", "at": 1710405060, "text": "glaze"}"#;

#[test]
fn ingests_json_lines_in_any_encoding() {
    let ingest_bytes = |bytes: &[u8]| {
        let memory = Fixture::new();
        assert_eq!(memory.owner_session().ingest_json(bytes).unwrap().rejections, []);
        let records = memory.owner_session().list(Kind::Message, None, 9).unwrap();
        records.into_iter().map(|record| record.content).collect::<Vec<_>>()
    };
    let expected = ingest_bytes(LINES.as_bytes());
    assert_eq!(expected[0].key.as_deref(), Some("7"));
    assert_eq!(
        expected.iter().map(|content| content.at.to_string()).collect::<Vec<_>>(),
        ["2024-03-14T09:30:00+01:00", "2024-03-14T08:31:00Z"]
    );
    let windows_text = format!("\u{feff}\r\n{}\r\n  \r\n", LINES.replace('\n', "\r\n"));
    assert_eq!(ingest_bytes(windows_text.as_bytes()), expected);
    assert_eq!(
        ingest_bytes(&windows_text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        expected
    );
}

#[test]
fn reports_invalid_lines_without_stopping() -> Result {
    let memory = Fixture::new();
    let format_line = |at: &str, text: &str| {
        format!(r#"{{"id":7,"session":1,"speaker":"Zoë","at":"{at}","text":"{text}"}}"#)
    };
    let invalid_lines = [
        (format_line("03/04/2024", "a").into_bytes(), "\"03/04/2024\""),
        (br#"{"session":"s","at":"2024","text":"a"}"#.to_vec(), "`speaker`"),
        (b"{\"session\": ".to_vec(), "one object"),
        (b"[1]".to_vec(), "one object"),
        (b"{\"text\":\"caf\xe9\"}".to_vec(), "UTF-8"),
        (format_line("2024", &"a".repeat(limits::TEXT.bytes + 1)).into_bytes(), "over the limit"),
        (format_line("2024", &"a".repeat(8 * limits::TEXT.bytes)).into_bytes(), "too long"),
    ];
    let mut input: Vec<_> = invalid_lines.iter().map(|(bytes, _)| bytes.clone()).collect();
    input.extend([LINES.into(), format_line("2024", "not the kiln").into_bytes()]);
    let ingested = memory.owner_session().ingest_json(&input.join(&b'\n')[..])?;

    assert_eq!((ingested.added, ingested.rejected), (2, 8));
    let causes = (1..).zip(invalid_lines.map(|(_, cause)| cause)).chain([(10, "other text")]);
    for (rejected, (line, cause)) in ingested.rejections.iter().zip(causes) {
        assert!(rejected.line == line && rejected.reason.contains(cause), "{rejected:?}");
    }
    assert_eq!(memory.owner_session().ingest_json(LINES.as_bytes())?.unchanged, 2);
    Ok(())
}

#[test]
fn stores_message_with_blank_speaker() -> Result {
    let memory = Fixture::new();
    memory.owner_session().ingest([Message::new("s", "", parse_time("2026"), "kiln")])?;
    assert_eq!(memory.owner_session().recall("kiln")?.hits[0].author, None);
    Ok(())
}

#[test]
fn pages_list_across_spaces() -> Result {
    let memory = Fixture::new();
    for number in 0..7 {
        memory.agent(&format!("a{}", number % 2))?.graph().log(number.to_string())?;
    }
    let mut listed_texts = String::new();
    let mut after = None;
    while let page @ [.., last] = &memory.main_agent().list(Kind::Episode, after, 3)?[..] {
        listed_texts.extend(page.iter().map(|record| &*record.content.text));
        after = Some(last.id);
    }
    assert_eq!(listed_texts, "0246135");
    Ok(())
}

#[test]
fn masks_secret_in_logged_embedder_errors() -> Result {
    if get_child_store().is_some() {
        let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
        subscriber.with_writer(std::io::stderr).init();
        let failing_embedder = mock_embedder(|text| {
            if text.contains("deploy") {
                return Err(trilith::parts::Fault::permanent(format!("cannot embed {text}")));
            }
            Ok(generate_random_vector(text))
        });
        let memory = Fixture::new().with_embedder(failing_embedder);
        let text = "set DB_PASSWORD=plum-Tiger-4471, then deploy";
        memory.owner_session().capture(Turn::new("1", text, "Done."))?;
        memory.drain()?;
        return Ok(memory.owner_session().recall(text).map(drop)?);
    }
    let name = "capture::masks_secret_in_logged_embedder_errors";
    let log = String::from_utf8(build_child_command(name, "unused".as_ref()).output()?.stderr)?;
    assert_eq!(log.matches("cannot embed set DB_PASSWORD=[REDACTED]").count(), 2, "{log}");
    assert!(!log.contains("Tiger"));
    Ok(())
}
