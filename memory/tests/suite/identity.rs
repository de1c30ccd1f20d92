//! A missing, stale or invalid field of a session never widens its scope.

use trilith::{Error, OpenClawChat, Session, Turn};

use crate::support::{Fixture, Result};

fn build_direct_chat(channel: &str, sender: &str, chat_id: &str) -> OpenClawChat {
    let [chat_type, channel, sender, chat_id] =
        ["direct", channel, sender, chat_id].map(|field| Some(field.into()));
    OpenClawChat { chat_type, channel, sender, chat_id, ..OpenClawChat::default() }
}

#[test]
fn stale_direct_chat_type_does_not_make_group_private() {
    for (channel, chat_id, expected) in [
        ("telegram", "-10042", None),
        ("slack", "C77", None),
        ("whatsapp", "1203@g.us", None),
        ("telegram", "88", Some("telegram:88")),
        ("slack", "D77", Some("slack:88")),
    ] {
        let session =
            Session::openclaw("agent:main:main", &build_direct_chat(channel, "88", chat_id));
        assert_eq!(session.identity(), expected, "{chat_id}");
    }
}

#[test]
fn thread_id_with_colons_belongs_to_parent_session() {
    let chat = build_direct_chat("telegram", "88", "88");
    for (key, expected) in [
        ("agent:main:main:thread:88:3", Some("telegram:88")),
        ("agent:main:telegram:topic:direct:88:thread:88:3", Some("telegram:88")),
        ("agent:main:main:thread:88:3:heartbeat", None),
        ("agent:main:acp:1:thread:88:3", None),
    ] {
        assert_eq!(Session::openclaw(key, &chat).identity(), expected, "{key}");
    }
}

#[test]
fn invalid_profile_is_named_in_error() {
    let memory = Fixture::new();
    let chat = memory.main_agent().session(Session::direct("chat", "web:4").profile("sales/emea"));
    let errors = [
        chat.capture(Turn::new("1", "Send the quote", "Sent.")).err(),
        chat.graph().log("Quote sent").err(),
        chat.entries().err(),
        chat.recall("quote").err(),
    ];
    for error in errors {
        let Some(Error::Invalid { what: "profile", value, .. }) = &error else {
            panic!("expected an invalid profile, but got {error:?}");
        };
        assert_eq!(value, "sales/emea");
    }
}

#[test]
fn orchestrator_writes_user_groups() -> Result {
    let memory = Fixture::new();
    memory.main_agent().graph().group("user-noor")?.log("Noor prefers mornings")?;
    Ok(())
}

#[test]
fn scheduled_session_cannot_write_user_groups() -> Result {
    let memory = Fixture::new();
    let scheduled = memory.main_agent().session(Session::scheduled("nightly"));
    assert!(scheduled.graph().group("user-noor")?.log("Noor prefers evenings").is_err());
    Ok(())
}

#[test]
fn denied_shared_write_names_orchestrator_setting() -> Result {
    let memory = Fixture::new();
    let error = memory.agent("chief")?.shared().write("team.md", "Four people").unwrap_err();
    assert!(error.to_string().contains("access.orchestrator"), "{error}");
    Ok(())
}
