package task

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Listings, splits and staged files
//
// These are CBOR maps with integer keys, of which key 1 is the version, now 1. They are blobs: inline in a
// message, or a range of an object under `jobs/JOB/work/` on up to three stores, with its XXH3-64 in the
// reference. They last as long as a job can be resumed. A staged local file is recorded with its size, time
// and, optionally, XXH3-128 and inode; a listed file optionally with its ctime. Logs and rejects are blobs
// under `jobs/JOB/keep/`. Each open S3 upload has a note under `jobs/JOB/uploads/`. An object that a task
// has written to S3 itself is marked, in its metadata, `task-`, the XXH3-64 of its location and of the
// job's id, and the XXH3-128 of its content.
//
// # The formats of results
//
// A listed file (key 20) and a task's `source` optionally have the NAME of a .format-NAME marker as their
// format, as do the journal's `laid` (`formats`, and the plan's `format` and `columns`). Also optional: a
// step that writes a table has `shape` and `file`, its setup `shape`, and its output `file`, `part_suffix`
// and `partitioned`. A staged file that keeps only a result's columns has key 11. A report has `words` if
// its error is shown as it is, and the verdict then has `mistake`.
