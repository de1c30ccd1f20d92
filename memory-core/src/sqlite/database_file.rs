//! Reads `memory.db` directly, without SQLite and without the WAL.
//!
//! Closing any descriptor of a file releases all of the process's POSIX locks on that file,
//! including SQLite's. So all stores of one process share one descriptor for each database, and
//! the last of them closes it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::mutex::lock_ignoring_poison;

/// The root page of the `store` table, which is the first table that a database gets.
pub(crate) const STORE_PAGE_NUMBER: u32 = 2;

static OPEN_FILES: Mutex<BTreeMap<FileId, Arc<Mutex<File>>>> = Mutex::new(BTreeMap::new());

/// Distinguishes a file from another that later has the same path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileId {
    #[cfg(unix)]
    device_and_inode: (u64, u64),
    /// Windows cannot delete or rename a file that SQLite has open.
    #[cfg(not(unix))]
    path: std::path::PathBuf,
}

impl FileId {
    #[cfg(unix)]
    pub(crate) fn new(_path: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device_and_inode: (metadata.dev(), metadata.ino()) }
    }

    #[cfg(not(unix))]
    pub(crate) fn new(path: &Path, _metadata: &Metadata) -> Self {
        Self { path: path.into() }
    }
}

/// The columns of the `store` table that identify a database and its age.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StoreRow {
    /// Random, and different in a backup.
    pub(crate) origin: i64,
    /// Increases with every transaction.
    pub(crate) tick: i64,
}

impl StoreRow {
    /// Decodes the table's only page, as <https://sqlite.org/fileformat2.html> describes it.
    pub(crate) fn from_page(page: &[u8]) -> Option<Self> {
        const TABLE_LEAF: u8 = 13;
        const SALT_BYTES: usize = 32;
        const SALT_SERIAL_TYPE: u8 = 12 + 2 * SALT_BYTES as u8;
        let &[TABLE_LEAF, _, _, 0, 1, _, _, _, offset_high, offset_low, ..] = page else {
            return None;
        };
        // The cell starts with the payload's size and the rowid, which take one byte each.
        let record = page.get(usize::from(u16::from_be_bytes([offset_high, offset_low])) + 2..)?;
        let &[header_size, SALT_SERIAL_TYPE, origin_type, tick_type, ..] = record else {
            return None;
        };
        let mut values = record.get(usize::from(header_size) + SALT_BYTES..)?;
        let origin = decode_integer(origin_type, &mut values)?;
        Some(Self { origin, tick: decode_integer(tick_type, &mut values)? })
    }
}

/// Consumes a non-negative integer of `serial_type` from `values`.
fn decode_integer(serial_type: u8, values: &mut &[u8]) -> Option<i64> {
    let size = match serial_type {
        1..=4 => usize::from(serial_type),
        5 => 6,
        6 => 8,
        8 => return Some(0),
        9 => return Some(1),
        _ => return None,
    };
    let bytes = values.split_off(..size)?;
    Some(bytes.iter().fold(0, |value, byte| value << 8 | i64::from(*byte)))
}

/// A read-only descriptor of a database. Drop it after the connections to that database.
pub(crate) struct DatabaseFile {
    pub(crate) id: FileId,
    /// `None` only during `drop`.
    file: Option<Arc<Mutex<File>>>,
}

impl DatabaseFile {
    pub(crate) fn open_read_only(path: &Path) -> io::Result<Self> {
        let mut open_files = lock_ignoring_poison(&OPEN_FILES);
        let metadata = path.metadata()?;
        // Opening a FIFO would block.
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let id = FileId::new(path, &metadata);
        let file = match open_files.entry(id.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Arc::new(Mutex::new(File::open(path)?))),
        };
        Ok(Self { id, file: Some(Arc::clone(file)) })
    }

    /// The row as of the last checkpoint. `None` if the file does not hold a store's tables.
    pub(crate) fn read_store_row(&self) -> io::Result<Option<StoreRow>> {
        let mut header = [0; 18];
        let mut read_page = |file: &mut File| {
            file.read_exact(&mut header)?;
            if !header.starts_with(b"SQLite format 3\0") {
                return Ok(None);
            }
            let page_size = match u16::from_be_bytes([header[16], header[17]]) {
                1 => 1 << 16,
                size => usize::from(size),
            };
            let mut page = vec![0; page_size];
            file.seek(SeekFrom::Start(page_size as u64 * u64::from(STORE_PAGE_NUMBER - 1)))?;
            file.read_exact(&mut page)?;
            Ok(StoreRow::from_page(&page))
        };
        match self.read_from_start(&mut read_page) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            result => result,
        }
    }

    pub(crate) fn read_from_start<T>(
        &self,
        read: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut file = lock_ignoring_poison(self.file.as_ref().ok_or(io::ErrorKind::NotFound)?);
        file.rewind()?;
        read(&mut file)
    }
}

impl Drop for DatabaseFile {
    fn drop(&mut self) {
        // Under the lock, so that no other store of this process locks the file before it closes.
        let mut open_files = lock_ignoring_poison(&OPEN_FILES);
        self.file = None;
        if open_files.get(&self.id).is_some_and(|file| Arc::strong_count(file) == 1) {
            open_files.remove(&self.id);
        }
    }
}
