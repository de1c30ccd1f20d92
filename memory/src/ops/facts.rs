//! The operations on facts, and on the declarations of single-valued relations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{
    Fact, FactChange, FactQuery, KnownFact, RecordId, Result, SingleValuedRelation, When,
};

use super::graph::Target;
use super::op::{Effect, Id, Op};
use crate::api::Handle;
use crate::write::Receipt;

/// A list of facts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Facts {
    /// The facts that match the query.
    pub facts: Vec<KnownFact>,
}

impl Op for FactQuery {
    type Response = Facts;

    const NAME: &'static str = "facts";
    const DESCRIPTION: &'static str = "Lists the facts that match a query, now or at another time.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Facts> {
        Ok(Facts { facts: handle.graph().facts(&self)? })
    }
}

/// A request for the changes to facts within a period.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListChanges {
    /// The facts to consider. By default, all.
    #[serde(default)]
    pub facts: FactQuery,
    /// The start of the period.
    pub since: When,
    /// The end of the period. By default, now.
    #[serde(default)]
    pub until: Option<When>,
}

impl ListChanges {
    /// Creates the request.
    pub fn new(since: When) -> Self {
        Self { facts: FactQuery::default(), since, until: None }
    }

    /// Sets [`facts`](field@Self::facts).
    #[must_use]
    pub fn facts(mut self, facts: FactQuery) -> Self {
        self.facts = facts;
        self
    }

    /// Sets [`until`](field@Self::until).
    #[must_use]
    pub fn until(mut self, until: Option<When>) -> Self {
        self.until = until;
        self
    }
}

/// A list of changes to facts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    /// The changes, in chronological order.
    pub changes: Vec<FactChange>,
}

impl Op for ListChanges {
    type Response = Changes;

    const NAME: &'static str = "changes";
    const DESCRIPTION: &'static str =
        "Lists the facts that started, ended or were replaced within a period.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Changes> {
        let until = self.until.unwrap_or_else(|| handle.store().clock().now().into());
        Ok(Changes { changes: handle.graph().changes(&self.facts, self.since, until)? })
    }
}

/// A request to assert a fact.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddFact {
    /// The fact to assert.
    pub fact: Fact,
    /// Whether a new value for this subject and relation ends the previous value.
    #[serde(default)]
    pub single: bool,
    /// The space that stores the fact.
    #[serde(default)]
    pub to: Target,
}

impl AddFact {
    /// Creates the request.
    pub fn new(fact: Fact) -> Self {
        Self { fact, single: false, to: Target::Own }
    }

    /// Sets [`single`](field@Self::single).
    #[must_use]
    pub fn single(mut self, single: bool) -> Self {
        self.single = single;
        self
    }

    /// Sets [`to`](field@Self::to).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.to = target;
        self
    }
}

impl Op for AddFact {
    type Response = Receipt;

    const NAME: &'static str = "add_fact";
    const DESCRIPTION: &'static str = "Asserts a fact.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Receipt> {
        let fact = if self.single { self.fact.single_valued() } else { self.fact };
        self.to.open_graph(handle)?.assert(fact)
    }
}

/// A request to end a fact.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EndFact {
    /// The id of the fact.
    pub id: RecordId,
    /// When the fact stopped being true. By default, now.
    #[serde(default)]
    pub at: Option<When>,
}

impl EndFact {
    /// Creates the request.
    pub fn new(id: RecordId) -> Self {
        Self { id, at: None }
    }

    /// Sets [`at`](field@Self::at).
    #[must_use]
    pub fn at(mut self, at: Option<When>) -> Self {
        self.at = at;
        self
    }
}

impl Op for EndFact {
    type Response = Id;

    const NAME: &'static str = "end_fact";
    const DESCRIPTION: &'static str = "Ends a fact, which remains in the history.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Id> {
        match self.at {
            Some(at) => handle.graph().end_at(self.id, at)?,
            None => handle.graph().end(self.id)?,
        }
        Ok(Id { id: self.id })
    }
}

/// A request to retract a fact.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RetractFact {
    /// The id of the fact.
    pub id: RecordId,
}

impl RetractFact {
    /// Creates the request.
    pub fn new(id: RecordId) -> Self {
        Self { id }
    }
}

impl Op for RetractFact {
    type Response = Id;

    const NAME: &'static str = "retract_fact";
    const DESCRIPTION: &'static str = "Retracts a fact that was never true.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Id> {
        handle.graph().retract(self.id)?;
        Ok(Id { id: self.id })
    }
}

/// A request to declare a relation single-valued.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DeclareSingleValued {
    /// The name of the relation.
    pub relation: String,
    /// The space that stores the declaration.
    #[serde(default)]
    pub to: Target,
}

impl DeclareSingleValued {
    /// Creates the request.
    pub fn new(relation: impl Into<String>) -> Self {
        Self { relation: relation.into(), to: Target::Own }
    }

    /// Sets [`to`](field@Self::to).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.to = target;
        self
    }
}

impl Op for DeclareSingleValued {
    type Response = ();

    const NAME: &'static str = "declare_single_valued";
    const DESCRIPTION: &'static str =
        "Declares that every subject has one value of a relation at a time.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<()> {
        self.to.open_graph(handle)?.declare_single_valued(&self.relation)
    }
}

/// A request to remove the declaration of a single-valued relation.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct UndeclareSingleValued {
    /// The name of the relation.
    pub relation: String,
    /// The space that stores the declaration.
    #[serde(default)]
    pub from: Target,
}

impl UndeclareSingleValued {
    /// Creates the request.
    pub fn new(relation: impl Into<String>) -> Self {
        Self { relation: relation.into(), from: Target::Own }
    }

    /// Sets [`from`](field@Self::from).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.from = target;
        self
    }
}

impl Op for UndeclareSingleValued {
    type Response = ();

    const NAME: &'static str = "undeclare_single_valued";
    const DESCRIPTION: &'static str = "Removes the declaration that a relation is single-valued.";
    const EFFECT: Effect = Effect::Erases;

    fn execute(self, handle: &Handle) -> Result<()> {
        self.from.open_graph(handle)?.undeclare_single_valued(&self.relation)
    }
}

/// A request for the declarations of single-valued relations.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListSingleValued {}

impl ListSingleValued {
    /// Creates the request.
    pub fn new() -> Self {
        Self::default()
    }
}

/// A list of declarations.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SingleValuedRelations {
    /// The declarations, ordered by relation and group.
    pub relations: Vec<SingleValuedRelation>,
}

impl Op for ListSingleValued {
    type Response = SingleValuedRelations;

    const NAME: &'static str = "list_single_valued";
    const DESCRIPTION: &'static str = "Lists the relations that are declared single-valued.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<SingleValuedRelations> {
        Ok(SingleValuedRelations { relations: handle.graph().list_single_valued()? })
    }
}
