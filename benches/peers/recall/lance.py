"""Time LanceDB's hybrid search on `texts.json` and `vectors.f32` in the given directory.

Prints one JSON array: the ingest seconds, the milliseconds of each query, and its hit ids.
"""

import json
import sys
import time
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa

# Below this row count, LanceDB's docs advise searching vectors without an index.
MIN_INDEXED_ROWS = 10_000
WARM_UP_QUERY_COUNT = 50


def main(directory: Path) -> None:
    texts, questions = json.loads((directory / "texts.json").read_text())
    vector_count = len(texts) + len(questions)
    vectors = np.fromfile(directory / "vectors.f32", "<f4").reshape(vector_count, -1)
    column = pa.FixedSizeListArray.from_arrays(vectors[: len(texts)].ravel(), vectors.shape[1])
    rows = pa.table({"id": range(len(texts)), "text": texts, "vector": column})

    start_time = time.perf_counter()
    table = lancedb.connect(directory / "db").create_table("chat", rows)
    table.create_fts_index("text")
    if len(texts) >= MIN_INDEXED_ROWS:
        table.create_index(metric="cosine", index_type="IVF_HNSW_SQ")
    ingest_seconds = time.perf_counter() - start_time

    def time_search(index: int) -> tuple[float, list[int]]:
        start_time = time.perf_counter()
        query = table.search(query_type="hybrid").vector(vectors[len(texts) + index])
        hits = query.text(questions[index]).distance_type("cosine").limit(10).to_arrow()
        return (time.perf_counter() - start_time) * 1e3, hits["id"].to_pylist()

    for index in range(min(WARM_UP_QUERY_COUNT, len(questions))):
        time_search(index)
    results = [time_search(index) for index in range(len(questions))]
    milliseconds = [duration for duration, _ in results]
    hit_ids = [ids for _, ids in results]
    print(json.dumps([ingest_seconds, milliseconds, hit_ids]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
