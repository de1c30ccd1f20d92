-- The state of each space when this store last took on the salt of an unrelated store's export.
-- Records below `next_ordinal` were made independently of that store.
CREATE TABLE import_baselines (
    space        INTEGER PRIMARY KEY,
    next_ordinal INTEGER NOT NULL,
    tick         INTEGER NOT NULL -- of the hybrid clock
) STRICT;
