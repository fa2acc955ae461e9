package tiff2pdf

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Words in a PDF, version 1
//
// With `--ocr`, the catalog's `/DROV_Words` lists a stream of JSON for each scan, from which `--update`
// takes what it would otherwise read again. It has `version`; a `key` that covers the languages and the
// pixels that were read; `engine`, `languages`, `width` and `height`; and `paragraphs` of `lines` of
// `words`, each word with its text `t`, box `b` and confidence `c`.
