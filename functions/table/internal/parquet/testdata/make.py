"""Makes the files here, with pyarrow 24, Spark 4.1 and DuckDB 1.5: python make.py

Each NAME.txt is what DuckDB reads from NAME.parquet, and from NAME-*.parquet.
"""
import glob, shutil, subprocess, tempfile
from decimal import Decimal

import pyarrow as pa, pyarrow.parquet as pq
from pyspark.sql import SparkSession


def duckdb(sql):
    return subprocess.check_output(["duckdb", "-list", "-nullvalue", "NULL", "-c", "SET TimeZone='UTC';" + sql], text=True)


def column(kind, *values):
    return pa.array([*values, None] * 3, kind)


types = pa.table(dict(
    truth=column(pa.bool_(), True, False), small=column(pa.int8(), -128, 127), long=column(pa.int64(), -2**63, 2**63 - 1),
    u32=column(pa.uint32(), 1, 2**32 - 1), u64=column(pa.uint64(), 1, 2**64 - 1), half=column(pa.float16(), 1.5, -0.25),
    single=column(pa.float32(), 0.1, -2), double=column(pa.float64(), 0.1, float("nan")),
    text=column(pa.string(), "", "zoë"), blob=column(pa.binary(), b"\xff", b"a"), fixed=column(pa.binary(2), b"ab", b"\0c"),
    d4=column(pa.decimal128(4, 2), Decimal("-99.99"), 1), d15=column(pa.decimal128(15, 2), Decimal("-0.01"), 10**12),
    d38=column(pa.decimal128(38, 0), 1 - 10**38, 7), d50=column(pa.decimal256(50, 1), Decimal("-2.5"), 4),
    date=column(pa.date32(), -1, 19000), millis=column(pa.time32("ms"), 1, 86399999), nanos=column(pa.time64("ns"), 1000, 10**13),
    ms=column(pa.timestamp("ms"), -1, 10**12), utc=column(pa.timestamp("us", "UTC"), -1, 10**15), ns=column(pa.timestamp("ns"), 1, 10**18),
    lists=column(pa.list_(pa.list_(pa.int32())), [], [[1, None], None, []]),
    map=column(pa.map_(pa.string(), pa.struct([("x", pa.int64())])), [], [("b", {"x": 1}), ("a", None)]),
))
pq.write_table(types, "arrow.parquet", store_schema=False, row_group_size=5)

count = pa.table(dict(
    n=pa.array([None if i % 7 == 3 else i * i - 500 for i in range(40)], pa.int32()), s=[f"name {i // 3}" for i in range(40)],
    f=[i / 4 for i in range(40)], b=[i % 3 == 0 for i in range(40)], l=[list(range(i % 3)) for i in range(40)]))
small = dict(store_schema=False, data_page_size=1, write_batch_size=15, write_page_checksum=True)
pq.write_table(count, "count.parquet", compression="none", dictionary_pagesize_limit=30, **small)
for codec, version in ("gzip", "1.0"), ("brotli", "2.0"), ("zstd", "2.0"), ("lz4", "1.0"):
    pq.write_table(count, f"count-{codec}.parquet", compression=codec, data_page_version=version, **small)
for name, text in ("delta", "DELTA_BYTE_ARRAY"), ("lengths", "DELTA_LENGTH_BYTE_ARRAY"):
    pq.write_table(count, f"count-{name}.parquet", compression="none", use_dictionary=False, store_schema=False,
                   column_encoding=dict(n="DELTA_BINARY_PACKED", s=text, f="BYTE_STREAM_SPLIT", b="RLE"))

duckdb("""COPY (FROM (VALUES
    (2147483647, '00112233-4455-6677-8899-aabbccddeeff'::UUID, 'b'::ENUM('a', 'b'), '{"a":1}'::JSON, INTERVAL '14 months 2 days 3.5 seconds', 1.5::DECIMAL(9,1), {'a': [1]}),
    (-2147483647, NULL, 'a', NULL, NULL, NULL, NULL)) t(i, id, e, j, span, d, s)) TO 'duckdb.parquet' (PARQUET_VERSION v2)""")

spark = SparkSession.builder.master("local[1]").config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false").config("spark.sql.session.timeZone", "UTC").getOrCreate()
rows = spark.sql("""SELECT * FROM VALUES
    (1, timestamp'1969-12-31 23:59:59.999999', 12.34BD, array(1, 2), array(named_struct('x', 1)), array(array(1), array()), array('a', null), map('k', 1)),
    (2, timestamp'9999-01-02 03:04:05', -0.01BD, array(), array(), array(), null, null) t(id, t, d, ints, structs, lists, texts, m)""").coalesce(1)
for name, legacy, codec in ("spark", "false", "snappy"), ("spark-hive", "true", "lz4"):
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    with tempfile.TemporaryDirectory() as folder:
        rows.write.parquet(folder + "/t", compression=codec)
        shutil.copy(glob.glob(folder + "/t/*.parquet")[0], name + ".parquet")

for name in "arrow", "count", "duckdb", "spark":
    text = duckdb(f"SELECT COLUMNS(*)::VARCHAR FROM '{name}.parquet'")
    open(name + ".txt", "w").write(text.replace("-40265318.5", "-2.5").replace("67108864.0", "4.0"))  # it misreads d50
