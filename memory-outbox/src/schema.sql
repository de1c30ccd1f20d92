-- Ids are never reused, so a worker whose lease has expired cannot settle another job.
CREATE TABLE jobs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    handler  TEXT NOT NULL,
    space    INTEGER NOT NULL,
    first    INTEGER NOT NULL,           -- with `end`, the range of ordinals
    end      INTEGER NOT NULL,
    due      INTEGER,                    -- microseconds; NULL unless isolated or a partition's head
    attempts INTEGER NOT NULL DEFAULT 0,
    -- The number of consecutive leases that have ended without a result, or are still running.
    unfinished_leases INTEGER NOT NULL DEFAULT 0,
    dead     INTEGER,                    -- for a dead letter: -1 after crashes, else `code` or 0
    leased   INTEGER NOT NULL DEFAULT 0,
    isolated INTEGER NOT NULL DEFAULT 0, -- the job has left its partition, and has its own `due`
    reason   TEXT,                       -- of the last fault: a string literal, never input
    code     INTEGER,                    -- of the last fault
    -- Whether the next attempt starts with probes, because a pause prevented them in the last one.
    probes_deferred INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX job_heads ON jobs (handler, space) WHERE due IS NOT NULL AND isolated = 0;
CREATE INDEX jobs_due ON jobs (handler, due) WHERE due IS NOT NULL;
CREATE INDEX job_partitions ON jobs (handler, space) WHERE dead IS NULL AND isolated = 0;

-- A service's `Retry-After` applies to every partition of its handler.
CREATE TABLE job_pauses (
    handler TEXT PRIMARY KEY,
    until   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE job_dropped_results (
    handler TEXT PRIMARY KEY,
    count   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
