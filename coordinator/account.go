package coordinator

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/drover/coordinator/api"
)

// An account of the disk that took longer than slowAccount is given again, for
// accountLife times as long as it took.
const (
	slowAccount = 3 * time.Second
	accountLife = 20
)

// account keeps those who ask for the disk from listing large stores over and over.
type account struct {
	counting singleflight.Group
	last     atomic.Pointer[counted]
}

type counted struct {
	api.Disk
	until time.Time
}

func (a *account) forget() { a.last.Store(nil) }

// Disk implements [api.Housekeeper]. The count goes on if the caller leaves.
func (c *Coordinator) Disk(ctx context.Context) (api.Disk, error) {
	t, err := c.current()
	if err != nil {
		return api.Disk{}, err
	}
	if last := c.account.last.Load(); last != nil && time.Now().Before(last.until) {
		return last.Disk, nil
	}
	count := func() (any, error) {
		began := time.Now()
		d, err := c.cfg.Disk(t.ctx)
		if took := time.Since(began); err == nil && took > slowAccount && len(d.Skipped) == 0 {
			c.account.last.Store(&counted{d, time.Now().Add(accountLife * took)})
		}
		return d, err
	}
	select {
	case <-ctx.Done():
		return api.Disk{}, ctx.Err()
	case outcome := <-c.account.counting.DoChan("", count):
		return outcome.Val.(api.Disk), outcome.Err
	}
}
