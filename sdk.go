// Package drover holds the source that users' Go functions are built with, so
// that an installed binary can build them with no checkout and no network.
// Functions themselves import [example.com/drover/functions/mr].
package drover

import "embed"

// SDK is the SDK, its test helper, the executor and a function's main loop,
// which need only each other and the standard library.
//
//go:embed LICENSE functions/mr functions/internal/quoting functions/internal/simd runtime/executor runtime/child/guest runtime/child/internal/wire
var SDK embed.FS

// Starter is the function that "drover new" writes.
//
//go:embed examples/wordcount-go/*.go
var Starter embed.FS

// Source is all that the program is built from, for every platform, by which
// coordinators and workers know their like. The patterns leave out test data and
// deployment files, which may be large or secret; a test checks that they miss nothing.
//
//go:embed go.mod [^._]*.go cmd/*/[^._]*.go cmd/*/*/*/[^._]*.go
//go:embed blocks/[^._]*.go blocks/*/[^._]*.go blocks/*/*/[^._]*.go
//go:embed coordinator/[^._]*.go coordinator/*/[^._]*.go coordinator/*/*/[^._]*.go
//go:embed coordinator/dashboard/ui coordinator/dashboard/signin
//go:embed functions/*/[^._]*.go functions/*/*/[^._]*.go functions/*/*/*/[^._]*.go
//go:embed functions/*/*/[^._]*.s functions/*/*/*/[^._]*.s
//go:embed infra/*/[^._]*.go infra/*/*/[^._]*.go infra/*/*/*/[^._]*.go
//go:embed runtime/*/[^._]*.go runtime/*/*/[^._]*.go runtime/*/*/*/[^._]*.go
var Source embed.FS
