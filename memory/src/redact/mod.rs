//! Finding and masking secrets before text is stored or sent anywhere.

mod clean_texts;
mod columns;
mod evidence;
mod fixpoint;
mod formats;
mod labels;
mod links;
mod masker;
mod named;
mod pairs;
mod shape;
mod vocabulary;
mod words;

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

pub(crate) use masker::Masker;

pub(crate) const MASK: &str = "[REDACTED]";

/// Finds the secrets in a text. Each is replaced with `[REDACTED]`.
///
/// ```
/// # use std::ops::Range;
/// # use trilith::parts::{Redactor, SecretRules};
/// /// The usual secrets, and a code name.
/// struct AlsoCodeName;
///
/// impl Redactor for AlsoCodeName {
///     fn find_secrets(&self, text: &str) -> Vec<Range<usize>> {
///         let names = text.match_indices("Bluebird").map(|(at, name)| at..at + name.len());
///         SecretRules.find_secrets(text).into_iter().chain(names).collect()
///     }
/// }
///
/// assert_eq!(AlsoCodeName.find_secrets("Bluebird: TOKEN=a1b2c3"), [16..22, 0..8]);
/// ```
pub trait Redactor: Send + Sync {
    /// The byte ranges of the secrets, in any order. They may overlap.
    fn find_secrets(&self, text: &str) -> Vec<Range<usize>>;
}

/// The default [`Redactor`]: private keys, well-known token formats, passwords in URLs, commands and
/// `user/password` pairs, and values with a label such as `password`, `Пароль` or `api_key`.
///
/// Randomness alone never makes a value a secret, so commit ids, hashes and serial numbers survive.
#[derive(Clone, Copy, Debug, Default)]
pub struct SecretRules;

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile them")]
pub(crate) fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

impl Redactor for SecretRules {
    fn find_secrets(&self, text: &str) -> Vec<Range<usize>> {
        clean_texts::skip_if_known_clean(text, || {
            fixpoint::find_until_stable(text, |text| {
                let mut secrets = named::find_labelled_secrets(text);
                secrets.extend(formats::find_formatted_secrets(text));
                secrets.extend(pairs::find_pair_passwords(text));
                secrets
            })
        })
    }
}

/// Returns `text` with `secrets` masked, and the number of masks. Line numbers do not change.
pub(crate) fn mask_ranges(text: &str, mut secrets: Vec<Range<usize>>) -> (Cow<'_, str>, usize) {
    if secrets.is_empty() {
        return (text.into(), 0);
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::new();
    let mut copied_end = 0;
    let mut mask_count = 0;
    for secret in secrets {
        // A host's redactor may give any range.
        let start = text.floor_char_boundary(secret.start);
        let end = text.ceil_char_boundary(secret.end).max(copied_end);
        if start >= copied_end && start < end {
            masked.extend([&text[copied_end..start], MASK]);
            copied_end = start;
            mask_count += 1;
        } else if start >= end {
            continue;
        }
        masked.extend(text[copied_end..end].matches('\n'));
        copied_end = end;
    }
    masked.push_str(&text[copied_end..]);
    (masked.into(), mask_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask_text(text: &str) -> String {
        mask_ranges(text, SecretRules.find_secrets(text)).0.into_owned()
    }

    #[test]
    fn masking_private_key_preserves_line_numbers() {
        let key = [
            "-----BEGIN RSA PRIVATE KEY-----",
            "DEK-Info: AES-128\nMIIEow",
            "-----END RSA PRIVATE KEY-----",
        ];
        assert_eq!(mask_text(&format!("a\n{}\nb", key.join("\n"))), format!("a\n{MASK}\n\n\n\nb"));
    }

    #[test]
    fn masks_reversed_and_out_of_bounds_ranges() {
        let backwards = Range { start: 5, end: 4 };
        let (text, mask_count) = mask_ranges("aé bcd é", vec![2..3, 0..2, backwards, 8..99]);
        assert_eq!((&*text, mask_count), ("[REDACTED] bcd [REDACTED]", 2));
    }
}
