-- The state of each fact that a sink has once its queued jobs have run. Times are in microseconds.
CREATE TABLE sink_facts (
    slot         INTEGER NOT NULL, -- of the claim that identifies the fact in the sink
    sink         TEXT NOT NULL,
    holds        INTEGER NOT NULL,
    until        INTEGER,
    change_count INTEGER NOT NULL, -- how often `holds` has changed, counted from true
    recheck_at   INTEGER,          -- when the state can next change without a new assertion
    PRIMARY KEY (slot, sink)
) STRICT, WITHOUT ROWID;
CREATE INDEX sink_fact_rechecks ON sink_facts (sink, recheck_at) WHERE recheck_at IS NOT NULL;
