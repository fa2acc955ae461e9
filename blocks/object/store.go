// Package object is the interface to an object store: a cluster's MinIO server,
// a user's S3 bucket or a folder.
package object

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

var (
	// ErrNotFound means that the store answered, and has no such object.
	ErrNotFound = errors.New("no such object")
	// ErrNoBucket and ErrDenied are answers that only the user can mend.
	ErrNoBucket = errors.New("no such bucket")
	ErrDenied   = errors.New("access refused")
	// ErrHidden is an ErrDenied that leaves open whether the object exists.
	ErrHidden = errors.New("it is missing, or may be neither read nor listed")
	// ErrArchived means that an object cannot be read until the user restores it.
	ErrArchived = errors.New("the object is archived")
	// ErrUploadGone means that an upload can never be published.
	ErrUploadGone = errors.New("the upload was aborted or has expired, or its object was replaced")
	// ErrExists means that an exclusive upload has found another object at its key.
	ErrExists = errors.New("another object is there")
	// ErrChanged means that the object is no longer the version asked for.
	ErrChanged = errors.New("the object has changed")
)

// A Store holds objects under keys. An object appears whole or not at all.
// All methods may be called at once.
type Store interface {
	// Put stores data durably. It keeps no reference to data.
	Put(ctx context.Context, key string, data []byte) error
	// Create streams an object of unknown size, in bounded memory. It need not
	// survive a power failure.
	Create(ctx context.Context, key string) (Writer, error)
	// Get opens part of an object. A missing object is reported here, not at
	// the first read.
	Get(ctx context.Context, key string, r Range) (io.ReadCloser, error)
	// List yields the objects whose keys begin with prefix, in byte order.
	List(ctx context.Context, prefix string) iter.Seq2[Info, error]
	// Delete removes objects. A missing one is no error.
	Delete(ctx context.Context, keys ...string) error
}

// A Writer is an object in the making. Abort after Commit does nothing.
type Writer interface {
	io.Writer
	Commit() error
	Abort()
}

// A Range selects bytes of an object. The zero Range is the whole, and what
// lies past the object's end is left out.
type Range struct {
	Offset  int64
	Length  int64  // 0 means to the end
	Version string // if set, an Info.Version that the object must still have
}

// Info describes an object.
type Info struct {
	Key      string
	Size     int64
	Modified time.Time
	Version  string // changes whenever the content does; empty in a folder
	Mark     string // from Bucket.Stat: that of the Upload or PutNew which made the object, if any did
	Cold     bool   // from a bucket's listing: reading it may give ErrArchived
}

type fewKey struct{}

// WithFewKeys returns a context for a listing of which only the first few keys are likely to be read.
func WithFewKeys(ctx context.Context) context.Context { return context.WithValue(ctx, fewKey{}, 4) }

// KeysWanted returns how many keys a listing should ask for at a time, or 0 for as many as it can.
func KeysWanted(ctx context.Context) int {
	n, _ := ctx.Value(fewKey{}).(int)
	return n
}

// A Presigner is a store that clients without credentials can reach directly.
type Presigner interface {
	// Presign returns a URL for one HTTP method, GET or PUT, on one key.
	Presign(ctx context.Context, method, key string, valid time.Duration) (string, error)
}

// A Meter is a store that can tell how full it is.
type Meter interface {
	Room(ctx context.Context) (Room, error)
}

// Room is a store's space for objects, in bytes.
type Room struct{ Free, Total int64 }

// A Bucket is a user's S3 bucket, where output is staged as open uploads.
type Bucket interface {
	Store
	// Stat describes one object.
	Stat(ctx context.Context, key string) (Info, error)
	// ListShallow is List, but keys that have a slash after the prefix give just
	// one Info for each folder, whose key ends with that slash.
	ListShallow(ctx context.Context, prefix string) iter.Seq2[Info, error]
	// PutNew is Put, but fails with ErrExists rather than replace an object, if
	// the service can promise that. It gives the object any Info.Mark, and returns its Info.Version.
	PutNew(ctx context.Context, key string, data []byte, mark string) (version string, err error)
	// Stage opens an upload that stays invisible until Publish.
	Stage(ctx context.Context, key string) (Stager, error)
	// Publish completes an upload, from any process, any number of times.
	Publish(ctx context.Context, u Upload) error
	// Discard aborts an upload, of which Key and ID suffice. A missing one is no error.
	Discard(ctx context.Context, u Upload) error
}

// A Stager writes an upload. Commit sends the last part and leaves it open.
type Stager interface {
	Writer
	// Upload describes the upload so far.
	Upload() Upload
}

// An Upload is an open multipart upload.
type Upload struct {
	Key   string   `json:"key"`
	ID    string   `json:"id"`
	Mark  string   `json:"mark,omitempty"` // in the object's metadata: tells it from any other at Key
	ETags []string `json:"etags,omitempty"`
	Size  int64    `json:"size"`
	// Exclusive asks Publish to replace nothing, if the service can promise that.
	Exclusive bool `json:"-"`
}

// A Site is one of the cluster's stores and where it stands.
type Site struct {
	Name string // unique and stable; holds no secret
	Host string
	Rack string
	// Address is its URL without secrets or labels, or "" inside the data folder.
	Address string
	Folder  bool // rather than a bucket
	Store
}
