//! The data model: ids, times, spaces, records, changes, sessions and the graph's types.
//!
//! Nothing here performs I/O, and every other module builds on it.

mod change;
mod clock;
mod error;
mod fault;
mod graph;
mod id;
#[cfg(feature = "schema")]
mod json_schema;
mod kind;
pub mod limits;
mod name;
mod pseudonym;
mod record;
mod record_id;
mod refusal;
mod serde_as_text;
mod session;
mod slot;
mod space;
mod time;

pub use change::{Change, Op};
pub use clock::{Clock, HlcTimestamp};
pub use error::{Error, Result};
pub use fault::Fault;
pub use graph::{
    Assertion, Bound, Claim, Direction, Entity, EntityField, EntityQuery, Fact, FactChange,
    FactQuery, KnownEntity, KnownFact, Link, Profile, SingleValuedRelation, Subgraph, Vertex, Walk,
};
pub use id::{Digest, RecordId};
pub use kind::Kind;
pub(crate) use kind::ThreadKey;
pub use name::Name;
pub use pseudonym::{Pseudonym, Salt};
pub use record::{Category, Content, Detail, Lines, Record, Role};
pub use refusal::Refusal;
pub(crate) use session::Audience;
pub use session::{OpenClawChat, Session};
pub use slot::{Slot, SpaceId};
pub use space::{Space, SpaceKind, SpacePattern};
pub use time::{Moment, When};

use self::serde_as_text::serde_as_text;
