package tokens

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Token, version 1
//
// A token is `drv_NAME_SECRET`, with 130 random bits. Its value on the shelf `tokens` has `name`, `hash`
// (SHA-256 of the whole token), `seal` (which signs its leases and links), `read`, `write`, `code`,
// `created`, `expires` and `revoked`.
