//! The types of the graph: facts, entities, and the queries over them.

mod assertion;
mod entity;
mod entity_field;
mod fact;
mod fact_query;
mod walk;

pub use assertion::{Assertion, Bound, Claim};
pub use entity::{Entity, EntityQuery, KnownEntity, Profile};
pub use entity_field::{EntityField, UpdateHistory};
pub use fact::{Fact, FactChange, KnownFact, SingleValuedRelation};
pub use fact_query::FactQuery;
pub use walk::{Direction, Link, Subgraph, Vertex, Walk};
