package app

import (
	"context"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
)

// Tables returns the server's keyed tables or, without one, the data folder's.
// Release must be called after any write, and may be before any read.
func (a *App) Tables(ctx context.Context) (_ api.Tables, release func(), err error) {
	if c, err := a.Client(); err != nil {
		return nil, nil, err
	} else if c != nil {
		return c, func() {}, nil
	}
	n, err := a.Node()
	if err != nil {
		return nil, nil, err
	}
	return n.Tables(ctx)
}

// CompactIfDue does for the tables among some locations that were written what a server would, if there is none.
func (a *App) CompactIfDue(ctx context.Context, written ...string) {
	if c, _ := a.Client(); c != nil {
		return
	}
	for _, location := range written {
		at, err := files.Parse(location)
		if err != nil || at.Kind != files.Table {
			continue
		}
		n, _ := a.Node() // the write has opened it
		if spec, due := n.DueCompaction(ctx, at.Table()); due {
			a.Say("compacting %s", location)
			if job, err := a.Run(ctx, spec, func(api.Job) {}); err != nil {
				a.Say("drover: cannot compact %s: %v", location, err)
			} else if job.Error != "" {
				a.Say("drover: cannot compact %s: %s", location, job.Error)
			}
		}
	}
}
