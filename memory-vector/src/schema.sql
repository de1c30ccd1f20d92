-- The active model and the previous one, so that switching back needs no embedding.
CREATE TABLE vector_models (
    id              INTEGER PRIMARY KEY AUTOINCREMENT, -- also the id of its column of codes
    name            TEXT NOT NULL,
    dimensions      INTEGER NOT NULL,
    model_partition INTEGER NOT NULL UNIQUE,           -- 0 or 1: the prefix of its vectors' keys
    active          INTEGER NOT NULL,
    baseline        REAL                               -- the mean cosine of unrelated texts
) STRICT;

CREATE TABLE vectors (
    key  INTEGER PRIMARY KEY, -- model_partition << 62 | slot
    data BLOB NOT NULL        -- an f32 scale, then an i8 for each dimension
) STRICT;

CREATE TABLE word_codes (
    key  INTEGER PRIMARY KEY, -- as in `vectors`
    data BLOB NOT NULL        -- 32 bytes for each word
) STRICT;

CREATE TABLE vector_spaces (
    model          INTEGER NOT NULL,
    space          INTEGER NOT NULL,
    count          INTEGER NOT NULL,
    centroid_count INTEGER NOT NULL, -- the value of `count` when `centroid` was computed
    centroid       BLOB NOT NULL,    -- the f32 mean that the space's codes are relative to
    UNIQUE (model, space)
) STRICT;
