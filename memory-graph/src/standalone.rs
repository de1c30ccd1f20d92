//! The graph without the `trilith` crate.
//!
//! Each method runs the same query or change builder as `trilith::Graph`. Only the commit differs:
//! here the changes go directly to the store, and are not masked.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, OpenFlags};
use trilith_core::store::{
    ApplyOutcome, DATABASE_FILE, EncodedChange, Snapshot, Store, StoreOptions, Tx,
};
use trilith_core::{
    Access, Clock, Entity, EntityQuery, Error, Fact, FactChange, FactQuery, GraphStore,
    KnownEntity, KnownFact, Name, Op, Policy, RecordId, Result, Scope, SingleValuedRelation, Space,
    Subgraph, Walk, When,
};

use crate::changes::{self, BatchAction, EntityUpdate};
use crate::erasure;
use crate::index::{GraphTables, SCHEMA};
use crate::view::GraphView;

/// A [`GraphStore`] in a directory of its own. Clones share the store, and any number of threads
/// and processes can use it.
///
/// It **does not mask secrets**: every name, sentence and attribute is stored as given.
///
/// It acts as one agent, `main` by default. It writes to that agent's group and reads all groups.
#[derive(Clone)]
pub struct SqliteGraph {
    store: Arc<Store>,
    scope: Scope,
    space: Space,
}

impl SqliteGraph {
    /// Opens the graph in `directory`, and creates it if it is missing.
    ///
    /// # Errors
    ///
    /// - [`Error::Invalid`] if the `trilith` crate has opened the store. Writes from this crate
    ///   would bypass its masking, its vectors and its sync.
    /// - [`Error::NewerFormat`] or [`Error::Damaged`], with the store unchanged.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        Self::open_with_clock(directory, Clock::default())
    }

    /// [`SqliteGraph::open`], with the current time and the time zone taken from `clock`.
    pub fn open_with_clock(directory: impl AsRef<Path>, clock: Clock) -> Result<Self> {
        let directory = directory.as_ref();
        // `Store::open` reports a missing or unreadable database with a more specific error.
        if has_other_components(&directory.join(DATABASE_FILE)).unwrap_or(false) {
            let advice = "it is a full Trilith store; open it with `trilith::Memory::open`";
            return Err(Error::invalid("directory", directory.display(), advice));
        }
        let options =
            StoreOptions { clock, schemas: vec![SCHEMA], projections: vec![Box::new(GraphTables)] };
        let store = Arc::new(Store::open(directory, options)?);
        Self::from_store(store, Policy::default().orchestrator)
    }

    /// The same graph as `agent`, which can end, retract and remove only its own group's records.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `agent` is not a valid [`Name`], or is reserved for a shared group.
    pub fn for_agent(&self, agent: &str) -> Result<Self> {
        Self::from_store(Arc::clone(&self.store), agent.parse()?)
    }

    fn from_store(store: Arc<Store>, agent: Name) -> Result<Self> {
        let scope = Access::new(Policy::default()).build_agent_scope(&agent)?;
        Ok(Self { store, scope, space: Space::Group(agent) })
    }

    fn read_graph<T>(&self, read: impl FnOnce(GraphView<'_>) -> Result<T>) -> Result<T> {
        self.store.read(|snapshot| read(GraphView::new(snapshot, &self.scope)?))
    }

    /// Applies the changes that `build` returns, in the transaction that `build` reads.
    fn commit_ops(&self, build: impl FnOnce(&Snapshot<'_>) -> Result<Vec<Op>>) -> Result<()> {
        self.store.write(|tx| {
            let ops = build(tx)?;
            apply_ops(tx, ops)?;
            Ok(())
        })
    }
}

/// Whether the database at `path` has tables besides the records, the keyword index and the graph.
fn has_other_components(path: &Path) -> rusqlite::Result<bool> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // Format 1 has no list of components, and was written only by the `trilith` crate.
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let query = "SELECT 1 FROM migrations
                 WHERE component NOT IN ('store', 'postings', 'assertions')";
    Ok(format == 1 || connection.prepare(query)?.exists([])?)
}

/// Returns the number of records that changed.
fn apply_ops(tx: &mut Tx<'_>, ops: impl IntoIterator<Item = Op>) -> Result<u64> {
    let mut changed_count = 0;
    for op in ops {
        let outcome = tx.apply_change(EncodedChange::new(op)?)?.outcome;
        changed_count += u64::from(outcome == ApplyOutcome::Changed);
    }
    Ok(changed_count)
}

