//! The schemas and projections of every component, from which a store is opened.

use std::path::Path;

use trilith_core::Clock;
use trilith_core::store::StoreOptions;
use trilith_graph::GraphTables;
use trilith_vector::VectorTables;

use crate::broadcast::{self, LogFileProjection};
use crate::jobs::embedding::EmbeddingJobs;
use crate::jobs::sinks;
use crate::pins::{self, PinTable};
use crate::{erasure_journal, feed, files, maintenance, sync};

/// The options that every store has. Projections are updated in this order.
pub(super) fn build_store_options(clock: Clock, directory: &Path) -> StoreOptions {
    let schemas = vec![
        trilith_graph::SCHEMA,
        trilith_vector::SCHEMA,
        trilith_outbox::SCHEMA,
        files::SCHEMA,
        pins::SCHEMA,
        broadcast::SCHEMA,
        feed::SCHEMA,
        maintenance::SCHEMA,
        sync::SCHEMA,
        erasure_journal::SCHEMA,
        sinks::SCHEMA,
    ];
    StoreOptions {
        clock,
        schemas,
        projections: vec![
            Box::new(GraphTables),
            Box::new(PinTable),
            Box::new(VectorTables),
            Box::new(EmbeddingJobs),
            Box::new(sync::SyncQueue),
            Box::new(LogFileProjection(directory.into())),
        ],
    }
}
