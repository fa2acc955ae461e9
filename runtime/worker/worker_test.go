package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/ship"
	"example.com/drover/runtime/task"
)

func local(t testing.TB) *places.Place { return places.New(t, files.Local, 1) }

func nothing(*mr.Task) error { return nil }

func (r *rig) splits(name string, size int64) (splits []task.Blob) {
	listing, err := input.List(r.t.Context(), r.Access, input.Request{Job: "j", Inputs: []string{r.URL(name)}})
	r.Must(err)
	_, err = listing.Splits(r.t.Context(), r.Access, input.Cut{Job: "j", Size: size}, func(p input.Planned) error {
		splits = append(splits, task.Blob{Data: p.Split})
		return nil
	})
	r.Must(err)
	return splits
}

// wordcount runs the maps, and returns the one reduce task.
func (r *rig) wordcount(maps ...task.Task) (*task.Task, []task.Run) {
	fn, _ := r.lookup("wordcount")
	plan, err := fn.Plan(mr.Setup{})
	r.Must(err)
	var runs []task.Run
	var holdings []task.Holding
	for i, t := range maps {
		t.ID, t.Stage = task.ID{Job: "j", Stage: 3, Index: i}, &task.Stage{Function: "wordcount", Name: plan.Stages[0].Name, Partitions: 1}
		runs = append(runs, r.run(&t, task.Succeeded).Output)
		holdings = append(holdings, task.Holding{Run: runs[i], Task: i})
	}
	stored, err := blob.Put(r.t.Context(), r.Access, blob.WorkPrefix("j"), task.Encode(holdings), 0)
	r.Must(err)
	return &task.Task{
		ID: task.ID{Job: "j", Stage: 4}, From: []task.Dataset{{Stage: 3, Name: plan.Stages[0].Name, Tasks: len(maps), Runs: stored}},
		Stage: &task.Stage{Function: "wordcount", Name: plan.Stages[1].Name, Tasks: 1},
	}, runs
}

func TestTwoStepsFromInputToOutput(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.Write(map[string]string{"in/a": "a b\r\nb c\nc c"})
		r := newRig(t, p, nil)
		var first []task.Task
		for _, split := range r.splits("in", 5) {
			first = append(first, task.Task{Split: split})
		}
		reduce, _ := r.wordcount(first...)
		text := r.run(reduce, task.Succeeded).Output
		reduce, runs := r.wordcount(task.Task{Upstream: &task.Upstream{Run: text}, Cache: true})
		if !strings.HasPrefix(runs[0].Key, blob.CachePrefix) || !strings.HasPrefix(text.Key, blob.WorkPrefix("j")) {
			t.Errorf("the runs are at %s and %s", runs[0].Key, text.Key)
		}
		reduce.Stage.Output = &task.Output{Job: "j", Location: p.URL("out"), PartPrefix: "part-r-"}
		reservation, err := output.Reserve(t.Context(), p.Access, *reduce.Stage.Output, output.Fresh)
		p.Must(err)
		report := r.run(reduce, task.Succeeded)
		p.Must(reservation.Commit(t.Context(), []output.Result{{Staged: report.Staged}}, true))
		want := map[string]string{"part-r-00000": "1\t1\n2\t1\n3\t1\na\t1\nb\t1\nc\t1\n", "_SUCCESS": ""}
		if got := p.Read("out"); !maps.Equal(got, want) || report.Counters["output_bytes"] != 24 {
			t.Errorf("%q, %v", got, report.Counters)
		}
	})
}

func TestALostRunStarvesItsReader(t *testing.T) {
	r := newRig(t, local(t), nil)
	r.Write(map[string]string{"a": "a\nb\n"})
	splits := r.splits("a", 2)
	reduce, runs := r.wordcount(task.Task{Split: splits[0]}, task.Task{Split: splits[0]})
	r.Must(os.Remove(filepath.Join(r.StoreDir, "h0", runs[1].Key)))
	if report := r.run(reduce, task.Starved); report.Missing != (task.ID{Job: "j", Stage: 3, Index: 1}) || report.MissingKey != runs[1].Key {
		t.Errorf("%+v", report)
	}
}

