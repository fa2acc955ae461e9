package dbimport

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # An import's mark, version 1
//
// `_since-NUMBER-JOB.mark` is a CBOR map of `version`, `number`, `of` (the source, column and format, as
// text), `key`, `floor` and `rows`. All rows up to the floor, which is the database's text or null, have
// been taken. `rows` has the others, sorted: for each, two big-endian XXH3-64, of its cell in the column
// and of its cells in `key`, or else all. NULL is hashed as a byte 0, and any other cell as its text,
// without a decimal's last zeros, that text's length in four bytes, and a byte 1.
