//! Finds the secrets in a table's column whose header is a label, in Markdown, CSV or TSV.

use std::ops::Range;

use super::labels::{Label, LabelKind, find_labels};
use super::shape::{Shape, classify_shape};
use super::words::{get_lookahead, get_lookbehind};

const DELIMITERS: [char; 4] = ['|', ',', '\t', ';'];

/// Appends the secrets under `label` to `secrets`, and returns the index of the table's end.
///
/// The caller skips the labels before that index, so each row is read once.
pub(super) fn find_column_secrets(
    text: &str,
    label: &Label<'_>,
    secrets: &mut Vec<Range<usize>>,
) -> usize {
    let Some(delimiter) = find_delimiter(text, label) else { return 0 };
    let header_start = text[..label.range.start].rfind('\n').map_or(0, |index| index + 1);
    let mut lines = text[header_start..].split_inclusive('\n');
    let header = lines.next().unwrap_or_default();
    let columns = find_secret_columns(header, delimiter);
    let mut line_start = header_start + header.len();
    for line in lines.take_while(|line| line.matches(delimiter).count() + 1 == columns.len()) {
        let mut cell_start = line_start;
        for (cell, min_shape) in line.split(delimiter).zip(&columns) {
            let value = trim_cell(cell);
            if min_shape.is_some_and(|min_shape| classify_shape(value) >= min_shape) {
                let start = cell_start + cell.find(value).unwrap_or(0);
                secrets.push(start..start + value.len());
            }
            cell_start += cell.len() + delimiter.len_utf8();
        }
        line_start += line.len();
    }
    line_start
}

/// The delimiter next to `label`, if the label ends a cell.
fn find_delimiter(text: &str, label: &Label<'_>) -> Option<char> {
    let after = get_lookahead(text, label.range.end).trim_start_matches([' ', '*', '"']);
    let delimiter = match after.chars().next() {
        Some(next) => next,
        None => {
            get_lookbehind(text, label.range.start).chars().rfind(|c| DELIMITERS.contains(c))?
        }
    };
    DELIMITERS.contains(&delimiter).then_some(delimiter)
}

/// For each column, the minimum shape of a secret, or `None` if the header is not a label.
fn find_secret_columns(header: &str, delimiter: char) -> Vec<Option<Shape>> {
    const MAX_HEADER_WORDS: usize = 3;
    let classify_header = |cell: &str| {
        let cell = trim_cell(cell);
        let label = find_labels(cell).find(|label| label.range.end == cell.len())?;
        let is_caption =
            cell.split(' ').count() <= MAX_HEADER_WORDS && !cell.contains([':', '=', '(', '.']);
        match label.kind {
            _ if !is_caption || label.has_suffix => None,
            LabelKind::Password => Some(Shape::Digits),
            LabelKind::ShortPassword | LabelKind::ApiKey => Some(Shape::Mixed),
            LabelKind::Ambiguous => Some(Shape::Random),
            LabelKind::Pin | LabelKind::Mnemonic | LabelKind::Key => None,
        }
    };
    header.split(delimiter).map(classify_header).collect()
}

fn trim_cell(cell: &str) -> &str {
    let cell = cell.trim().trim_matches(['`', '"']);
    cell.strip_prefix("**").and_then(|rest| rest.strip_suffix("**")).unwrap_or(cell)
}