func TestARunGoesAroundABrokenStore(t *testing.T) {
	r := newRig(t, places.New(t, files.Local, 2), nil)
	r.Write(map[string]string{"a": "a\n"})
	r.Must(errors.Join(os.MkdirAll(r.StoreDir, 0o700), os.WriteFile(filepath.Join(r.StoreDir, "h0"), nil, 0o600)))
	if _, runs := r.wordcount(task.Task{Split: r.splits("a", 2)[0]}); runs[0].Store != "h1" {
		t.Errorf("%+v", runs)
	}
}

func TestOutcomes(t *testing.T) {
	r := newRig(t, local(t), nil)
	r.Write(map[string]string{"a": "1\nx\n3\n", "b": "b"})
	changed := r.splits("b", 10)[0]
	r.Remove("b")
	for want, c := range map[string]struct {
		outcome task.Outcome
		split   task.Blob
		run     func(*mr.Task) error
	}{
		"one | two":        {task.Failed, task.Blob{}, func(*mr.Task) error { return errors.New("one\ntwo\n") }},
		"panic: oh":        {task.Failed, task.Blob{}, func(*mr.Task) error { panic("oh") }},
		"the disk is full": {task.Failed, task.Blob{}, func(*mr.Task) error { return syscall.ENOSPC }},
		"no progress for":  {task.Failed, task.Blob{}, until(nil)},
		"/a line 2: not a number": {task.Fatal, r.splits("a", 2)[1], func(t *mr.Task) error {
			return t.Lines(func([]byte) error { return mr.Bad("not a number") })
		}},
		"/b has changed or vanished": {task.Fatal, changed, func(t *mr.Task) error {
			_ = t.Lines(func([]byte) error { return nil })
			return nil
		}},
	} {
		next := r.task(want, c.run)
		if next.Split = c.split; want == "no progress for" {
			next.Stage.Timeout = time.Millisecond
		}
		if report := r.run(next, c.outcome); !strings.Contains(report.Error, want) {
			t.Errorf("got %q, want %q", report.Error, want)
		}
	}
}

func TestATaskIsAckedOnlyAfterItsReport(t *testing.T) {
	r := newRig(t, local(t), nil)
	d := r.send(r.task("a", nothing))
	r.awaitBeat(func(h task.Heartbeat) bool { return d.extended.Load() && len(h.Running) == 1 })
	if d.acked.Load() {
		t.Fatal("acked with no report stored")
	}
	if report := r.report(task.Succeeded); report.Attempt != receive(t, r.started) {
		t.Errorf("the report is of %+v", report.Attempt)
	}
	if r.awaitRunning(); !d.acked.Load() {
		t.Fatal("not acked")
	}
}

func TestAdmission(t *testing.T) {
	for name, grow := range map[string]func(*task.Task){
		"alone":  func(t *task.Task) { t.Alone = true },
		"memory": func(t *task.Task) { t.Stage.Memory = 1 << 40 },
	} {
		t.Run(name, func(t *testing.T) {
			r, gate := newRig(t, local(t), nil), make(chan struct{})
			r.send(r.task("a", until(gate)))
			receive(t, r.started)
			var budget int64
			large := r.task("b", func(t *mr.Task) error {
				budget = t.Memory
				return until(gate)(t)
			})
			grow(large)
			r.send(large)
			r.send(r.task("c", nothing))
			r.awaitRunning("a", "b")
			for _, job := range []string{"b", "c"} {
				r.awaitBeat(func(task.Heartbeat) bool { return true })
				if len(r.started) > 0 || len(r.tasks) != 1 {
					t.Fatalf("%s did not wait", job)
				}
				gate <- struct{}{}
				if a := receive(t, r.started); a.Task.Job != job || a.Alone != (job == "b" && large.Alone) {
					t.Fatalf("started %+v", a)
				}
			}
			for range 3 {
				r.report(task.Succeeded)
			}
			if want := map[string]int64{"alone": 32 << 20, "memory": 64 << 20}[name]; budget != want {
				t.Errorf("the budget was %d", budget)
			}
		})
	}
}

