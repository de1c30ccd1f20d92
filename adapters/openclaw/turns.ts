// Splits a run's messages into turns. In the default queue mode, `steer`, one run can answer
// several user messages, and they can be from several people.

import type { Identity } from "./identity.ts";

export type Message = {
  role?: string;
  content?: unknown;
  timestamp?: number;
  provenance?: { kind?: string };
  runtimeContextCarrier?: boolean;
  __openclaw?: { senderId?: string; senderIsOwner?: boolean; transport?: { channel?: string; conversationRef?: string } };
};

/** The state of the session before the run's first model call. */
export type RunStart = { startedAt: number; historyLength: number };

/** A user message, and all that follows it up to the next one. */
export type Turn = [Message, ...Message[]];

/** Returns the turns that the run added. `messages` also holds the session's history. */
export function splitRunIntoTurns(messages: Message[], start: RunStart): Turn[] {
  // Compaction shifts indexes, and a queued user message is older than the reply before it.
  const isEarlierOutput = (message: Message, index: number): boolean =>
    (message.role === "assistant" || message.role === "toolResult") &&
    (typeof message.timestamp === "number" ? message.timestamp < start.startedAt : index < start.historyLength);
  const ownMessages = messages.filter((message) => !message.runtimeContextCarrier);
  const lastUserIndex = ownMessages.findLastIndex((message) => message.role === "user");
  const firstIndex = Math.min(ownMessages.findLastIndex(isEarlierOutput) + 1, lastUserIndex);

  const turns: Turn[] = [];
  for (const message of ownMessages.slice(firstIndex)) {
    if (message.role === "user") turns.push([removePayloads(message)]);
    else turns.at(-1)?.push(removePayloads(message));
  }
  return turns;
}

/** Tool output and images are never stored, and can exceed the size limit of a call. */
function removePayloads(message: Message): Message {
  if (message.role === "toolResult") return { ...message, content: [] };
  if (!Array.isArray(message.content)) return message;
  return { ...message, content: message.content.filter((block: { type?: string }) => block.type !== "image") };
}

/** Whether a timer or another session, and not a person, sent `message`. */
export function isAutomated(message: Message): boolean {
  return (message.provenance?.kind ?? "external_user") !== "external_user";
}

/** Returns the identity to capture `message` under, or `undefined` if it came from a chat other than the run's. */
export function attributeMessage(message: Message, run: Identity, turns: Turn[]): Identity | undefined {
  const { senderId, senderIsOwner, transport } = message.__openclaw ?? {};
  if (run.chat.channel === "local") {
    // A signed-in operator's message has their profile as its `senderId`, and no `transport`.
    const isFromOwner = senderIsOwner ?? senderId === undefined;
    return isFromOwner && (transport?.channel ?? "webchat") === "webchat" ? run : undefined;
  }
  if (transport?.channel !== undefined && transport.channel !== run.chat.channel) return undefined;

  const openingMessage = turns.map(([userMessage]) => userMessage).find((userMessage) => userMessage.__openclaw?.senderId === run.chat.sender);
  const runConversation = openingMessage?.__openclaw?.transport?.conversationRef;
  if (runConversation && transport?.conversationRef && transport.conversationRef !== runConversation) return undefined;
  if (senderId === run.chat.sender) return run;
  // If OpenClaw recorded the run's sender, a message without a sender is someone else's.
  if (senderId === undefined) return openingMessage ? undefined : run;
  return run.chat.chat_type === "direct" ? undefined : { ...run, chat: { ...run.chat, sender: senderId } };
}
