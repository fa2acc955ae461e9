package namespace

import (
	"cmp"
	"maps"
	"slices"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

// aim sets where a block should be, moving as little as is safe.
func (n *Namespace) aim(c *census, t *tally) {
	var have []object.Site
	if t.ID.IsManifest() {
		have = slices.DeleteFunc(n.stores.RecordStores(c.head.Draining), func(site object.Site) bool { return c.dead(site.Name) })
	}
	more := n.stores.Extend(have, c.alive, n.stores.Named(t.good), t.want-len(have), t.stored)
	t.target = blocks.Names(append(have, more...))
}

// balance shifts targets from fuller stores to emptier ones, until they are
// within a twentieth or one block of each other, or safety forbids more.
func (n *Namespace) balance(c *census, tallies []*tally) {
	used := map[string]int64{}
	for _, site := range c.alive {
		if !c.draining(site.Name) {
			used[site.Name] = 0
		}
	}
	stores := slices.Sorted(maps.Keys(used))
	for _, t := range tallies {
		for _, store := range t.target {
			used[store] += t.stored
		}
	}
	emptier := func(a, b string) int { return cmp.Compare(used[a], used[b]) }
	move := func(t *tally) bool {
		slices.SortFunc(stores, emptier)
		slices.SortFunc(t.target, emptier)
		for i, from := range slices.Backward(t.target) {
			for _, to := range stores {
				if used[from]-used[to] <= max(t.stored, used[from]/20) {
					break
				}
				moved := slices.Clone(t.target)
				moved[i] = to
				if !slices.Contains(t.target, to) && n.asSafe(moved, t.target) {
					t.target, used[from], used[to] = moved, used[from]-t.stored, used[to]+t.stored
					return true
				}
			}
		}
		return false
	}
	for moving := true; moving; {
		moving = false
		for _, t := range tallies {
			if !t.ID.IsManifest() && len(t.good) > 0 && move(t) {
				moving = true
			}
		}
	}
}

// asSafe reports whether a is on as many hosts as b, and on two racks if b is.
func (n *Namespace) asSafe(a, b []string) bool {
	spread := func(stores []string) (int, int) {
		hosts, racks := map[string]bool{}, map[string]bool{}
		for _, site := range n.stores.Named(stores) {
			hosts[site.Host], racks[site.Rack] = true, true
		}
		return len(hosts), min(len(racks), 2)
	}
	hostsA, racksA := spread(a)
	hostsB, racksB := spread(b)
	return hostsA >= hostsB && racksA >= racksB
}

// settled reports whether a block has all of its target.
func (t *tally) settled() bool { return len(t.target) >= t.want && len(without(t.target, t.good)) == 0 }

// surplus returns the replicas that can go.
func (t *tally) surplus() []string {
	if !t.settled() {
		return nil
	}
	return without(slices.Concat(t.good, t.bad), t.target)
}

// keepers returns the replicas that must be read before a surplus can go.
func (t *tally) keepers() []string {
	if len(t.surplus()) == 0 {
		return nil
	}
	return t.target
}

// whereabouts returns what the manifests should say of a block. A silent store
// is forgotten only once its replica has been made up for.
func (t *tally) whereabouts(c *census) []string {
	if t.settled() {
		return t.target
	}
	stores := slices.Clone(t.good)
	for _, store := range t.Stores {
		if c.dead(store) || slices.Contains(t.bad, store) {
			stores = append(stores, store)
		}
	}
	if len(t.good) == 0 {
		return t.Stores
	}
	return stores
}
