package namespace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// A Checkup asks for a check of the replicas, and perhaps for work on them.
type Checkup struct {
	Path      string   `json:"path,omitempty" doc:"What to look at; everything by default."`
	Verify    bool     `json:"verify,omitempty" doc:"Read every replica, rather than trust the stores' listings."`
	Repair    bool     `json:"repair,omitempty" doc:"Give each block the replicas that it should have."`
	Rebalance bool     `json:"rebalance,omitempty" doc:"Repair, and move replicas from fuller stores to emptier ones."`
	Drain     []string `json:"drain,omitempty" doc:"Repair, and move everything off these stores or hosts."`
	Undrain   []string `json:"undrain,omitempty" doc:"Repair, and use these stores or hosts again."`
	Rebuild   bool     `json:"rebuild,omitempty" doc:"First restore a lost or stale namespace from the stores."`
	TakeOver  bool     `json:"take_over,omitempty" doc:"Let a rebuild take the stores from another server or data folder."`
	Adopt     bool     `json:"adopt,omitempty" doc:"Let a repair use an empty folder or bucket in place of a store."`
}

// OnlyLooks reports whether the checkup changes nothing.
func (c Checkup) OnlyLooks() bool { return !c.repairs() && !c.Rebuild && !c.TakeOver && !c.Adopt }

func (c Checkup) repairs() bool { return c.Repair || c.Rebalance || len(c.Drain)+len(c.Undrain) > 0 }

// Health is the state of the replicas after a Checkup.
type Health struct {
	Healthy bool  `json:"healthy"`
	Rebuilt bool  `json:"rebuilt,omitempty"`
	Files   int64 `json:"files"`
	Bytes   int64 `json:"bytes"`
	Blocks  int   `json:"blocks" doc:"Of file data. The counts of damage include manifests."`

	Lost            int `json:"lost" doc:"Blocks with no good replica on a store that answers."`
	UnderReplicated int `json:"under_replicated" doc:"Other blocks with too few good replicas."`
	Corrupt         int `json:"corrupt" doc:"Replicas with the wrong bytes."`
	Misplaced       int `json:"misplaced" doc:"Blocks with enough replicas that a repair would move or trim."`

	Copied      int   `json:"copied" doc:"Replicas written."`
	CopiedBytes int64 `json:"copied_bytes"`
	Trimmed     int   `json:"trimmed" doc:"Surplus replicas removed."`

	Damaged      []Damage      `json:"damaged" doc:"Up to 1,000 of the files affected, lost ones first."`
	DamagedFiles int64         `json:"damaged_files"`
	Stores       []StoreStatus `json:"stores"`
	Failure      string        `json:"failure,omitempty" doc:"One reason why a repair is incomplete."`
}

// Damage is what is wrong with one file, or with a folder's manifest.
type Damage struct {
	Path     string `json:"path"`
	State    string `json:"state" enum:"lost,under-replicated,corrupt"`
	Replicas int    `json:"replicas" doc:"Good replicas of its worst block."`
	Wanted   int    `json:"wanted"`
}

// Tend does a checkup. It is safe beside jobs, uploads and collection. Damage
// that remains is told in the result, and is no error.
func (n *Namespace) Tend(ctx context.Context, c Checkup) (health Health, err error) {
	c.Path = tree.Clean(c.Path)
	if c.Rebuild {
		if health.Rebuilt, err = n.Rebuild(ctx, c.TakeOver); err != nil {
			return health, err
		}
	}
	if c.Adopt || c.Rebuild {
		if _, err := n.review(ctx, consent{empty: c.Adopt, elsewhere: c.TakeOver}); err != nil {
			return health, err
		}
	}
	if len(c.Drain)+len(c.Undrain) > 0 {
		if err := n.setDraining(ctx, c.Drain, c.Undrain); err != nil {
			return health, err
		}
	}
	if !c.repairs() {
		err = n.reconcile(ctx, c, nil, 0, &health)
		return health, err
	}
	for turn := n.turn; ; {
		copied := health.Copied
		err = n.exclusively(ctx, func(ctx context.Context, held func() error) error {
			// Writers that had not yet heard of a drain may leave work for another pass.
			for range 5 {
				before := health.Copied + health.Trimmed
				if err := n.reconcile(ctx, c, held, turn, &health); err != nil || len(c.Drain) == 0 || before == health.Copied+health.Trimmed {
					return err
				}
			}
			return nil
		})
		if !errors.Is(err, errTurnOver) {
			return health, err
		}
		if health.Copied == copied { // the workers are few, or slow
			turn = min(2*turn, longestTurn)
		}
		if err := sleep(ctx, 2*lockPoll); err != nil { // so that another repair gets in
			return health, err
		}
	}
}

// A long repair goes in turns. Each starts from a new census, so that what has
// become more urgent meanwhile goes first, and frees the surplus that it has made.
const longestTurn = time.Hour

