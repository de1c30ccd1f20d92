//! Sending and receiving broadcasts.

use std::sync::Arc;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Category, Result};

use super::Handle;
use crate::broadcast::{Broadcast, Subscription};
use crate::recall::Context;
use crate::write::Receipt;

impl Handle {
    /// Forgets which broadcasts the last recall offered, so that the next one offers them again.
    pub(crate) fn discard_offered_broadcasts(&self) {
        drop(self.engine.broadcaster.prepare_acknowledgement(&self.scope));
    }

    /// Sends `text` once to every other session that may read broadcasts, in any process.
    ///
    /// # Errors
    ///
    /// [`Error::Denied`] unless this is an agent or an owner's session, or
    /// [`Error::TooLarge`] past 1,000 bytes.
    ///
    /// ```
    /// # use trilith::{Category, Memory, Session};
    /// # let directory = tempfile::tempdir()?;
    /// let main = Memory::open(&directory)?.agent("main")?;
    /// let [desk, phone] = ["desk", "phone"].map(|key| main.session(Session::local(key)));
    /// desk.broadcast(Category::Schedule, "the demo moved to Thursday")?;
    ///
    /// assert_eq!(phone.inbox()?[0].text, "the demo moved to Thursday");
    /// assert!(phone.inbox()?.is_empty() && desk.inbox()?.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn broadcast(&self, category: Category, text: &str) -> Result<Receipt> {
        self.engine.broadcaster.send_broadcast(&self.scope, category, text)
    }

    /// Returns the broadcasts of the last 24 hours that this session has not seen, oldest first,
    /// and marks them as seen.
    ///
    /// The list is empty outside a session, and for a session that may not read broadcasts.
    pub fn inbox(&self) -> Result<Vec<Broadcast>> {
        self.engine.broadcaster.take_inbox(&self.scope)
    }

    /// Calls `on_broadcast` with each broadcast that [`Handle::inbox`] would return, now and later.
    ///
    /// One thread calls all subscribers, so `on_broadcast` should only forward the broadcast. A
    /// pushed broadcast counts as seen, and recall no longer offers it.
    ///
    /// ```
    /// # use trilith::{Category, Memory, Session};
    /// # let directory = tempfile::tempdir()?;
    /// let main = Memory::open(&directory)?.agent("main")?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let _subscription = main.session(Session::local("phone")).subscribe(move |broadcast| drop(sender.send(broadcast)))?;
    ///
    /// main.broadcast(Category::Status, "the build is green")?;
    /// assert!(receiver.recv()?.to_string().ends_with("status: the build is green"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn subscribe(
        &self,
        on_broadcast: impl Fn(Broadcast) + Send + Sync + 'static,
    ) -> Result<Subscription> {
        self.engine.broadcaster.add_subscriber(
            &self.scope,
            Arc::clone(&self.engine) as _,
            on_broadcast,
        )
    }
}

impl Broadcast {
    /// Renders this broadcast as a block for a prompt, like [`Context::render`].
    pub fn render(&self) -> String {
        Context::from_broadcast(self.clone()).render()
    }
}
