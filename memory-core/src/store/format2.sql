CREATE TABLE migrations (
    component TEXT NOT NULL,
    format    INTEGER NOT NULL,
    next_slot INTEGER,
    PRIMARY KEY (component, format)
) STRICT, WITHOUT ROWID;

ALTER TABLE records ADD COLUMN first_slot INTEGER;
CREATE INDEX replaced_records ON records (first_slot) WHERE first_slot IS NOT NULL;
