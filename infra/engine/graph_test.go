package engine_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/infra/engine"
	"example.com/drover/infra/settings"
)

var (
	growths atomic.Int64 // that added stages
	broken  atomic.Bool  // fails tally's last stage
)

// tally counts lines in a plan that grows, with every kind of edge.
var tally = &mr.Function{Name: "tally", Options: []mr.Option{{Name: "fault"}}, Plan: func(s mr.Setup) (*mr.Plan, error) {
	deal := mr.Stage{Name: "deal", Read: &mr.Read{}, Sends: true, Partitions: 16, Run: func(t *mr.Task) error {
		return t.Lines(func(line []byte) error {
			t.Send(int(line[len(line)-1])%t.Partitions, line)
			return nil
		})
	}}
	title := mr.Stage{Name: "title", Sends: true, Partitions: 3, Run: func(t *mr.Task) error {
		t.Send(2, []byte("lines"))
		t.Send(0, append([]byte("word"), make([]byte, 100<<10)...)) // too large to travel in a report
		return nil
	}}
	grow := func(p *mr.Progress) (g mr.Growth, err error) {
		switch fault := s.Options.String("fault"); {
		case fault == "panic":
			panic("out of ideas")
		case fault == "error":
			return g, errors.New("no such column")
		case fault == "idle":
		case p.Stage("count") == nil && p.Stage("deal").Done:
			shares := mr.Shares(p.Stage("deal").Bytes()/6, "deal", p.Stage("deal"))
			g.Stages = []mr.Stage{{Name: "count", From: []string{"deal"}, Shares: shares, Partitions: 2, Config: bytes.Repeat([]byte("c"), 300<<10)}}
			if slices.ContainsFunc(shares, func(s mr.Share) bool { return s.Makers != nil }) {
				g.Notes = []string{"a hot partition was cut"}
			}
		case p.Stage("count") != nil && p.Stage("count").Done && p.Stage("title").Done:
			if fault == "late" && broken.Load() {
				return g, errors.New("broken")
			}
			var names [][]byte
			if names, err = p.Read("title"); err != nil {
				return g, err
			}
			g = mr.Growth{Last: true, Format: mr.TSV, Stages: []mr.Stage{{Name: "write", From: []string{"count"}, Side: []string{"title"}}}}
			for _, name := range names {
				g.Columns = append(g.Columns, string(bytes.TrimRight(name, "\x00")))
			}
		}
		growths.Add(int64(len(g.Stages)))
		return g, err
	}
	return &mr.Plan{Stages: []mr.Stage{deal, title}, Pure: true, Grow: grow, Grown: tallyStage}, nil
}}

func tallyStage(name string, config []byte) (mr.Stage, error) {
	if name == "write" {
		return mr.Stage{Run: func(t *mr.Task) error {
			for sides := t.Batches("title"); ; t.Count("titles", 1) {
				if _, ok := sides.Next(); !ok {
					break
				}
			}
			if broken.Load() {
				return mr.Fatal(errors.New("broken"))
			}
			return mr.EachGroup(mr.WriteSum)(t)
		}}, nil
	}
	if len(config) != 300<<10 {
		return mr.Stage{}, fmt.Errorf("a config of %d bytes", len(config))
	}
	return mr.Stage{Fold: mr.Sum, Run: func(t *mr.Task) error {
		lines := t.Batches("deal")
		for line, ok := lines.Next(); ok; line, ok = lines.Next() {
			t.EmitInt(line, 1)
		}
		return lines.Err()
	}}, nil
}

// chain grows one stage at a time, and reads no input.
var chain = &mr.Function{Name: "chain", Inputs: noInputs, Options: []mr.Option{{Name: "stages", Type: mr.Int}}, Plan: func(s mr.Setup) (*mr.Plan, error) {
	link := func(t *mr.Task) error { t.EmitInt([]byte(t.Stage), 1); return nil }
	return &mr.Plan{
		Stages: []mr.Stage{{Name: "0", Run: link}},
		Grown:  func(string, []byte) (mr.Stage, error) { return mr.Stage{Run: link}, nil },
		Grow: func(p *mr.Progress) (mr.Growth, error) {
			n := len(p.Stages)
			return mr.Growth{Stages: []mr.Stage{{Name: strconv.Itoa(n), From: []string{strconv.Itoa(n - 1)}}}, Last: n+1 >= s.Options.Int("stages")}, nil
		},
	}, nil
}}

