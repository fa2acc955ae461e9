package keyed

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Keyed tables, version 1
//
// A table is the folder `/.drover/tables/NAME`. `functions/table/sorted/manifest.go` defines the fields.
//
// By file:
//
//   - `manifest`: a frame, a CBOR map whose strings are byte strings, and the frame again. A frame is
//     `DRVT`, the version in 4 bytes and the whole length in 8. The map lists the runs, newest first, with
//     their files and segments; the columns' types; and the log and position that the runs reach.
//   - `load-JOB`: likewise, the files and columns of a load that has yet to become a run
//   - any other: segments, each a sorted table in Pebble's format v2, with Snappy and a Bloom filter. A
//     job's file ends with its own description.
//
// A segment's key is a row's, and its value is a change, as cells in the order of their columns. A cell is
// a uvarint of four times its column's length, plus 1 for a deletion and 2 if it has a time; the column;
// the time as a uvarint; and, unless it is a deletion, the value after its length. A value without a time
// has its run's. A deletion without one removes the column, the family of `FAMILY:`, or the row of the
// empty name.
//
// The log is the stream `DROVER_TABLES`, whose one subject is `drover.tables.` and the log's id, echoed to
// `drover.stored.tables.ID`. A message is empty, or the byte 1 and then entries: a kind; the table's name
// and id, each after its length; 8 bytes of microseconds; and a body after its length. That of `w` is rows:
// a key and its cells, each after its length. `s` ends what one flush takes, `l` places a job's load, and
// `c` and `f` say that the folder has changed. In a data folder, `serve/unflushed` exists while the log may
// hold writes that the runs do not.
