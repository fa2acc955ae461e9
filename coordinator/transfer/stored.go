package transfer

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Delivery tickets
//
// `DATA_DIR/deliveries/KEY/ticket` tells a client where an output belongs; the job's status lists `KEY`
// under `tickets`. It is a CBOR map: key 1 is the version, now 1, key 2 the output, key 5 is true once a
// download has begun, and key 6 is the result's path on `dfs://`, `/.drover/results/KEY/output`. Without
// key 6 that is `/.drover/results/KEY` followed by the output's path. It is removed on delivery, or after
// 90 days. For `--update`, `/.drover/results/KEY/kept` is a CBOR map of the size of each file that the
// client's output already holds.
//
// In the journal a step names its client's files by their copies. Optional fields give the client's names:
// `given` and `ticket` for the output, `kept`, and `originals`, the client's folders by the paths of their
// copies. A stored location in such a copy has an `origin`. Without these fields, the client's path is the
// end of the copy's.
//
// `DATA_DIR/client` holds a UUID as text. With the host name it makes the `CLIENT` of the command's
// idempotency keys, and it is made anew if it is missing.
