// Package namespace gives names to files, and looks after their blocks.
//
// The whole namespace is one tree on the stores. The KV holds only a link to
// its root, the head, and the leases. A commit writes manifests, swaps the
// head, and then copies the head to the record stores, from where a lost KV
// can be rebuilt.
package namespace

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

const (
	headKey       = "dfs.head"
	formatVersion = 1
	recentKeys    = 64
)

// A head is the state of the namespace. A commit record is a copy of one.
type head struct {
	Version  int        `cbor:"version"`
	Cluster  string     `cbor:"cluster"`
	Epoch    uint64     `cbor:"epoch"`    // counts rebuilds
	Sequence uint64     `cbor:"sequence"` // counts commits
	Fence    uint64     `cbor:"fence"`    // counts collections
	Root     tree.Entry `cbor:"root"`
	Draining []string   `cbor:"draining,omitempty"`
	Recent   []string   `cbor:"recent,omitempty"` // the keys of the last commits

	Shelves map[string]blocks.ID `cbor:"shelves,omitempty"` // the index of each, by kind

	revision uint64 // 0 if the KV has no head
}

// A Namespace is one process's handle. Any number may share a KV and its
// stores, and their methods may be called at once.
type Namespace struct {
	// Scratch lets the collector reclaim what jobs have left under jobs/ and
	// cache/. It is called after those are listed, and returns a test for the
	// keys that are still needed. If it is nil, all are. Set it before use.
	Scratch func(context.Context) (keep func(key string) bool, err error)
	// Leads reports whether this process may enrol stores. If it is nil, it may.
	Leads func() bool
	// Home is where the KV is.
	Home Home
	// Disk, if set, is a folder on the KV's disk, in which to keep a reserve for it.
	Disk object.Store
	// Crew, if set, reads and writes blocks for checkups, the scrub and repacking, in place of this process.
	Crew Crew

	kv     blocks.KV
	stores *blocks.Stores
	guards map[string]*guard // by store
	forest *tree.Forest
	now    func() time.Time
	settle time.Duration // for new advice to reach every writer
	turn   time.Duration // how long a repair may copy before it looks again

	writing chan struct{} // spares this process's commits from racing each other

	mu      sync.Mutex
	checked position // the head last known not to be behind the stores
	trusted time.Time
	made    head             // by this process's last commit
	written map[string]lease // by id, some leases as this process left them
	status  []StoreStatus    // kept fresh by Maintain, and nil without it
	held    map[string]int64 // by store, at its last listing

	survey   Survey                 // kept fresh by Maintain too
	resurvey bool                   // something has happened that may change it
	rotten   map[blocks.ID][]string // the stores whose replicas have proved corrupt

	committed chan struct{} // see Committed

	members     roster
	membersRead time.Time
}

// New returns a handle, without touching the KV or the stores. From then on the
// stores refuse any change unless they prove to be this namespace's.
func New(kv blocks.KV, stores *blocks.Stores) *Namespace {
	n := &Namespace{
		Home: anyHome{}, kv: kv, stores: stores, guards: map[string]*guard{}, forest: tree.NewForest(stores),
		now: time.Now, settle: blocks.PlacementAge, turn: time.Minute, writing: make(chan struct{}, 1), held: map[string]int64{}, written: map[string]lease{},
		rotten: map[blocks.ID][]string{},
	}
	stores.Guard(n.guard)
	stores.ReportTo(func(ctx context.Context, s blocks.Suspect) error { return n.Report(ctx, s) })
	return n
}

// Stores returns the stores that hold the namespace's files.
func (n *Namespace) Stores() *blocks.Stores { return n.stores }

// load reads a versioned value into v, which stays as it is if there is none.
func (n *Namespace) load(ctx context.Context, key string, v any) (revision uint64, err error) {
	data, revision, err := n.kv.Get(ctx, key)
	if err == nil && revision != 0 {
		err = decode(data, v)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the namespace: %w", err)
	}
	return revision, nil
}

func decode(data []byte, v any) error {
	var stamp struct {
		Version int `cbor:"version"`
	}
	if err := blocks.Unmarshal(data, &stamp); err != nil {
		return err
	}
	if stamp.Version != formatVersion {
		return fmt.Errorf("%w: format version %d", errVersion, stamp.Version)
	}
	return blocks.Unmarshal(data, v)
}

var errVersion = errors.New("written by a later release")

func (n *Namespace) head(ctx context.Context) (h head, err error) {
	h.revision, err = n.load(ctx, headKey, &h)
	if h.revision == 0 {
		h = head{Version: formatVersion, Cluster: uuid.NewString(), Root: tree.Entry{Path: "/", Modified: time.Unix(0, 0).UTC(), Folder: new(tree.Link)}}
	}
	return h, err
}

// readable returns the head for a reader, who must not be shown an empty
// namespace in place of a lost one.
func (n *Namespace) readable(ctx context.Context) (head, error) {
	h, err := n.head(ctx)
	if err == nil && h.revision == 0 {
		h, _, err = n.writable(ctx)
	}
	return h, err
}

// Snapshot returns the namespace as it is now. Unless it is pinned, what is
// removed afterwards stays readable for only an hour or so.
func (n *Namespace) Snapshot(ctx context.Context) (tree.Snapshot, error) {
	h, err := n.readable(ctx)
	return n.snapshot(h.Root), err
}

// Root returns the root of Snapshot, for a client that reads manifests itself.
func (n *Namespace) Root(ctx context.Context) (tree.Entry, error) {
	h, err := n.readable(ctx)
	return h.Root, err
}

func (n *Namespace) snapshot(root tree.Entry) tree.Snapshot {
	return tree.Snapshot{Forest: n.forest, Root: root}
}
