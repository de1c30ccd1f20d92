//! Revoking a forgotten agent's HTTP tokens on other hosts.
//!
//! Tokens are local to a host. Forgetting an agent writes a marker tombstone in its group, which
//! sync replicates, and each host revokes the tokens when it first receives that marker.

use trilith_core::store::Snapshot;
use trilith_core::{HlcTimestamp, Kind, Name, Op, RecordId, Result, Space};

use crate::files::FileStore;
use crate::tokens::TokenStore;

/// The tombstone that records that `agent` was forgotten. Each forget gives it a later stamp.
pub(super) fn build_marker(agent: &Name) -> Op {
    let space = Space::Group(agent.clone());
    let id = RecordId::from_key(&space, Kind::Fingerprint, "agent");
    Op::Erase { space, kind: Kind::Fingerprint, id }
}

/// The agent that was forgotten, if `op` is its marker.
pub(crate) fn find_forgotten_agent(op: &Op) -> Option<Name> {
    match op {
        Op::Erase { space: Space::Group(agent), kind: Kind::Fingerprint, .. } => {
            (*op == build_marker(agent)).then(|| agent.clone())
        }
        _ => None,
    }
}

/// Revokes the tokens of `agent`, unless this store already has the marker with `stamp` or a later one.
///
/// Call it before the marker is applied, so that a failure is retried with the event.
pub(crate) fn revoke_agent_tokens(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    agent: &Name,
    stamp: HlcTimestamp,
) -> Result<()> {
    let stored_marker = snapshot.find_erasure(build_marker(agent).id())?;
    if stored_marker.is_some_and(|marker| stamp <= marker.stamp) {
        return Ok(());
    }
    TokenStore::new(&file_store.directory).remove_agent(agent)
}
