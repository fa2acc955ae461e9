package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/drover/blocks"
)

const (
	suspectsKey = "dfs.suspects"
	maxSuspects = 2000
)

// A docket lists the replicas that the next repair is to read. It is in the KV, so
// that any process can add to it, and it outlasts a leader.
type docket struct {
	Version  int              `cbor:"version"`
	Suspects []blocks.Suspect `cbor:"suspects,omitempty"`

	revision uint64
}

func (n *Namespace) docket(ctx context.Context) (d docket, err error) {
	d.Version = formatVersion
	d.revision, err = n.load(ctx, suspectsKey, &d)
	return d, err
}

// Report has the next repair read some replicas. Where Maintain runs, that follows at once.
func (n *Namespace) Report(ctx context.Context, suspects ...blocks.Suspect) error {
	for _, s := range suspects {
		_, isBlock := blocks.ParseKey(s.Key)
		if _, known := n.stores.Site(s.Store); !known || !isBlock {
			return Refusal(fmt.Sprintf("%q on %q is not a replica of a block", s.Key, s.Store))
		}
	}
	return n.amendDocket(ctx, func(list []blocks.Suspect) []blocks.Suspect {
		for _, s := range suspects {
			if len(list) < maxSuspects && !slices.Contains(list, s) {
				list = append(list, s)
			}
		}
		return list
	})
}

// amendDocket stores what change makes of the list, if it adds or removes any.
func (n *Namespace) amendDocket(ctx context.Context, change func([]blocks.Suspect) []blocks.Suspect) error {
	for {
		d, err := n.docket(ctx)
		if err != nil {
			return err
		}
		before := len(d.Suspects)
		if d.Suspects = change(d.Suspects); len(d.Suspects) == before {
			return nil
		}
		if _, err = n.kv.Swap(ctx, suspectsKey, blocks.Marshal(d), d.revision); !errors.Is(err, blocks.ErrConflict) {
			return err
		}
	}
}

// acquit takes off the docket the suspects that the pass began with, except for
// those that a later one may yet mend.
func (p *pass) acquit(ctx context.Context, suspects []blocks.Suspect) error {
	closed := map[blocks.Suspect]bool{}
	for _, s := range suspects {
		id, _ := blocks.ParseKey(s.Key)
		t := p.blocks[id]
		closed[s] = t == nil || t.inScope && (len(t.good) == 0 || !slices.Contains(t.bad, s.Store))
	}
	if len(closed) == 0 {
		return nil
	}
	return p.amendDocket(ctx, func(list []blocks.Suspect) []blocks.Suspect {
		return slices.DeleteFunc(list, func(s blocks.Suspect) bool { return closed[s] })
	})
}
