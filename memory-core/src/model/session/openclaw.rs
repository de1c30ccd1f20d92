//! Converts OpenClaw's session keys to sessions.
//!
//! A key can show that a session is shared, but never that it is private: by default every direct
//! chat, and optionally every group, has the key `agent:main:main`. So a private session also
//! requires the chat type and the sender from the host. A key of an unknown form has no memory.

use serde::{Deserialize, Serialize};

use super::{Audience, Session};

/// OpenClaw's metadata for a session, other than its key. See [`Session::openclaw`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenClawChat {
    /// `direct`, `group` or `channel`.
    pub chat_type: Option<String>,
    /// The channel, such as `telegram`, or `local` for the owner on this machine.
    pub channel: Option<String>,
    /// The gateway's account on that channel, if it has several.
    pub account: Option<String>,
    /// The sender's id on that channel.
    pub sender: Option<String>,
    /// The id of the group or channel, where the key does not name it. On the main key, which groups
    /// can share, a `direct` chat with the id of a chat other than the sender's has no memory.
    pub chat_id: Option<String>,
    /// Whether the session runs in a sandbox.
    pub sandboxed: bool,
    /// The last part of the main session's key, if it is not `main`.
    pub main_key: Option<String>,
}

impl Session {
    /// The session that `key` and `chat` describe. If they are ambiguous, it has no memory.
    ///
    /// People are `channel:sender` and rooms are `channel:id`, with `channel/account` for an
    /// account other than the default. Only the agent in the key can open it.
    ///
    /// ```
    /// # use trilith_core::{OpenClawChat, Session};
    /// let chat = OpenClawChat {
    ///     chat_type: Some("direct".into()),
    ///     channel: Some("telegram".into()),
    ///     sender: Some("4711".into()),
    ///     ..OpenClawChat::default()
    /// };
    /// assert_eq!(Session::openclaw("agent:main:main", &chat).identity(), Some("telegram:4711"));
    /// assert_eq!(Session::openclaw("agent:main:acp:7", &chat).identity(), None);
    /// ```
    pub fn openclaw(key: &str, chat: &OpenClawChat) -> Self {
        let (agent, segments) = match &key.split(':').collect::<Vec<_>>()[..] {
            ["agent", agent, rest @ ..] => (Some(agent.to_string()), rest.to_vec()),
            unprefixed => (None, unprefixed.to_vec()),
        };
        let audience =
            chat.resolve_audience(&segments, agent.is_some()).unwrap_or(Audience::Unknown);
        let speaker =
            chat.format_sender_address().filter(|_| matches!(audience, Audience::Room(_)));
        Self { agent, speaker, ..Self::new(key, audience) }
    }
}

impl OpenClawChat {
    /// `segments` is the key without its `agent:NAME` prefix. Returns `None` for an unknown form.
    fn resolve_audience(&self, segments: &[&str], has_agent: bool) -> Option<Audience> {
        if self.sandboxed {
            return Some(Audience::Sandboxed);
        }
        if segments.iter().any(|segment| segment.to_lowercase().starts_with("incognito")) {
            return Some(Audience::Incognito);
        }
        if segments.last() == Some(&"heartbeat") {
            return None;
        }
        let segments = strip_thread_suffix(segments);
        let chat_type = get_non_blank(&self.chat_type);
        let chat_channel = get_non_blank(&self.channel);
        let chat_account = get_non_blank(&self.account);
        let is_shared = matches!(chat_type, Some("group" | "channel"));
        match *segments {
            [.., "heartbeat"] | ["acp", ..] => None,
            ["hook", ..] => Some(Audience::Webhook),
            // A subagent's key does not identify its parent.
            ["subagent", ..] => Some(Audience::Subagent(Audience::Unknown.into())),
            ["cron", job, ..] => (!is_shared && !job.is_empty()).then_some(Audience::Scheduled),
            ["group", ref id @ ..] => build_room(chat_channel?, chat_account, id),
            _ if !has_agent => None,
            [channel, "group" | "channel" | "room", ref id @ ..] => {
                build_room(channel, chat_account, id)
            }
            [channel, account, "group" | "channel" | "room", ref id @ ..] => {
                build_room(channel, Some(account), id)
            }
            _ if !self.could_be_private(segments) => None,
            _ if is_shared => {
                build_room(chat_channel?, chat_account, &[get_non_blank(&self.chat_id)?])
            }
            _ if chat_type != Some("direct") => None,
            [_] | ["explicit" | "dashboard", _] if chat_channel == Some("local") => {
                Some(Audience::Local)
            }
            [_] if self.has_foreign_chat_id() => None,
            _ => self.format_sender_address().map(Audience::Direct),
        }
    }

    /// Whether OpenClaw uses keys of this form for direct chats.
    fn could_be_private(&self, segments: &[&str]) -> bool {
        let chat_channel = get_non_blank(&self.channel);
        match *segments {
            [main] => main == get_non_blank(&self.main_key).unwrap_or("main"),
            // Sessions that an operator opens manually.
            ["explicit" | "dashboard", _] => chat_channel.is_none_or(|name| name == "local"),
            ["direct" | "dm", peer, ..] => !peer.is_empty(),
            [channel, "direct" | "dm", peer, ..] | [channel, _, "direct" | "dm", peer, ..] => {
                !peer.is_empty()
                    && chat_channel.is_some_and(|name| name.eq_ignore_ascii_case(channel))
            }
            _ => false,
        }
    }

    /// OpenClaw records one chat type per session, that of the latest message, so `direct` can be stale.
    fn has_foreign_chat_id(&self) -> bool {
        get_non_blank(&self.chat_id).is_some_and(|chat_id| {
            let is_slack_direct =
                get_non_blank(&self.channel) == Some("slack") && chat_id.starts_with('D');
            !is_slack_direct && get_non_blank(&self.sender) != Some(chat_id)
        })
    }

    fn format_sender_address(&self) -> Option<String> {
        let channel = get_non_blank(&self.channel)?;
        let sender = get_non_blank(&self.sender)?;
        Some(format_address(channel, get_non_blank(&self.account), sender))
    }
}

/// Returns the parent key's segments. A thread's id can contain colons, as in `main:thread:4711:7`.
fn strip_thread_suffix<'a, 'b>(segments: &'a [&'b str]) -> &'a [&'b str] {
    let is_suffix = |index: &usize| match segments[*index..] {
        // An account can be named `thread` or `topic`.
        [_, "direct" | "dm" | "group" | "channel" | "room", _, ..] => false,
        ["thread" | "topic", _, ..] => true,
        _ => false,
    };
    &segments[..(1..segments.len()).find(is_suffix).unwrap_or(segments.len())]
}

/// Returns `None` if the room's id is empty.
fn build_room(channel: &str, account: Option<&str>, id_segments: &[&str]) -> Option<Audience> {
    if id_segments.iter().all(|segment| segment.is_empty()) {
        return None;
    }
    Some(Audience::Room(format_address(channel, account, &id_segments.join(":"))))
}

fn get_non_blank(field: &Option<String>) -> Option<&str> {
    field.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Two workspaces of one service can use the same id, so the account is part of an address.
fn format_address(channel: &str, account: Option<&str>, id: &str) -> String {
    match account.filter(|account| *account != "default") {
        Some(account) => format!("{}/{account}:{id}", channel.to_lowercase()),
        None => format!("{}:{id}", channel.to_lowercase()),
    }
}
