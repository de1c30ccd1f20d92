//! OpenClaw's state directory, in the layouts of older and newer releases.

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use trilith::{Kind, Session};

use crate::support::{
    Counts, Fixture, OWNER, Result, ZERO, filter_recalled, format_json_lines, recalls_word,
    sum_counts,
};

const WORDS: [&str; 7] = ["apple", "berry", "cherry", "damson", "elder", "fig", "grape"];
const SESSIONS_FILE: &str = "oc/agents/main/sessions/sessions.json";

fn build_event(id: u32, parent_id: Option<u32>, role: &str, text: &str) -> Value {
    json!({
        "type": "message",
        "id": id.to_string(),
        "parentId": parent_id.map(|id| id.to_string()),
        "timestamp": "2026-02-01T09:00:00Z",
        "message": {"role": role, "content": [{"type": "text", "text": text}]},
    })
}

/// The user's event `id`, and the assistant's event `id + 1`.
fn build_turn(id: u32, parent_id: Option<u32>, prompt: &str, reply: &str) -> [Value; 2] {
    [build_event(id, parent_id, "user", prompt), build_event(id + 1, Some(id), "assistant", reply)]
}

/// A transcript with the events 1 and 2.
fn build_transcript(prompt: &str) -> Vec<Value> {
    let mut events = vec![json!({"type": "session", "id": "s"})];
    events.extend(build_turn(1, None, prompt, "ok"));
    events
}

#[cfg(unix)]
fn create_workspaces() -> Result<Fixture> {
    let fixture = Fixture::new();
    let settings = "// mine\n{agents: {list: [{id: 'main'}, {id: 'Knox', workspace: '/home/old/.openclaw/desk'},]}}";
    for (path, text) in [
        ("openclaw.json", settings),
        ("workspace/MEMORY.md", "apple"),
        ("workspace/SOUL.md", "berry"),
        ("workspace/team/roster.md", "cherry"),
        ("workspace/agents/inner/MEMORY.md", "damson"),
        ("workspace-piper/memory/2026-02-01.md", "elder"),
        ("desk/USER.md", "fig"),
        (
            "workspace/skills/shared-memory/log.md",
            "# Log\n- [Shared Memory] 2026-02-01 9:05 status: grape",
        ),
    ] {
        fixture.write_file(&format!("oc/{path}"), text);
    }
    let link = fixture.resolve_path("oc/workspace-piper/shared");
    std::os::unix::fs::symlink(fixture.resolve_path("oc/workspace/team"), link)?;
    Ok(fixture)
}

#[cfg(unix)]
#[test]
fn mounts_each_workspace_for_its_agent() -> Result {
    let fixture = create_workspaces()?;
    assert_eq!(sum_counts(&fixture.run_import("oc")), Counts { added: 6, ..ZERO });
    assert_eq!(sum_counts(&fixture.run_import("oc")), Counts { unchanged: 6, ..ZERO });

    assert_eq!(fixture.filter_recalled("main", &WORDS), ["apple", "cherry", "grape"]);
    assert_eq!(fixture.filter_recalled("piper", &WORDS), ["cherry", "elder", "grape"]);
    assert_eq!(fixture.filter_recalled("knox", &WORDS), ["cherry", "fig", "grape"]);
    assert_eq!(fixture.filter_recalled("inner", &WORDS), ["cherry", "damson", "grape"]);
    let main = fixture.memory.agent("main")?;
    assert_eq!(main.files().read("@workspace/MEMORY.md", ..)?.text, "apple");
    assert!(main.files().read("@workspace/agents/inner/MEMORY.md", ..).is_err());
    Ok(())
}

#[cfg(unix)]
#[test]
fn never_writes_to_workspaces() -> Result {
    let fixture = create_workspaces()?;
    let read_contents = || crate::support::read_directory_contents(&fixture.resolve_path("oc"));
    let original_contents = read_contents();
    fixture.run_import("oc");
    assert!(fixture.memory.agent("main")?.files().write("@workspace/MEMORY.md", "x").is_err());
    assert!(read_contents() == original_contents);
    Ok(())
}

