// Package blob keeps the small and middling values that messages refer to.
package blob

import (
	"context"

	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// CachePrefix begins the keys of runs that outlive their job.
const CachePrefix = "cache/"

// JobPrefix begins every key of a job.
func JobPrefix(job string) string { return "jobs/" + job + "/" }

// WorkPrefix begins the keys that a job no longer needs once it has succeeded.
func WorkPrefix(job string) string { return JobPrefix(job) + "work/" }

// KeepPrefix begins the keys of a job's logs and rejects.
func KeepPrefix(job string) string { return JobPrefix(job) + "keep/" }

// Put returns data as a blob: inline if it has at most inline bytes, or else in
// a new object under prefix.
func Put(ctx context.Context, a *location.Access, prefix string, data []byte, inline int) (task.Blob, error) {
	panic("pending")
}

// Get returns a blob's bytes, which the caller must not change.
func Get(ctx context.Context, a *location.Access, b task.Blob) ([]byte, error) { panic("pending") }

// Decode reads a blob that holds the result of task.Encode.
func Decode(ctx context.Context, a *location.Access, b task.Blob, v any) error { panic("pending") }

// DeletePrefix removes the objects under a prefix from every store that answers.
func DeletePrefix(ctx context.Context, a *location.Access, prefix string) error { panic("pending") }

// A Packer stores many blobs in few objects.
type Packer struct{}

// NewPacker returns a packer that keeps up to inline bytes, in all, inline.
func NewPacker(a *location.Access, prefix string, inline int) *Packer { panic("pending") }

// Add copies data into the next blob.
func (p *Packer) Add(ctx context.Context, data []byte) error { panic("pending") }

// Finish stores what is left, and returns the blobs in the order of Add.
func (p *Packer) Finish(ctx context.Context) ([]task.Blob, error) { panic("pending") }
