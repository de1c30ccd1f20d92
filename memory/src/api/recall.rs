//! Searching everything that a handle may read.

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Layer, Result};

use super::Handle;
use crate::recall::{Context, Recall};

impl Handle {
    /// Searches everything that this handle may read, and ranks it as one list.
    ///
    /// It fails open: a part that is broken or misses the deadline is left out, and named in
    /// [`Context::degraded`]. A query has no operators. Small talk recalls nothing.
    ///
    /// # Errors
    ///
    /// Only [`Error::TooLarge`], for a query over the size limit.
    ///
    /// ```
    /// # use trilith::{Memory, Recall};
    /// # let directory = tempfile::tempdir()?;
    /// let piper = Memory::open(&directory)?.agent("piper")?;
    /// piper.graph().log("Invoices are approved by Odile")?;
    ///
    /// let context = piper.recall(Recall::new("who approves an invoice?").limit(3))?;
    /// assert_eq!(context.hits[0].text, "Invoices are approved by Odile");
    /// assert!(piper.recall("hello!")?.hits.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn recall(&self, recall: impl Into<Recall>) -> Result<Context> {
        self.engine.searcher.run_recall(&self.scope, recall.into())
    }

    /// The layers that the host has added.
    pub(crate) fn list_host_layers(&self) -> impl Iterator<Item = Layer> {
        self.engine.searcher.layers.iter().map(|layer| Layer::Host(layer.name().into()))
    }
}
