//! `Graph`: the episodes, facts and entities that one handle can access, and the queries on facts.

mod entities;
mod episodes;
mod facts;
mod graph_store;
mod merges;

use trilith_core::{
    Error, FactChange, FactQuery, KnownFact, RecordId, Result, Space, Subgraph, Walk, When,
};
use trilith_graph::GraphView;

use super::Handle;

pub use episodes::Episode;
pub use merges::Unmerged;

/// Episodes, and facts that change over time.
///
/// It reads every space that its handle may read. It writes to the agent's own group, which every
/// agent reads. In a session that may not write there, such as a customer's, it writes to that
/// session's private space. It implements [`GraphStore`](crate::parts::GraphStore).
///
/// ```
/// # use trilith::{Fact, FactQuery, Memory};
/// # use jiff::civil::date;
/// # let directory = tempfile::tempdir()?;
/// let piper = Memory::open(&directory)?.agent("piper")?;
/// let graph = piper.graph();
/// graph.declare_single_valued("lives_in")?;
/// graph.assert(Fact::new("Ines", "lives_in", "Oslo").since(date(2021, 5, 1)))?;
/// graph.assert(Fact::new("Ines", "lives_in", "Porto").since(date(2024, 3, 1)))?;
///
/// let ines = FactQuery::about("Ines");
/// assert_eq!(graph.facts(&ines)?[0].object, "Porto");
/// assert_eq!(graph.facts(&ines.as_of(date(2022, 1, 1)))?[0].object, "Oslo");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Graph<'a> {
    pub(crate) handle: &'a Handle,
    pub(crate) space: Space,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(handle: &'a Handle) -> Self {
        let group = Space::Group(handle.scope.agent().clone());
        let space = match handle.scope.conversation() {
            Ok(private) if !handle.scope.can_write(&group) => private.clone(),
            _ => group,
        };
        Self { handle, space }
    }

    pub(crate) fn with_write_space(handle: &'a Handle, space: Space) -> Self {
        Self { handle, space }
    }

    /// Writes to another group. Only the orchestrator has any: `system-shared` and `user-*`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `name` is not a valid [`Name`](crate::Name).
    pub fn group(self, name: &str) -> Result<Self> {
        Ok(Self { space: Space::Group(name.parse()?), ..self })
    }

    /// Writes to the session's own space, which no other person's session reads.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if the handle has no such space.
    pub fn private(self) -> Result<Self> {
        Ok(Self { space: self.handle.scope.require_conversation()?.clone(), ..self })
    }

    /// Lists the readable facts that match, by subject, relation and start.
    pub fn facts(&self, query: &FactQuery) -> Result<Vec<KnownFact>> {
        self.read_graph(|view| view.list_facts(query))
    }

    /// The fact with this id, whether it holds or not.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if it is missing, withdrawn or not readable.
    pub fn fact(&self, id: RecordId) -> Result<KnownFact> {
        let Handle { engine, scope } = self.handle;
        engine.store.read(|snapshot| {
            let assertion = snapshot.require_record(scope, "fact", id)?;
            let view = GraphView::new(snapshot, scope)?;
            match view.find_edge_for_assertion(&assertion)? {
                Some(edge) => view.load_fact(&edge),
                None => Err(Error::NotFound { what: "fact", name: id.to_string() }),
            }
        })
    }

    /// Lists the facts that started, ended or were replaced from `since` through `until`, by time.
    ///
    /// `query` selects the facts. Its `known_at` applies, and its `as_of` is ignored.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `until` is before `since`.
    pub fn changes(
        &self,
        query: &FactQuery,
        since: impl Into<When>,
        until: impl Into<When>,
    ) -> Result<Vec<FactChange>> {
        self.read_graph(|view| view.list_changes(query, since.into(), until.into()))
    }

    /// The facts within some hops of an entity: by default, its neighbours.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if the entity is unknown.
    ///
    /// ```
    /// # use trilith::{Fact, Memory, Walk};
    /// # let directory = tempfile::tempdir()?;
    /// let piper = Memory::open(&directory)?.agent("piper")?;
    /// let graph = piper.graph();
    /// graph.assert_all([Fact::new("Dana", "manages", "Acme"), Fact::new("Acme", "owes", "invoice 114")])?;
    ///
    /// assert_eq!(graph.walk("Dana")?.links.len(), 1);
    /// assert_eq!(graph.walk(Walk::from("Dana").hops(2))?.entities[2].name, "invoice 114");
    /// assert_eq!(graph.path("invoice 114", "Dana")?.links.len(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn walk(&self, walk: impl Into<Walk>) -> Result<Subgraph> {
        self.read_graph(|view| view.walk_graph(&walk.into()))
    }

    /// A shortest chain of facts from one entity to another. The result is empty if there is none.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if either entity is unknown.
    pub fn path(&self, from: impl Into<Walk>, to: &str) -> Result<Subgraph> {
        self.read_graph(|view| view.find_path(&from.into(), to))
    }

    /// Runs `read` on a new view of the current snapshot.
    fn read_graph<T>(&self, read: impl FnOnce(GraphView<'_>) -> Result<T>) -> Result<T> {
        let Handle { engine, scope } = self.handle;
        engine.store.read(|snapshot| read(GraphView::new(snapshot, scope)?))
    }
}
