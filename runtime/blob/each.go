package blob

import (
	"context"
	"iter"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/task"
)

// Each fetches so many blobs ahead, while they have no more than so many bytes.
const blobsAhead, bytesAhead = 64, 8 << 20

// Each yields the bytes of some blobs in order, and fetches them ahead of their
// turn. It ends with the first error.
func Each(ctx context.Context, a *files.Access, blobs []task.Blob) iter.Seq2[[]byte, error] {
	type fetched struct {
		data []byte
		err  error
	}
	return func(yield func([]byte, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var queue []chan fetched // of the blobs that are not inline
		next, held := 0, int64(0)
		for _, b := range blobs {
			for ; next < len(blobs) && len(queue) < blobsAhead && held < bytesAhead; next++ {
				if b := blobs[next]; b.Size > 0 {
					done := make(chan fetched, 1)
					queue, held = append(queue, done), held+b.Size
					go func() {
						data, err := Get(ctx, a, b)
						done <- fetched{data, err}
					}()
				}
			}
			got := fetched{data: b.Data}
			if b.Size > 0 {
				got, queue, held = <-queue[0], queue[1:], held-b.Size
			}
			if !yield(got.data, got.err) || got.err != nil {
				return
			}
		}
	}
}
