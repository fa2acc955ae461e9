package shuffle

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Runs
//
// A run is what one attempt emits: an object under `jobs/JOB/work/` or `cache/`, or the same bytes inline
// in its report. This is version 2; a task whose run has another is run again. Integers are little-endian.
// The partitions that are not empty follow each other, each in frames of 64 KiB and a shorter last.
// A frame has, with their bytes:
//
//   - 8: the XXH3-64 of the next 8 bytes, seeded with the frame's offset in the run XOR the XXH3-64 of its
//     stored data
//   - 4: the partition
//   - 4: the length of the stored data; the top bit says that it is a Snappy block
//   - any: the stored data
//
// Reports and the journal describe a run as `{1: store, 2: key, 3: inline bytes, 4: size, 5: digest, 6:
// version, 7: sizes, 8: table}`. `sizes` has each partition's stored length, encoded as a report's. If that
// is too long, the object ends with a table for `table` partitions instead. It has an entry for each and
// one for their end: the offset in 8 bytes, then the low 4 bytes of their XXH3-64, seeded with the digest
// plus the entry's number.
//
// The digest is the XXH3-64 of, for each partition that is not empty: its number and unpacked length as
// varints, then the XXH3-64 of each frame's unpacked data.
//
// A partition of a merged run has what each of the joined runs had there, in their order, as chunks: 2
// bytes for the run's place among them, 2 for the chunk's length less one, and the data.
//
// What a partition holds is specified in runtime/executor: records in key order in run.go, and the batches
// of a stage with Sends in batches.go.
