package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/executor"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/reader"
	"example.com/drover/runtime/task"
)

// A host is the executor.Host of one attempt.
type host struct {
	*reader.Reader
	runner  *runner
	attempt *attempt
	secrets secrets
	folders []string
	sources map[string]*shuffle.Input

	work     executor.Work
	unopened error // why there is none

	run     *shuffle.Writer
	staging *output.Staging // if the task writes to a step's output
	part    bool            // has been created
	written int64           // to the part
	begun   bool            // the function has begun its parts itself, so they are not cached
	memo    memo            // of the part, if it may be cached

	claim claim

	mu  sync.Mutex
	err error
}

// prepare opens the attempt's input and output.
func (h *host) prepare() (work executor.Work, err error) {
	a, access := h.attempt, h.runner.access
	t, stage := a.task, a.task.Stage
	work = executor.Work{Setup: stage.Setup, Runs: map[string]int{}, Info: mr.Info{
		Job: t.ID.Job, Attempt: a.ID, Stage: stage.Name, Round: stage.Round, Index: t.ID.Index, Tasks: stage.Tasks,
		Partitions: stage.Partitions, MaxRejects: stage.MaxRejects, Totals: stage.Totals, Memory: a.budget, Slots: h.runner.slots,
		Timeout: stage.Timeout,
	}}
	h.sources = map[string]*shuffle.Input{}
	for i, d := range slices.Concat(t.From, t.Side) {
		s := shuffle.Selection{Stage: task.StageID{Job: t.ID.Job, Stage: d.Stage}, Merge: d.Merge, Partitions: mr.Range{To: d.Partitions}}
		s.Hold, s.Scratch, s.Progress = a.budget/32, h.runner.scratch.dir, a.progress
		if s.Runs, err = h.runner.runs(a, d); err != nil {
			return work, err
		}
		name := nameOf(t, d)
		if s.Makers = (mr.Range{To: d.Tasks}); i < len(t.From) {
			s.Partitions, s.Makers = shareOf(t, d)
			work.FromStages = append(work.FromStages, name)
		}
		h.sources[name] = shuffle.NewInput(a.ctx, access, s)
		work.Runs[name] = h.sources[name].Parts()
	}
	prefix := blob.WorkPrefix(t.ID.Job)
	if t.Cache {
		prefix = blob.CachePrefix
	}
	h.run = shuffle.NewWriter(a.writing(), access, prefix, stage.Inline)
	h.run.Avoid, h.run.Pack = slices.Concat(t.Avoid, a.stores), stage.Partitions > 0 && h.runner.apart
	h.run.Private = h.secrets.mask != nil // a result may hold one, and reports go into the journal
	if stage.Output != nil && stage.Partitions == 0 {
		if h.staging, err = output.NewStaging(a.writing(), access, *stage.Output); err != nil {
			return work, err
		}
	}
	if h.Reader, err = reader.Open(a.ctx, reader.Env{Access: access, Task: t, Progress: a.progress, Advance: a.advance, Staging: h.staging, Folder: h.folder}); err != nil {
		return work, err
	}
	h.Tallies, h.Pages, h.Stock = &h.runner.tallies, &h.runner.pages, &h.runner.stock
	h.Admit, work.Reserved = h.admitLine, h.buffers()
	work.Scratch = filepath.Join(h.runner.scratch.dir, a.ID)
	h.folders = append(h.folders, work.Scratch)
	return work, nil
}

// folder returns an empty folder that lasts as long as the attempt.
func (h *host) folder() (string, error) {
	dir, err := os.MkdirTemp(h.runner.scratch.dir, "")
	if err == nil {
		h.folders = append(h.folders, dir)
	}
	return dir, err
}

// fault notes a failure of a store or a disk, and returns the first.
func (h *host) fault(err error) error {
	h.attempt.progress()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = cmp.Or(h.err, err)
	return h.err
}

func (h *host) Broadcasts() *executor.Broadcasts { return &h.attempt.shelf.Broadcasts }

func (h *host) Log() io.Writer { return h.attempt }

func (h *host) OpenRun(stage string, i int) (io.ReadCloser, error) {
	s := h.sources[stage]
	if s == nil || i < 0 || i >= s.Parts() {
		return nil, fmt.Errorf("stage %q has no run %d for this task", stage, i)
	}
	// A side may be read for a broadcast, which the task that has the turn waits for.
	from := slices.ContainsFunc(h.attempt.task.From, func(d task.Dataset) bool { return nameOf(h.attempt.task, d) == stage })
	return runReader{s.Open(i), h, from}, nil
}

type runReader struct {
	io.ReadCloser
	host *host
	from bool
}

func (r runReader) Read(p []byte) (int, error) {
	r.host.attempt.progress()
	if r.from { // only a long record is read into a large buffer
		if err := r.host.makeRoom(len(p)); err != nil {
			return 0, r.host.fault(err)
		}
	}
	n, err := r.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.host.fault(err)
	}
	return n, err
}

func (h *host) WriteRun(partition int, p []byte) error { return h.fault(h.run.Write(partition, p)) }

func (h *host) WriteOutput(p []byte) (err error) {
	h.written += int64(len(p))
	switch {
	case len(p) == 0:
	case h.staging == nil:
		err = h.run.Write(0, p)
	case h.attempt.task.Stage.Output.PerFile:
		err = mr.Fatal(errors.New("a per-file stage may write only to its documents"))
	default:
		if err = h.createPart(); err == nil {
			_, err = h.staging.Write(p)
		}
		if t := h.attempt.task; t.Cache {
			h.memo.add(p, t.Stage.Inline)
		}
	}
	return h.fault(err)
}

func (h *host) BeginPart(part driver.Part) (err error) {
	if h.staging == nil {
		return nil
	}
	if h.part {
		err = h.staging.Keep()
	}
	if h.part, h.begun = false, true; err == nil {
		h.staging.Part = part
		err = h.createPart()
	}
	return h.fault(err)
}

func (h *host) createPart() error {
	if h.part {
		return nil
	}
	err := h.staging.CreatePart(h.attempt.Task.Index, h.attempt.task.Stage.Tasks)
	h.part = err == nil
	return err
}

// commit finishes the attempt's output, and returns the content of Report.Staged.
func (h *host) commit(report *task.Report) (staged []byte, err error) {
	if h.staging == nil {
		if report.Output, err = h.run.Commit(); h.attempt.task.Stage.Measured {
			report.Sizes = task.PackSizes(h.run.Sizes())
		}
		return nil, err
	}
	if h.attempt.task.Cache && !h.begun {
		report.Part = h.remember(report)
	}
	if out := h.attempt.task.Stage.Output; !out.PerFile && (h.part || !out.OmitEmpty) {
		report.Counters["output_bytes"] += h.written
		if err = h.createPart(); err == nil {
			err = h.staging.Keep()
		}
		if err != nil {
			return nil, err
		}
	}
	return h.staging.Finish()
}

// close frees what the attempt holds, and discards its output unless that is wanted.
func (h *host) close(wanted bool) {
	defer h.yieldRoom()
	if h.Reader != nil {
		h.Close()
	}
	h.closeInputs()
	if h.run != nil {
		h.attempt.stores = append(h.attempt.stores, h.run.Store())
		h.run.Abort()
	}
	if h.staging != nil {
		h.staging.Close(wanted)
	}
	for _, dir := range h.folders {
		_ = removeAll(dir) // the worker's end tries again, and reports
	}
}
