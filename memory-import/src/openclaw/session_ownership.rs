//! Imports one session's transcript, and moves its turns when their attribution changes.
//!
//! A session's key can appear after the transcript is first seen, and disappears when the session
//! is reset. So each source of attribution has its own ledger, and turns move between ledgers.

use std::path::Path;

use serde_json::Value;
use trilith::{Agent, Handle, Result, Session, Turn};

use super::attribution::{Attribution, KeyKind, SessionContext};
use super::sender::Conversations;
use super::transcript::parse_turns;
use crate::error::PassResult;
use crate::options::Participant;
use crate::pass::Pass;
use crate::run::ImportRun;

const UNKNOWN_SENDER: &str = "a transcript that names no sender; if all such transcripts are one \
    person's, pass --owner or --user";
// These are parts of stored ledger names.
const BY_HOST: &str = "by its key";
const BY_SENDER: &str = "by its senders";
const BY_OPERATOR: &str = "vouched for";

/// OpenClaw's metadata for one session.
pub(super) struct SessionMetadata<'a> {
    pub(super) id: &'a str,
    pub(super) key: Option<&'a str>,
    /// In the format of an entry of `sessions.json`.
    pub(super) entry: &'a Value,
    pub(super) conversations: &'a Conversations,
}

/// A transcript's turns, split by the ledger that they go to.
#[derive(Default)]
struct ImportPlan {
    host_turns: Vec<(Handle, Turn)>,
    operator_turns: Vec<(Handle, Turn)>,
    /// Whether some turns need an `--owner` or `--user` that was not given.
    has_unclaimed_turns: bool,
    /// Whether some turns were skipped for lack of evidence, which an earlier import may have had.
    has_unattributed_turns: bool,
}

