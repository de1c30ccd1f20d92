//! Stores past conversations in bulk.
//!
//! The calling thread parses, cleans, masks and tokenizes each line, while a second thread commits.
//! An invalid line is counted as rejected and does not stop the ingest.

use std::io::Read;
use std::time::{Duration, Instant};

use trilith_core::store::ApplyOutcome;
use trilith_core::{Content, Error, Op, Result, Space, limits};

use super::answers::ForgottenQuestions;
use super::{Capturer, Ingested, Message};
use crate::io::json_lines::{self, ParsedLine};
use crate::write::{PreparedChange, SanitizedChange};
use crate::{format1, message_fingerprint};

/// After a pause this long between two lines, the space is checked again for its first `forget`.
const MIN_INPUT_PAUSE: Duration = Duration::from_millis(1);
/// The interval of that check while the input has no pause. A check costs a read transaction.
const FINGERPRINT_POLL_INTERVAL: Duration = Duration::from_millis(50);

impl Capturer<'_> {
    pub(crate) fn ingest_messages(
        &self,
        messages: impl IntoIterator<Item = Message>,
    ) -> Result<Ingested> {
        let lines = (1..).zip(messages).map(|(number, message)| Ok((number, Ok(message))));
        self.ingest_lines(lines)
    }

    pub(crate) fn ingest_json(&self, input: impl Read) -> Result<Ingested> {
        const SHAPE: &str = r#"one object like {"session","speaker","at","text"}"#;
        self.ingest_lines(json_lines::read_lines(input, limits::TEXT, SHAPE))
    }

    fn ingest_lines(
        &self,
        lines: impl Iterator<Item = Result<ParsedLine<Message>>>,
    ) -> Result<Ingested> {
        let space = self.scope.require_conversation()?;
        if !self.sinks.is_empty() {
            self.writer
                .commit_changes(|tx| self.sinks.store_addresses(self.writer, tx, self.scope))?;
        }
        let mut preparer = LinePreparer::new(self, space)?;
        let mut committed_counts = Ingested::default();
        let changes = lines.filter_map(|line| preparer.prepare_line(line).transpose());
        self.writer.commit_stream(changes, |line_number, masked_count, applied| {
            committed_counts.record_outcome(line_number, masked_count, applied.outcome);
        })?;
        Ok(committed_counts.merge_counts(preparer.skipped_counts))
    }
}

/// The calling thread's half of an ingest: turns lines into changes.
struct LinePreparer<'a> {
    capturer: &'a Capturer<'a>,
    space: &'a Space,
    /// Whether each line needs a lookup of its format 1 id.
    has_format1_hashes: bool,
    /// Whether each line needs a lookup of its fingerprint.
    has_fingerprints: bool,
    last_poll_at: Instant,
    last_line_at: Instant,
    forgotten_questions: ForgottenQuestions,
    /// The lines that never reach the committing thread.
    skipped_counts: Ingested,
}

impl<'a> LinePreparer<'a> {
    fn new(capturer: &'a Capturer<'a>, space: &'a Space) -> Result<Self> {
        let now = Instant::now();
        capturer.store.read(|snapshot| {
            Ok(Self {
                capturer,
                space,
                has_format1_hashes: snapshot.find_space_id(space)?.is_some()
                    && format1::may_have_hashes(snapshot)?,
                has_fingerprints: message_fingerprint::has_fingerprints(snapshot, space)?,
                last_poll_at: now,
                last_line_at: now,
                forgotten_questions: ForgottenQuestions::default(),
                skipped_counts: Ingested::default(),
            })
        })
    }

    /// Returns the line's number and change, or `None` if the line is counted as skipped.
    fn prepare_line(
        &mut self,
        line: Result<ParsedLine<Message>>,
    ) -> Result<Option<(u64, PreparedChange)>> {
        let (line_number, parsed) = line?;
        let reason = match parsed.map(|message| self.prepare_message(message)) {
            Ok(Ok(change)) => return Ok(change.map(|change| (line_number, change))),
            Ok(Err(error @ (Error::Invalid { .. } | Error::TooLarge { .. }))) => error.to_string(),
            Ok(Err(error)) => return Err(error),
            Err(parse_error) => parse_error,
        };
        self.skipped_counts.record_rejection(line_number, reason);
        Ok(None)
    }

    fn prepare_message(&mut self, message: Message) -> Result<Option<PreparedChange>> {
        self.poll_fingerprints()?;
        let raw_text = self.has_format1_hashes.then(|| message.text.clone());
        let Some(content) = self.capturer.build_message(message)? else {
            self.skipped_counts.blank += 1;
            return Ok(None);
        };
        let change = self.capturer.writer.sanitize_change(Op::put(self.space.clone(), content))?;
        match self.find_known_outcome(&change, raw_text)? {
            Some(ApplyOutcome::Forgotten) => self.skipped_counts.forgotten += 1,
            Some(_) => self.skipped_counts.unchanged += 1,
            None => return change.into_prepared().map(Some),
        }
        Ok(None)
    }

    /// Updates `has_fingerprints`: the space's first `forget` can happen while the ingest runs.
    fn poll_fingerprints(&mut self) -> Result<()> {
        if self.has_fingerprints {
            return Ok(());
        }
        let now = Instant::now();
        if now - self.last_line_at >= MIN_INPUT_PAUSE
            || now - self.last_poll_at >= FINGERPRINT_POLL_INTERVAL
        {
            let store = self.capturer.store;
            self.has_fingerprints = store
                .read(|snapshot| message_fingerprint::has_fingerprints(snapshot, self.space))?;
            self.last_poll_at = now;
        }
        self.last_line_at = now;
        Ok(())
    }

    /// The outcome of `change` if it must not be applied. `raw_text` is set if `has_format1_hashes`.
    fn find_known_outcome(
        &mut self,
        change: &SanitizedChange,
        raw_text: Option<String>,
    ) -> Result<Option<ApplyOutcome>> {
        let Some(message) = change.content() else { return Ok(None) };
        let is_answer = self.forgotten_questions.match_answer(message);
        let mut outcome = match raw_text {
            Some(text) => self.capturer.find_format1_outcome(self.space, change, text, true)?,
            None => None,
        };
        if outcome.is_none()
            && ((is_answer && !self.is_stored(message)?) || self.is_forgotten(message)?)
        {
            outcome = Some(ApplyOutcome::Forgotten);
        }
        if outcome == Some(ApplyOutcome::Forgotten) && !is_answer {
            self.forgotten_questions.insert_question(message);
        }
        Ok(outcome)
    }

    fn is_stored(&self, message: &Content) -> Result<bool> {
        let id = message.id(self.space);
        self.capturer.store.read(|snapshot| Ok(snapshot.find_record(id)?.is_some()))
    }

    /// Whether `message` was forgotten, under its own id or as another export dated it.
    fn is_forgotten(&self, message: &Content) -> Result<bool> {
        if !self.has_fingerprints {
            return Ok(false);
        }
        // The committing thread rejects this id too, but by then the answers have been prepared.
        let id = message
            .compute_content_fingerprint(self.space)
            .unwrap_or_else(|| message.id(self.space));
        let now = self.capturer.store.clock().timestamp();
        self.capturer.store.read(|snapshot| {
            if snapshot.is_forgotten(id)? {
                return Ok(snapshot.find_record(message.id(self.space))?.is_none());
            }
            message_fingerprint::matches_fingerprint(snapshot, self.space, message, now)
        })
    }
}
