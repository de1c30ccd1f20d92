//! The leading key columns of the graph's tables. Their numbers are stored.

use trilith_core::Space;
use trilith_core::store::SpaceId;

/// The spaces that share their entities: all groups together, or one private space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EntityNamespace(pub(crate) u32);

impl EntityNamespace {
    pub(crate) const GROUPS: Self = Self(0);

    pub(crate) fn from_space(id: SpaceId, space: &Space) -> Self {
        if matches!(space, Space::Group(_)) { Self::GROUPS } else { Self(id.0) }
    }
}

/// The `kind` of a row in `secondary_index`, which gives the meaning of `name` and `entity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SecondaryIndexKind {
    /// `name` is a relation that is declared single-valued.
    SingleValued = 0,
    /// `name` is the subject or the object of a `same_as` assertion.
    Merged = 1,
    /// `name` is the name of `entity`, which is identified by an id.
    Name = 2,
    /// `name` is the type of `entity`.
    Type = 3,
    /// `name` is a tag of `entity`.
    Tag = 4,
    /// `name` is an attribute of `entity`, hashed with its value.
    Attribute = 5,
    /// `name` is a subject, and `entity` is a relation that a fact flags as single-valued for it.
    SingleValuedSubject = 6,
    /// The reverse of `Name`: `name` is an id, and `entity` is the name described with that id.
    Id = 7,
}
