ALTER TABLE vector_models RENAME COLUMN shelf TO model_partition;
ALTER TABLE vector_spaces RENAME COLUMN centred_at TO centroid_count;
ALTER TABLE vector_spaces RENAME COLUMN centre TO centroid;
