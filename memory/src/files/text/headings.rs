//! Finds the top-level headings of a Markdown text.
//!
//! The parser builds a tree of its whole input, about 25 times the size of a text of short lines.
//! So a large text is parsed in windows, each of which starts at a top-level block or list item.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const WINDOW_BYTES: usize = 1 << 20;

pub(crate) struct Heading {
    pub(crate) range: Range<usize>,
    pub(crate) level: u8,
    pub(crate) title: String,
}

#[derive(Default)]
struct ParsedWindow {
    headings: Vec<Heading>,
    /// The start of the line on which the last top-level block or list item starts.
    last_block_start: usize,
    ends_with_verbatim_block: bool,
}

/// Visits the headings of `text[start..]`, and returns whether it ends in an open code or HTML block.
pub(crate) fn visit_headings(text: &str, mut start: usize, mut visit: impl FnMut(Heading)) -> bool {
    let mut window_bytes = WINDOW_BYTES;
    loop {
        let min_end = text.ceil_char_boundary(start.saturating_add(window_bytes));
        let end = text[min_end..].find('\n').map_or(text.len(), |index| min_end + index + 1);
        let window = parse_window(&text[start..end]);
        let is_last_window = end == text.len();
        for heading in window.headings {
            // The next window parses the last block again, with its continuation.
            if is_last_window || heading.range.start < window.last_block_start {
                let range = start + heading.range.start..start + heading.range.end;
                visit(Heading { range, ..heading });
            }
        }
        start += window.last_block_start;
        if is_last_window {
            return window.ends_with_verbatim_block && is_block_open(&text[start..]);
        }
        window_bytes = if window.last_block_start == 0 { window_bytes * 2 } else { WINDOW_BYTES };
    }
}

/// Whether `appended_text` parses the same alone as after a text that ends in no open block.
pub(crate) fn is_context_free(appended_text: &str) -> bool {
    // Such a line can make the paragraph above it a heading, or close a metadata block.
    let is_delimiter = |line: &str| line.trim().chars().all(|character| "-=.".contains(character));
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let lines = || appended_text.lines().filter(|line| !line.trim().is_empty());
    let Some(first_line) = lines().next() else { return false };
    let after_marker =
        first_line.strip_prefix(['-', '*', '+']).unwrap_or(first_line.trim_start_matches('#'));
    let starts_block = !is_indented(first_line)
        && after_marker.starts_with(' ')
        && !after_marker.trim().is_empty();
    // Any other first line may continue a paragraph, and so keep a list item open for the rest.
    let is_independent = starts_block || !(first_line.starts_with('<') || lines().any(is_indented));
    is_independent && !lines().any(is_delimiter)
}

fn is_block_open(block: &str) -> bool {
    let line_end = if block.ends_with('\n') { "" } else { "\n" };
    parse_window(&format!("{block}{line_end}# Probe")).headings.is_empty()
}

fn parse_window(text: &str) -> ParsedWindow {
    let mut window = ParsedWindow::default();
    let (mut depth, mut is_in_heading, mut last_block_offset) = (0, false, 0);
    let parser = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    for (event, range) in parser.into_offset_iter() {
        if matches!(
            (&event, depth),
            (Event::Start(_) | Event::Rule, 0) | (Event::Start(Tag::Item), 1)
        ) {
            last_block_offset = range.start;
            window.ends_with_verbatim_block =
                matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock));
        }
        match event {
            Event::Start(tag) => {
                if let (Tag::Heading { level, .. }, 0) = (tag, depth) {
                    window.headings.push(Heading {
                        range,
                        level: level as u8,
                        title: String::new(),
                    });
                    is_in_heading = true;
                }
                depth += 1;
            }
            Event::End(tag) => {
                is_in_heading &= !matches!(tag, TagEnd::Heading(_));
                depth -= 1;
            }
            Event::Text(fragment) | Event::Code(fragment) if is_in_heading => {
                if let Some(heading) = window.headings.last_mut() {
                    heading.title.push_str(&fragment);
                }
            }
            _ => {}
        }
    }
    window.last_block_start = text[..last_block_offset].rfind('\n').map_or(0, |index| index + 1);
    window
}
