-- The cursor of each session on this host.
CREATE TABLE inboxes (
    listener INTEGER PRIMARY KEY, -- a hash of the session's agent, profile and key
    next     INTEGER NOT NULL,    -- the first ordinal that the session has not seen
    moved    INTEGER NOT NULL     -- when the cursor last moved, in microseconds
) STRICT;
