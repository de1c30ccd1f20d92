//! The labelled set for masking, in `benches/masking`, and its scoring.

use trilith::parts::{Redactor, SecretRules};

/// Texts with credentials.
pub const CREDENTIALS: &str = include_str!("../masking/credentials.txt");
/// Texts without credentials.
pub const ORDINARY_TEXTS: &str = include_str!("../masking/ordinary.txt");

/// One line of the set.
pub struct MaskingExample {
    /// The text, without the notation.
    pub text: String,
    /// The byte ranges of its secrets.
    pub secrets: Vec<std::ops::Range<usize>>,
    /// Every third line. The rules were not tuned on these.
    pub is_held_out: bool,
}

impl MaskingExample {
    /// Whether the default rules mask every byte of its secrets, and no other.
    pub fn is_masked_exactly(&self) -> bool {
        let found = SecretRules.find_secrets(&self.text);
        (0..self.text.len()).all(|index| {
            let is_masked = found.iter().any(|range| range.contains(&index));
            is_masked == self.secrets.iter().any(|range| range.contains(&index))
        })
    }
}

/// Parses [`CREDENTIALS`] or [`ORDINARY_TEXTS`].
pub fn parse_examples(source: &str) -> Vec<MaskingExample> {
    let lines = source.lines().filter(|line| !line.starts_with("# ")).enumerate();
    lines.map(|(index, line)| parse_example(index, line)).collect()
}

fn parse_example(index: usize, line: &str) -> MaskingExample {
    let expanded = expand_placeholders(line, index as u64).replace('⏎', "\n");
    let (mut text, mut secrets) = (String::new(), Vec::new());
    for (part_index, part) in expanded.split(['⟦', '⟧']).enumerate() {
        if part_index % 2 == 1 {
            secrets.push(text.len()..text.len() + part.len());
        }
        text.push_str(part);
    }
    MaskingExample { text, secrets, is_held_out: index % 3 == 2 }
}

/// Replaces `{a32}`, `{u32}` and `{h32}` with pseudo-random characters, and removes `{}`.
fn expand_placeholders(line: &str, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let line = line.replace("{}", "");
    let mut parts = line.split('{');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let placeholder = part.split_once('}').and_then(|(name, rest)| {
            Some((name.chars().next()?, name.get(1..)?.parse::<usize>().ok()?, rest))
        });
        let Some((alphabet, length, rest)) = placeholder else {
            expanded.extend(["{", part]);
            continue;
        };
        expanded.extend((0..length).map(|_| match alphabet {
            'h' => random.digit(16),
            'u' => random.digit(36).to_ascii_uppercase(),
            _ => random.alphanumeric(),
        }));
        expanded.push_str(rest);
    }
    expanded
}
