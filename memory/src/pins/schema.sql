CREATE TABLE pins (
    slot   INTEGER PRIMARY KEY, -- of the pin
    target BLOB NOT NULL        -- the id of what it pins
) STRICT;
