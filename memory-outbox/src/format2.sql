ALTER TABLE jobs RENAME COLUMN unsettled TO unfinished_leases;
ALTER TABLE jobs ADD COLUMN leased INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN isolated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN reason TEXT;
ALTER TABLE jobs ADD COLUMN code INTEGER;
ALTER TABLE jobs ADD COLUMN probes_deferred INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET leased = 1 WHERE due > 0 AND unfinished_leases > 0;

DROP INDEX job_heads;
DROP INDEX job_lanes;
CREATE UNIQUE INDEX job_heads ON jobs (handler, space) WHERE due IS NOT NULL AND isolated = 0;
CREATE INDEX job_partitions ON jobs (handler, space) WHERE dead IS NULL AND isolated = 0;

CREATE TABLE job_dropped_results (
    handler TEXT PRIMARY KEY,
    count   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
