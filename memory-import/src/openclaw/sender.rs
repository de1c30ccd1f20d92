//! Parses the sender and the chat of a transcript's user message.
//!
//! One session can contain messages from many people and chats, and its `chatType` describes only the
//! latest. Each message's `__openclaw` object names its own sender and conversation.

use std::collections::HashMap;
use std::fmt::Write as _;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use trilith::OpenClawChat;

/// The rows of the agent database's `conversations` table, by `conversation_id`.
pub(super) type Conversations = HashMap<String, Value>;

/// Who sent a user message, according to the message itself.
pub(super) enum Sender {
    /// A timer or another session.
    Automated,
    /// The operator, in the terminal or on the gateway's chat page.
    Local { is_webchat: bool },
    /// A person on a channel. `chat.chat_type` is `None` unless the message's conversation is resolved.
    Remote { chat: OpenClawChat, has_conversation_ref: bool, is_owner: bool },
    /// Someone on the gateway's chat page who is not known to be the owner.
    Visitor,
    /// The message names no sender. `may_be_owner` is false if `senderIsOwner` is false.
    Unnamed { may_be_owner: bool },
}

pub(super) fn parse_sender(message: &Value, conversations: &Conversations) -> Sender {
    if message["provenance"]["kind"].as_str().is_some_and(|kind| kind != "external_user") {
        return Sender::Automated;
    }
    let metadata = &message["__openclaw"];
    let is_owner = metadata["senderIsOwner"].as_bool();
    let channel = get_text(&metadata["transport"]["channel"])
        .or_else(|| get_text(&metadata["senderIdentity"]["pluginId"]))
        .or_else(|| (metadata["senderIdentity"]["type"] == "profile").then(|| "webchat".into()));
    match (get_text(&metadata["senderId"]), channel.as_deref()) {
        (_, Some("webchat")) if is_owner == Some(true) => Sender::Local { is_webchat: true },
        (None, None) if is_owner == Some(true) => Sender::Local { is_webchat: false },
        (_, Some("webchat" | "local")) => Sender::Visitor,
        (None, _) => Sender::Unnamed { may_be_owner: is_owner != Some(false) },
        (sender @ Some(_), _) => {
            let account = get_text(&metadata["senderIdentity"]["accountId"]);
            let mut chat = OpenClawChat { channel, account, sender, ..OpenClawChat::default() };
            let transport = &metadata["transport"];
            let conversation_ref = transport["conversationRef"].as_str().unwrap_or_default();
            if let Some(row) = conversations.get(conversation_ref) {
                apply_conversation_row(&mut chat, row);
            } else if is_direct_ref(conversation_ref, &chat, &transport["threadId"]) {
                chat.chat_type = Some("direct".into());
            }
            let has_conversation_ref = !conversation_ref.is_empty();
            Sender::Remote { chat, has_conversation_ref, is_owner: is_owner == Some(true) }
        }
    }
}

fn get_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn apply_conversation_row(chat: &mut OpenClawChat, row: &Value) {
    chat.chat_type = get_text(&row["kind"]);
    chat.account = get_text(&row["account_id"]).or(chat.account.take());
    if row["kind"] != "direct" {
        let room_id = row["peer_id"].as_str().and_then(|peer| peer.split(":topic:").next());
        chat.chat_id = room_id.map(String::from);
    }
}

/// Whether `conversation_ref` equals the result of OpenClaw's `buildConversationRef` for the sender's direct chat.
fn is_direct_ref(conversation_ref: &str, chat: &OpenClawChat, thread_id: &Value) -> bool {
    let account = chat.account.as_deref().unwrap_or("default").to_lowercase();
    ["", thread_id.as_str().unwrap_or_default()].into_iter().any(|thread_id| {
        let address = json!([chat.channel, account, "direct", chat.sender, "", thread_id]);
        let mut expected_ref = String::from("conv_");
        for byte in Sha256::digest(address.to_string()).iter().take(16) {
            let _ = write!(expected_ref, "{byte:02x}");
        }
        expected_ref == conversation_ref
    })
}

/// Whether `text` has an injected metadata block that marks it as a group message.
pub(super) fn has_group_label(text: &str) -> bool {
    let blocks = ["(untrusted metadata):", "⟦openclaw:ctx⟧"]
        .into_iter()
        .flat_map(|label| text.split(label).skip(1))
        .filter_map(|rest| rest.split("```").nth(1));
    blocks.map(|block| block.replace(char::is_whitespace, "")).any(|block| {
        ["\"is_group_chat\":true", "\"group_subject\":", "\"group_channel\":"]
            .iter()
            .any(|field| block.contains(field))
    })
}
