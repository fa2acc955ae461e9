// Package versioned stores the parts of a job's plan that tasks load: pages,
// splits and shipments.
package versioned

import (
	"context"
	"fmt"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

const version = 1

type stored[T any] struct {
	Version int `cbor:"1,keyasint"`
	Value   T   `cbor:"2,keyasint"`
}

// Encode returns a value, marked with the format's version.
func Encode[T any](v T) []byte { return task.Encode(stored[T]{version, v}) }

// Load fetches and decodes what Encode has made.
func Load[T any](ctx context.Context, a *files.Access, b task.Blob) (T, error) {
	var v stored[T]
	err := blob.Decode(ctx, a, b, &v)
	if err == nil && v.Version != version {
		err = fmt.Errorf("the job's plan has version %d; this release reads version %d", v.Version, version)
	}
	return v.Value, err
}
