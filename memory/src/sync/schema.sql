-- The synced patterns, and the stream position of each. Empty while sync is off.
CREATE TABLE sync_spaces (
    pattern         TEXT PRIMARY KEY,
    stream          TEXT NOT NULL,              -- the events' version and the stream's identity
    sequence        INTEGER NOT NULL DEFAULT 0, -- of the last applied event
    fingerprint     INTEGER NOT NULL DEFAULT 0, -- of the same event
    pending_count   INTEGER NOT NULL DEFAULT 0, -- events that remain to be read
    last_contact_at INTEGER                     -- microseconds
) STRICT, WITHOUT ROWID;

-- The queue: records and tombstones that have not been read back from the stream.
CREATE TABLE sync_unsent (
    queue_index       INTEGER PRIMARY KEY AUTOINCREMENT,
    id                BLOB NOT NULL,
    erasure           INTEGER NOT NULL, -- whether this is the tombstone of `id`
    tick              INTEGER NOT NULL,
    origin            INTEGER NOT NULL,
    quarantine_reason TEXT,             -- why it could not be sent
    UNIQUE (id, erasure)
) STRICT;

-- The sequence numbers of each record and tombstone in the stream.
CREATE TABLE sync_copies (
    id       BLOB NOT NULL,
    erasure  INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    tick     INTEGER NOT NULL,
    origin   INTEGER NOT NULL,
    part     INTEGER NOT NULL,           -- whether it is only a part of the event
    stale    INTEGER NOT NULL DEFAULT 0, -- whether its text has been replaced or erased
    PRIMARY KEY (id, erasure, sequence)
) STRICT, WITHOUT ROWID;
CREATE INDEX sync_stale ON sync_copies (sequence) WHERE stale;

-- The events that could not be applied.
CREATE TABLE sync_quarantined (
    sequence INTEGER PRIMARY KEY,
    reason   TEXT NOT NULL
) STRICT;

-- For each shared file, the latest applied version from each store.
CREATE TABLE sync_version_vectors (
    file   BLOB NOT NULL,
    origin INTEGER NOT NULL,
    tick   INTEGER NOT NULL,
    PRIMARY KEY (file, origin)
) STRICT, WITHOUT ROWID;

-- The records that a stream may hold, in a space that is no longer synced with that stream.
CREATE TABLE sync_retired (
    id       BLOB NOT NULL,
    stream   TEXT NOT NULL,    -- its identity
    sequence INTEGER NOT NULL, -- 0 if the record had not been read back from the stream
    PRIMARY KEY (id, stream, sequence)
) STRICT, WITHOUT ROWID;

-- The tombstones that such a stream has not received.
CREATE TABLE sync_retractions (
    stream TEXT NOT NULL,
    id     BLOB NOT NULL,
    PRIMARY KEY (stream, id)
) STRICT, WITHOUT ROWID;
