//! Attributes each turn of a transcript to a person or a room.
//!
//! In order of precedence: the sender that the message names, the peer or room that the session's
//! key names, and the operator's `--owner` or `--user`. The operator never overrides the first two.

use serde_json::Value;
use trilith::{Agent, OpenClawChat, Refusal, Session, Space};

use super::sender::Sender;
use super::transcript::TranscriptTurn;
use crate::options::Participant;

const GROUP_MESSAGE: &str = "a turn from a group, or from a chat not known to be direct";
const AUTOMATED: &str = "a turn that a timer or another session started";
const OTHER_SENDER: &str =
    "a turn whose sender is not identified, and may not be the session's user";

/// The audience that a session's key implies.
pub(super) enum KeyKind {
    /// The key names one peer or one room.
    Dedicated,
    /// Many senders can share the key, such as `agent:NAME:main`.
    Shared,
    Missing,
}

pub(super) enum Attribution {
    /// OpenClaw's records name the session. `is_claimable` if OpenClaw calls the sender an owner and
    /// `access.owners` does not, so that `--owner` decides.
    Host {
        session: Session,
        is_claimable: bool,
    },
    /// Only `--owner` or `--user` can attribute the turn.
    Operator,
    Skipped(&'static str),
}

/// The attributes that OpenClaw records for a whole session.
pub(super) struct SessionContext<'a> {
    agent: &'a Agent,
    /// The session's key, or its id if it has none.
    pub(super) key: &'a str,
    pub(super) key_kind: KeyKind,
    chat: OpenClawChat,
}

impl<'a> SessionContext<'a> {
    /// `entry` is as in `sessions.json`. Fails if live capture refuses every message of this `key`.
    pub(super) fn new(
        agent: &'a Agent,
        id: &'a str,
        key: Option<&'a str>,
        entry: &Value,
    ) -> Result<Self, Refusal> {
        let Some(key) = key else {
            let chat = OpenClawChat::default();
            return Ok(Self { agent, key: id, key_kind: KeyKind::Missing, chat });
        };
        let chat = build_session_chat(key, entry);
        let find_refusal = |chat: &OpenClawChat| {
            agent.session(Session::openclaw(key, chat)).scope().conversation().err()
        };
        let local_chat = build_local_chat();
        let key_kind = match find_refusal(&chat) {
            None => KeyKind::Dedicated,
            // A peer's key without a chat type: only the messages that name their sender are imported.
            Some(Refusal::Unknown) if chat.sender.is_some() => KeyKind::Dedicated,
            Some(Refusal::Unknown) if find_refusal(&local_chat).is_none() => KeyKind::Shared,
            Some(refusal) => return Err(refusal),
        };
        Ok(Self { agent, key, key_kind, chat })
    }

    /// Returns one attribution for each of `turns`.
    pub(super) fn attribute_turns(
        &self,
        turns: &[TranscriptTurn],
        participant: Option<&Participant>,
    ) -> Vec<Attribution> {
        let has_group_label = turns.iter().any(|turn| turn.has_group_label);
        let is_group_turn = |turn: &TranscriptTurn| match &turn.sender {
            Sender::Remote { chat, has_conversation_ref, .. } => {
                self.resolve_chat_type(chat, *has_conversation_ref, has_group_label).as_deref()
                    != Some("direct")
            }
            _ => false,
        };
        let may_include_group = has_group_label
            || self.chat.chat_type.as_deref().is_some_and(|chat_type| chat_type != "direct")
            || turns.iter().any(is_group_turn);
        let attribute_turn = |turn: &TranscriptTurn| match (&turn.sender, &self.key_kind) {
            (Sender::Automated, _) => Attribution::Skipped(AUTOMATED),
            (Sender::Remote { chat, has_conversation_ref, is_owner }, _) => {
                let chat_type =
                    self.resolve_chat_type(chat, *has_conversation_ref, has_group_label);
                let chat = OpenClawChat { chat_type, ..chat.clone() };
                self.attribute_remote(chat, *is_owner)
            }
            (Sender::Visitor, _) | (Sender::Local { is_webchat: true }, KeyKind::Dedicated) => {
                Attribution::Skipped(OTHER_SENDER)
            }
            (_, KeyKind::Dedicated) => self.attribute_by_key(has_group_label),
            (Sender::Local { .. }, KeyKind::Shared) if !turn.has_group_label => {
                Attribution::Host { session: Session::local(self.key), is_claimable: false }
            }
            _ if may_include_group => Attribution::Skipped(GROUP_MESSAGE),
            (Sender::Local { .. }, _) if matches!(participant, Some(Participant::Person(_))) => {
                Attribution::Skipped(OTHER_SENDER)
            }
            (Sender::Unnamed { may_be_owner: false }, _)
                if participant == Some(&Participant::Owner) =>
            {
                Attribution::Skipped(OTHER_SENDER)
            }
            _ => Attribution::Operator,
        };
        turns.iter().map(attribute_turn).collect()
    }

