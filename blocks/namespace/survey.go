package namespace

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// A Survey is the damage that Maintain last saw outside the trash. It must not be changed.
type Survey struct {
	// Files counts the damaged ones, of which Lost cannot be read.
	Files, Lost int64
	// Named has up to 1,000 of them, lost ones first.
	Named []Damage

	holders map[blocks.ID][]string // of the blocks that are not where their manifests say
	folders map[string]string      // the worst state under each that holds damage
	silent  []string
	usable  int // stores
}

// Survey returns at once what is known of the replicas, or nil unless Maintain runs in this process.
func (n *Namespace) Survey() *Survey {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.status == nil {
		return nil
	}
	s := n.survey
	for _, store := range n.status {
		if !store.Alive {
			s.silent = append(s.silent, store.Name)
		}
		if !store.Draining {
			s.usable++
		}
	}
	return &s
}

// Holders returns the stores that answer, and have a good replica of a block.
func (s *Survey) Holders(b *blocks.Block) []string {
	holders, moved := s.holders[b.ID]
	if !moved {
		holders = b.Stores
	}
	return without(holders, s.silent)
}

// Of returns the good replicas of a file's worst block and, unless those are
// enough, the state of a [Damage]. For a folder it returns the worst state under it.
func (s *Survey) Of(e tree.Entry) (replicas int, state string) {
	if e.IsDir() {
		return 0, s.folders[e.Path]
	}
	replicas = e.File.Replicas
	for _, x := range e.File.Extents {
		replicas = min(replicas, len(s.Holders(x.Block)))
	}
	switch {
	case len(e.File.Extents) == 0:
	case replicas == 0:
		state = Lost
	case replicas < min(e.File.Replicas, s.usable):
		state = UnderReplicated
	}
	return replicas, state
}

// inform passes on what a pass has found so far. A listing cannot show that a replica
// is corrupt, so that is remembered until the replica has been read whole or written again.
func (p *pass) inform() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status == nil {
		return
	}
	p.resurvey = p.resurvey || p.partial || p.survey.Files > 0 || len(p.survey.holders) > 0
	for _, t := range p.tallies {
		p.resurvey = p.resurvey || t.state() != ""
		if bad := slices.Concat(t.bad, without(p.rotten[t.ID], slices.Concat(t.proven, t.bad))); len(bad) > 0 {
			p.rotten[t.ID] = bad
		} else {
			delete(p.rotten, t.ID)
		}
	}
}

// surveyor returns the work of keeping the survey fresh. It only looks, and so need not
// wait, as a repair does, for a store that may be restarting or for a worker.
func (w *warden) surveyor() func(context.Context) error {
	var (
		seen position
		next time.Time
	)
	return func(ctx context.Context) error {
		n := w.Namespace
		n.mu.Lock()
		asked, damaged := n.resurvey, n.survey.Files > 0
		n.mu.Unlock()
		if !asked && !damaged || time.Now().Before(next) {
			return nil
		}
		h, err := w.head(ctx)
		if err != nil || h.revision == 0 || !asked && h.position() == seen {
			return err
		}
		began := time.Now()
		w.askSurvey(false)
		if err = w.takeSurvey(ctx, h); err != nil {
			w.askSurvey(true)
		}
		seen, next = h.position(), time.Now().Add(min(4*time.Since(began), w.RepairAfter))
		return err
	}
}

func (n *Namespace) askSurvey(wanted bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.resurvey = wanted
}

func (n *Namespace) takeSurvey(ctx context.Context, h head) error {
	c, err := n.takeCensus(ctx, h, nil, "/")
	if c == nil { // otherwise the error is that no store answers, which the census shows
		return err
	}
	s := Survey{holders: map[blocks.ID][]string{}, folders: map[string]string{}}
	n.mu.Lock()
	for id, bad := range n.rotten {
		if t := c.blocks[id]; t != nil {
			t.good = without(t.good, bad)
		}
	}
	n.mu.Unlock()
	damaged := c.partial
	for id, t := range c.blocks {
		if damaged = damaged || t.state() != ""; t.Size > 0 && (t.mixed || !sameStores(t.good, t.Stores)) {
			s.holders[id] = t.good
		}
	}
	if damaged {
		var users, own damageList
		(&pass{Namespace: n, census: c}).nameDamage(ctx, n.snapshot(h.Root).Root, func(d Damage) {
			p := strings.TrimPrefix(d.Path, "dfs://")
			switch {
			case tree.Within(p, Trash):
				return
			case strings.HasPrefix(p, "/."): // such as the uploads for jobs
				own.add(d)
			default:
				users.add(d)
			}
			s.count(p, d.State)
		})
		s.Named = (&damageList{slices.Concat(users.lost, own.lost), slices.Concat(users.weak, own.weak)}).all()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.survey = s
	return nil
}

func (s *Survey) count(p, state string) {
	if s.Files++; state == Lost {
		s.Lost++
		s.folders[p] = Lost // it may be a folder's manifest
	}
	for p != "/" {
		if p = path.Dir(p); s.folders[p] != Lost {
			s.folders[p] = state
		}
	}
}
