//! Finds the latest turn in a host's list of messages.

use foldhash::HashMap;
use serde_json::Value;

use super::{Turn, policy};

/// The actions of OpenClaw's `message` tool that send text.
const SEND_ACTIONS: [&str; 6] =
    ["send", "reply", "thread-reply", "sendWithEffect", "sendAttachment", "upload-file"];
/// The arguments of that tool that name a recipient.
const ROUTE_ARGUMENTS: [&str; 5] = ["channel", "target", "to", "channelId", "provider"];
const TEXT_ARGUMENTS: [&str; 5] = ["content", "message", "text", "body", "caption"];
/// The fields of a user message that identify its sender, as JSON pointers.
const SENDER_FIELDS: [&str; 4] =
    ["/name", "/provenance/kind", "/__openclaw/senderId", "/__openclaw/transport/channel"];

/// The state of a run after the messages that follow a user message.
#[derive(PartialEq)]
enum RunState {
    Running,
    Completed,
    Failed,
}

/// A call of the `message` tool that succeeded.
struct Delivery<'a> {
    arguments: &'a Value,
    result: &'a Value,
}

impl Turn {
    /// Returns the last turn of `messages`, if its run completed.
    ///
    /// Messages are objects with a `role`, and a `content` that is text or a list of blocks, as
    /// OpenClaw and most chat APIs have them. System prompts, thinking, tool calls and their results
    /// are left out. Returns `None` for a heartbeat, and for a run that failed or awaits a tool.
    ///
    /// The messages that one sender added before the reply are joined by blank lines. Text that
    /// OpenClaw's `message` tool sent to the same chat is part of the reply.
    ///
    /// ```
    /// # use {serde_json::json, trilith::Turn};
    /// let messages = [
    ///     json!({"role": "system", "content": "Be brief."}),
    ///     json!({"role": "user", "content": "Is the ferry on?"}),
    ///     json!({"role": "toolResult", "content": "wind: 4"}),
    ///     json!({"role": "assistant", "content": [{"type": "text", "text": "Yes."}]}),
    /// ];
    /// assert_eq!(Turn::latest("run-7", &messages), Some(Turn::new("run-7", "Is the ferry on?", "Yes.")));
    /// assert_eq!(Turn::latest("run-7", &messages[..3]), None);
    /// ```
    pub fn latest(id: impl Into<String>, messages: &[Value]) -> Option<Self> {
        let last_prompt_index = messages.iter().rposition(Self::is_opened_by)?;
        if get_run_state(&messages[last_prompt_index..]) != RunState::Completed {
            return None;
        }
        let run = &messages[find_run_start(messages, last_prompt_index)..];
        let reply = collect_reply(run);
        let prompts = run.iter().filter(|message| Self::is_opened_by(message)).map(extract_text);
        let mut prompts: Vec<_> =
            prompts.filter(|prompt| !policy::is_heartbeat(prompt, &reply)).collect();
        // After the join, an earlier prompt's trailing context would extend over the later prompts.
        let (_, earlier_prompts) = prompts.split_last_mut()?;
        earlier_prompts.iter_mut().for_each(policy::strip_trailing_context);
        Some(Self::new(id, prompts.join("\n\n"), reply))
    }

    /// Whether a message is the user's own. Hosts also send tool results and context under that role.
    #[doc(hidden)]
    pub fn is_opened_by(message: &Value) -> bool {
        message["role"] == "user"
            && message["runtimeContextCarrier"] != true
            && !get_blocks(message).iter().any(|block| block["type"] == "tool_result")
    }
}

/// The index of the first user message that the final reply answers.
fn find_run_start(messages: &[Value], last_prompt_index: usize) -> usize {
    let get_sender = |index: usize| SENDER_FIELDS.map(|field| messages[index].pointer(field));
    let mut start = last_prompt_index;
    while let Some(index) = messages[..start].iter().rposition(Turn::is_opened_by) {
        // A turn is stored under one person, so it must not include another sender's text.
        if get_run_state(&messages[index..start]) != RunState::Running
            || get_sender(index) != get_sender(last_prompt_index)
        {
            break;
        }
        start = index;
    }
    start
}

