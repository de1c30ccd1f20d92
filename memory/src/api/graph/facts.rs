//! Writing facts and declarations. `trilith_graph::changes` builds what `RecordWriter` commits.

use trilith_core::store::{ApplyOutcome, ApplyResult, Snapshot};
use trilith_core::{Error, Fact, Op, RecordId, Result, SingleValuedRelation, When};
use trilith_graph::GraphView;
use trilith_graph::changes::{self, BatchAction};

use super::Graph;
use crate::api::Handle;
use crate::capture::Ingested;
use crate::erase::{EraseMode, EraseReason};
use crate::write::{PreparedChange, Receipt, SanitizedChange};

/// The maximum number of facts that [`Graph::assert_all`] stores in one transaction.
const MAX_ATOMIC_BATCH_SIZE: usize = 10_000;

impl Graph<'_> {
    /// Asserts `fact`. A fact that already holds keeps its id.
    ///
    /// Asserting it again with the same start corrects its sentence, its spelling and its `until`.
    ///
    /// # Errors
    ///
    /// - [`Error::Denied`].
    /// - [`Error::Invalid`] for a blank part, for an end before the start, or
    ///   if the fact was ended or replaced and this would not make it hold again.
    /// - [`Error::NotFound`] for a source that the handle cannot read.
    /// - [`Error::Forgotten`] for a forgotten fact that is given again with
    ///   the same sources, or with `learned`.
    pub fn assert(&self, fact: Fact) -> Result<Receipt> {
        let Handle { engine, scope } = self.handle;
        let (mut claims, masked) = self.build_masked_claims([fact])?;
        let sanitized = claims.swap_remove(0);
        let no_record = || Error::Storage("the claim of a fact has no record".into());
        let claim = sanitized.content().cloned().ok_or_else(no_record)?;
        let claim_id = sanitized.op().id();
        let mut prepared_claim = Some(sanitized.into_prepared()?);
        engine.writer.commit_changes(|tx| {
            // A source may have been forgotten since the claim was built.
            for source in &claim.sources {
                tx.require_record(scope, "source", *source)?;
            }
            let assertion = changes::build_assertion(tx, scope, &self.space, claim)?;
            for op in assertion.ops {
                // A claim that is made again has another id, so it is prepared again.
                match prepared_claim.take_if(|_| op.id() == claim_id) {
                    Some(change) => change.apply_to(tx)?,
                    None => engine.writer.apply_change(tx, op)?,
                };
            }
            Ok(Receipt { id: assertion.fact_id, masked })
        })
    }

    /// Asserts many facts, much faster than one by one. They add to what is known, and shorten no
    /// interval of a stored fact with the same start.
    ///
    /// Up to 10,000 facts are stored in one transaction. A longer list that fails can be repeated.
    ///
    /// # Errors
    ///
    /// Those of [`Graph::assert`] for an invalid fact. All are checked before any is stored.
    pub fn assert_all(&self, facts: impl IntoIterator<Item = Fact>) -> Result<Ingested> {
        let writer = &self.handle.engine.writer;
        let (claims, masked_count) = self.build_masked_claims(Vec::from_iter(facts))?;
        let fact_count = claims.len();
        let mut added = 0;
        let mut count_added =
            |applied: ApplyResult| added += u64::from(applied.outcome == ApplyOutcome::Changed);
        if fact_count <= MAX_ATOMIC_BATCH_SIZE {
            let batch = self.prepare_batch(claims, true)?;
            writer.commit_changes(|tx| {
                for change in batch {
                    count_added(change.apply_to(tx)?);
                }
                Ok(())
            })?;
        } else {
            writer.commit_stream(self.prepare_stream(claims), |(), _, applied| {
                count_added(applied)
            })?;
        }
        let unchanged = fact_count as u64 - added;
        Ok(Ingested { added, unchanged, masked: masked_count as u64, ..Ingested::default() })
    }

    /// The validated and masked claims of `facts`, and the number of secrets that they had.
    fn build_masked_claims(
        &self,
        facts: impl IntoIterator<Item = Fact>,
    ) -> Result<(Vec<SanitizedChange>, usize)> {
        let Handle { engine, scope } = self.handle;
        scope.check_write(&self.space)?;
        let now = engine.store.clock().now();
        let mut claims = Vec::new();
        self.read_graph(|view| {
            for fact in facts {
                let claim = changes::build_renamed_claim(&view, &self.space, fact, now)?;
                claims.push(engine.writer.sanitize_change(Op::put(self.space.clone(), claim))?);
            }
            Ok(())
        })?;
        let masked_count = claims.iter().map(|claim| claim.masked_count).sum();
        Ok((claims, masked_count))
    }

    fn prepare_batch(
        &self,
        claims: Vec<SanitizedChange>,
        is_whole_batch: bool,
    ) -> Result<Vec<PreparedChange>> {
        let Handle { engine, scope } = self.handle;
        let actions = engine.store.read(|snapshot| {
            let contents = claims.iter().filter_map(SanitizedChange::content);
            changes::build_batch(snapshot, scope, &self.space, contents, is_whole_batch)
        })?;
        let prepare_claim = |(claim, action): (SanitizedChange, BatchAction)| match action {
            BatchAction::Skip => None,
            BatchAction::Store => Some(claim.into_prepared()),
            BatchAction::StoreCopy(op) => Some(engine.writer.prepare_change(*op)),
        };
        claims.into_iter().zip(actions).filter_map(prepare_claim).collect()
    }

    /// Prepares `claims` one batch at a time, so that preparing overlaps with writing.
    fn prepare_stream(
        &self,
        claims: Vec<SanitizedChange>,
    ) -> impl Iterator<Item = Result<((), PreparedChange)>> {
        // The writer commits when its input pauses, so a batch must take little time.
        const BATCH_SIZE: usize = 256;
        let mut claims = claims.into_iter();
        let batches = std::iter::from_fn(move || {
            let batch = Vec::from_iter(claims.by_ref().take(BATCH_SIZE));
            (!batch.is_empty()).then_some(batch)
        });
        batches.flat_map(|batch| match self.prepare_batch(batch, false) {
            Ok(changes) => changes.into_iter().map(|change| Ok(((), change))).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// Ends a fact now. It stays in the history.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], [`Error::Denied`] for another group's fact, or [`Error::Invalid`] if
    /// the fact has not started yet or has already ended.
    pub fn end(&self, fact: RecordId) -> Result<()> {
        self.commit_ops(|snapshot| changes::build_end(snapshot, &self.handle.scope, fact, None))
    }

    /// Ends a fact at the time `at`. The errors are those of [`Graph::end`], for that time.
    pub fn end_at(&self, fact: RecordId, at: impl Into<When>) -> Result<()> {
        let at = Some(at.into());
        self.commit_ops(|snapshot| changes::build_end(snapshot, &self.handle.scope, fact, at))
    }

    /// Withdraws a fact that was a mistake. A value that it replaced holds again.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or [`Error::Denied`] for another group's fact.
    pub fn retract(&self, fact: RecordId) -> Result<()> {
        self.commit_ops(|snapshot| changes::build_retraction(snapshot, &self.handle.scope, fact))
    }

    /// Declares that every subject has one value of `relation` at a time, so a new one ends the old.
    ///
    /// Declared in a group, it applies to all groups, people and rooms, and to facts already
    /// asserted. [`Fact::single_valued`] covers one subject only.
    ///
    /// # Errors
    ///
    /// [`Error::Denied`], or [`Error::Invalid`] for a blank `relation` or for `same_as`.
    pub fn declare_single_valued(&self, relation: &str) -> Result<()> {
        let scope = &self.handle.scope;
        self.commit_ops(|snapshot| {
            Ok(vec![changes::build_declaration(snapshot, scope, &self.space, relation)?])
        })
    }

    /// Undoes [`Graph::declare_single_valued`]. The values that only it had ended hold again.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if `relation` is not declared, or
    /// [`Error::Denied`] if only another group has declared it.
    pub fn undeclare_single_valued(&self, relation: &str) -> Result<()> {
        let Handle { engine, scope } = self.handle;
        engine.eraser.erase_records(EraseReason::Remove, EraseMode::Commit, |plan, snapshot| {
            let view = GraphView::new(snapshot, scope)?;
            for record in view.find_own_declarations(&self.space, relation)? {
                plan.add_record(snapshot, record)?;
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Lists the readable declarations of [`Graph::declare_single_valued`], by relation and group.
    pub fn list_single_valued(&self) -> Result<Vec<SingleValuedRelation>> {
        self.read_graph(|view| view.list_declarations())
    }

    /// Applies the changes that `build` returns, in the transaction that `build` reads.
    fn commit_ops(&self, build: impl FnOnce(&Snapshot<'_>) -> Result<Vec<Op>>) -> Result<()> {
        let writer = &self.handle.engine.writer;
        writer.commit_changes(|tx| {
            for op in build(tx)? {
                writer.apply_change(tx, op)?;
            }
            Ok(())
        })
    }
}
