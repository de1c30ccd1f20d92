//! A thread-local, direct-mapped cache of the terms of recent words.
//!
//! Stemming and hashing a word takes ten times as long as a lookup here, and a few thousand words
//! make up most of any text.

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::Term;

const ENTRY_COUNT: usize = 4_096;

/// A word, padded with zero bytes, which no word contains. Longer words are not cached.
type Key = [u8; 16];

thread_local! {
    static CACHE: RefCell<Vec<(Key, Term)>> =
        RefCell::new(vec![(Key::default(), Term(0)); ENTRY_COUNT]);
}

pub(super) fn get_or_compute_term(word: &str, compute_term: impl Fn(&str) -> Term) -> Term {
    let mut key = Key::default();
    if word.is_empty() || word.len() > key.len() {
        return compute_term(word);
    }
    key[..word.len()].copy_from_slice(word.as_bytes());
    let index = FixedState::default().hash_one(word) as usize % ENTRY_COUNT;

    let result = CACHE.try_with(|cache| {
        let (cached_key, cached_term) = &mut cache.borrow_mut()[index];
        if *cached_key != key {
            *cached_term = compute_term(word);
            *cached_key = key;
        }
        *cached_term
    });
    // The cache is destroyed when the thread exits, but a host's destructor can still write then.
    result.unwrap_or_else(|_| compute_term(word))
}
