//! Erases records, with every record that derives only from them, down to the bytes.
//!
//! ```text
//! request ── select.rs, session.rs ──▶ plan.rs, graph.rs, lines.rs ──▶ eraser.rs
//!            the named records         derived records, pins, lines    commits the plan
//! ```
//!
//! Invariant: forgetting, retention and every removal build an `ErasePlan`, and a dry run stops there.

mod agent;
mod eraser;
mod graph;
mod lines;
mod plan;
mod removal;
mod select;
mod session;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trilith_core::{Kind, RecordId, When};

pub(crate) use agent::{find_forgotten_agent, revoke_agent_tokens};
pub(crate) use eraser::{EraseMode, EraseReason, Eraser};
pub(crate) use removal::remove_in_transaction;

/// What the operator can erase. No variant selects the whole store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Forget {
    /// One record, as with [`Handle::forget`](crate::Handle::forget).
    Record(RecordId),
    /// The conversations of the person with this identity, and what their sessions logged, with
    /// every agent, profile and room. An owner's identity selects the owner.
    Person(String),
    /// Like [`Forget::Person`], for one agent only.
    PersonWith {
        /// The person.
        identity: String,
        /// The agent.
        agent: String,
    },
    /// The turns of a session, in every profile. It fails if `key` is in use, but only by sessions
    /// that the other fields do not select.
    Session {
        /// The session's key.
        key: String,
        /// The agent.
        agent: String,
        /// The person, of whom only their own turns in a room are erased. Without one, the session
        /// is the owner's or else that of the only room that has `key`.
        identity: Option<String>,
        /// The name of the room that the session is in.
        room: Option<String>,
    },
    /// Like [`Forget::Person`], for the owner.
    Owner,
    /// An agent's files, group, conversations and broadcasts. Its HTTP tokens are revoked, also on
    /// the hosts that sync its group.
    Agent(String),
    /// Every record in one group of the graph.
    Group(String),
    /// The messages, broadcasts and guests' notes from before this time, unless they are pinned or
    /// are the source of a pinned fact.
    Before(When),
}

/// The result of an erasure or of its dry run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Forgotten {
    /// The number of erased records of each kind.
    pub records: BTreeMap<Kind, u64>,
    /// The number of lines that were removed from files that remain.
    pub lines: u64,
    /// The copies that remain: in sinks, in files that the store does not own, and in other groups'
    /// descriptions of an entity.
    pub unreachable: Vec<String>,
    /// Whether a reader has delayed overwriting the text on disk. No call returns the text any
    /// more, and it is overwritten once that reader ends.
    pub pending: bool,
    /// Whether this was a dry run, which changed nothing.
    pub dry_run: bool,
}
