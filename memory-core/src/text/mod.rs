//! Text analysis: tokens, terms, query terms and dates.
//!
//! ```text
//! "Mira's kilns"  ──tokenize──▶  mira, kilns  ──stem and hash──▶  two `Term`s
//! ```
//!
//! Invariant: the terms of a text never change within a store format. Removing a record tokenizes
//! it again to find its postings, so other terms would leave erased postings in the index.

pub mod dates;
pub(crate) mod english;
mod query;
mod term;
mod term_cache;
mod tokenizer;

pub use query::{QueryTerms, TermKind};
pub use term::{Term, Token, TokenKind};
pub use tokenizer::{has_content_words, normalize_text, strip_possessive, tokenize};
