ALTER TABLE imported ADD COLUMN tick INTEGER;
UPDATE imported SET tick = (SELECT tick FROM records WHERE records.id = imported.id);