    /// The session's chat type applies only where no group can share the key: on a dedicated key,
    /// or in the releases before `conversationRef`.
    fn resolve_chat_type(
        &self,
        chat: &OpenClawChat,
        has_conversation_ref: bool,
        has_group_label: bool,
    ) -> Option<String> {
        let is_dedicated = matches!(self.key_kind, KeyKind::Dedicated);
        let is_session_type_valid = !has_group_label && (is_dedicated || !has_conversation_ref);
        let session_chat_type = self.chat.chat_type.clone().filter(|_| is_session_type_valid);
        chat.chat_type.clone().or(session_chat_type)
    }

    fn attribute_remote(&self, mut chat: OpenClawChat, is_owner: bool) -> Attribution {
        if chat.channel.is_none() && matches!(self.key_kind, KeyKind::Dedicated) {
            chat.channel = self.chat.channel.clone();
        }
        if chat.account.is_none() && chat.channel == self.chat.channel {
            chat.account = self.chat.account.clone();
        }
        let session = match self.key_kind {
            KeyKind::Missing if chat.chat_type.as_deref() == Some("direct") => {
                let as_main = Session::openclaw("agent:main:main", &chat);
                Session::direct(self.key, as_main.identity().unwrap_or_default())
            }
            KeyKind::Missing => return Attribution::Skipped(GROUP_MESSAGE),
            _ => Session::openclaw(self.key, &chat),
        };
        let handle = self.agent.session(session.clone());
        let is_guest = match handle.scope().conversation() {
            Ok(Space::Participant { .. }) => handle.scope().address().is_some(),
            Ok(_) => false,
            Err(_) => return Attribution::Skipped(GROUP_MESSAGE),
        };
        let is_movable = is_guest && !matches!(self.key_kind, KeyKind::Dedicated);
        Attribution::Host { session, is_claimable: is_owner && is_movable }
    }

    fn attribute_by_key(&self, has_group_label: bool) -> Attribution {
        let session = Session::openclaw(self.key, &self.chat);
        match self.agent.session(session.clone()).scope().conversation() {
            Ok(Space::Participant { .. }) if has_group_label => Attribution::Skipped(GROUP_MESSAGE),
            Ok(_) => Attribution::Host { session, is_claimable: false },
            Err(_) => Attribution::Skipped(GROUP_MESSAGE),
        }
    }
}

fn build_local_chat() -> OpenClawChat {
    OpenClawChat {
        chat_type: Some("direct".into()),
        channel: Some("local".into()),
        ..OpenClawChat::default()
    }
}

/// The chat as live capture would see it. Only a key that was made for one peer gives a `sender`.
fn build_session_chat(key: &str, entry: &Value) -> OpenClawChat {
    let get_field = |paths: &[&str]| {
        paths.iter().find_map(|path| entry.pointer(path)?.as_str()).map(String::from)
    };
    let parent_key = [":thread:", ":topic:"]
        .iter()
        .fold(key, |key, marker| key.split_once(marker).map_or(key, |(parent, _)| parent));
    let (prefix, peer) =
        [":direct:", ":dm:"].iter().find_map(|marker| parent_key.split_once(marker)).unzip();
    let get_key_part = |index| Some(prefix?.split(':').nth(index)?.to_owned());
    // Keys are in lower case, and identities are not.
    let restore_case = |peer: &str| {
        let from = get_field(&["/origin/nativeDirectUserId", "/origin/from"]).unwrap_or_default();
        let suffix = from.get(from.len().saturating_sub(peer.len())..);
        suffix.filter(|suffix| suffix.eq_ignore_ascii_case(peer)).unwrap_or(peer).to_owned()
    };
    OpenClawChat {
        chat_type: get_field(&["/chatType", "/origin/chatType"])
            .map(|chat_type| chat_type.replace("room", "channel")),
        channel: get_key_part(2)
            .or(get_field(&["/channel", "/origin/provider", "/lastChannel"]))
            .filter(|channel| channel != "local"),
        account: get_key_part(3).or(get_field(&["/origin/accountId", "/lastAccountId"])),
        sender: peer.map(restore_case),
        ..OpenClawChat::default()
    }
}