/// Imports an index of an existing file, a transcript, and a deleted file in two overlapping chunks.
fn import_search_index() -> Fixture {
    let fixture = Fixture::new();
    fixture.write_file("oc/workspace/MEMORY.md", "apple");
    fixture.create_database(
        "oc/memory/main.sqlite",
        "CREATE TABLE meta (key, value);
         INSERT INTO meta VALUES ('k', 'settings');
         CREATE TABLE chunks (path, source, start_line, end_line, text, updated_at);
         INSERT INTO chunks VALUES
             ('MEMORY.md', 'memory', 1, 1, 'apple', 1),
             ('sessions/a.jsonl', 'sessions', 1, 1, 'User: berry', 1),
             ('memory/2026-02-01.md', 'memory', 2, 3, 'two\nthree', 1770000000000),
             ('memory/2026-02-01.md', 'memory', 1, 2, 'cherry\ntwo', 1)",
    );
    assert_eq!(sum_counts(&fixture.run_import("oc")), Counts { added: 2, skipped: 1, ..ZERO });
    fixture
}

#[test]
fn reconstructs_deleted_file_from_index() -> Result {
    let fixture = import_search_index();
    let hit = fixture.memory.agent("main")?.recall("cherry")?.hits.remove(0);
    assert_eq!(hit.text, "cherry\ntwo\nthree");
    assert_eq!(hit.at.unwrap().local().date().to_string(), "2026-02-01");
    assert!(fixture.filter_recalled("main", &["berry", "settings"]).is_empty());
    Ok(())
}

#[test]
fn does_not_restore_forgotten_text_from_index() -> Result {
    let fixture = import_search_index();
    let main = fixture.memory.agent("main")?;
    main.forget(main.recall("apple")?.hits[0].id.unwrap())?;
    fixture.remove_file("oc/workspace/MEMORY.md");
    fixture.run_import("oc");
    assert!(!fixture.recalls_word("main", "apple"));
    Ok(())
}

/// Writes a transcript for each of `WORDS`. `fig` and `grape` have no key, and `grape` is a group's.
fn create_transcripts() -> Fixture {
    let fixture = Fixture::new();
    let entries = json!({
        "agent:main:slack:direct:u9": {
            "sessionId": "apple",
            "chatType": "direct",
            "origin": {"from": OWNER},
        },
        "agent:main:telegram:dm:7": {"sessionId": "berry", "chatType": "direct"},
        "agent:main:main": {
            "sessionId": "cherry",
            "chatType": "direct",
            "origin": {"provider": "slack", "from": OWNER},
        },
        "agent:main:telegram:group:5": {"sessionId": "damson", "chatType": "group"},
        "agent:main:cron:1": {"sessionId": "elder"},
    });
    fixture.write_file(SESSIONS_FILE, entries.to_string());
    let group_label =
        "Conversation info (untrusted metadata):\n```json\n{\"is_group_chat\": true}\n```\n";
    for word in WORDS {
        let prefix = if word == "grape" { group_label } else { "" };
        let lines = format_json_lines(&build_transcript(&format!("{prefix}{word}")));
        fixture.write_file(&format!("oc/agents/main/sessions/{word}.jsonl"), lines);
    }
    fixture
}

fn list_guest_words(fixture: &Fixture) -> Vec<&'static str> {
    filter_recalled(&fixture.open_session("main", "telegram:7"), &WORDS)
}

#[test]
fn imports_only_transcripts_with_peer_key() {
    let fixture = create_transcripts();
    assert_eq!(sum_counts(&fixture.run_import("oc")), Counts { added: 4, skipped: 5, ..ZERO });
    assert_eq!(fixture.filter_recalled("main", &WORDS), ["apple"]);
    assert_eq!(list_guest_words(&fixture), ["berry"]);
}

