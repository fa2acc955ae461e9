"""Makes the files here, with fastavro and cramjam: python make.py"""
import fastavro


def logical(base, name, **more):
    return dict(type=base, logicalType=name, **more)


point = dict(type="record", name="point", fields=[dict(name="x", type="int")])
columns = dict(
    truth=("boolean", True, False), single=("float", 0.5, -2), double=("double", 0.1, 1e300), blob=("bytes", b"\xff", b""),
    text=(["null", "string"], "zoë", None), suit=(dict(type="enum", name="suit", symbols=["a", "b"]), "b", "a"),
    date=(logical("int", "date"), -1, 19000), time=(logical("int", "time-millis"), 1, 0),
    utc=(logical("long", "timestamp-millis"), -1, 0), local=(logical("long", "local-timestamp-micros"), 1, 0),
    price=(logical("bytes", "decimal", precision=20, scale=2), b"\xff\x00", b"\x01" + bytes(8)),
    span=(dict(logical("fixed", "duration", size=12), name="span"), b"\1\0\0\0\2\0\0\0\3\0\0\0", bytes(12)),
    number=(["int", "double"], 1, 2.5), mixed=(["long", "string"], 1, "x"),
    point=(point, dict(x=1), dict(x=2)), points=(dict(type="array", items=["null", "point"]), [dict(x=3), None], []),
    map=(dict(type="map", values="long"), dict(b=1, a=2), {}),
)
schema = dict(type="record", name="row", fields=[dict(name=name, type=c[0]) for name, c in columns.items()])
fastavro.writer(open("types.avro", "wb"), schema, [{name: c[i] for name, c in columns.items()} for i in (1, 2)])
for codec in "null", "deflate", "snappy", "bzip2":
    fastavro.writer(open(f"count-{codec}.avro", "wb"), "long", range(100), codec=codec, sync_interval=20)
