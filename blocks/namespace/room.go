package namespace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/drover/blocks/object"
)

// Removing a file is a commit, which needs room itself. So data leaves a margin on
// each store. Against others who fill the disk there is a reserve: an object that
// is deleted when a commit finds no room.
const (
	maxMargin    = 64 << 20
	reserveKey   = "reserve"
	reserveBytes = 512 << 10
	// gaugeAge is how long a server's word on its free space is believed.
	gaugeAge = time.Second
	// gaugeLag is how long a server may take to count what has been deleted.
	gaugeLag = 1500 * time.Millisecond
)

// A gauge is what a guard knows of its store's free space.
type gauge struct {
	room     object.Room // zero if unknown
	measured time.Time
	deleted  time.Time // when this process last freed some
	reserved bool      // the reserve has been seen since the store was last short
}

func margin(r object.Room) int64 { return min(r.Total/32, maxMargin) }

// measure returns the store's room, at most so old.
func (g *guard) measure(ctx context.Context, maxAge time.Duration) object.Room {
	meter, ok := g.raw.Store.(object.Meter)
	g.mu.Lock()
	room, fresh := g.room, time.Since(g.measured) < maxAge && !g.raw.Folder
	g.mu.Unlock()
	if !ok || fresh {
		return room
	}
	room, _ = meter.Room(ctx) // without it, a full store's own errors must do
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.room, g.measured = room, time.Now(); room.Free < margin(room) {
		g.reserved = false // another process may spend it
	}
	return room
}

// fit fails if so many bytes more would cut into the margin. A server is asked
// only once it is known to be short, which spares other writes a round trip.
func (g *guard) fit(ctx context.Context, size int64) error {
	g.mu.Lock()
	room, counted := g.room, g.deleted.Add(gaugeLag)
	outdated := !g.raw.Folder && g.measured.Before(counted)
	g.mu.Unlock()
	fits := func() bool { return room.Total == 0 || room.Free-size >= margin(room) }
	if g.raw.Folder || room.Total > 0 && room.Free-size < 16*margin(room) {
		room = g.measure(ctx, gaugeAge)
	}
	if !fits() && outdated && sleep(ctx, time.Until(counted)) == nil {
		room = g.measure(ctx, 0)
	}
	if fits() {
		return nil
	}
	return fmt.Errorf("%w: %s are free, and %s are kept for records", syscall.ENOSPC, humanize.IBytes(uint64(room.Free)), humanize.IBytes(uint64(margin(room))))
}

// diagnose finds out whether a write failed for want of room, which MinIO rarely says.
func (g *guard) diagnose(ctx context.Context, size int64, err error) error {
	if object.IsFull(err) || !object.IsBusy(err) {
		return err
	}
	g.measure(ctx, 0)
	return cmp.Or(g.fit(ctx, size), err)
}

// space describes the store's room, as last measured. It is full if it has none
// for a block.
func (g *guard) space() (free int64, full bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	block := min(g.n.stores.Config().BlockSize, g.room.Total/8)
	return g.room.Free, g.room.Free < margin(g.room)+block
}

// keepReserve lays the store's reserve, unless it has been seen or there is no room.
func (g *guard) keepReserve(ctx context.Context) {
	g.mu.Lock()
	seen := g.reserved
	g.mu.Unlock()
	if !seen && layReserve(ctx, g) == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.reserved = true
	}
}

// layReserve gives a store a reserve, unless it has one.
func layReserve(ctx context.Context, s object.Store) error {
	body, err := s.Get(ctx, reserveKey, object.Range{Length: 1})
	if errors.Is(err, object.ErrNotFound) {
		noise := make([]byte, reserveBytes) // which no file system can compress
		_, _ = rand.Read(noise)
		return s.Put(ctx, reserveKey, noise)
	} else if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, body) // keeps the connection
	return body.Close()
}

// keepReserves lays those of the live stores and of the KV's disk.
func (n *Namespace) keepReserves(ctx context.Context) {
	n.stores.Each(ctx, n.live(), func(ctx context.Context, site object.Site) error {
		n.guards[site.Name].keepReserve(ctx)
		return nil
	})
	if meter, ok := n.Disk.(object.Meter); ok {
		if room, _ := meter.Room(ctx); room.Free-reserveBytes >= margin(room) {
			_ = layReserve(ctx, n.Disk) // tried again at the next commit
		}
	}
}

// SpendDiskReserve frees a little room on the KV's disk.
func (n *Namespace) SpendDiskReserve(ctx context.Context) {
	if n.Disk != nil {
		_ = n.Disk.Delete(ctx, reserveKey) // the caller's next write tells
	}
}

// spendReserves does so on every store too.
func (n *Namespace) spendReserves(ctx context.Context) {
	n.SpendDiskReserve(ctx)
	n.stores.Each(ctx, n.live(), func(ctx context.Context, site object.Site) error {
		g := n.guards[site.Name]
		g.mu.Lock()
		g.reserved = false
		g.mu.Unlock()
		return site.Delete(ctx, reserveKey)
	})
}

// dropOldRecords leaves each store only its newest record, which is all that a rebuild needs.
func (n *Namespace) dropOldRecords(ctx context.Context) {
	n.stores.Each(ctx, n.live(), func(ctx context.Context, site object.Site) error {
		var keys []string
		for info, err := range site.List(ctx, recordPrefix) {
			if err != nil {
				return err
			}
			keys = append(keys, info.Key)
		}
		return site.Delete(ctx, keys[min(1, len(keys)):]...)
	})
}

// withRoom repeats work that fails for want of room, after making some.
func (n *Namespace) withRoom(ctx context.Context, work func() error) error {
	err := work()
	for _, makeRoom := range []func(context.Context){n.spendReserves, n.dropOldRecords} {
		if object.IsFull(err) {
			makeRoom(ctx)
			err = work()
		}
	}
	return err
}
