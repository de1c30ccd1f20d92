ALTER TABLE assertions ADD COLUMN flags  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE assertions ADD COLUMN local1 INTEGER;
ALTER TABLE assertions ADD COLUMN local2 INTEGER;
ALTER TABLE assertions ADD COLUMN time3  INTEGER;

ALTER TABLE assertions_by_object ADD COLUMN flags  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE assertions_by_object ADD COLUMN local1 INTEGER;
ALTER TABLE assertions_by_object ADD COLUMN local2 INTEGER;
ALTER TABLE assertions_by_object ADD COLUMN time3  INTEGER;

ALTER TABLE marks RENAME TO secondary_index;
ALTER TABLE secondary_index      RENAME COLUMN sort  TO kind;
ALTER TABLE secondary_index      RENAME COLUMN realm TO namespace;
ALTER TABLE assertions           RENAME COLUMN realm TO namespace;
ALTER TABLE assertions_by_object RENAME COLUMN realm TO namespace;
ALTER TABLE entities             RENAME COLUMN realm TO namespace;
