//! No session key lets a user on an external channel read the agent's files or the owner's space.

#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use trilith::{Agent, Memory, OpenClawChat, Session};

static STORE: LazyLock<(Agent, TempDir)> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    (Memory::open(&directory).unwrap().agent("main").unwrap(), directory)
});

libfuzzer_sys::fuzz_target!(|input: (bool, u8, &str)| {
    let (is_prefixed, chat_type_index, key) = input;
    let chat = OpenClawChat {
        chat_type: ["direct", "group", "channel"]
            .get(usize::from(chat_type_index % 4))
            .map(|chat_type| chat_type.to_string()),
        channel: Some("telegram".into()),
        sender: Some("1".into()),
        chat_id: Some("5".into()),
        ..OpenClawChat::default()
    };
    let key = if is_prefixed { format!("agent:main:{key}") } else { key.into() };
    let session = STORE.0.session(Session::openclaw(&key, &chat));
    for space in ["private/main", "participant/owner/main/default"] {
        assert!(!session.scope().can_read(&space.parse().unwrap()));
    }
});
