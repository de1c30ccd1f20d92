//! Reading records without ranking them: listings, and the conversion of a record to a hit.

mod hits;
mod listing;

pub(crate) use hits::{build_entity_hit, build_fact_hit, build_hit, get_layer};
pub(crate) use listing::{count_records, for_each_person_record, get_last_turns, list_records};
