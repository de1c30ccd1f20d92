//! The tags and other delimiters of inline reasoning and of injected context.

use std::ops::Range;

/// The XML elements in which models write their reasoning.
#[rustfmt::skip]
const REASONING_ELEMENTS: &[&str] = &[
    "think", "thinking", "thought", "thoughts", "reasoning", "antthinking", "reasoning_scratchpad",
    "scratchpad", "inner_monologue", "mm:think", "seed:think", "antml:thinking",
];

/// The other delimiters of reasoning, as in Magistral, Kimi, Gemma and gpt-oss.
const REASONING_DELIMITERS: &[(&str, &str)] = &[
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
];

/// The XML elements that hosts and other memory plugins add to a message.
#[rustfmt::skip]
const HOST_ELEMENTS: &[&str] = &[
    // Claude Code
    "system-reminder", "task-notification", "user-prompt-submit-hook", "command-name",
    "command-message", "local-command-stdout", "local-command-stderr", "local-command-caveat",
    "bash-stdout", "bash-stderr", "ide_opened_file", "ide_selection", "ide_diagnostics",
    // Gemini CLI, Codex, Cursor and Cline
    "hook_context", "session_context", "environment_context", "user_instructions", "turn_aborted",
    "system_reminder", "system_instruction", "environment_details",
    // Memory plugins
    "active_memory_plugin", "relevant-memories", "relevant_memories", "memory-context",
    "claude-mem-context", "supermemory-context", "hindsight_memories",
];

/// The other delimiters of injected context: ZeroClaw's and OpenClaw's.
const HOST_DELIMITERS: &[(&str, &str)] = &[
    ("[Memory context]", "[/Memory context]"),
    ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"),
];

/// The XML elements in which hosts wrap the user's own words. Only the tags are removed.
const WRAPPER_ELEMENTS: &[&str] = &["command-args", "user_query"];

const MAX_TAG_BYTES: usize = 200;
const DELIMITER_STARTS: [char; 3] = ['<', '[', '◁'];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockKind {
    Reasoning,
    Host,
    Wrapper,
}

pub(super) struct Delimiter {
    pub(super) range: Range<usize>,
    /// The table entry, which an opening delimiter shares with its closing one.
    pub(super) name: &'static str,
    pub(super) kind: BlockKind,
    pub(super) is_closing: bool,
    /// The range of the closing delimiter that pairs with this opening one.
    pub(super) closing: Option<Range<usize>>,
}

pub(super) fn find_delimiters(text: &str) -> Vec<Delimiter> {
    // `contains` is vectorized, and most messages have none of these.
    if !DELIMITER_STARTS.into_iter().any(|start| text.contains(start)) {
        return Vec::new();
    }
    let starts = text.match_indices(DELIMITER_STARTS);
    starts.filter_map(|(index, _)| parse_delimiter(text, index)).collect()
}

fn parse_delimiter(text: &str, start: usize) -> Option<Delimiter> {
    let rest = &text[start..];
    let build_delimiter = |length: usize, name, kind, is_closing| {
        Some(Delimiter { range: start..start + length, name, kind, is_closing, closing: None })
    };
    for (pairs, kind) in
        [(REASONING_DELIMITERS, BlockKind::Reasoning), (HOST_DELIMITERS, BlockKind::Host)]
    {
        for &(opening, closing) in pairs {
            if let Some(found) =
                [opening, closing].into_iter().find(|literal| rest.starts_with(literal))
            {
                return build_delimiter(found.len(), opening, kind, found == closing);
            }
        }
    }
    let tag = rest[..rest.floor_char_boundary(MAX_TAG_BYTES)].strip_prefix('<')?;
    let tag = &tag[..tag.find(['<', '>', '\n'])?];
    if !rest[1 + tag.len()..].starts_with('>') || tag.ends_with('/') {
        return None;
    }
    let written_name = tag.trim_start_matches('/').split(' ').next()?;
    let elements = [
        (REASONING_ELEMENTS, BlockKind::Reasoning),
        (HOST_ELEMENTS, BlockKind::Host),
        (WRAPPER_ELEMENTS, BlockKind::Wrapper),
    ];
    elements.into_iter().find_map(|(names, kind)| {
        let name = *names.iter().find(|name| name.eq_ignore_ascii_case(written_name))?;
        build_delimiter(tag.len() + "<>".len(), name, kind, tag.starts_with('/'))
    })
}
