package cache

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Cache entry, version 1
//
// A cache entry is the CBOR map `{version, result, used}` under the KV key `cache.entry.HASH`, a hash of
// the task's fingerprint and the build that ran it. One of another version is ignored. The result of a task
// that wrote a part is only key 12, `{1: content if small, 2: location, 3: packed, 4: size, 5: XXH3-128, 6:
// counters}`. A task in the journal may have that as key 10, and a report as `part`, with `reused`.
