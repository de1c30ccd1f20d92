//! Runs one sink's jobs. A delivery is built when its job runs, so a fact has its current state.

use std::sync::Arc;

use trilith_core::store::{Snapshot, Store, StoredRecord, Tx};
use trilith_core::{Fault, Job, Kind, Record, RecordId, Result, Scope};
use trilith_graph::{Edge, GraphView};
use trilith_outbox::{Handler, JobOutcome};

use super::fact_states::{cancel_recheck, find_state, list_due_slots};
use super::fact_tracker::FactTracker;
use super::routes::{SinkRoutes, format_handler_name, is_same_space};
use super::{Delivery, Item, Sink};
use crate::jobs::read_job_records;

pub(crate) struct SinkHandler {
    sink_name: String,
    handler_name: String,
    sink: Arc<dyn Sink>,
    routes: SinkRoutes,
    store: Arc<Store>,
}

enum JobAction {
    Deliver(Box<Delivery>),
    /// The assertion's fact has no row in `sink_facts`, or an outdated one.
    Requeue(RecordId),
    Skip,
}

impl SinkHandler {
    pub(crate) fn new(
        name: &str,
        sink: &Arc<dyn Sink>,
        routes: &SinkRoutes,
        store: &Arc<Store>,
    ) -> Self {
        Self {
            sink_name: name.into(),
            handler_name: format_handler_name(name),
            sink: Arc::clone(sink),
            routes: routes.clone(),
            store: Arc::clone(store),
        }
    }

    fn choose_action(
        &self,
        snapshot: &Snapshot<'_>,
        records: Vec<StoredRecord>,
    ) -> Result<JobAction> {
        let mut records = records.into_iter();
        // The space may have been removed from the sink's routes since the job was enqueued.
        let is_routed = |stored: &StoredRecord| {
            self.routes.iter_sink_names(&stored.record.space).any(|name| name == self.sink_name)
        };
        let Some(first) = records.next().filter(is_routed) else { return Ok(JobAction::Skip) };
        let address_id = RecordId::from_key(&first.record.space, Kind::Address, &self.sink_name);
        let mut delivery = Delivery {
            item: Item::Text(first.record.clone()),
            position: first.slot.ordinal,
            address: snapshot.find_record(address_id)?.map(|stored| stored.record.content.text),
            change_count: 0,
            first_wordings: Vec::new(),
        };
        match records.next() {
            Some(answer) => delivery.item = Item::Turn(first.record, answer.record.into()),
            None if first.record.content.kind() == Kind::Assertion => {
                return self.choose_fact_action(snapshot, first, delivery);
            }
            None => {}
        }
        Ok(JobAction::Deliver(delivery.into()))
    }

    /// Completes `delivery` with the current state of `claim`, and with no text of another space.
    fn choose_fact_action(
        &self,
        snapshot: &Snapshot<'_>,
        claim: StoredRecord,
        mut delivery: Delivery,
    ) -> Result<JobAction> {
        let space = &claim.record.space;
        let Some(agent) = space.agent() else { return Ok(JobAction::Skip) };
        let scope = Scope::for_job(agent, space);
        let graph = GraphView::new(snapshot, &scope)?;
        let edge = graph.find_edge_for_assertion(&claim)?;
        let now = snapshot.clock().timestamp();
        let state = find_state(snapshot, &self.sink_name, claim.slot)?
            .filter(|state| !state.compute_next(edge.as_ref(), now).differs_from(*state));
        let Some(state) = state else { return Ok(JobAction::Requeue(claim.record.id)) };

        let mut load_latest_wording = |edge: &Edge| -> Result<Record> {
            let first_wording = graph.load_record(edge.slot())?;
            let mut record = first_wording.clone();
            record.content = graph.load_stated_wording(edge)?;
            delivery.first_wordings.push(first_wording);
            Ok(record)
        };
        let mut record = claim.record;
        let mut replaces = None;
        if let Some(edge) = &edge {
            if edge.slot() == claim.slot {
                record = load_latest_wording(edge)?;
            }
            if let [Some(replaced), _] = graph.find_adjacent_edges(edge)?
                && replaced.slot().space == claim.slot.space
            {
                replaces = Some(Box::new(load_latest_wording(&replaced)?));
            }
        }
        let until = edge.as_ref().and_then(Edge::end_time);
        delivery.item = Item::Fact { record, holds: state.holds, until, replaces };
        delivery.change_count = state.change_count;
        Ok(JobAction::Deliver(delivery.into()))
    }

    fn requeue_assertion(&self, tx: &Tx<'_>, id: RecordId) -> Result<()> {
        let Some(assertion) = tx.find_record(id)? else { return Ok(()) };
        FactTracker::run_in_space(tx, &self.routes, &assertion.record.space, |tracker| {
            tracker.enqueue_changed_facts(&[&assertion])?;
            if find_state(tx, &self.sink_name, assertion.slot)?.is_none() {
                tracker.enqueue_assertion(&self.sink_name, &assertion)?;
            }
            Ok(())
        })
    }

    fn recheck_due_facts(&self, tx: &Tx<'_>) -> Result<()> {
        let mut claims = Vec::new();
        for slot in list_due_slots(tx, &self.sink_name)? {
            cancel_recheck(tx, &self.sink_name, slot)?;
            claims.extend(tx.load_record(slot)?.map(|record| StoredRecord { slot, record }));
        }
        claims.sort_by_key(|claim| claim.slot);
        for space_claims in claims.chunk_by(is_same_space) {
            FactTracker::run_in_space(
                tx,
                &self.routes,
                &space_claims[0].record.space,
                |tracker| tracker.enqueue_changed_facts(&Vec::from_iter(space_claims)),
            )?;
        }
        Ok(())
    }
}

impl Handler for SinkHandler {
    fn name(&self) -> &str {
        &self.handler_name
    }

    fn run_job(&self, job: &Job) -> Result<JobOutcome, Fault> {
        let action = read_job_records(&self.store, job, |snapshot, records| {
            self.choose_action(snapshot, records)
        })?;
        match action {
            JobAction::Deliver(delivery) => {
                self.sink.deliver(&delivery)?;
                return Ok(JobOutcome::Completed);
            }
            JobAction::Requeue(id) => self.store.write(|tx| self.requeue_assertion(tx, id))?,
            JobAction::Skip => {}
        }
        Ok(JobOutcome::Skipped)
    }

    fn enqueue_due_jobs(&self) -> Result<bool> {
        // An idle worker must not take the write lock.
        if self.store.read(|snapshot| list_due_slots(snapshot, &self.sink_name))?.is_empty() {
            return Ok(false);
        }
        self.store.write(|tx| self.recheck_due_facts(tx))?;
        Ok(true)
    }
}