impl SessionMetadata<'_> {
    pub(super) fn import_session(
        &self,
        run: &mut ImportRun<'_>,
        agent: &Agent,
        path: &Path,
        read_events: impl FnOnce(&mut Pass<'_, '_>) -> PassResult<Vec<Value>>,
    ) -> Result<()> {
        let context = match SessionContext::new(agent, self.id, self.key, self.entry) {
            Ok(context) => context,
            Err(refusal) => {
                self.clear_ledgers(run, agent, path, &[BY_OPERATOR, BY_SENDER])?;
                let reason = format!("a transcript that live capture would refuse: {refusal}");
                self.report_skip(run, agent, path, &reason);
                return Ok(());
            }
        };
        let host_ledger = match context.key_kind {
            KeyKind::Missing
                if !run.memory.feed(&self.format_ledger_name(agent, BY_HOST))?.is_first() =>
            {
                let reason =
                    "a transcript that has lost its session key, and keeps its attribution";
                self.report_skip(run, agent, path, reason);
                return Ok(());
            }
            KeyKind::Missing => BY_SENDER,
            _ => BY_HOST,
        };

        // The operator's ledger is swept first: a turn that leaves it can keep its record id.
        let mut plan = ImportPlan::default();
        let mut is_complete = false;
        self.run_ledger_pass(run, agent, path, BY_OPERATOR, |pass| {
            let events = read_events(pass)?;
            is_complete = pass.is_complete;
            plan = self.plan_import(pass, agent, &context, &events);
            if plan.has_unclaimed_turns {
                pass.skip_and_keep(self.id, UNKNOWN_SENDER);
            }
            feed_turns(pass, std::mem::take(&mut plan.operator_turns))
        })?;
        if host_ledger == BY_HOST && is_complete {
            self.clear_ledgers(run, agent, path, &[BY_SENDER])?;
        }
        self.run_ledger_pass(run, agent, path, host_ledger, |pass| {
            pass.is_complete = is_complete && !plan.has_unattributed_turns;
            feed_turns(pass, plan.host_turns)
        })
    }

    fn plan_import(
        &self,
        pass: &mut Pass<'_, '_>,
        agent: &Agent,
        context: &SessionContext<'_>,
        events: &[Value],
    ) -> ImportPlan {
        let turns = parse_turns(self.id, events, self.conversations);
        let attributions = context.attribute_turns(&turns, pass.run.options.participant);
        let operator_session = pass.run.open_participant_session(agent, context.key);
        // Without a flag, the turns that an earlier `--owner` claimed must not be imported twice.
        let keeps_owner_claim = operator_session.is_none() && !pass.feed.is_first();
        let mut plan = ImportPlan::default();
        for (transcript_turn, attribution) in turns.into_iter().zip(attributions) {
            let Some(turn) = transcript_turn.turn else {
                pass.skip_item(self.id, "a turn that failed, had no answer, or was a heartbeat");
                continue;
            };
            match (attribution, &operator_session) {
                (Attribution::Host { is_claimable: true, .. }, _) if keeps_owner_claim => {
                    plan.has_unclaimed_turns = true;
                    plan.has_unattributed_turns = true;
                }
                (Attribution::Host { is_claimable: true, .. }, _)
                    if pass.run.options.participant == Some(&Participant::Owner) =>
                {
                    plan.operator_turns.push((agent.session(Session::local(context.key)), turn));
                }
                (Attribution::Host { session, .. }, _) => {
                    plan.host_turns.push((agent.session(session), turn));
                }
                (Attribution::Operator, Some(session)) => {
                    plan.operator_turns.push((session.clone(), turn));
                }
                (Attribution::Operator, None) => plan.has_unclaimed_turns = true,
                (Attribution::Skipped(reason), _) => {
                    plan.has_unattributed_turns |= matches!(context.key_kind, KeyKind::Dedicated);
                    pass.skip_item(&turn.id, reason);
                }
            }
        }
        plan
    }

    /// Removes every record that was imported from this session.
    pub(super) fn remove_session(
        &self,
        run: &mut ImportRun<'_>,
        agent: &Agent,
        path: &Path,
    ) -> Result<()> {
        self.report_skip(run, agent, path, "a session that OpenClaw deleted from memory");
        self.clear_ledgers(run, agent, path, &[BY_OPERATOR, BY_SENDER, BY_HOST])
    }

    fn report_skip(&self, run: &mut ImportRun<'_>, agent: &Agent, path: &Path, reason: &str) {
        run.get_source_report(&format_transcript_label(agent), path).record_skip(self.id, reason);
    }

    /// Runs an empty pass over each of `ledgers`, which removes all of its records.
    fn clear_ledgers(
        &self,
        run: &mut ImportRun<'_>,
        agent: &Agent,
        path: &Path,
        ledgers: &[&str],
    ) -> Result<()> {
        for ledger in ledgers {
            self.run_ledger_pass(run, agent, path, ledger, |_| Ok(()))?;
        }
        Ok(())
    }

    fn format_ledger_name(&self, agent: &Agent, ledger: &str) -> String {
        format!("openclaw {} {} {ledger}", agent.scope().agent(), self.id)
    }

    fn run_ledger_pass(
        &self,
        run: &mut ImportRun<'_>,
        agent: &Agent,
        path: &Path,
        ledger: &str,
        read: impl FnOnce(&mut Pass<'_, '_>) -> PassResult,
    ) -> Result<()> {
        let ledger_name = self.format_ledger_name(agent, ledger);
        run.run_named_pass(&ledger_name, &format_transcript_label(agent), path, read)
    }
}

fn feed_turns(pass: &mut Pass<'_, '_>, turns: Vec<(Handle, Turn)>) -> PassResult {
    for (session, turn) in turns {
        pass.try_import_item(turn.id.clone(), |feed| feed.turn(&session, turn))?;
    }
    Ok(())
}

/// The label of an agent's transcripts in the report.
pub(super) fn format_transcript_label(agent: &Agent) -> String {
    format!("transcript messages, {}", agent.scope().agent())
}
