package files

import (
	"context"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
)

// Access is what a process needs to reach locations and the cluster's stores.
type Access struct {
	Stores *blocks.Stores
	// Namespace names the files of dfs://. Workers need none.
	Namespace *namespace.Namespace
	// Bucket opens a user's S3 bucket. It is first called when a job names one,
	// and then for every read, so it must be cheap.
	Bucket func(ctx context.Context, name string) (object.Bucket, error)
	// LockDir is a folder where the coordinators on one data folder note the
	// outputs that they have reserved. Workers need none.
	LockDir string
}
