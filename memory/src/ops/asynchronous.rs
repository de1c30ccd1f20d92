//! Runs the library's blocking calls on Tokio's blocking pool.

use trilith_core::{Error, Result};

use super::op::Op;
use crate::api::Handle;

impl Handle {
    /// Runs a request, such as a [`Recall`](crate::Recall) or a [`Turn`](crate::Turn), on Tokio's
    /// blocking pool. If the future is dropped, a write that has started still finishes.
    ///
    /// ```
    /// # use trilith::{Memory, Recall, Session, Turn};
    /// # let directory = tempfile::tempdir()?;
    /// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
    /// let chat = Memory::open(&directory)?.agent("main")?.session(Session::local("cli"));
    /// chat.run(Turn::new("1", "I keep bees", "Noted.")).await?;
    /// assert_eq!(chat.run(Recall::new("bees")).await?.hits[0].text, "I keep bees");
    /// # Ok::<(), trilith::Error>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn run<O>(&self, request: O) -> Result<O::Response>
    where
        O: Op<Response: Send> + Send + 'static,
    {
        let handle = self.clone();
        unblock(move || request.run(&handle)).await
    }
}

/// Runs `task` on Tokio's blocking pool.
///
/// # Errors
///
/// [`Error::BadCall`] outside a Tokio runtime, [`Error::Storage`] if `task` panics, and the errors
/// of `task`.
pub async fn unblock<T: Send + 'static, E: From<Error> + Send + 'static>(
    task: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    let runtime =
        tokio::runtime::Handle::try_current().map_err(|error| Error::BadCall(error.to_string()))?;
    let join_result = runtime.spawn_blocking(task).await;
    join_result.map_err(|error| Error::Storage(format!("the call did not finish: {error}")))?
}
