//! Locking without poisoning.

/// Locks `mutex` even if another thread panicked with it. Its data must be valid at every step.
pub fn lock_ignoring_poison<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
