package app

import (
	"context"
	"sync"
	"time"
)

// TellWaits says what the server's upkeep waits for, whenever it has stood still
// for a second, until stop is called.
func (a *App) TellWaits(ctx context.Context) (stop func()) {
	server, _ := a.Client()
	if server == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		before, said := map[string]bool{}, map[string]bool{}
		for tick := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			state, _ := server.Cluster(ctx) // the command's own request tells of trouble
			now := map[string]bool{}
			for _, u := range state.Upkeep {
				if now[u.String()] = true; u.Waiting != "" && before[u.String()] && !said[u.Waiting] {
					said[u.Waiting] = true
					a.Say("%s", Printable(u.String()))
				}
			}
			before = now
		}
	})
	return func() { cancel(); watching.Wait() }
}

// Tidy gives a data folder with no server its occasional collection. It follows Files.
func (a *App) Tidy(ctx context.Context) {
	if server, _ := a.Client(); server == nil {
		node, _ := a.Node() // Files has opened it
		if err := node.CollectIfDue(ctx); err != nil && ctx.Err() == nil {
			a.Say("drover: cannot tidy the data folder: %v", err)
		}
	}
}
