package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/child"
	"example.com/drover/runtime/executor"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/reader"
	"example.com/drover/runtime/ship"
	"example.com/drover/runtime/task"
)

// A runner holds what a worker's attempts share. Its methods may be called at once.
type runner struct {
	access   *files.Access
	lookup   func(name string) (mr.Function, bool)
	secrets  func(context.Context, []string) ([]string, error)
	scratch  *scratch
	depot    *ship.Depot
	tallies  reader.Tallies
	stock    reader.Stock
	pages    reader.Pages
	children *child.Pool
	datasets blobCache[[]task.Holding]
	configs  blobCache[[]byte]
	env      []string
	apart    bool // some store is on another host, so runs cross the network
	excess   excess
	slots    int
}

func newRunner(c Config) (*runner, error) {
	s, err := newScratch(c.Dir)
	if err != nil {
		return nil, err
	}
	return &runner{
		access: c.Access, lookup: c.Lookup, secrets: c.Secrets, scratch: s, slots: c.Slots,
		stock: reader.Stock{Limit: min(c.Memory/16, 256<<20)},
		depot: ship.NewDepot(c.Access, s.dir), children: child.NewPool(), env: inheritedEnv(os.Environ()),
		apart:  slices.ContainsFunc(c.Access.Stores.All(), func(site object.Site) bool { return !site.Folder && site.Host != c.Host }),
		excess: excess{turn: make(chan struct{}, 1), limit: c.Memory},
	}, nil
}

func (r *runner) close() error {
	r.children.Close()
	return r.scratch.close()
}

// run runs an attempt to its end.
func (r *runner) run(a *attempt) *task.Report {
	if a.task.Stage.Errands {
		return r.runErrand(a)
	}
	report, err := r.try(a)
	// A run cannot be sent twice, so after its store's failure the task starts
	// again: on another store, or on the same once it is back.
	stores := r.access.Stores
	for tries := 1; tries < 3 && errors.Is(err, shuffle.ErrStore) && (tries < len(stores.All()) || errors.Is(err, object.ErrUnavailable)); tries++ {
		if _, waited := a.outage.state(); waited > 0 {
			break // in vain
		}
		_, _ = fmt.Fprintf(a, "%v; starting again\n", err)
		if err = object.Persist(a.ctx, func() error { return stores.ProbeAny(a.ctx, stores.All()) }); err == nil {
			if a.open = func() *host { return r.open(a) }; a.memory == 0 {
				a.reenter()
			}
			report, err = r.try(a)
		}
	}
	// A command that reads storage itself may have reworded or swallowed the outage.
	if cause, _ := a.outage.state(); cause != "" && !errors.Is(err, object.ErrUnavailable) {
		err = object.Silent(errors.New(cause))
	}
	if err != nil {
		report = a.failure(err)
		if fn, _ := r.lookup(a.task.Stage.Function); fn.OwnErrors && a.task.Stage.Code.IsZero() && report.Outcome == task.Fatal {
			report.Words = clipped(a.log.masked(err.Error()))
		}
	}
	return report
}

// open prepares a try at an attempt, and waits for its first input. It needs no slot.
func (r *runner) open(a *attempt) *host {
	h := &host{runner: r, attempt: a}
	if h.secrets, h.unopened = r.fetchSecrets(a); h.unopened == nil {
		h.work, h.unopened = h.prepare()
	}
	if h.unopened == nil && a.task.Earlier == nil {
		h.prefetch()
	}
	return h
}

func (r *runner) try(a *attempt) (report *task.Report, err error) {
	h := a.open()
	defer func() { h.close(err == nil) }()
	if h.unopened != nil {
		return nil, h.unopened
	}
	began, work := time.Now(), h.work
	if work.Reserved += a.paid(); a.task.Ahead > 0 {
		work.Reserved += a.budget / overlapPart
	}
	if a.task.Merge != nil {
		return r.merge(a, h)
	}
	if h.Lines > 0 {
		return r.measure(a, h)
	}
	var counters map[string]int64
	reused := h.reuse(a.task.Earlier)
	if reused {
		counters = a.task.Earlier.Counters
	} else {
		counters, err = r.execute(a, work, h)
	}
	read, fault := h.Result()
	// The function may have reworded or swallowed a fault of the host's.
	if err = cmp.Or(context.Cause(a.ctx), h.fault(nil), fault, err); err != nil {
		return nil, err
	}
	report = &task.Report{Outcome: task.Succeeded, Counters: read.Counters, Rejected: read.Rejected, Transitions: read.Transitions, Span: read.Span, Reused: reused}
	for name, n := range counters {
		report.Counters[h.secrets.mask.String(name)] += n
	}
	light := h.light()
	if report.Busy = time.Since(began); light && a.task.Ahead > 0 {
		h.closeInputs()
		a.vacate()
	}
	staged, err := h.commit(report)
	if err != nil {
		return nil, err
	}
	var putting errgroup.Group
	put := func(b *task.Blob, prefix string, data []byte) {
		store := func() (err error) {
			*b, err = blob.Put(a.ctx, r.access, prefix, data, a.task.Stage.Inline)
			return err
		}
		if len(data) > a.task.Stage.Inline {
			putting.Go(store)
		} else {
			_ = store() // inline
		}
	}
	put(&report.Staged, blob.WorkPrefix(a.Task.Job), staged)
	put(&report.Manifest, blob.WorkPrefix(a.Task.Job), read.Manifest)
	put(&report.Rejects, blob.KeepPrefix(a.Task.Job), read.Rejects)
	if err = putting.Wait(); !light {
		report.Busy = time.Since(began)
	}
	return report, err
}

// measure finds where the next stage's files are to be cut.
func (r *runner) measure(a *attempt, h *host) (*task.Report, error) {
	marks, err := h.Measure(a.ctx, r.access, a.task.Stage.Text, a.progress)
	if err != nil {
		return nil, err
	}
	report := &task.Report{Outcome: task.Succeeded}
	report.Marks, err = blob.Put(a.ctx, r.access, blob.WorkPrefix(a.Task.Job), marks, a.task.Stage.Inline)
	return report, err
}

// execute runs the function: a built-in in this process, a user's in a child.
func (r *runner) execute(a *attempt, work executor.Work, h *host) (counters map[string]int64, err error) {
	stage := a.task.Stage
	fn, found := r.lookup(stage.Function)
	if stage.Code.IsZero() && !found {
		return nil, fmt.Errorf("this worker has no function %q: it may be of an older release", stage.Function)
	}
	if fn.Ships || !stage.Code.IsZero() || !stage.Files.IsZero() {
		if work.Info.Dir, err = h.folder(); err != nil {
			return nil, err
		}
	}
	work.Info.Env, work.Info.Hidden = slices.Concat(r.env, stage.Env, h.secrets.env), h.secrets.values
	if !stage.Files.IsZero() {
		release, err := r.depot.Deliver(a.ctx, stage.Files, work.Info.Dir, a.progress)
		defer release()
		if err != nil {
			return nil, err
		}
	}
	if stage.Code.IsZero() {
		grown, err := r.grown(a, &fn)
		if err != nil {
			return nil, err
		}
		return executor.Run(a.ctx, grown, work, h)
	}
	executable, release, err := r.depot.Executable(a.ctx, stage.Code, platform, a.progress)
	defer release()
	if err != nil {
		return nil, err
	}
	work.Scope = strconv.Itoa(a.Task.Stage)
	return r.children.Run(a.ctx, executable, work, h)
}
