// Resolves the agent, chat and sender of a run. A field that cannot be established is omitted, and
// Trilith then gives the run no memory.

import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export type RunContext = {
  agentId?: string;
  sessionKey?: string;
  runId?: string;
  channel?: string;
  messageProvider?: string;
  accountId?: string;
  /** The channel's native id of the chat. */
  chatId?: string;
  /** The reply target, without its `user:` or `channel:` prefix. */
  channelId?: string;
  senderId?: string;
  trigger?: string;
  inputProvenance?: { kind: string };
};

/** The fields of a `trilith pipe` call that select the session. `chat` is an `OpenClawChat`. */
export type Identity = {
  agent: string;
  key: string;
  chat: {
    chat_type?: string;
    channel?: string;
    account?: string;
    sender?: string;
    chat_id?: string;
    main_key?: string;
    sandboxed: boolean;
  };
};

type SessionEntry = ReturnType<OpenClawPluginApi["runtime"]["agent"]["session"]["getSessionEntry"]>;

/** A key that OpenClaw routes only one peer's direct messages to. */
const PEER_KEY = /^agent:[^:]+:(?:[^:]+:){0,2}(?:direct|dm):./;

/** @throws If `context` has no `agentId` or no `sessionKey`. */
export function resolveIdentity(api: OpenClawPluginApi, context: RunContext): Identity {
  const { agentId, sessionKey } = context;
  if (!agentId || !sessionKey) throw new Error("the run has no agentId or no sessionKey");
  const { sandboxed } = api.runtime.sandbox.resolveWorkspaceAuthority({ config: api.config, agentId, sessionKey });
  const entry = api.runtime.agent.session.getSessionEntry({ agentId, sessionKey });
  const channel = context.channel ?? context.messageProvider;
  // A timer or another session can start a run in a person's session, and is not that person.
  const isPerson = context.trigger === "user" && (context.inputProvenance?.kind ?? "external_user") === "external_user";
  const isTerminal = [channel, context.senderId, context.chatId, context.channelId].every((field) => field === undefined);
  // Only the owner reaches the gateway's chat page, unless `gateway.roles` admits a team or visitors.
  const isOwnerWebchat = channel === "webchat" && api.config.gateway?.roles === undefined;
  const isLocal = isPerson && (isTerminal || isOwnerWebchat);
  const chatType = isLocal ? (entry?.chatType ?? "direct") : resolveChatType(context, channel, entry);
  // Trilith treats the channel `local` as the owner's, so no other run may use that name.
  const remoteChannel = channel === "local" ? undefined : channel;
  const chat = {
    chat_type: chatType,
    channel: isLocal ? "local" : remoteChannel,
    account: context.accountId,
    sender: isPerson && !isLocal ? context.senderId : undefined,
    chat_id: chatType === "direct" ? undefined : context.chatId,
    main_key: api.config.session?.mainKey,
    sandboxed,
  };
  return { agent: agentId, key: sessionKey, chat };
}

/**
 * `entry.chatType` describes the session's latest inbound message, which is another chat's when
 * this run was queued on a shared key. So `direct` needs evidence from the run itself.
 */
function resolveChatType(context: RunContext, channel: string | undefined, entry: SessionEntry): string | undefined {
  const { chatId, channelId, senderId } = context;
  if (channel === "telegram" && chatId?.startsWith("-")) return "group";
  if (senderId && [chatId, channelId].includes(senderId)) return "direct";
  // Slack's ids start with D for a one-to-one chat, and with C or G for any other.
  if (channel === "slack" && chatId !== undefined && /^D[A-Z0-9]+$/.test(chatId)) return "direct";
  if (entry?.chatType !== "direct") return entry?.chatType;
  return PEER_KEY.test(context.sessionKey ?? "") || isEntryOfSameDirectChat(context, channel, entry) ? "direct" : undefined;
}

/** Compares `to` and `from`, which OpenClaw overwrites with `chatType`. `nativeChannelId` can outlive them. */
function isEntryOfSameDirectChat(context: RunContext, channel: string | undefined, entry: SessionEntry): boolean {
  const origin = entry?.delivery?.kind === "external" ? entry.delivery.origin : undefined;
  if (origin?.chatType !== "direct" || origin.provider !== channel) return false;
  return isAddressOf(origin.to, context.chatId) && isAddressOf(origin.from, context.senderId);
}

function isAddressOf(address: string | undefined, id: string | undefined): boolean {
  return address !== undefined && id !== undefined && (address === id || address.endsWith(`:${id}`));
}
