package namespace

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Head and commit record, version 1
//
// The head is a CBOR map under the KV key `dfs.head`:
//
// By field:
//
//   - `version`, `cluster`: 1, and a UUID chosen at the first commit
//   - `epoch`, `sequence`, `fence`: counts of rebuilds, commits and collections
//   - `root`: `{1: "/", 2: time, 4: link}`
//   - `draining`: store names
//   - `shelves`: by kind, the block of an index: `version` 1 and `values`, the block of each name. That
//     holds the value's own `version`, and `value`
//   - `recent`: the keys of the last 64 commits, by which a repeated request is known
//
// A commit writes blocks, then manifests, swaps the head by compare-and-set, writes the record, and only
// then answers. The record is the head without `recent`, followed by the 8-byte XXH3-64 of those bytes. In
// its key, epoch and sequence are complemented and written as 16 hex digits, so the newest is listed first.
// A rebuild takes the newest record and adds 1 to its epoch.
//
// # Other values, version 1
//
// Each is a CBOR map with a `version`. None is needed for a rebuild.
//
// By place:
//
//   - KV `dfs.lease.TAG`: `id`, `life` (nanoseconds), `expires`, `ended`, `pins`: each a `root`, the
//     `paths` kept in it, `asked` (a hash of the request), `fence` and `safe`
//   - KV `dfs.repairing`, `dfs.collect`: `at`: when the repair lock lapses, or the next collection is due
//   - KV `dfs.scrub`: `ended`: the last whole scrub; `keys`: by store, how far the present one has got
//   - KV `dfs.suspects`: `suspects`: the `store` and `key` of each replica that the next repair is to read
//   - KV `dfs.stores`: `stores`, by name: `id`, `address`, and `unused` while the leader does not use it
//   - object `identity`: `id`: random text, which must equal that in `dfs.stores`; `home`: the data folder
//     or NATS servers that hold the head. A store without one gets it if its records are the cluster's
//   - object `placement`: `draining`: store names; `bytes`: by store name; `store`: the name of the store
//     that this copy was written to
//
// The collector lists the stores, ends expired leases by compare-and-set, adds 1 to `fence`, reads the
// leases again, and deletes the listed blocks that neither the root, a pin nor a live lease's tag accounts
// for. A commit that was under way loses its compare-and-set and checks its lease again.
//
// # The KV
//
// On JetStream a key is the last message of the subject `drover.kv.BUCKET.KEY` in the stream
// `DROVER_KV_BUCKET`; an empty message is a deleted key. In a data folder a key is a file: `DRVK`, the
// version 1 as 4 bytes, an 8-byte revision, and the value.
//
// # Upload journal, version 1
//
// A file under `uploads/` in the client's data folder, with one CBOR array for each finished block:
// `[version, lease, XXH3-128 of the block's data, block]`.
