package namespace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

const (
	identityKey = "identity"
	// identityAge is how long a bucket's identity is believed. A folder's is read
	// for each write, since a folder that is not mounted takes writes all the same.
	identityAge = time.Minute
)

// An identity tells one store from every other place. A store is this
// cluster's if its identity is the one that the roster has for its name.
type identity struct {
	Version int    `cbor:"version"`
	ID      string `cbor:"id"`
	Home    string `cbor:"home,omitempty"`
}

// A Home is where a namespace's head is kept. Stores remember theirs, so that a
// process which has only been given the stores cannot take them by mistake.
type Home interface {
	// Name completes "the namespace of".
	Name() string
	// Inherits reports whether another home is an earlier self of this one, and out
	// of use. The other is "" for a store that has no identity.
	Inherits(ctx context.Context, other string) bool
}

type anyHome struct{}

func (anyHome) Name() string                          { return "" }
func (anyHome) Inherits(context.Context, string) bool { return true }

var (
	// ErrStranger means that something else is where a store should be.
	ErrStranger = errors.New("is not this cluster's store")
	// ErrElsewhere means that the stores serve a namespace with another home.
	ErrElsewhere = errors.New("belongs to the namespace of")

	errUnenrolled = object.Silent(errors.New("the leading coordinator does not use it; give every process the same DROVER_STORES"))
)

// stranger returns an outage, since the store may yet be mounted.
func (g *guard) stranger(why string) error {
	return object.Silent(fmt.Errorf("%s %w: %s", cmp.Or(g.raw.Address, "it"), ErrStranger, why))
}

const (
	whyEmpty = "it is empty or missing; mount it, or correct DROVER_STORES"
	whyOther = "it is another store; correct DROVER_STORES"
)

// identify returns the store's identity, which is zero if it has none.
func (g *guard) identify(ctx context.Context, maxAge time.Duration) (id identity, err error) {
	g.mu.Lock()
	known, fresh := g.identity, time.Since(g.read) < maxAge && !g.raw.Folder
	g.mu.Unlock()
	if fresh {
		return known, nil
	}
	body, err := g.raw.Get(ctx, identityKey, object.Range{})
	if err == nil {
		var data []byte
		data, err = io.ReadAll(io.LimitReader(body, 1<<16))
		_ = body.Close()
		// A damaged one counts as none, and the store's records speak for it.
		if damage := decode(data, &id); errors.Is(damage, errVersion) {
			err = damage
		}
	}
	if err != nil && !errors.Is(err, object.ErrNotFound) {
		return id, err
	}
	g.remember(id)
	return id, nil
}

func (g *guard) remember(id identity) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.identity, g.read = id, time.Now()
}

// prove fails unless the store is this cluster's. A leader first tries to enrol it.
func (g *guard) prove(ctx context.Context) error {
	if proven, _ := g.compare(ctx, identityAge, rosterAge); proven {
		return nil
	}
	return g.proveAfresh(ctx, consent{})
}

func (g *guard) proveAfresh(ctx context.Context, c consent) error {
	proven, err := g.compare(ctx, 0, 0)
	if proven || !enrolmentMayMend(err) {
		return err
	}
	if g.n.leads() || c != (consent{}) {
		return g.enrol(ctx, c)
	}
	if r, _ := g.n.roster(ctx, rosterAge); len(r.Stores) == 0 {
		return object.Silent(fmt.Errorf("%w: no coordinator has led yet", blocks.ErrKVOutage))
	}
	return err
}

// enrolmentMayMend reports whether compare has found a mismatch, rather than failed to look.
func enrolmentMayMend(err error) bool {
	return err == nil || errors.Is(err, ErrStranger) || err == errUnenrolled
}

// compare sets the store's identity against the roster, each at most so old.
func (g *guard) compare(ctx context.Context, identityAge, rosterAge time.Duration) (proven bool, err error) {
	id, err := g.identify(ctx, identityAge)
	if err != nil {
		return false, err
	}
	r, err := g.n.roster(ctx, rosterAge)
	member, enrolled := r.Stores[g.raw.Name]
	switch {
	case err != nil:
		return false, err
	case enrolled && id.ID != member.ID && id.ID != "":
		return false, g.stranger(whyOther)
	case enrolled && id.ID != member.ID:
		return false, g.stranger(whyEmpty)
	case !enrolled, member.Unused && !g.n.leads():
		return false, errUnenrolled
	}
	return true, nil
}

// doubt is prove for a reader, who enrols no new store, and may have lost the roster.
func (g *guard) doubt(ctx context.Context) error {
	r, _ := g.n.roster(ctx, rosterAge)
	if !r.has(g.raw.Name) && !g.maybeMistyped(ctx, r) {
		return g.twin(ctx, r) // which would show a repair each replica twice
	}
	if err := g.prove(ctx); errors.Is(err, ErrStranger) || errors.Is(err, object.ErrUnavailable) && err != errUnenrolled {
		return err
	}
	return nil
}

// twin fails if the place is one that answers under another of the roster's names.
func (g *guard) twin(ctx context.Context, r roster) error {
	if len(r.Stores) == 0 {
		return nil
	}
	id, err := g.identify(ctx, identityAge)
	if err != nil {
		return err
	}
	for name, m := range r.Stores {
		if other := g.n.guards[name]; other != nil && other != g && m.ID == id.ID {
			if there, _ := other.identify(ctx, 0); there.ID == id.ID {
				return g.stranger(fmt.Sprintf("it is the same place as store %s; correct DROVER_STORES. If it is a copy of that, delete its object %q", name, identityKey))
			}
		}
	}
	return nil
}

