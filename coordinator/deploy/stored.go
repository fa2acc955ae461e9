package deploy

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Function, version 1
//
// A value on the shelf `functions` has `name`, `owner`, `created`, `paused`, `key` (which signs messages),
// `current` and `versions`: each a `number`, `owner`, `deployed`, `key`, `local` and the API's
// `definition`. Its trigger adds `revision`, `ticked` and `noted` (the times up to which ticks and jobs'
// ends are dealt with), `runs` (the API's, with `upload`), `outbox` and `undelivered`. These paths belong
// to the same version:
//
// Under `dfs:///.drover`:
//
//   - `functions/NAME/VERSION`: its shipped files and executables
//   - `triggers/NAME`: the watched folder as last taken, under its own path. For S3, a sorted CBOR array of
//     the XXH3-64 of each object's `[bucket, "/" + key, ETag, size, Unix seconds]` in CBOR
//   - `uploads/JOB/arrivals`: a run's files, in the same two forms
