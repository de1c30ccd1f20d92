ALTER TABLE file_marks RENAME TO file_states;
ALTER TABLE file_states RENAME COLUMN stat TO trusted_stat;
ALTER TABLE file_states RENAME COLUMN text TO text_hash;
ALTER TABLE mounts RENAME COLUMN folder TO directory;

-- Like `trusted_stat`, but also set for a file that is too fresh to trust. NULL if the file was missing.
ALTER TABLE file_states ADD COLUMN observed_stat INTEGER;
-- A hash of the inode and creation time of the file's directory. NULL until it is next read.
ALTER TABLE file_states ADD COLUMN directory_id INTEGER;
-- An `Availability`.
ALTER TABLE file_states ADD COLUMN availability INTEGER NOT NULL DEFAULT 0;
-- An `AppendState` as JSON: offsets, counts and whitespace, but no words.
ALTER TABLE file_states ADD COLUMN append_state TEXT;
-- The next rescan reads each file once, and so fills the new columns.
UPDATE file_states SET observed_stat = trusted_stat, trusted_stat = NULL;

-- Only the mounts of agents' workspaces had a skip list, and those gitignore their own memory.
ALTER TABLE mounts ADD COLUMN use_gitignore INTEGER NOT NULL DEFAULT 0;
UPDATE mounts SET use_gitignore = skip = '';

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

