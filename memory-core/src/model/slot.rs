//! The local address of a record. Unlike its id, it differs between stores.

/// A space's number in this store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpaceId(pub u32);

/// A record's address in this store. Indexes refer to records only by slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    /// The record's space.
    pub space: SpaceId,
    /// The record's sequence number in that space, which starts at 0 and is never reused.
    pub ordinal: u32,
}

impl Slot {
    /// The slot as one integer, which sorts by space and then by ordinal.
    pub fn key(self) -> i64 {
        i64::from(self.space.0) << 32 | i64::from(self.ordinal)
    }

    /// The inverse of [`Slot::key`].
    pub fn from_key(key: i64) -> Self {
        SpaceId((key >> 32) as u32).slot(key as u32)
    }
}

impl SpaceId {
    /// The lowest and the highest [`Slot::key`] in this space.
    pub fn key_bounds(self) -> [i64; 2] {
        [self.slot(0).key(), self.slot(u32::MAX).key()]
    }

    /// The slot with `ordinal` in this space.
    pub fn slot(self, ordinal: u32) -> Slot {
        Slot { space: self, ordinal }
    }
}
