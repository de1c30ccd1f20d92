//! A fair write lock, shared by threads and processes.
//!
//! SQLite's busy timeout polls, so one busy writer can starve the others. Writers use two locks
//! instead:
//!
//! ```text
//! lock queue_lock, lock write_lock, unlock queue_lock, write, unlock write_lock
//! ```
//!
//! The next writer holds `queue_lock` while it waits, so a writer that releases `write_lock` cannot
//! reacquire it immediately. A held `queue_lock` also tells a bulk writer to commit.

use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use rusqlite::Connection;

use super::build_private_file_options;
use crate::model::{Error, Result};
use crate::mutex::lock_ignoring_poison;

/// No writer holds the lock this long unless its process is suspended or hung.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// The name of the file whose lock a writer holds. It also shows that a directory has had a database.
pub const WRITE_LOCK_FILE: &str = "writer.lock";

const QUEUE_LOCK_FILE: &str = "gate.lock";

/// Runs `action` under the write lock of a store that is not open yet.
pub(crate) fn with_write_lock<T>(
    directory: &Path,
    action: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let write_lock = ProcessMutex::new(directory.join(WRITE_LOCK_FILE), ())?;
    let _guard = write_lock.acquire_lock()?;
    action()
}

/// Guards the store's only write connection.
pub(crate) struct WriteLock {
    queue_lock: ProcessMutex<()>,
    write_lock: ProcessMutex<Connection>,
}

impl WriteLock {
    pub(crate) fn new(directory: &Path, connection: Connection) -> Result<Self> {
        Ok(Self {
            queue_lock: ProcessMutex::new(directory.join(QUEUE_LOCK_FILE), ())?,
            write_lock: ProcessMutex::new(directory.join(WRITE_LOCK_FILE), connection)?,
        })
    }

    pub(crate) fn acquire_write_lock(&self) -> Result<LockGuard<'_, Connection>> {
        let _queue_guard = self.queue_lock.acquire_lock()?;
        self.write_lock.acquire_lock()
    }

    /// The connection, without the lock that excludes other processes.
    pub(crate) fn lock_connection(&self) -> MutexGuard<'_, Connection> {
        lock_ignoring_poison(&self.write_lock.value)
    }

    pub(crate) fn has_waiters(&self) -> bool {
        self.queue_lock.is_held()
    }
}

/// A mutex that also excludes other processes. The operating system releases it if its holder
/// exits.
struct ProcessMutex<T> {
    value: Mutex<T>,
    file: File,
    path: PathBuf,
}

impl<T> ProcessMutex<T> {
    fn new(path: PathBuf, value: T) -> Result<Self> {
        let file = build_private_file_options().open(&path).map_err(Error::io(&path))?;
        Ok(Self { value: Mutex::new(value), file, path })
    }

    fn acquire_lock(&self) -> Result<LockGuard<'_, T>> {
        let value = lock_ignoring_poison(&self.value);
        let file = match self.file.try_lock() {
            Ok(()) => FileLock::Borrowed(&self.file),
            Err(std::fs::TryLockError::WouldBlock) => FileLock::Owned(self.wait_for_file_lock()?),
            Err(error) => return Err(Error::io(&self.path)(error.into())),
        };
        Ok(LockGuard { _file: file, value })
    }

    /// `File::lock` has no timeout, so a helper thread calls it. If that thread gets the lock after
    /// `LOCK_TIMEOUT`, its send fails and drops the file, which releases the lock.
    fn wait_for_file_lock(&self) -> Result<File> {
        let file = build_private_file_options().open(&self.path).map_err(Error::io(&self.path))?;
        let (sender, receiver) = std::sync::mpsc::sync_channel(0);
        let lock_and_send = move || {
            let result = loop {
                match file.lock() {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    result => break result,
                }
            };
            let _ = sender.send(result.map(|()| file));
        };
        std::thread::Builder::new().spawn(lock_and_send).map_err(Error::io(&self.path))?;
        let result = receiver.recv_timeout(LOCK_TIMEOUT).map_err(|_| Error::Busy)?;
        result.map_err(Error::io(&self.path))
    }

    fn is_held(&self) -> bool {
        match self.value.try_lock() {
            Err(TryLockError::WouldBlock) => true,
            _guard => self.file.try_lock().is_err() || self.file.unlock().is_err(),
        }
    }
}

pub(crate) struct LockGuard<'a, T> {
    // Declared first, so that the file is unlocked before another thread can take the mutex.
    _file: FileLock<'a>,
    value: MutexGuard<'a, T>,
}

/// A locked file, which is unlocked on drop.
enum FileLock<'a> {
    Borrowed(&'a File),
    Owned(File),
}

impl Drop for FileLock<'_> {
    fn drop(&mut self) {
        let file = match self {
            Self::Borrowed(file) => *file,
            Self::Owned(file) => file,
        };
        if let Err(error) = file.unlock() {
            tracing::error!(%error, "could not release a writer lock");
        }
    }
}

impl<T> Deref for LockGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for LockGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
