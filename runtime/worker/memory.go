package worker

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/text"
)

// writing returns the context of the attempt's writers, which may hold a quarter of its budget.
func (a *attempt) writing() context.Context { return object.WithBuffers(a.ctx, a.budget/4) }

// buffers returns how much of the budget goes to blocks and parts, and so not to the executor.
func (h *host) buffers() (bytes int64) {
	stores := h.runner.access.Stores
	var to files.Location
	if h.staging != nil {
		to = h.staging.Current()
	}
	switch {
	case h.staging != nil && to.Kind == files.DFS:
		bytes = stores.Config().BlockSize
	case h.staging != nil && to.Kind == files.S3, h.staging == nil && slices.ContainsFunc(stores.All(), isServer):
		bytes = object.PartBuffers
	}
	if slices.ContainsFunc(h.Pieces, func(p input.Piece) bool { return p.File.Blocks != nil }) {
		bytes += blocks.CacheBytes / int64(h.runner.slots)
	}
	return min(bytes, h.attempt.budget/4)
}

func isServer(s object.Site) bool { return strings.HasPrefix(s.Address, "http") }

// An excess is a worker's room for one line or record that is too long for its task's
// budget. Such tasks take turns, so that together they pass the worker's by only one.
type excess struct {
	turn  chan struct{}
	limit int64 // the worker's whole budget
}

// A claim is an attempt's on the excess. It lasts until the attempt's end.
type claim struct {
	mu   sync.Mutex
	held bool
}

// makeRoom waits until the attempt may hold a line or a record of some size.
func (h *host) makeRoom(bytes int) error {
	a := h.attempt
	if int64(bytes) <= max(a.budget/4, driver.Long) {
		return nil
	}
	h.claim.mu.Lock()
	defer h.claim.mu.Unlock()
	for !h.claim.held {
		select {
		case h.runner.excess.turn <- struct{}{}:
			h.claim.held = true
		case <-a.ctx.Done():
			return context.Cause(a.ctx)
		case <-time.After(100 * time.Millisecond):
			a.progress()
		}
	}
	return nil
}

// admitLine is makeRoom, but refuses a line that the whole worker has no room for.
func (h *host) admitLine(bytes int) error {
	if limit := max(h.runner.excess.limit, driver.Long); int64(bytes) > limit {
		return fmt.Errorf("%w for the worker's memory of %s; raise --memory or DROVER_MEMORY", text.ErrLongLine, humanize.IBytes(uint64(h.runner.excess.limit)))
	}
	return h.makeRoom(bytes)
}

func (h *host) yieldRoom() {
	if h.claim.held {
		debug.FreeOSMemory()
		<-h.runner.excess.turn
	}
}