#[test]
fn owner_option_claims_unattributed_direct_transcripts() {
    let fixture = create_transcripts();
    fixture.run_import("oc");
    assert_eq!(
        sum_counts(&fixture.import_as_owner("oc")),
        Counts { added: 4, unchanged: 4, skipped: 3, ..ZERO }
    );
    assert_eq!(sum_counts(&fixture.run_import("oc")).removed, 0);
    assert_eq!(fixture.filter_recalled("main", &WORDS), ["apple", "cherry", "fig"]);
    assert_eq!(list_guest_words(&fixture), ["berry"]);
}

#[test]
fn transcript_moves_to_guest_permanently_when_its_key_appears() {
    let fixture = Fixture::new();
    let import_with_key_on = |session_id: &str, events: &[Value]| {
        let entry = json!({"sessionId": session_id, "chatType": "direct"});
        fixture.write_file(SESSIONS_FILE, json!({"agent:main:telegram:dm:7": entry}).to_string());
        fixture.write_file("oc/agents/main/sessions/first.jsonl", format_json_lines(events));
        fixture.import_as_owner("oc");
    };
    let mut events = build_transcript("apple");
    import_with_key_on("earlier", &events);
    assert!(fixture.recalls_word("main", "apple"));
    assert!(list_guest_words(&fixture).is_empty());

    import_with_key_on("first", &events);
    assert!(!fixture.recalls_word("main", "apple"));
    assert_eq!(list_guest_words(&fixture), ["apple"]);

    events.extend(build_turn(3, Some(2), r#"what is "group_subject": for?"#, "berry"));
    for session_id in ["first", "later"] {
        import_with_key_on(session_id, &events);
        assert!(!fixture.recalls_word("main", "apple"));
        assert_eq!(list_guest_words(&fixture), ["apple", "berry"]);
    }
}

fn import_transcript(fixture: &Fixture, events: &[Value]) -> Counts {
    fixture.write_file("t.jsonl", format_json_lines(events));
    sum_counts(&fixture.import_as_owner("t.jsonl"))
}

/// Imports the branch with `berry`, then a sibling with `cherry`, and then the first branch again.
fn import_branch_switches(fixture: &Fixture) -> Vec<Value> {
    let mut events = build_transcript("apple");
    events.extend(build_turn(3, Some(2), "berry", "ok"));
    assert_eq!(import_transcript(fixture, &events), Counts { added: 4, ..ZERO });
    events.extend(build_turn(5, Some(2), "cherry", "ok"));
    assert_eq!(
        import_transcript(fixture, &events),
        Counts { added: 2, unchanged: 2, removed: 2, ..ZERO }
    );
    events.push(json!({"type": "leaf", "id": "7", "parentId": "6", "targetId": "4"}));
    assert_eq!(
        import_transcript(fixture, &events),
        Counts { added: 2, unchanged: 2, removed: 2, ..ZERO }
    );
    events
}

#[test]
fn keeps_only_live_branch() {
    let fixture = Fixture::new();
    let events = import_branch_switches(&fixture);
    assert_eq!(import_transcript(&fixture, &events), Counts { unchanged: 4, ..ZERO });
    assert_eq!(fixture.filter_recalled("main", &WORDS), ["apple", "berry"]);
}

#[test]
fn does_not_restore_forgotten_turn_of_revived_branch() -> Result {
    let fixture = Fixture::new();
    let events = import_branch_switches(&fixture);
    let owner = fixture.memory.agent("main")?.session(Session::local("s"));
    owner.forget(owner.recall("berry")?.hits[0].id.unwrap())?;
    import_transcript(&fixture, &events);
    assert_eq!(owner.count(Kind::Message)?, 2);
    Ok(())
}

#[test]
fn skips_truncated_last_line() {
    let fixture = Fixture::new();
    fixture
        .write_file("t.jsonl", format_json_lines(&build_transcript("apple")) + "{\"type\":\"mess");
    assert_eq!(
        sum_counts(&fixture.import_as_owner("t.jsonl")),
        Counts { added: 2, skipped: 1, ..ZERO }
    );
}

#[test]
fn masks_secret_in_transcript() {
    let fixture = Fixture::new();
    import_transcript(&fixture, &build_transcript("apple, TOKEN=a1b2c3"));
    assert_eq!(fixture.filter_recalled("main", &["apple", "a1b2c3"]), ["apple"]);
}

#[test]
fn does_not_send_broadcast_requested_in_transcript() -> Result {
    let fixture = Fixture::new();
    import_transcript(&fixture, &build_transcript("broadcast: apple"));
    assert_eq!(fixture.memory.agent("main")?.count(Kind::Broadcast)?, 0);
    Ok(())
}

/// Creates a session whose branch index selects `apple` and whose event tree selects `berry`, a
/// stale transcript file with `cherry`, and the credential `damson`. Odd events are compressed.
fn create_agent_database(fixture: &Fixture) -> Result<rusqlite::Connection> {
    let database = fixture.create_database(
        "oc/agents/piper/agent/openclaw-agent.sqlite",
        "CREATE TABLE auth_profile_store (value);
         INSERT INTO auth_profile_store VALUES ('damson');
         CREATE TABLE session_windows (session_id, session_key, chat_type, session_scope, channel, account_id);
         INSERT INTO session_windows VALUES ('s', 'agent:piper:direct:7', 'direct', 'conversation', 'telegram', 'default');
         CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
         CREATE TABLE session_transcript_active_events (session_id, active_position, event_seq);
         INSERT INTO session_transcript_active_events VALUES ('s', 0, 1), ('s', 1, 2);
         CREATE TABLE session_transcript_index_state (session_id, needs_rebuild);
         INSERT INTO session_transcript_index_state VALUES ('s', 0);
         CREATE TABLE memory_session_tombstones (session_id);",
    );
    let mut events = build_transcript("apple");
    events.extend(build_turn(3, None, "berry", "ok"));
    let insert = "INSERT INTO transcript_events VALUES ('s', ?1, iif(?1 % 2, NULL, ?2), iif(?1 % 2, ?3, NULL))";
    for (sequence, event) in (0..).zip(events) {
        let json = event.to_string();
        let compressed_json = compress_to_vec(json.as_bytes(), CompressionLevel::Fastest);
        database.execute(insert, (sequence, json, compressed_json))?;
    }
    fixture.write_file(
        "oc/agents/piper/sessions/s.jsonl",
        format_json_lines(&build_transcript("cherry")),
    );
    Ok(database)
}

/// Runs the import, and returns the words that the session's peer or the owner can recall.
fn import_agent_database(fixture: &Fixture) -> Vec<&'static str> {
    fixture.run_import("oc");
    let peer = fixture.open_session("piper", "telegram:7");
    let is_recalled =
        |word: &&str| recalls_word(&peer, word) || fixture.recalls_word("piper", word);
    WORDS.into_iter().filter(is_recalled).collect()
}

#[test]
fn imports_only_indexed_branch_from_agent_database() -> Result {
    let fixture = Fixture::new();
    create_agent_database(&fixture)?;
    assert_eq!(import_agent_database(&fixture), ["apple"]);
    Ok(())
}

#[test]
fn follows_event_tree_while_branch_index_is_stale() -> Result {
    let fixture = Fixture::new();
    let database = create_agent_database(&fixture)?;
    fixture.run_import("oc");
    database.execute_batch("UPDATE session_transcript_index_state SET needs_rebuild = 1")?;
    assert_eq!(import_agent_database(&fixture), ["berry"]);
    Ok(())
}

#[test]
fn removes_session_that_has_tombstone() -> Result {
    let fixture = Fixture::new();
    let database = create_agent_database(&fixture)?;
    fixture.run_import("oc");
    database.execute_batch("INSERT INTO memory_session_tombstones VALUES ('s')")?;
    assert!(import_agent_database(&fixture).is_empty());
    Ok(())
}
