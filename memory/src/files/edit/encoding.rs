//! Edits a file's bytes without changing its encoding or its line endings.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How an existing file is encoded.
pub(crate) struct TextFormat {
    encoding: &'static Encoding,
    has_bom: bool,
    line_end: &'static str,
    /// Whether the file is empty or ends with a line ending.
    pub(crate) is_at_line_start: bool,
}

impl TextFormat {
    /// Reads the byte-order mark and the last few kilobytes of `file`.
    pub(crate) fn detect_from_file(file: &mut File) -> std::io::Result<Self> {
        const TAIL_BYTES: u64 = 4_096;
        let (mut head, mut tail) = (Vec::new(), Vec::new());
        file.rewind()?;
        Read::by_ref(file).take(3).read_to_end(&mut head)?;
        let (encoding, bom_length) = Encoding::for_bom(&head).unwrap_or((UTF_8, 0));
        // An even offset, so that UTF-16 code units stay aligned.
        let tail_start = file.metadata()?.len().saturating_sub(TAIL_BYTES) & !1;
        file.seek(SeekFrom::Start(tail_start.max(bom_length as u64)))?;
        file.read_to_end(&mut tail)?;

        let (tail, _) = encoding.decode_without_bom_handling(&tail);
        let line_end = match tail.rfind(['\n', '\r']).map(|index| &tail[..=index]) {
            Some(lines) if lines.ends_with("\r\n") => "\r\n",
            Some(lines) if lines.ends_with('\r') => "\r",
            _ => "\n",
        };
        let is_at_line_start = tail.is_empty() || tail.ends_with(['\n', '\r']);
        Ok(Self { encoding, has_bom: bom_length > 0, line_end, is_at_line_start })
    }

    /// Encodes `text`, which has `\n` line endings, for appending.
    pub(crate) fn encode_text(&self, text: &str) -> Vec<u8> {
        let text = text.replace('\n', self.line_end);
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
        }
    }

    /// Encodes `text` as a whole file.
    pub(crate) fn encode_file(&self, text: &str) -> Vec<u8> {
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        self.encode_text(&[bom, text].concat())
    }
}

/// `bytes` without the sorted `ranges` of their decoded text. Every other byte is kept, valid or not.
pub(crate) fn remove_text_ranges(bytes: &[u8], ranges: &[Range<usize>]) -> Vec<u8> {
    let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let mut kept_bytes = bytes[..bom_length].to_vec();
    let (mut byte_offset, mut text_offset) = (bom_length, 0);
    let mut ranges = ranges.iter().peekable();
    let mut follows_carriage_return = false;
    let mut is_removed = false;
    visit_characters(encoding, &bytes[bom_length..], |character, byte_count| {
        // CRLF is one `\n` in the decoded text.
        if !(follows_carriage_return && character == '\n') {
            while ranges.next_if(|range| range.end <= text_offset).is_some() {}
            is_removed = ranges.peek().is_some_and(|range| range.start <= text_offset);
            text_offset += character.len_utf8();
        }
        if !is_removed {
            kept_bytes.extend_from_slice(&bytes[byte_offset..byte_offset + byte_count]);
        }
        byte_offset += byte_count;
        follows_carriage_return = character == '\r';
    });
    kept_bytes
}

/// Visits each character with its length in `bytes`. An invalid sequence is one U+FFFD.
fn visit_characters(encoding: &'static Encoding, bytes: &[u8], mut visit: impl FnMut(char, usize)) {
    if encoding == UTF_8 {
        for chunk in bytes.utf8_chunks() {
            chunk.valid().chars().for_each(|character| visit(character, character.len_utf8()));
            if !chunk.invalid().is_empty() {
                visit(char::REPLACEMENT_CHARACTER, chunk.invalid().len());
            }
        }
        return;
    }
    let to_unit = if encoding == UTF_16LE { u16::from_le_bytes } else { u16::from_be_bytes };
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    for character in char::decode_utf16(pairs.iter().copied().map(to_unit)) {
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        visit(character, 2 * character.len_utf16());
    }
    if !odd_byte.is_empty() {
        visit(char::REPLACEMENT_CHARACTER, 1);
    }
}
