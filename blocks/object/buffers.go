package object

import (
	"context"
	"math"
)

// PartBuffers is what a writer to a server usually holds: a part that fills, and one on its way.
const PartBuffers = 16 << 20

type buffersKey struct{}

// WithBuffers returns a context under which a writer holds no more than some bytes,
// as far as its store allows. It may be slower, or write smaller blocks.
func WithBuffers(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, buffersKey{}, bytes)
}

// Buffers returns what a writer under ctx may hold.
func Buffers(ctx context.Context) int64 {
	if bytes, ok := ctx.Value(buffersKey{}).(int64); ok {
		return bytes
	}
	return math.MaxInt64
}
