-- Names are hashes. `namespace` is 0 for all groups, which share their entities, else the space's id.
-- See `AssertionColumns` for the meaning of the columns after `slot`.
CREATE TABLE assertions (
    namespace INTEGER NOT NULL,
    subject   INTEGER NOT NULL,
    relation  INTEGER NOT NULL,
    object    INTEGER NOT NULL,
    slot      INTEGER NOT NULL,
    claim     INTEGER NOT NULL, -- 0 holds, 1 ends, 2 retracts, 3 superseded
    time1     INTEGER,
    time2     INTEGER,
    learned   INTEGER NOT NULL,
    tick      INTEGER NOT NULL,
    flags     INTEGER NOT NULL DEFAULT 0,
    local1    INTEGER,
    local2    INTEGER,
    time3     INTEGER,
    PRIMARY KEY (namespace, subject, relation, object, slot)
) STRICT, WITHOUT ROWID;

-- The same rows, for following facts backwards.
CREATE TABLE assertions_by_object (
    namespace INTEGER NOT NULL,
    object    INTEGER NOT NULL,
    relation  INTEGER NOT NULL,
    subject   INTEGER NOT NULL,
    slot      INTEGER NOT NULL,
    claim     INTEGER NOT NULL,
    time1     INTEGER,
    time2     INTEGER,
    learned   INTEGER NOT NULL,
    tick      INTEGER NOT NULL,
    flags     INTEGER NOT NULL DEFAULT 0,
    local1    INTEGER,
    local2    INTEGER,
    time3     INTEGER,
    PRIMARY KEY (namespace, object, relation, subject, slot)
) STRICT, WITHOUT ROWID;

-- One row for each description of an entity.
CREATE TABLE entities (
    namespace INTEGER NOT NULL,
    entity    INTEGER NOT NULL,
    slot      INTEGER NOT NULL,
    type      INTEGER,
    at        INTEGER NOT NULL,
    tick      INTEGER NOT NULL,
    PRIMARY KEY (namespace, entity, slot)
) STRICT, WITHOUT ROWID;

-- Finds records by a hashed name. See `SecondaryIndexKind` for the meaning of each kind.
CREATE TABLE secondary_index (
    namespace INTEGER NOT NULL,
    kind      INTEGER NOT NULL,
    name      INTEGER NOT NULL,
    entity    INTEGER NOT NULL,
    slot      INTEGER NOT NULL,
    PRIMARY KEY (namespace, kind, name, entity, slot)
) STRICT, WITHOUT ROWID;
