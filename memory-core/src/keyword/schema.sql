CREATE TABLE postings (
    space INTEGER NOT NULL,
    term  INTEGER NOT NULL, -- the term's hash
    first INTEGER NOT NULL, -- no ordinal in the block is lower
    data  BLOB NOT NULL,
    PRIMARY KEY (space, term, first)
) STRICT, WITHOUT ROWID;

-- The newest postings, in insertion order, until there are enough to merge into blocks.
CREATE TABLE posting_tail (
    page INTEGER PRIMARY KEY, -- space << 32 | page index
    data BLOB NOT NULL
) STRICT;
