-- The records that each external source has submitted, to detect its edits and deletions.
CREATE TABLE imported (
    source  INTEGER NOT NULL, -- a hash of the source's name
    id      BLOB NOT NULL,    -- the record's id
    version INTEGER NOT NULL, -- a hash of the source's item, after masking
    tick    INTEGER,          -- the record's tick at import; any other tick means a local change
    PRIMARY KEY (source, id)
) STRICT, WITHOUT ROWID;

CREATE INDEX imported_ids ON imported (id);