impl GraphStore for SqliteGraph {
    fn assert_fact(&self, fact: Fact) -> Result<RecordId> {
        self.store.write(|tx| {
            let view = GraphView::new(tx, &self.scope)?;
            let claim = changes::build_renamed_claim(&view, &self.space, fact, tx.clock().now())?;
            let assertion = changes::build_assertion(tx, &self.scope, &self.space, claim)?;
            apply_ops(tx, assertion.ops)?;
            Ok(assertion.fact_id)
        })
    }

    fn assert_facts(&self, facts: Vec<Fact>) -> Result<u64> {
        self.store.write(|tx| {
            let view = GraphView::new(tx, &self.scope)?;
            let now = tx.clock().now();
            let mut claims = Vec::new();
            for fact in facts {
                claims.push(changes::build_renamed_claim(&view, &self.space, fact, now)?);
            }
            let actions = changes::build_batch(tx, &self.scope, &self.space, claims.iter(), true)?;
            let ops = claims.into_iter().zip(actions).filter_map(|(claim, action)| match action {
                BatchAction::Skip => None,
                BatchAction::Store => Some(Op::put(self.space.clone(), claim)),
                BatchAction::StoreCopy(op) => Some(*op),
            });
            apply_ops(tx, ops)
        })
    }

    fn end_fact(&self, id: RecordId, at: Option<When>) -> Result<()> {
        self.commit_ops(|snapshot| changes::build_end(snapshot, &self.scope, id, at))
    }

    fn retract_fact(&self, id: RecordId) -> Result<()> {
        self.commit_ops(|snapshot| changes::build_retraction(snapshot, &self.scope, id))
    }

    fn declare_single_valued(&self, relation: &str) -> Result<()> {
        self.commit_ops(|snapshot| {
            Ok(vec![changes::build_declaration(snapshot, &self.scope, &self.space, relation)?])
        })
    }

    fn undeclare_single_valued(&self, relation: &str) -> Result<()> {
        self.commit_ops(|snapshot| {
            let view = GraphView::new(snapshot, &self.scope)?;
            Ok(view.find_own_declarations(&self.space, relation)?.iter().map(Op::erase).collect())
        })
    }

    fn describe_entity(&self, entity: Entity) -> Result<RecordId> {
        let update = EntityUpdate::new(self.store.clock(), &self.scope, entity)?;
        self.store.write(|tx| {
            let view = GraphView::new(tx, &self.scope)?;
            let changes = view.build_entity_changes(&self.space, update)?;
            let id = changes.description.id();
            apply_ops(tx, [changes.description])?;
            apply_ops(tx, changes.related_changes)?;
            Ok(id)
        })
    }

    fn remove_entity(&self, name_or_id: &str) -> Result<()> {
        self.commit_ops(|snapshot| {
            let view = GraphView::new(snapshot, &self.scope)?;
            let records = view.list_entity_records(&self.space, name_or_id)?.own_records;
            let erased_ids = records.iter().map(|record| record.id);
            let mut ops = erasure::build_replacements(snapshot, erased_ids)?;
            ops.extend(records.iter().map(Op::erase));
            Ok(ops)
        })
    }

    fn list_single_valued(&self) -> Result<Vec<SingleValuedRelation>> {
        self.read_graph(|view| view.list_declarations())
    }

    fn list_facts(&self, query: &FactQuery) -> Result<Vec<KnownFact>> {
        self.read_graph(|view| view.list_facts(query))
    }

    fn list_changes(&self, query: &FactQuery, since: When, until: When) -> Result<Vec<FactChange>> {
        self.read_graph(|view| view.list_changes(query, since, until))
    }

    fn list_entities(&self, query: &EntityQuery) -> Result<Vec<KnownEntity>> {
        self.read_graph(|view| view.list_entities(query))
    }

    fn find_mentioned_entities(&self, text: &str) -> Result<Vec<KnownEntity>> {
        self.read_graph(|view| view.find_mentioned_entities(text))
    }

    fn walk_graph(&self, walk: &Walk) -> Result<Subgraph> {
        self.read_graph(|view| view.walk_graph(walk))
    }

    fn find_path(&self, walk: &Walk, destination: &str) -> Result<Subgraph> {
        self.read_graph(|view| view.find_path(walk, destination))
    }
}

impl fmt::Debug for SqliteGraph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("SqliteGraph");
        fields.field("path", &self.store.path()).field("agent", self.scope.agent()).finish()
    }
}