// spin passes on a value that is too large to travel in a report, for six rounds.
var spin = &mr.Function{Name: "spin", Inputs: noInputs, Plan: func(mr.Setup) (*mr.Plan, error) {
	run := func(t *mr.Task) error {
		_, value, _ := t.Records().Next()
		switch {
		case t.Stage != "end":
			t.Emit(nil, append(slices.Clone(value), make([]byte, 100<<10)...))
		case broken.Load():
			return mr.Fatal(errors.New("broken"))
		default:
			t.EmitInt([]byte("KiB"), int64(len(value)>>10))
		}
		return nil
	}
	return &mr.Plan{Loop: &mr.Loop{Stage: "round", MaxRounds: 6}, Stages: []mr.Stage{
		{Name: "start", Run: run, Partitions: 1}, {Name: "round", From: []string{"start"}, Run: run}, {Name: "end", From: []string{"round"}, Run: run},
	}}, nil
}}

func noInputs(mr.Options, mr.Scope) ([]string, error) { return nil, nil }

func TestMain(m *testing.M) {
	engine.Functions = append(engine.Functions, tally, chain, spin)
	os.Exit(m.Run())
}

// A site is a data folder, with an input in which one line is common.
type site struct {
	testing.TB
	dir   string
	node  *engine.Node
	files []mrtest.File
	want  []string
}