// resolve returns the stores that have the given names, or are on such hosts.
func (n *Namespace) resolve(names []string) (stores []string, err error) {
	for _, name := range names {
		before := len(stores)
		for _, site := range n.stores.All() {
			if site.Name == name || site.Host == name {
				stores = append(stores, site.Name)
			}
		}
		if len(stores) == before {
			return nil, Refusal(fmt.Sprintf("no store or host is named %q; the stores are %s", name, strings.Join(blocks.Names(n.stores.All()), ", ")))
		}
	}
	return stores, nil
}

// A Refusal is a wrong request that concerns no path.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func (Refusal) Unwrap() error { return fs.ErrInvalid }

func (n *Namespace) setDraining(ctx context.Context, drain, undrain []string) error {
	drain, err := n.resolve(drain)
	if err != nil {
		return err
	}
	if undrain, err = n.resolve(undrain); err != nil {
		return err
	}
	wanted := 1
	if len(drain) > 0 {
		if wanted, err = n.mostReplicas(ctx); err != nil {
			return err
		}
	}
	var draining []string
	err = n.update(ctx, "", "", func(h *head, _ *tree.Editor) error {
		draining = slices.DeleteFunc(slices.Concat(h.Draining, drain), func(name string) bool { return slices.Contains(undrain, name) })
		slices.Sort(draining)
		draining = slices.Compact(draining)
		if left := len(n.stores.All()) - len(n.stores.Named(draining)); left == 0 {
			return Refusal("that would leave no store; first add one to DROVER_STORES")
		} else if left < wanted {
			return Refusal(fmt.Sprintf("some files have %d replicas, and the stores left could hold only %d; first add a store, or use `drover fs setrep`", wanted, left))
		}
		h.Draining = draining
		return nil
	})
	if err != nil {
		return err
	}
	err = n.stores.Announce(ctx, n.live(), blocks.Placement{Draining: draining, Bytes: n.stores.Placement(ctx).Bytes})
	if err != nil || len(drain) == 0 {
		return err
	}
	return sleep(ctx, n.settle)
}

// mostReplicas returns the most that any file outside the trash wants.
func (n *Namespace) mostReplicas(ctx context.Context) (int, error) {
	snapshot, err := n.Snapshot(ctx)
	if err != nil {
		return 0, err
	}
	most := 1
	m := tree.Marker{Manifest: func(blocks.ID) {}, File: func(f blocks.File) { most = max(most, f.Replicas) }}
	for e, err := range snapshot.List(ctx, snapshot.Root, "") {
		if err == nil && e.Path != Trash {
			err = m.Mark(ctx, snapshot, e.Path)
		}
		if err != nil {
			return 0, err
		}
	}
	return most, nil
}

const (
	lockKey  = "dfs.repairing"
	lockLife = 12 * time.Second
	lockPoll = 200 * time.Millisecond
)

// A deadline is a stored time: when a lock lapses, or a collection is due.
type deadline struct {
	Version int       `cbor:"version"`
	At      time.Time `cbor:"at"`
}

func (n *Namespace) setDeadline(ctx context.Context, key string, after time.Duration, revision uint64) (uint64, error) {
	return n.kv.Swap(ctx, key, blocks.Marshal(deadline{formatVersion, n.now().Add(after).UTC()}), revision)
}

// claim moves a deadline that has passed, and returns 0 if it has not.
func (n *Namespace) claim(ctx context.Context, key string, after time.Duration) (uint64, error) {
	var d deadline
	revision, err := n.load(ctx, key, &d)
	// One that is too far off was set by a wrong clock.
	if left := d.At.Sub(n.now()); err != nil || left > 0 && left < 2*after {
		return 0, err
	}
	if revision, err = n.setDeadline(ctx, key, after, revision); err != nil {
		revision = 0
	}
	if errors.Is(err, blocks.ErrConflict) {
		err = nil
	}
	return revision, err
}

// exclusively runs one repair at a time, since two might each remove the
// replicas that the other counts on. Calling held proves that the lock still is.
func (n *Namespace) exclusively(ctx context.Context, run func(ctx context.Context, held func() error) error) error {
	revision, err := n.claim(ctx, lockKey, lockLife)
	for err == nil && revision == 0 {
		if err = sleep(ctx, lockPoll); err == nil {
			revision, err = n.claim(ctx, lockKey, lockLife)
		}
	}
	if err != nil {
		return err
	}
	locked, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The lock is given up tidily even when the caller has gone.
	ctx = context.WithoutCancel(ctx)
	token := make(chan uint64, 1)
	token <- revision
	held := func() error {
		revision := <-token
		defer func() { token <- revision }()
		if locked.Err() != nil {
			return context.Cause(locked)
		}
		next, err := n.setDeadline(ctx, lockKey, lockLife, revision)
		if err != nil {
			cancel(fmt.Errorf("the repair lost its lock: %w", err))
			return context.Cause(locked)
		}
		revision = next
		return nil
	}
	go func() {
		for sleep(locked, lockLife/4) == nil && held() == nil {
		}
	}()
	err = run(locked, held)
	cancel(nil)
	revision = <-token
	token <- revision
	release, done := context.WithTimeout(ctx, time.Second)
	defer done()
	_ = n.kv.Delete(release, lockKey, revision) // or else it lapses
	return err
}
