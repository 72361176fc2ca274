"""Checks that pyarrow, DuckDB and Spark read what terasort writes: parquet_readers.py pyarrow|duckdb|spark."""

import datetime
import decimal
import json
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

ROW_COUNT = 30_000
PARTITION_VALUES = ["../x", "a/b", "50%", "k=v", "two words", "é", None]


def make_table(has_arrow_types):
    r = random.Random(18)
    ids = r.sample(range(ROW_COUNT), ROW_COUNT)

    def make_column(make_value, data_type):
        return pa.array([make_value(i) if r.random() < 0.9 else None for i in ids], data_type)

    columns = {
        "id": pa.array(ids),
        "part": pa.array([PARTITION_VALUES[i % len(PARTITION_VALUES)] for i in ids]),
        "number": make_column(lambda _: r.randrange(-(2**31), 2**31), pa.int32()),
        "large": make_column(lambda _: r.randrange(-(2**63), 2**63), pa.int64()),
        "constant": make_column(lambda _: 7, pa.int64()),
        "flag": make_column(lambda i: i % 3 == 0, pa.bool_()),
        "price": make_column(lambda i: decimal.Decimal(i - 999).scaleb(-2), pa.decimal128(20, 2)),
        "text": make_column(lambda i: "ü" * (i % 50) + str(i % 100 if i < 21_000 else i), pa.string()),
        "day": make_column(lambda i: datetime.date(2026, 1, 1 + i % 28), pa.date32()),
        "nothing": pa.nulls(ROW_COUNT, pa.float64()),
        "nested": make_column(
            lambda i: {"x": i / 8, "items": [[None, j][: i % 3] for j in range(i % 4)]},
            pa.struct([("x", pa.float64()), ("items", pa.list_(pa.list_(pa.int32())))]),
        ),
    }
    if has_arrow_types:  # only Arrow's schema in the metadata restores some of these
        columns |= {
            "time": make_column(lambda i: i * 1001, pa.timestamp("ns", "Asia/Tokyo")),
            "unsigned": make_column(lambda _: r.getrandbits(64), pa.uint64()),
            "duration": make_column(lambda i: i, pa.duration("ms")),
            "map": make_column(lambda i: [("k", i), ("l", None)][: i % 3], pa.map_(pa.string(), pa.int64())),
        }
    return pa.table(columns, metadata={"origin": "a test"})


def run_sort(*arguments):
    subprocess.run(["terasort", "parquet", "-k", "id", "-S", "64M", "in.parquet", *arguments], check=True)


def write_outputs(table):
    """Returns the names of sorted files with each codec, and also writes the directory "partitioned"."""
    pq.write_table(table, "in.parquet", row_group_size=7000, data_page_version="2.0", write_page_checksum=True)
    names = []
    for codec in ["none", "snappy", "gzip", "zstd", "lz4"]:
        names.append(codec + ".parquet")
        run_sort("--output-compression", codec, "--bloom-filter", "text", "--bloom-filter", "number", "-o", names[-1])
    run_sort("--partition-by", "part", "--max-file-size", "100K", "-o", "partitioned")
    return names


def check_pyarrow():
    table = make_table(has_arrow_types=True)
    names = write_outputs(table)
    expected = pq.read_table("in.parquet").sort_by("id")
    for name in names:
        file = pq.ParquetFile(name, page_checksum_verification=True)
        assert file.read().equals(expected, check_metadata=True), name
        group = file.metadata.row_group(0)
        assert group.sorting_columns == (pq.SortingColumn(0),), name
        assert group.column(0).has_column_index and group.column(0).statistics.max == ROW_COUNT - 1, name
    actual = ds.dataset("partitioned", partitioning="hive").to_table().sort_by("id")
    assert actual.select(expected.column_names).equals(expected)


def query_duckdb(query):
    return json.loads(subprocess.check_output(["duckdb", "-json", "-c", query]))


def pick_probes(table):
    """Returns conditions that readers evaluate with statistics and bloom filters, and the id of a row for each."""
    rows = [row for row in table.slice(0, 6).to_pylist() if None not in (row["text"], row["number"], row["price"])]
    return [
        (f"text = '{row['text']}' AND number = {row['number']} AND price = {row['price']}", row["id"]) for row in rows
    ]


def check_duckdb():
    table = make_table(has_arrow_types=True)
    sources = [f"'{name}'" for name in write_outputs(table)] + ["'partitioned/*/*.parquet'"]
    columns = ", ".join(table.column_names)
    for source in sources:
        digest = f"(SELECT (count(*), sum(hash({columns}))) FROM %s)"
        is_equal = f"{digest % source} = {digest % repr('in.parquet')}"
        assert query_duckdb(f"SELECT ({is_equal})::INT AS is_equal") == [{"is_equal": 1}], source
        for condition, row_id in pick_probes(table):
            assert query_duckdb(f"SELECT id FROM {source} WHERE {condition}") == [{"id": row_id}], (source, condition)


def check_spark():
    from pyspark.sql import SparkSession

    table = make_table(has_arrow_types=False)
    sources = [*write_outputs(table), "partitioned"]
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    spark = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()

    def compute_digest(frame):
        return frame.selectExpr("count(*)", f"sum(hash({', '.join(table.column_names)}))").collect()

    expected = compute_digest(spark.read.parquet("in.parquet"))
    condition, row_id = pick_probes(table)[0]
    for source in sources:
        frame = spark.read.parquet(source)
        assert compute_digest(frame) == expected, source
        assert [row.id for row in frame.where(condition).select("id").collect()] == [row_id], source


{"pyarrow": check_pyarrow, "duckdb": check_duckdb, "spark": check_spark}[sys.argv[1]]()
