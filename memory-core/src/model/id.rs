//! [`RecordId`], and the [`Digest`] from which ids are computed.

use std::fmt;
use std::str::FromStr;

use super::Error;

/// BLAKE3 over length-prefixed parts, so that `("a:b", "c")` and `("a", "b:c")` differ.
#[derive(Default)]
pub struct Digest(blake3::Hasher);

impl Digest {
    /// Hashes `parts` in order.
    pub fn from_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut digest = Self::default();
        for part in parts {
            digest.add_part(part);
        }
        digest
    }

    /// Appends `part` and its length to the input.
    pub fn add_part(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update(&(part.len() as u64).to_le_bytes()).update(part);
        self
    }

    /// The first `N` bytes of the hash, up to 32.
    pub fn to_bytes<const N: usize>(&self) -> [u8; N] {
        let hash = self.0.finalize();
        std::array::from_fn(|index| hash.as_bytes()[index])
    }

    /// The first eight bytes of the hash, as a SQLite integer.
    pub fn to_i64(&self) -> i64 {
        i64::from_le_bytes(self.to_bytes())
    }
}

/// The id of a record: 32 hex digits, the same on every host that stores the record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub(crate) [u8; 16]);

impl RecordId {
    /// The id's 16 bytes.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0
    }

    /// Creates an id from the result of [`RecordId::to_bytes`].
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for RecordId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse_hex(text).map(Self).ok_or_else(|| Error::invalid("id", text, "ids are 32 hex digits"))
    }
}

super::serde_as_text!(RecordId);

/// Parses exactly 32 hex digits. `from_str_radix` alone would also accept fewer, or a sign.
pub(crate) fn parse_hex(text: &str) -> Option<[u8; 16]> {
    if text.len() != 32 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    u128::from_str_radix(text, 16).ok().map(u128::to_be_bytes)
}
