//! [`Policy`], the `[access]` table of `trilith.toml`, and the groups that the team shares.

use serde::{Deserialize, Serialize};

use crate::model::Name;

/// The groups that belong to the whole team. Only the orchestrator writes them.
pub(super) const SHARED_GROUPS: [&str; 2] = ["user-main", "system-shared"];

/// The orchestrator also writes every group with this prefix. Graphiti's clients keep one per user.
const USER_GROUP_PREFIX: &str = "user-";

pub(super) fn is_shared_group(group: &Name) -> bool {
    SHARED_GROUPS.contains(&group.as_str()) || group.as_str().starts_with(USER_GROUP_PREFIX)
}

/// The access settings. Each default is the most restrictive value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// The agent that writes the shared files and the shared groups. `main` by default.
    pub orchestrator: Name,
    /// Identities, such as `telegram:123`, that are the same person as local sessions.
    pub owners: Vec<String>,
    /// Agents whose direct sessions with other people may read the shared files.
    pub guests_read_shared: Vec<Name>,
    /// Rooms that capture into, and recall from, a memory of their own.
    pub rooms_with_memory: Vec<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            orchestrator: Name::new_unchecked("main"),
            owners: Vec::new(),
            guests_read_shared: Vec::new(),
            rooms_with_memory: Vec::new(),
        }
    }
}
