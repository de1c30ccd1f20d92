ALTER TABLE sync_spaces RENAME COLUMN mark TO fingerprint;
ALTER TABLE sync_spaces RENAME COLUMN behind TO pending_count;
ALTER TABLE sync_spaces RENAME COLUMN heard TO last_contact_at;
ALTER TABLE sync_unsent RENAME COLUMN number TO queue_index;
ALTER TABLE sync_unsent RENAME COLUMN set_aside TO quarantine_reason;
ALTER TABLE sync_refused RENAME TO sync_quarantined;
ALTER TABLE sync_seen RENAME TO sync_version_vectors;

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
