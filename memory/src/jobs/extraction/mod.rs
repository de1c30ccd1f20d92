//! Extraction as an outbox job.
//!
//! The sources are episodes and, if configured, people's messages. A proposed fact is stored only if
//! its subject and object occur in the source.
//!
//! Invariant: the extractor never receives an assistant's message, so a model's guess cannot become
//! a fact about the user.

mod grounding;

use std::sync::Arc;

use trilith_core::store::{Projection, Store};
use trilith_core::{
    Content, Detail, Error, Extractor, Fact, Fault, Job, Op, Record, Result, Role, Scope,
    SourceText,
};
use trilith_graph::{Relation, changes};
use trilith_outbox::{Handler, JobOutcome};

use self::grounding::SourceWords;
use super::{RecordJobs, read_job_records};
use crate::write::RecordWriter;

const HANDLER: &str = "extract";
/// A text yields at most this many facts, plus one for each `BYTES_PER_FACT` of its length.
const BASE_FACT_LIMIT: usize = 64;
const BYTES_PER_FACT: usize = 32;

/// Builds the projection that enqueues new episodes, and people's messages if `includes_turns`.
pub(crate) fn build_extraction_projection(includes_turns: bool) -> Box<dyn Projection> {
    let accepts = move |record: &Record| match record.content.detail {
        Detail::Episode => true,
        Detail::Message { role, .. } => includes_turns && role != Role::Assistant,
        _ => false,
    };
    Box::new(RecordJobs { handler: HANDLER.into(), accepts })
}

pub(crate) struct ExtractionHandler {
    pub(crate) store: Arc<Store>,
    pub(crate) writer: Arc<RecordWriter>,
    pub(crate) extractor: Arc<dyn Extractor>,
}

impl Handler for ExtractionHandler {
    fn name(&self) -> &str {
        HANDLER
    }

    fn run_job(&self, job: &Job) -> Result<JobOutcome, Fault> {
        let Some(record) = self.load_source(job)? else {
            return Ok(JobOutcome::Skipped);
        };
        let Some(agent) = record.space.agent() else {
            return Ok(JobOutcome::Skipped);
        };
        let Content { text, author, at, .. } = &record.content;
        let passage = SourceText::new(text, author.as_deref().unwrap_or("someone"), *at);
        let Some((proposed_facts, malformed_count)) = self.call_extractor(job, &passage)? else {
            return Ok(JobOutcome::Skipped);
        };
        let proposed_count = proposed_facts.len().saturating_add(malformed_count);

        let source_words = SourceWords::new(&passage);
        let facts = proposed_facts
            .into_iter()
            .filter(|fact| is_acceptable(fact, &source_words))
            .take(BASE_FACT_LIMIT + text.len() / BYTES_PER_FACT)
            .map(|fact| build_sourced_fact(fact, &record));
        let scope = Scope::for_job(agent, &record.space);
        let accepted_count = self.store_facts(&scope, &record, facts)?;
        Ok(match proposed_count - accepted_count {
            0 => JobOutcome::Completed,
            dropped_count => JobOutcome::ResultsDropped(dropped_count as u32),
        })
    }
}

impl ExtractionHandler {
    /// Loads the record of `job`, or returns `None` if it has been erased.
    fn load_source(&self, job: &Job) -> Result<Option<Record>, Fault> {
        let stored = read_job_records(&self.store, job, |_, mut records| Ok(records.pop()))?;
        Ok(stored.map(|stored| stored.record))
    }

    /// Returns the proposed facts and the number of malformed ones, or `None` if the extractor
    /// failed and the source has been erased meanwhile.
    fn call_extractor(
        &self,
        job: &Job,
        passage: &SourceText<'_>,
    ) -> Result<Option<(Vec<Fact>, usize)>, Fault> {
        let check_source = || match self.load_source(job)? {
            Some(_) => Ok(()),
            None => Err(Fault::transient("the source text has been erased")),
        };
        match self.extractor.extract_and_count_malformed(passage, &check_source) {
            Ok(results) => Ok(Some(results)),
            Err(_) if matches!(self.load_source(job), Ok(None)) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    /// Stores the valid `facts` in one transaction, and returns their number.
    fn store_facts(
        &self,
        scope: &Scope,
        source: &Record,
        facts: impl Iterator<Item = Fact>,
    ) -> Result<usize> {
        scope.check_write(&source.space)?;
        let now = self.store.clock().now();
        let mut prepared_changes = Vec::new();
        self.store.read(|snapshot| {
            let view = trilith_graph::GraphView::new(snapshot, scope)?;
            for mut fact in facts {
                view.assign_renamed_ids(&source.space, &mut fact)?;
                let claim = changes::build_claim(snapshot, scope, fact, now);
                let op = claim.map(|claim| Op::put(source.space.clone(), claim));
                match op.and_then(|op| self.writer.prepare_change(op)) {
                    Ok(change) => prepared_changes.push(change),
                    Err(
                        Error::Invalid { .. } | Error::TooLarge { .. } | Error::NotFound { .. },
                    ) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        })?;
        let accepted_count = prepared_changes.len();
        if accepted_count == 0 {
            return Ok(0);
        }
        self.writer.commit_changes(|tx| {
            // The source may have been erased since the snapshot.
            if tx.find_record(source.id)?.is_some() {
                // A claim keeps its id, so a repeated job does not restore a retracted fact.
                for change in prepared_changes {
                    change.apply_to(tx)?;
                }
            }
            Ok(accepted_count)
        })
    }
}

/// Whether the source names the subject and the object. Merging is left to people and agents.
fn is_acceptable(fact: &Fact, source_words: &SourceWords) -> bool {
    source_words.contains_name(&fact.subject)
        && source_words.contains_name(&fact.object)
        && !Relation::from_name(&fact.relation).is_same_as()
}

/// Copies only the fields that an extractor may set. A fact without dates starts at its source's time.
fn build_sourced_fact(proposed: Fact, source: &Record) -> Fact {
    let mut fact =
        Fact::new(proposed.subject, proposed.relation, proposed.object).source(source.id);
    // The current time would make a job that runs late, or twice, store a different fact.
    let default_start = proposed.until.is_none().then(|| source.content.at.into());
    fact.from = proposed.from.or(default_start);
    fact.until = proposed.until;
    fact
}