fn get_run_state(messages: &[Value]) -> RunState {
    let Some(index) = messages.iter().rposition(|message| message["role"] == "assistant") else {
        return RunState::Running;
    };
    let has_final_delivery = |messages| {
        find_deliveries(messages).iter().any(|delivery| delivery.arguments["final"] != false)
    };
    if has_failed(&messages[index]) {
        if has_final_delivery(messages) { RunState::Completed } else { RunState::Failed }
    } else if !calls_tool(&messages[index]) || has_final_delivery(&messages[index..]) {
        RunState::Completed
    } else {
        RunState::Running
    }
}

fn get_stop_reason(message: &Value) -> Option<&str> {
    message["stopReason"].as_str().or(message["stop_reason"].as_str())
}

fn has_failed(message: &Value) -> bool {
    matches!(get_stop_reason(message), Some("error" | "aborted"))
}

fn calls_tool(message: &Value) -> bool {
    matches!(get_stop_reason(message), Some("toolUse" | "tool_use"))
        || message["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty())
        || get_blocks(message)
            .iter()
            .any(|block| block["type"] == "toolCall" || block["type"] == "tool_use")
}

/// The texts that the `message` tool sent to this chat, then the final assistant text.
fn collect_reply(run: &[Value]) -> String {
    let deliveries = find_deliveries(run);
    let mut texts: Vec<_> = deliveries.iter().filter_map(Delivery::get_reply_text).collect();
    let final_text = (run.iter().rfind(|message| message["role"] == "assistant"))
        .filter(|message| !has_failed(message) && !calls_tool(message))
        .map(extract_text)
        .unwrap_or_default();
    let is_redundant = final_text.trim().is_empty()
        || policy::is_silent_reply(&final_text)
        || texts.contains(&final_text.as_str());
    if texts.is_empty() || !is_redundant {
        texts.push(&final_text);
    }
    texts.join("\n\n")
}

fn find_deliveries(messages: &[Value]) -> Vec<Delivery<'_>> {
    let (mut pending_calls, mut deliveries) = (HashMap::default(), Vec::new());
    for message in messages {
        for block in get_blocks(message) {
            if block["type"] == "toolCall" && block["name"] == "message" {
                pending_calls.insert(block["id"].as_str(), &block["arguments"]);
            }
        }
        if message["role"] == "toolResult"
            && let Some(arguments) = pending_calls.remove(&message["toolCallId"].as_str())
            && message["isError"] != true
            && arguments["dryRun"] != true
        {
            let action = arguments["action"].as_str().unwrap_or("send");
            if SEND_ACTIONS.contains(&action) || action == "poll" {
                deliveries.push(Delivery { arguments, result: message });
            }
        }
    }
    deliveries
}

impl<'a> Delivery<'a> {
    /// The text that was sent, unless it went to another chat.
    fn get_reply_text(&self) -> Option<&'a str> {
        let get_argument =
            |name: &str| self.arguments[name].as_str().filter(|value| !value.is_empty());
        let has_route = ROUTE_ARGUMENTS.into_iter().any(|name| get_argument(name).is_some())
            || self.arguments["targets"].as_array().is_some_and(|targets| !targets.is_empty());
        let details = &self.result["details"];
        let is_same_chat = !has_route
            || details["sourceReplyRoute"] == "current-source"
            || details["messageDelivery"]["sourceReplyDelivered"] == true;
        TEXT_ARGUMENTS.into_iter().find_map(get_argument).filter(|_| is_same_chat)
    }
}

fn get_blocks(message: &Value) -> &[Value] {
    message["content"].as_array().map_or(&[], Vec::as_slice)
}

fn extract_text(message: &Value) -> String {
    if let Some(text) = message["content"].as_str() {
        return text.into();
    }
    let text_blocks = get_blocks(message).iter().filter(|block| {
        matches!(block["type"].as_str(), Some("text" | "input_text" | "output_text"))
    });
    text_blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
