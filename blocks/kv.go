package blocks

import (
	"context"
	"errors"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// ErrConflict means that a key no longer has the revision that the caller saw.
var ErrConflict = errors.New("the key has changed")

// ErrKVOutage means that a KV's servers cannot be used for now. Another try may succeed.
var ErrKVOutage = errors.New("the cluster is not ready")

// A KV is a small, durable, linearizable map with compare-and-set. A key is
// made of letters, digits, '-' and '_', in parts joined by dots, up to 200
// bytes. A value is not empty, and under 1 MiB. Revisions are not ordered; a
// missing key has revision 0.
type KV interface {
	// Get returns a key's value and revision. A missing key is no error.
	Get(ctx context.Context, key string) (value []byte, revision uint64, err error)
	// Swap sets a key that still has the given revision and returns the new
	// one, or fails with ErrConflict. After any other error it may have been set.
	Swap(ctx context.Context, key string, value []byte, revision uint64) (uint64, error)
	// Delete removes a key that still has the given revision, or fails with ErrConflict.
	Delete(ctx context.Context, key string, revision uint64) error
	// Keys lists the keys under a prefix that ends in a dot, in order. It may
	// include some that were just deleted.
	Keys(ctx context.Context, prefix string) ([]string, error)
}

// Stored values are CBOR because file names need not be UTF-8.
var (
	encoder, _ = cbor.EncOptions{Sort: cbor.SortCanonical, Time: cbor.TimeRFC3339Nano}.EncMode()
	decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
)

// Marshal returns the bytes of a value. Equal values give equal bytes. It
// panics on a type that has no encoding.
func Marshal(v any) []byte {
	data, err := encoder.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Unmarshal is the inverse of Marshal.
func Unmarshal(data []byte, v any) error { return decoder.Unmarshal(data, v) }
