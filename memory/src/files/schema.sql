-- The state of each indexed file when this host last read it. A rescan skips unchanged files.
CREATE TABLE file_states (
    space         INTEGER NOT NULL,
    file          BLOB NOT NULL,    -- the id of its record
    trusted_stat  INTEGER,          -- a hash of its size and times, or NULL if too fresh to trust
    text_hash     INTEGER NOT NULL, -- a hash of its text, after masking
    observed_stat INTEGER,          -- the same hash even if too fresh; NULL if the file was missing
    directory_id  INTEGER,          -- a hash of the inode and creation time of the file's directory
    availability  INTEGER NOT NULL DEFAULT 0, -- an `Availability`
    append_state  TEXT,             -- an `AppendState` as JSON: offsets, counts and whitespace
    PRIMARY KEY (space, file)
) STRICT, WITHOUT ROWID;

-- Directories outside the store that are indexed in place.
CREATE TABLE mounts (
    space         TEXT NOT NULL,
    name          TEXT NOT NULL,
    directory     TEXT NOT NULL,
    skip          TEXT NOT NULL, -- top-level names that are not indexed, each followed by a slash
    use_gitignore INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (space, name),
    UNIQUE (space, directory)
) STRICT;

-- Private directories that are, or once were, within another space's mount.
CREATE TABLE mount_exclusions (
    directory    TEXT NOT NULL,
    owner        TEXT NOT NULL, -- its space, or empty for the store's directory
    directory_id INTEGER,       -- identifies it after a rename, if the file system has creation times
    PRIMARY KEY (directory, owner)
) STRICT;

-- The file ids that each of the store's own files had before it was renamed.
CREATE TABLE file_renames (
    old_file BLOB PRIMARY KEY,
    new_file BLOB NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX file_renames_by_new_file ON file_renames (new_file);

-- Erasures that are committed in the records, and not yet carried out on disk.
CREATE TABLE pending_file_erasures (
    id        INTEGER PRIMARY KEY,
    space     TEXT NOT NULL,
    path      TEXT NOT NULL, -- empty for the space's whole directory
    operation TEXT NOT NULL, -- a `FileErasure` as JSON: hashes and byte offsets, but no text
    UNIQUE (space, path)
) STRICT;

-- Imported tombstones that have not yet been applied to the files which this store has renamed.
CREATE TABLE pending_rename_tombstones (id BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

