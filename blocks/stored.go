package blocks

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # The block store
//
// By key on a store:
//
//   - `blocks/ID`: a replica of a block of file data
//   - `manifests/ID`: a replica of a block of folder nodes, on each record store
//   - `records/EPOCH-SEQUENCE-CLUSTER`: a commit record, on each record store
//   - `identity`: which store this is, and whose
//   - `placement`: advice to writers
//   - `reserve`: noise that keeps room for a commit; the data folder has one too
//   - `jobs/`, `cache/`: jobs' scratch objects and cached map results
//
// Integers outside CBOR are big-endian. An ID is 16 bytes, in hex: `d0` for data or `a0` for a manifest,
// the first 7 bytes of the SHA-256 of the name of the lease that it was written under, and 8 random bytes.
//
// # Block, version 1
//
// In order, with their bytes:
//
//   - 8: `DRVB`, then the version as 4 bytes
//   - 65,536: a chunk of data; the last is shorter, and never empty
//   - 4: the CRC-32C of: the ID, the chunk's index as 4 bytes, a byte that is 1 for the last chunk and
//     otherwise 0, and the chunk
//
// The last two repeat. Offsets and sizes elsewhere count data only.
