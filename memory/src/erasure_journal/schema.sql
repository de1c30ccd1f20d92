-- Tombstones that a large erasure has committed to and not yet applied.
CREATE TABLE pending_erasures (
    id      INTEGER PRIMARY KEY,
    space   TEXT NOT NULL,
    tick    INTEGER NOT NULL, -- with `origin`, the stamp of the erasure
    origin  INTEGER NOT NULL,
    targets BLOB NOT NULL     -- 17 bytes each: a kind, then an id
) STRICT;

-- One row if ids or tombstones may hash text by the rules of format 1, as after a migration from it.
CREATE TABLE format1_hashes (
    id INTEGER PRIMARY KEY CHECK (id = 1)
) STRICT;

INSERT INTO format1_hashes SELECT 1 FROM spaces LIMIT 1;
