//! Salted hashes of people and rooms, which the store keeps in place of their addresses.

use std::fmt;
use std::str::FromStr;

use super::id::parse_hex;
use super::{Digest, Error};

/// The salted hash of a person's identity or a room's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pseudonym(pub(crate) [u8; 16]);

impl Pseudonym {
    /// The owner, who is the same in every store. It is written `owner`.
    pub const OWNER: Self = Self([0; 16]);

    /// The first eight bytes, as a SQLite integer.
    #[doc(hidden)]
    pub fn to_i64(self) -> i64 {
        u128::from_le_bytes(self.0) as i64
    }
}

impl fmt::Display for Pseudonym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::OWNER => f.write_str("owner"),
            Self(hash) => write!(f, "{:032x}", u128::from_be_bytes(hash)),
        }
    }
}

impl FromStr for Pseudonym {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let pseudonym = if text == "owner" { Some(Self::OWNER) } else { parse_hex(text).map(Self) };
        pseudonym
            .ok_or_else(|| Error::invalid("person or room", text, "give `owner` or 32 hex digits"))
    }
}

super::serde_as_text!(Pseudonym);

/// The secret input of a store's pseudonyms. Backups include it, and hosts that sync share it.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Salt(pub(crate) [u8; 32]);

impl Salt {
    /// The pseudonym of the person with `identity`.
    pub fn hash_identity(&self, identity: &str) -> Pseudonym {
        self.hash_names("person", &[identity])
    }

    /// The pseudonym of the room `name`.
    pub fn hash_room(&self, name: &str) -> Pseudonym {
        self.hash_names("room", &[name])
    }

    /// A hash by which two salts can be compared without revealing them.
    pub fn compute_fingerprint(&self) -> Pseudonym {
        self.hash_names("salt", &[])
    }

    /// `domain` separates the hashes of people, rooms and sessions that have the same name.
    pub(crate) fn hash_names(&self, domain: &str, names: &[&str]) -> Pseudonym {
        let mut digest = Digest::from_parts([self.0.as_slice(), domain.as_bytes()]);
        for name in names {
            digest.add_part(name);
        }
        Pseudonym(digest.to_bytes())
    }
}
