// Package drover holds the source that users' Go functions are built with, so
// that an installed binary can build them with no checkout and no network.
// Functions themselves import [example.com/drover/functions/mr].
package drover

import "embed"

// SDK is the SDK, its test helper, the executor and a function's main loop,
// which need only each other and the standard library.
//
//go:embed LICENSE functions/mr functions/internal/simd runtime/executor runtime/child/guest runtime/child/wire
var SDK embed.FS

// Starter is the function that "drover new" writes.
//
//go:embed examples/wordcount-go/*.go
var Starter embed.FS
