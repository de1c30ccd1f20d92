//! Copies the database to a new file.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::{DATABASE_FILE, Store};
use crate::model::{Error, Result};
use crate::sqlite::database_file::DatabaseFile;
use crate::sqlite::wal_file::get_wal_path;
use crate::sqlite::{build_private_file_options, connection};

impl Store {
    /// Writes a consistent copy of the database to the new file `path`, without blocking writers.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let describe_invalid_path = || Error::invalid("path", path.display(), "it must be UTF-8");
        let path_text = path.to_str().ok_or_else(describe_invalid_path)?;
        // An empty read checks that the database has not been replaced.
        self.read(|_| Ok(()))?;
        connection::create_database_file(path)?;
        let source = connection::open_connection(&self.path)?;
        // The copy inherits this. Without it, a page split leaves text that no erasure reaches.
        source.execute_batch("PRAGMA secure_delete = ON")?;
        source.execute("VACUUM INTO ?", [path_text])?;
        self.read(|_| Ok(()))?;
        // The copy gets its own origin, so that its timestamps never equal this store's.
        Ok(connection::open_connection(path)?.execute_batch(
            "UPDATE store SET origin = random() & 0xffffffff, erasing = 0;
             PRAGMA journal_mode = WAL;",
        )?)
    }

    /// Copies the database and its WAL byte for byte between two directories, without SQLite,
    /// which cannot open them on a full or read-only file system.
    ///
    /// # Errors
    ///
    /// [`Error::Busy`] if another process wrote to them meanwhile.
    pub fn copy_unopened(source_directory: &Path, output_directory: &Path) -> Result<()> {
        let source_path = source_directory.join(DATABASE_FILE);
        let output_path = output_directory.join(DATABASE_FILE);
        let source_wal_path = get_wal_path(&source_path);
        let stat_sources = || {
            [&source_path, &source_wal_path].map(|path| {
                path.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()))
            })
        };
        let copy_bytes = |source: &mut File, path: &Path| {
            io::copy(source, &mut build_private_file_options().create_new(true).open(path)?)
                .map(drop)
        };

        let initial_state = stat_sources();
        let database =
            DatabaseFile::open_read_only(&source_path).map_err(Error::io(&source_path))?;
        database
            .read_from_start(|file| copy_bytes(file, &output_path))
            .map_err(Error::io(&output_path))?;
        match File::open(&source_wal_path) {
            Ok(mut wal) => {
                let output_wal_path = get_wal_path(&output_path);
                copy_bytes(&mut wal, &output_wal_path).map_err(Error::io(&output_wal_path))?;
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(Error::io(&source_wal_path)(error)),
        }
        if stat_sources() == initial_state { Ok(()) } else { Err(Error::Busy) }
    }
}
