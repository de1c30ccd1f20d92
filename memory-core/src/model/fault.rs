//! [`Fault`], the failure of a component that a host provides.

use std::fmt;
use std::time::Duration;

/// The failure of an embedder, a layer or a job, and whether a retry can succeed.
///
/// Any error converts into a transient fault, so `?` works, also on a boxed error or `anyhow::Error`.
///
/// ```
/// # use trilith_core::Fault;
/// fn parse_port(text: &str) -> Result<u16, Fault> {
///     Ok(text.parse()?)
/// }
/// assert!(!parse_port("eighty").unwrap_err().is_permanent());
/// assert!(Fault::permanent("the model refuses this input").is_permanent());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    message: String,
    permanent: bool,
    retry_after: Option<Duration>,
    code: Option<u16>,
    reason: Option<&'static str>,
}

impl Fault {
    /// Creates a retryable fault, such as an outage. A job is retried until it succeeds.
    pub fn transient(message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { message, permanent: false, retry_after: None, code: None, reason: None }
    }

    /// Creates a fault that the same input would cause again. A job becomes a dead letter.
    pub fn permanent(message: impl fmt::Display) -> Self {
        Self { permanent: true, ..Self::transient(message) }
    }

    /// Sets the minimum delay before a retry.
    #[must_use]
    pub fn retry_after(self, delay: Duration) -> Self {
        Self { retry_after: Some(delay), ..self }
    }

    /// Sets a numeric code, such as an HTTP status. A dead letter stores the code, but not the
    /// message.
    #[must_use]
    pub fn with_code(self, code: u16) -> Self {
        Self { code: Some(code), ..self }
    }

    /// Sets the description that the outbox stores and `status` shows.
    ///
    /// The message is never stored, because it can quote a record or a key. A literal cannot.
    #[must_use]
    pub fn with_reason(self, reason: &'static str) -> Self {
        Self { reason: Some(reason), ..self }
    }

    /// Makes the fault retryable, for a caller that knows that the input did not cause it.
    #[must_use]
    pub fn into_transient(self) -> Self {
        Self { permanent: false, ..self }
    }

    /// The description set by [`Fault::with_reason`].
    pub fn reason(&self) -> Option<&'static str> {
        self.reason
    }

    /// The code set by [`Fault::with_code`].
    pub fn code(&self) -> Option<u16> {
        self.code
    }

    /// Whether a retry would fail too.
    pub fn is_permanent(&self) -> bool {
        self.permanent
    }

    /// The minimum delay before a retry.
    pub fn min_retry_delay(&self) -> Duration {
        self.retry_after.unwrap_or_default()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// Boxed errors and `anyhow::Error` do not implement `std::error::Error`, so the bound is `Display`.
// `Fault` is `Display` too, which would overlap with `From<T> for T`. The `Unpin` bound excludes
// it: the implementation below replaces the automatic one and never applies.
impl<E: fmt::Display + Unpin> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::transient(format_args!("{error:#}"))
    }
}

trait NeverImplemented {}

#[doc(hidden)]
impl Unpin for Fault where for<'a> Self: NeverImplemented {}
