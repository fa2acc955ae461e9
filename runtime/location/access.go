package location

import (
	"context"

	"example.com/drover/blocks/object"
)

// Access is what a process needs to reach locations and the cluster's stores.
// (Fields Stores and Namespace follow as soon as package blocks has landed.)
type Access struct {
	// Bucket opens a user's S3 bucket. It is first called when a job names one.
	Bucket func(ctx context.Context, name string) (object.Bucket, error)
	// LockDir is a folder where the coordinators on one data folder note the
	// outputs that they have reserved. Workers need none.
	LockDir string
}