// A consent is what the operator allows beyond the safe.
type consent struct {
	empty     bool // an empty place may stand in for a store
	elsewhere bool // the stores may be taken from another home
}

// enrol makes the store this cluster's, if it holds this cluster's records or is new.
func (g *guard) enrol(ctx context.Context, c consent) error {
	n := g.n
	id, err := g.identify(ctx, 0)
	if err != nil {
		return err
	}
	newest, err := newestRecord(ctx, g.raw)
	if err != nil {
		return err
	}
	h, err := n.head(ctx) // after the record, which never precedes its head
	if err != nil {
		return err
	}
	r, err := n.roster(ctx, 0)
	if err != nil {
		return err
	}
	if err := g.twin(ctx, r); err != nil {
		return err
	}
	switch recorded := newest != (position{}); {
	case recorded:
		if err = g.admitRecord(ctx, h, newest); errors.Is(err, ErrForeign) && r.has(g.raw.Name) {
			err = g.stranger("it holds another cluster's records; correct DROVER_STORES")
		}
	case id.ID != "" && !r.knows(id) && !c.elsewhere:
		err = g.owner(ctx)
	case id.ID == "" && !c.empty && g.maybeMissing(ctx, r):
		err = g.stranger(whyEmpty + ". If it is to replace a store that is gone for good, run `drover fs fsck --repair`")
	}
	if err != nil {
		return err
	}
	// A new id shuts out the home that the store is taken from.
	if id.ID == "" || !r.knows(id) && id.Home != n.Home.Name() {
		id.ID = rand.Text()
		if err := g.brand(ctx, id); object.IsFull(err) && newest != (position{}) {
			return nil // its records are proof, and it must be possible to make room
		} else if err != nil {
			return err
		}
	}
	return n.changeRoster(ctx, func(r roster) {
		maps.DeleteFunc(r.Stores, func(name string, m member) bool { return m.ID == id.ID && n.guards[name] == nil }) // its former names
		r.Stores[g.raw.Name] = member{ID: id.ID, Address: g.raw.Address}
	})
}

// maybeMissing reports whether an empty place may be no more than a typing error or
// an absent mount. A bucket at its old address can only have been given new drives.
func (g *guard) maybeMissing(ctx context.Context, r roster) bool {
	if m, enrolled := r.Stores[g.raw.Name]; enrolled {
		return g.raw.Address != "" && (g.raw.Folder || g.raw.Address != m.Address)
	}
	return g.maybeMistyped(ctx, r)
}

// maybeMistyped reports whether a new name may stand for a store of the roster:
// one that has an address, and is neither listed, drained nor found under another name.
func (g *guard) maybeMistyped(ctx context.Context, r roster) bool {
	missing := slices.DeleteFunc(g.n.unlisted(r), func(name string) bool { return r.Stores[name].Address == "" })
	if !g.unlabelled() || len(missing) == 0 {
		return false
	}
	h, err := g.n.head(ctx)
	if err == nil && h.revision == 0 {
		return false
	}
	missing = without(missing, h.Draining)
	for _, other := range g.n.guards {
		if len(missing) > 0 {
			id, _ := other.identify(ctx, identityAge)
			missing = slices.DeleteFunc(missing, func(name string) bool { return r.Stores[name].ID == id.ID })
		}
	}
	return len(missing) > 0
}

// unlabelled reports whether the store is named by its address, so that a typing
// error there makes it seem new.
func (g *guard) unlabelled() bool { return strings.HasSuffix(g.raw.Address, "://"+g.raw.Name) }

// brand writes the store's identity, with this process's home.
func (g *guard) brand(ctx context.Context, id identity) error {
	id.Version, id.Home = formatVersion, g.n.Home.Name()
	err := g.raw.Put(ctx, identityKey, blocks.Marshal(id))
	if err == nil {
		g.remember(id)
	}
	return err
}

// rehome keeps up with a data folder or a JetStream that has moved.
func (g *guard) rehome(ctx context.Context) {
	g.mu.Lock()
	id := g.identity
	g.mu.Unlock()
	if r, _ := g.n.roster(ctx, rosterAge); r.knows(id) && id.Home != g.n.Home.Name() {
		_ = g.brand(ctx, id) // at worst a rebuild will ask for consent
	}
}

// admitRecord checks the store's newest record against a head that was read after it.
func (g *guard) admitRecord(ctx context.Context, h head, p position) error {
	err := h.admit(g.raw.Name, p)
	if errors.Is(err, ErrStale) {
		return cmp.Or(g.owner(ctx), err)
	}
	return err
}

// owner fails with ErrElsewhere if the store may be in use from another home.
func (g *guard) owner(ctx context.Context) error {
	id, err := g.identify(ctx, 0)
	if err != nil || id.Home == g.n.Home.Name() || g.n.Home.Inherits(ctx, id.Home) {
		return err
	}
	return fmt.Errorf("store %s %w %s; set DROVER_URL to its server, or correct DROVER_STORES", g.raw.Name, ErrElsewhere, cmp.Or(id.Home, "some server or other data folder"))
}
