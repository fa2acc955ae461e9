package ingest

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # An ingest's position, version 1
//
// `FOLDER/.ingest-nats-STREAM` or `.ingest-kafka-TOPIC` is a line of JSON: `version`; `id`, Kafka's topic
// id; `file`, the `TIME-RANDOM` that begins the names of its commit; and `partitions`, by number (`-1` for
// JetStream). Each has `next`, the first unread offset, and the `last` record's offset and `time` in Unix
// nanoseconds, by which the log is known again. `FOLDER/.aside` holds `*.jsonl.gz` of envelopes, and
// `*.rest`, the bytes of an unfinished record.