// brief returns a task that a worker is to take ahead of its slots.
func (r *rig) brief(name string, run func(*mr.Task) error) *task.Task {
	t := r.task(name, run)
	t.Ahead = 2
	return t
}

func TestTasksTakenAheadWaitUnannouncedAndRunOneToASlot(t *testing.T) {
	r, gate := newRig(t, local(t), func(c *Config) { c.Heartbeat, c.Slots = time.Hour, 1 }), make(chan struct{})
	r.send(r.brief("a", until(gate)))
	receive(t, r.started)
	var waiting []*delivery
	for _, name := range []string{"b", "c", "d"} {
		waiting = append(waiting, r.send(r.brief(name, until(gate))))
	}
	await(t, func() bool { return len(r.tasks) == 1 })
	await(t, func() bool {
		r.orders <- task.Order{Over: []task.StageID{{Job: "b"}}}
		return waiting[0].returned.Load()
	})
	r.orders <- task.Order{Beat: true}
	r.awaitRunning("a")
	for range 2 {
		if len(r.started) > 0 {
			t.Fatalf("%v has started without a slot", <-r.started)
		}
		gate <- struct{}{}
		if a := receive(t, r.started); a.Task.Job == "b" {
			t.Fatal("a task has run after its stage was over")
		}
		r.report(task.Succeeded)
	}
	close(gate)
	r.report(task.Succeeded)
}

func TestATaskTakenAheadGoesBackIfNoSlotComesFree(t *testing.T) {
	r := newRig(t, local(t), func(c *Config) { c.Slots, c.DrainTimeout = 1, time.Millisecond })
	for len(r.started) == 0 { // on a busy machine it may go back itself
		d := r.send(r.brief("a", until(nil)))
		await(t, func() bool { return d.returned.Load() || len(r.started) > 0 })
	}
	d := r.send(r.brief("b", nothing))
	if await(t, d.returned.Load); d.acked.Load() {
		t.Error("it was acked")
	}
	r.stop()
	r.report(task.Returned)
}

// A slowStore keeps each run from being stored until a gate opens.
type slowStore struct {
	object.Store
	gate, waits chan struct{}
}

func (s slowStore) Create(ctx context.Context, key string) (object.Writer, error) {
	s.waits <- struct{}{}
	<-s.gate
	return s.Store.Create(ctx, key)
}

func TestASmallOutputIsStoredFromOutsideTheSlot(t *testing.T) {
	p := local(t)
	store := slowStore{p.Stores.All()[0].Store, make(chan struct{}), make(chan struct{})}
	p.Stores.Guard(func(object.Site) object.Store { return store })
	r, gate := newRig(t, p, func(c *Config) { c.Heartbeat, c.Slots = time.Hour, 1 }), make(chan struct{})
	first := r.brief("a", func(t *mr.Task) error {
		t.Emit(make([]byte, 5000), nil)
		return nil
	})
	first.Stage.Partitions = 1
	r.send(first)
	receive(t, r.started)
	receive(t, store.waits)
	r.send(r.brief("b", until(gate)))
	receive(t, r.started)
	close(gate)
	r.report(task.Succeeded)
	close(store.gate)
	if report := r.report(task.Succeeded); report.Output.Size < 5000 || report.Busy == 0 || report.Busy >= report.Took {
		t.Errorf("%+v", report)
	}
}

func TestOrders(t *testing.T) {
	r := newRig(t, local(t), func(c *Config) { c.Heartbeat, c.Slots = time.Hour, 1 })
	receive(t, r.beats)
	r.send(r.task("a", until(nil)))
	a := receive(t, r.started)
	r.orders <- task.Order{Beat: true, Rest: time.Hour}
	r.awaitRunning("a")
	r.send(r.task("b", nothing))
	r.orders <- task.Order{Cancel: []string{"unknown", a.ID}}
	r.report(task.Returned)
	r.stop()
	if r.stopped(); len(r.tasks) != 1 {
		t.Error("a resting worker took a task")
	}
}

