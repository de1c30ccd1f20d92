//! Tokens, and the hashed terms under which the index stores them.

use frostem::{Algorithm, Stemmer};

use super::{english, term_cache};

/// The hash of a stemmed token. The index stores no other form of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub(crate) i64);

/// Serializes as a hexadecimal string, since JavaScript rounds 64-bit JSON numbers.
impl serde::Serialize for Term {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:x}", self.0))
    }
}

impl<'de> serde::Deserialize<'de> for Term {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bits = u64::from_str_radix(&String::deserialize(deserializer)?, 16);
        bits.map(|bits| Self(bits.cast_signed())).map_err(serde::de::Error::custom)
    }
}

/// One unit of text, as the tokenizer emits it.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// The case-folded text, before stemming.
    pub text: &'a str,
    /// The token's category.
    pub kind: TokenKind,
}

/// The category of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A word, or one part of an identifier.
    Word,
    /// A word too common to index.
    Stop,
    /// A whole identifier, which comes after its parts.
    Identifier,
    /// One or two characters of a script without spaces.
    Characters,
}

impl Token<'_> {
    /// The term under which the token is indexed. A stop word has none.
    pub fn to_term(self) -> Option<Term> {
        match self.kind {
            TokenKind::Stop => None,
            TokenKind::Identifier => Some(hash_text(self.text)),
            TokenKind::Word | TokenKind::Characters => {
                Some(term_cache::get_or_compute_term(self.text, stem_and_hash))
            }
        }
    }
}

/// Only ASCII words are stemmed, since the stemmer is for English.
fn stem_and_hash(word: &str) -> Term {
    if !word.is_ascii() {
        return hash_text(word);
    }
    hash_text(&Stemmer::new(Algorithm::English).stem(english::get_base_form(word)))
}

fn hash_text(text: &str) -> Term {
    let hash = blake3::hash(text.as_bytes());
    Term(i64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
}
