//! Removes delimited blocks: a model's inline reasoning, and the context that a host injects.
//!
//! The position of a delimiter distinguishes a block from a mention of one:
//!
//! ```text
//! <think>They like tea.</think>Try a teapot.      a block: it starts a line or a sentence
//! Fix it <system-reminder>…</system-reminder>     a block: it ends a line
//! Why is <think>…</think> in my output?           a mention: it is within a sentence
//! strip("<think>…</think>")                       a mention: it is quoted, or in Markdown code
//! ```

use super::delimiters::{BlockKind, Delimiter, find_delimiters};

/// Removes injected blocks from `text`, and reasoning too if `is_model_output`.
pub(super) fn strip_blocks(text: &mut String, is_model_output: bool) {
    let mut delimiters = find_delimiters(text);
    delimiters.retain(|delimiter| is_model_output || delimiter.kind != BlockKind::Reasoning);
    if delimiters.is_empty() {
        return;
    }
    pair_delimiters(text, &mut delimiters);
    let mut kept = String::new();
    let mut copied_end = 0;
    let mut code = CodeTracker::default();
    let mut has_reasoning_delimiter = false;
    for Delimiter { range, kind, is_closing, closing, .. } in delimiters {
        if range.start < copied_end {
            continue;
        }
        let is_first_reasoning = kind == BlockKind::Reasoning && !has_reasoning_delimiter;
        has_reasoning_delimiter |= kind == BlockKind::Reasoning;
        if code.is_in_code(text, range.start) {
            continue;
        }
        let (before, after) = (&text[copied_end..range.start], &text[range.end..]);
        let block_end = match closing {
            // Some chat templates put the opening delimiter in the prompt.
            _ if is_closing => {
                (is_first_reasoning && ends_reasoning(before, after)).then_some(range.end)
            }
            Some(ref closing) => {
                is_block(before, after, &text[closing.end..]).then_some(closing.end)
            }
            // The model reached its token limit before it answered.
            None if kind == BlockKind::Reasoning => {
                starts_reasoning(before, after).then_some(text.len())
            }
            None => None,
        };
        let Some(block_end) = block_end else { continue };
        if is_closing {
            kept.clear();
        } else {
            kept.push_str(before);
        }
        if let Some(closing) = closing.filter(|_| kind == BlockKind::Wrapper) {
            kept.push_str(&text[range.end..closing.start]);
        }
        let rest = &text[block_end..];
        let is_separated = kept.is_empty() || kept.ends_with('\n');
        let rest = if is_separated { rest.trim_start() } else { rest };
        copied_end = text.len() - rest.len();
        code = CodeTracker { index: copied_end, ..code };
    }
    if copied_end > 0 {
        kept.push_str(&text[copied_end..]);
        *text = kept.trim().into();
    }
}

/// `before` precedes the opening delimiter, `content` follows it, and `after` follows the closing one.
fn is_block(before: &str, content: &str, after: &str) -> bool {
    if is_quoted(before) || is_indented_code(before) {
        return false;
    }
    if continues_sentence(content) {
        // `<think> opens it, and it ends with </think>`
        return !after.trim_start().is_empty();
    }
    let starts_sentence = before.trim_end_matches(' ').ends_with(['.', '!', '?', '。', '！', '？']);
    let touches_word = before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || after.starts_with(|c: char| c.is_ascii_alphanumeric());
    starts_line(before) || starts_sentence || touches_word || ends_line(content) || ends_line(after)
}

/// Whether a closing delimiter without an opening one ends reasoning.
fn ends_reasoning(before: &str, after: &str) -> bool {
    let is_unspaced_letter = |c: char| c.is_alphabetic() && !c.is_ascii();
    let follows_word = (before.ends_with(' ') && !before.trim_end().ends_with(['.', '!', '?']))
        || (before.ends_with(is_unspaced_letter) && after.starts_with(is_unspaced_letter));
    let is_mention =
        follows_word || continues_sentence(after) || (is_quoted(before) && !ends_line(after));
    !is_mention && !before.is_empty()
}

/// Whether an opening delimiter without a closing one starts reasoning.
fn starts_reasoning(before: &str, after: &str) -> bool {
    starts_line(before) && (ends_line(after) || after.starts_with(|c: char| c.is_ascii_uppercase()))
}

fn is_quoted(before: &str) -> bool {
    before.ends_with(['"', '\'', '`', '“', '(', '/'])
}

fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '\u{feff}']);
    before.is_empty() || before.ends_with('\n')
}

fn ends_line(after: &str) -> bool {
    let after = after.trim_start_matches([' ', '\t', '\r']);
    after.is_empty() || after.starts_with('\n')
}

fn is_indented_code(before: &str) -> bool {
    (before.ends_with("    ") || before.ends_with('\t'))
        && !before.trim_end().is_empty()
        && starts_line(before)
}

/// Whether the delimiter before `after` is used as a word.
fn continues_sentence(after: &str) -> bool {
    after.starts_with([',', '.', '?', ')', '…'])
        || after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_lowercase))
}

/// Sets `closing` for each opening delimiter, so that blocks nest and mentions pair with nothing.
fn pair_delimiters(text: &str, delimiters: &mut [Delimiter]) {
    // For each name, the closing delimiters that are still unpaired, and the nearest of any kind.
    let mut closings = foldhash::HashMap::<_, (Vec<_>, Option<_>)>::default();
    for delimiter in delimiters.iter_mut().rev() {
        let (unpaired, nearest) = closings.entry(delimiter.name).or_default();
        let (before, after) = (&text[..delimiter.range.start], &text[delimiter.range.end..]);
        let is_word = continues_sentence(after);
        if before.ends_with('`') && after.starts_with('`') {
            continue;
        } else if delimiter.is_closing {
            *nearest = Some(delimiter.range.clone());
            unpaired.extend((!is_word || !before.ends_with(' ')).then(|| delimiter.range.clone()));
        } else if !is_word {
            delimiter.closing = unpaired.pop().or_else(|| nearest.clone());
        } else if starts_line(before) {
            delimiter.closing = unpaired.pop();
        }
    }
}

/// Follows Markdown's code spans and fences through a text, in one pass.
#[derive(Clone, Copy, Default)]
struct CodeTracker {
    /// The end of the text that has been read.
    index: usize,
    is_in_span: bool,
    /// Whether a fence had no end. It is then read as prose, since hosts append their blocks to it.
    has_unclosed_fence: bool,
}

impl CodeTracker {
    /// `target` must not decrease between calls.
    fn is_in_code(&mut self, text: &str, target: usize) -> bool {
        while let Some(unread) = text.get(self.index..target) {
            let Some(offset) = unread.find(['`', '~', '\n']) else {
                self.index = target;
                return self.is_in_span;
            };
            let rest = &text[self.index + offset..];
            let run_length = rest.bytes().take_while(|byte| rest.as_bytes()[0] == *byte).count();
            let (run, after) = rest.split_at(run_length);
            self.index += offset + run_length;
            if run.starts_with('\n') {
                self.is_in_span = false;
            } else if run_length >= 3 && !self.has_unclosed_fence {
                let fence_length = after.find(run).map(|index| index + run_length);
                self.has_unclosed_fence = fence_length.is_none();
                self.index += fence_length.unwrap_or(0);
            } else if run_length < 3 && run.starts_with('`') {
                self.is_in_span = !self.is_in_span;
            }
        }
        true
    }
}