func TestDrain(t *testing.T) {
	for outcome, timeout := range map[task.Outcome]time.Duration{task.Succeeded: time.Hour, task.Returned: time.Millisecond} {
		r, gate := newRig(t, local(t), func(c *Config) { c.DrainTimeout, c.Slots = timeout, 1 }), make(chan struct{})
		d := r.send(r.task("a", until(gate)))
		r.send(r.task("b", nothing))
		receive(t, r.started)
		r.stop()
		r.awaitBeat(func(h task.Heartbeat) bool { return h.Draining })
		if outcome == task.Succeeded {
			close(gate)
		}
		r.report(outcome)
		r.stopped()
		if h := receive(t, r.beats); !h.Gone || len(h.Running) > 0 || !d.acked.Load() || len(r.tasks) != 1 {
			t.Errorf("%s: the last heartbeat is %+v", outcome, h)
		}
	}
}

func TestExitIdleAndDeadPredecessors(t *testing.T) {
	p := local(t)
	live := newRig(t, p, nil)
	live.run(live.task("a", nothing), task.Succeeded)
	dead := filepath.Join(live.config.Dir, scratchPrefix+"dead")
	p.Must(errors.Join(os.MkdirAll(dead+"/read/only", 0o700), os.Chmod(dead+"/read", 0o500)))
	c := live.config
	c.ExitIdle = time.Millisecond
	p.Must(Run(t.Context(), c))
	if left, _ := os.ReadDir(c.Dir); len(left) != 1 || left[0].Name() == filepath.Base(dead) {
		t.Errorf("the scratch folder holds %v", left)
	}
	live.run(live.task("b", nothing), task.Succeeded)
}

func TestWhatUsersCodeIsGiven(t *testing.T) {
	for _, name := range []string{"DROVER_TOKEN", "DROVER_STORES", "AWS_SECRET_ACCESS_KEY", "NATS_PASSWORD", "MINIO_ROOT_PASSWORD", "OTHER"} {
		t.Setenv(name, "secret")
	}
	r := newRig(t, local(t), nil)
	r.Write(map[string]string{"side": "shipped"})
	var info mr.Info
	next := r.task("a", func(t *mr.Task) error {
		info = t.Info
		data, err := os.ReadFile(filepath.Join(t.Dir, "side"))
		_, _ = t.Log().Write(data)
		for range 1000 {
			_, _ = io.WriteString(t.Log(), strings.Repeat("x", 1000))
		}
		_, _ = fmt.Fprint(t.Log(), "end")
		return err
	})
	var err error
	next.Stage.Files, _, err = ship.Pin(t.Context(), r.Access, ship.Cargo{Job: "a", Files: []string{r.URL("side")}})
	r.Must(err)
	next.Stage.Env = []string{"K=V"}
	log, err := blob.Get(t.Context(), r.Access, r.run(next, task.Succeeded).Log)
	r.Must(err)
	if text := string(log); !strings.HasPrefix(text, "shippedx") || !strings.HasSuffix(text, "xend") || !strings.Contains(text, "[737866 bytes left out]") || len(text) > 3*logEdgeBytes {
		t.Errorf("a log of %d bytes", len(text))
	}
	if env := info.Env; strings.Contains(fmt.Sprint(env), "=secret") || !slices.Contains(env, "K=V") || !slices.Contains(env, "PATH="+os.Getenv("PATH")) {
		t.Errorf("the environment is %v", env)
	}
	if _, err := os.Stat(info.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the task's folder: %v", err)
	}
}

func BenchmarkEmptyTask(b *testing.B) {
	r := newRig(b, local(b), nil)
	next := r.task("a", nothing)
	for b.Loop() {
		r.send(next)
		<-r.reports
	}
}
