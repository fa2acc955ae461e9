package job

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # The job journal, version 1
//
// The stream `DROVER_JOURNAL` has a subject `drover.journal.ID` for each job. A message is the CBOR map
// `{version, events}`, in which each event is a byte string of CBOR. An event has `at`, in Unix
// nanoseconds, and one more field; `event.go` defines them. Empty messages on `drover.journal._lead` mark a
// new leader. An event of over 512 KiB begins in messages `{version, piece, before}` and ends as the first
// event of the next one; `before` counts its bytes in earlier messages.
//
// By field:
//
//   - `submitted`: the checked spec, and the idempotency key; optionally `given`, the CBOR map `{version:
//     1, spec}` of the spec as submitted, which an embedded job also has in `runs/ID/spec`
//   - `laid`: a step's pinned input, plan (in which a `read` may have `whole_up_to`, `one_file`, `glance`,
//     `binary`, `split_bytes` and `files`) and sizes
//   - `grown`: one decision of a plan that `grows`: the stages added, with their `config`; `last`,
//     `format`, `columns`, `aside` and `notes`; the stages first `seen` done; and the digests of those
//     `read`. Optional, as are a planned stage's `shares`, `partitions` and `sends`, and a loop's `through`
//     and `replaces`.
//   - `tasks`, `stage`: the tasks of a new stage, in batches, and then the stage. A task may have a share
//     (key 9), `{1: [from, to], 2: {stage: [from, to]}}`. A stage with `merge` joins the runs of the one in
//     its `from`, and each task lists whose (key 15).
//   - `extended`: more tasks for a stage with `listing`, which began before its input was all listed. The
//     last has the whole `listing`.
//   - `begun`: attempts that are running, each `{1: id, 2: stage, 3: task, 4: worker, 5: host, 6: start, 7:
//     backup}`; a short one may have none
//   - `attempt`: how an attempt ended; the first success of a task is its result. If it was lost or has
//     `cancelled`, a later one with the same id replaces it in the list of attempts. A report of part of a
//     file has `span`, `{1: hash of the name, 2: offset, 3: length, 4: lines, 5: split}`, and its rejects
//     count from that offset. That of a task which counts lines has `marks`, a blob that lists for each
//     file the lengths of its splits. While a plan is open, a report has `sizes`: a varint for each
//     partition, where a 0 is followed by the number of empty ones.
//   - `reopened`, `published`: tasks whose results are lost; per-file tasks whose files are visible
//   - `voided`, `noted`: a step that begins again; a note for the user
//   - `sealed`, `committed`: a step's commit has begun; has ended
//   - `replanned`: a new process has found a stage still to be planned; optional
//   - `cleared`: why a failed job's work has been dropped; optional
//   - `removed`: the ids of removed jobs, for a standby; only on `drover.journal._removed`
//   - `verdict`, `ended`, `resumed`: how the job ends; its outputs are settled; it goes on
//
// `DROVER_REPORTS` holds reports until the journal has them, and republishes them to
// `drover.stored.reports`. It and `DROVER_TASKS` may be deleted at any time.
//
// An embedded job has a JetStream of its own in `runs/ID` in the data folder, beside `status.json`, which
// is the API's job. `kept/ID` is empty while the job runs, and then, if it keeps 1 MiB or more for a
// resume, describes that in JSON; without it the job merely escapes the bound. `serve` keeps its JetStream
// in `serve`.
