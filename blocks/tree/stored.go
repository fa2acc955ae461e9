package tree

// This file specifies stored formats. docs/formats.md lists them all, and has the conventions for CBOR.
//
// # Node, version 1
//
// Each folder is a copy-on-write B-tree. A manifest block's data is nodes, one after another, each a CBOR
// array:
//
// By value:
//
//   - node: `[version, is branch, [block...], [item...]]`, items in byte order of name
//   - block: `[ID, size, [store name...]]`: where its replicas were last known to be
//   - item: `[name, Unix milliseconds, link or null, XXH3-128 or null, replicas wanted, extents or null]`
//   - extents: a flat array of threes, in file order: an index into the node's blocks, an offset, a length
//   - link: `[manifest ID, offset, length, files below, bytes below]`; length 0 is an empty folder
//
// In a leaf, an item with a link is a folder and any other is a file. In a branch, each item links to a
// further node of the same folder, and bears that node's first name. The trash is the folder `/.trash`,
// with a folder `TIME-SEQUENCE` for each commit that removed something.
//
// Tasks and journals refer to a file by the map `{1: size, 2: XXH3-128, 3: replicas, 4: [[offset in file,
// offset in block, length, block]...]}`.
