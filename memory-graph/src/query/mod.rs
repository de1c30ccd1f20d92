//! The queries that a `GraphView` answers, one kind in each file.

mod affected_claims;
mod declarations;
mod entities;
mod entity_records;
mod facts;
mod mentions;
mod path;
mod traversal;

pub use entities::has_current_values;
pub use entity_records::EntityRecords;
pub use mentions::contains_name;
pub use traversal::{TraversalBounds, TraversalStep};
