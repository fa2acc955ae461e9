package secret

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Secrets, version 1
//
// A value on the shelf `secrets` has `name`, `owner`, `for`, `set`, `salt`, `keyed` and `box`. That is a
// 12-byte nonce and the value under AES-256-GCM. Its key is HKDF-SHA-256 of `DROVER_SECRET_KEY` if `keyed`,
// and otherwise of nothing, with the salt and the info `drover secret NAME`.
