package namespace

import (
	"context"
	"slices"
	"strings"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

// StoreStatus is the state of one store.
type StoreStatus struct {
	Name     string `json:"name"`
	Host     string `json:"host"`
	Rack     string `json:"rack"`
	Alive    bool   `json:"alive" doc:"It answers, and is this cluster's."`
	Draining bool   `json:"draining,omitempty"`
	Bytes    int64  `json:"bytes"`
	Free     int64  `json:"free,omitempty" doc:"Left out if the store does not tell."`
	Full     bool   `json:"full,omitempty"`
	Problem  string `json:"problem,omitempty" doc:"Why it cannot be used."`
}

// Status describes the stores, with the bytes of blocks on each. While Maintain
// runs it answers at once from the last look; otherwise it lists them.
func (n *Namespace) Status(ctx context.Context) []StoreStatus {
	n.mu.Lock()
	status := slices.Clone(n.status)
	for i, s := range status {
		if bytes, counted := n.held[s.Name]; counted {
			status[i].Bytes = bytes
		}
	}
	n.mu.Unlock()
	if status != nil {
		return status
	}
	c := &census{head: head{Draining: n.stores.Placement(ctx).Draining}, bytes: map[string]int64{}}
	// A failure shows as stores that are not alive.
	c.alive, _ = n.list(ctx, func(store string, info object.Info) { c.bytes[store] += info.Size }, blocks.DataPrefix, blocks.ManifestPrefix)
	return n.describe(ctx, c)
}

// noteHeld keeps the bytes of blocks that a listing has found on some stores.
func (n *Namespace) noteHeld(listed []object.Site, bytes map[string]int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, site := range listed {
		n.held[site.Name] = bytes[site.Name]
	}
}

func (n *Namespace) setStatus(status []StoreStatus) (before []StoreStatus) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if before, n.status = n.status, status; status == nil { // another leader may mend anything
		n.survey, n.rotten = Survey{}, map[blocks.ID][]string{}
	}
	return before
}

func (n *Namespace) maintained() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.status != nil
}

func (n *Namespace) describe(ctx context.Context, c *census) (all []StoreStatus) {
	n.stores.Each(ctx, c.alive, func(ctx context.Context, site object.Site) error {
		n.guards[site.Name].measure(ctx, gaugeAge)
		return nil
	})
	for _, site := range n.stores.All() {
		g := n.guards[site.Name]
		s := StoreStatus{Name: site.Name, Host: site.Host, Rack: site.Rack, Alive: !c.dead(site.Name), Draining: c.draining(site.Name), Bytes: c.bytes[site.Name]}
		if s.Alive {
			s.Free, s.Full = g.space()
		}
		g.mu.Lock()
		s.Problem = g.problem
		g.mu.Unlock()
		all = append(all, s)
	}
	return all
}

// note keeps the outcome of a look at the store, for its status.
func (g *guard) note(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.problem = ""; err != nil {
		g.problem = strings.TrimPrefix(err.Error(), "store "+g.raw.Name+": ")
	}
}
