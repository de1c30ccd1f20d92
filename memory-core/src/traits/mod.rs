//! The traits that hosts implement or call, and their parameter and result types.

mod embedder;
mod extractor;
mod graph_store;
mod hit;
mod layer;
mod outbox;
mod signal;

pub use embedder::{Embedded, Embedder, EmbeddingPrefixes};
pub use extractor::{Extractor, SourceText};
pub use graph_store::GraphStore;
pub use hit::{Hit, Layer, Reason};
pub use layer::{Candidate, MemoryLayer, Query};
pub use outbox::{Cause, DeadLetter, HandlerStatus, Job, Lease, Outbox, OutboxStats, RetryingJob};
pub use signal::{Signal, Signals};