func newSite(t testing.TB) *site {
	s := &site{TB: t, dir: t.TempDir()}
	t.Setenv("DROVER_DATA_DIR", filepath.Join(s.dir, "data"))
	loaded, err := settings.Load(settings.Flags())
	s.must(err)
	s.node, err = engine.Local(loaded, slog.New(slog.DiscardHandler))
	s.must(err)
	s.must(os.Mkdir(filepath.Join(s.dir, "in"), 0o700))
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "w%d\n%s", i, strings.Repeat("the\n", 20))
		s.want = append(s.want, fmt.Sprintf("w%d\t4", i))
	}
	s.want = append(s.want, "the\t16000", "word\tlines", "word\tlines")
	slices.Sort(s.want)
	s.files = mrtest.Text(slices.Repeat([]string{text.String()}, 4)...)
	for _, f := range s.files {
		s.must(os.WriteFile(filepath.Join(s.dir, "in", f.Name), []byte(f.Data), 0o600))
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// run begins a job in a coordinator of its own, and waits for its end.
func (s *site) run(begin func(*engine.Embedded) (api.Job, error)) api.Job {
	s.Helper()
	e := s.node.Embedded()
	job, err := begin(e)
	s.must(err)
	job, err = api.Wait(s.Context(), e, job.ID)
	s.must(errors.Join(err, e.Close(s.Context())))
	return job
}

func (s *site) submit(step api.Step) api.Job {
	s.Helper()
	if step.Function == tally.Name && step.Input == nil {
		step.Input, step.SplitSize = []string{filepath.Join(s.dir, "in")}, 17<<10
	}
	step.Output, step.Overwrite = cmp.Or(step.Output, filepath.Join(s.dir, "out")), true
	return s.run(func(e *engine.Embedded) (api.Job, error) { return e.Submit(s.Context(), api.Spec{Step: step}, "") })
}

func (s *site) lines() []string {
	var result mrtest.Result
	parts, _ := filepath.Glob(filepath.Join(s.dir, "out", "part-*"))
	for _, name := range parts {
		data, err := os.ReadFile(name)
		s.must(err)
		result.Parts = append(result.Parts, string(data))
	}
	return result.Lines()
}

func TestAGrowingPlanGivesWhatMrtestGives(t *testing.T) {
	s := newSite(t)
	result, err := mrtest.Run(tally, mrtest.Job{Inputs: s.files})
	if err != nil || !slices.Equal(result.Lines(), s.want) || result.Format != mr.TSV || len(result.Notes) != 1 {
		t.Errorf("mrtest: %+v, %v", result, err)
	}
	s.submit(api.Step{Function: "copy", Input: []string{filepath.Join(s.dir, "in")}, Output: "dfs:///in"})
	for run := range 2 { // the second has its sizes from the cache
		job := s.submit(api.Step{Function: tally.Name, Input: []string{"dfs:///in"}, SplitSize: 17 << 10})
		if job.State != api.Succeeded || !slices.Equal(s.lines(), s.want) || !slices.Equal(job.Notes, result.Notes) ||
			job.Counters["titles"] != 4 || job.Tasks.Cached > 0 != (run > 0) {
			t.Errorf("%+v\n%q", job, s.lines())
		}
	}
}

// runs lists the objects that a job's attempts have stored.
func (s *site) runs(job api.Job) []string {
	list, err := filepath.Glob(filepath.Join(s.dir, "data", "store", "jobs", job.ID, "work", "*"))
	s.must(err)
	return list
}

func TestOldRoundsAreFreedAndCanBeMadeAgain(t *testing.T) {
	s := newSite(t)
	broken.Store(true)
	failed := s.submit(api.Step{Function: spin.Name})
	broken.Store(false)
	kept := s.runs(failed)
	if len(kept) != 3 {
		t.Errorf("want the start and two rounds, not %q: %+v", kept, failed)
	}
	for _, name := range kept {
		s.must(os.Remove(name))
	}
	job := s.run(func(e *engine.Embedded) (api.Job, error) { return e.Resume(t.Context(), failed.ID) })
	if job.State != api.Succeeded || !slices.Equal(s.lines(), []string{"KiB\t700"}) {
		t.Errorf("%+v\n%q", job, s.lines())
	}
}

func TestAResumedJobKeepsItsGrowths(t *testing.T) {
	for _, fault := range []string{"in the last stage", "late"} { // or just before the plan reads a stage
		s := newSite(t)
		growths.Store(0)
		broken.Store(true)
		failed := s.submit(api.Step{Function: tally.Name, Options: map[string]any{"fault": fault}})
		if broken.Store(false); failed.State != api.Failed {
			t.Fatalf("%+v", failed)
		}
		stored := s.runs(failed)
		if len(stored) < 2 {
			t.Fatalf("want runs and a config, not %q", stored)
		}
		for _, name := range stored {
			if info, err := os.Stat(name); err == nil && info.Size() < 200<<10 { // all but the config
				s.must(os.Remove(name))
			}
		}
		job := s.run(func(e *engine.Embedded) (api.Job, error) { return e.Resume(t.Context(), failed.ID) })
		if job.State != api.Succeeded || !slices.Equal(s.lines(), s.want) || growths.Load() != 2 {
			t.Errorf("%s: %d growths: %+v", fault, growths.Load(), job)
		}
	}
}

func TestAPlanThatCannotGrowFailsItsJob(t *testing.T) {
	s := newSite(t)
	for fault, want := range map[string]string{"panic": "panic: out of ideas", "error": "no such column", "idle": "neither grown nor been closed"} {
		job := s.submit(api.Step{Function: tally.Name, Options: map[string]any{"fault": fault}})
		if job.State != api.Failed || !strings.Contains(job.Error, want) {
			t.Errorf("%s: %+v", fault, job)
		}
	}
}

func TestAStepNeedsNoInput(t *testing.T) {
	s := newSite(t)
	job := s.submit(api.Step{Function: chain.Name, Options: map[string]any{"stages": "15"}})
	if job.State != api.Succeeded || len(job.Stages) != 15 || !slices.Equal(s.lines(), []string{"14\t1"}) {
		t.Errorf("%+v\n%q", job, s.lines())
	}
}

// BenchmarkStage measures the wait for one small stage: its growth, planning and task.
func BenchmarkStage(b *testing.B) {
	const stages = 100
	s := newSite(b)
	var took float64
	for b.Loop() {
		job := s.submit(api.Step{Function: chain.Name, Options: map[string]any{"stages": strconv.Itoa(stages)}})
		took += job.Ended.Sub(job.Started).Seconds()
	}
	b.ReportMetric(1000*took/float64(b.N*stages), "ms/stage")
}
