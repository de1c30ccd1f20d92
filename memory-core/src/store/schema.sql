-- One row.
CREATE TABLE store (
    salt   BLOB NOT NULL,    -- of the pseudonyms of people and rooms
    origin INTEGER NOT NULL, -- identifies this store in timestamps
    tick   INTEGER NOT NULL, -- the hybrid clock
    erasing INTEGER NOT NULL DEFAULT 0 -- whether the WAL may still hold erased text
) STRICT;

-- The components that the store has, and the migrations whose statements have run.
CREATE TABLE migrations (
    component TEXT NOT NULL,
    format    INTEGER NOT NULL,
    next_slot INTEGER, -- where its backfill resumes; NULL once it has finished, or if it has none
    PRIMARY KEY (component, format)
) STRICT, WITHOUT ROWID;

CREATE TABLE spaces (
    id           INTEGER PRIMARY KEY,
    name         TEXT NOT NULL UNIQUE,
    next_ordinal INTEGER NOT NULL
) STRICT;

CREATE TABLE records (
    slot   INTEGER PRIMARY KEY, -- space << 32 | ordinal
    id     BLOB NOT NULL UNIQUE,
    kind   INTEGER NOT NULL,
    tick   INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    body   INTEGER NOT NULL,
    first_slot INTEGER -- of its first version, if it has been replaced; orders listings
) STRICT;
CREATE INDEX replaced_records ON records (first_slot) WHERE first_slot IS NOT NULL;

-- The only table that holds text. Its rows are never deleted and never change length.
CREATE TABLE bodies (
    id   INTEGER PRIMARY KEY,
    json TEXT NOT NULL
) STRICT;

-- The erased rows of `bodies`, which later records reuse.
CREATE TABLE blank_bodies (
    size INTEGER NOT NULL,
    body INTEGER NOT NULL,
    PRIMARY KEY (size, body)
) STRICT, WITHOUT ROWID;

CREATE TABLE sources (
    source BLOB NOT NULL,
    slot   INTEGER NOT NULL, -- of the record that was derived from `source`
    PRIMARY KEY (source, slot)
) STRICT, WITHOUT ROWID;

-- A change to this id is ignored unless its timestamp is later.
CREATE TABLE tombstones (
    id     BLOB PRIMARY KEY,
    tick   INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    space  INTEGER NOT NULL,
    kind   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Derived values of fixed width, for runs of consecutive ordinals.
CREATE TABLE column_blocks (
    space   INTEGER NOT NULL,
    col     INTEGER NOT NULL,
    first   INTEGER NOT NULL,
    version INTEGER NOT NULL, -- the tick of its last change
    data    BLOB NOT NULL,
    UNIQUE (space, col, first)
) STRICT;

CREATE INDEX column_changes ON column_blocks (space, col, version);
