// Package mrtest runs a function's whole plan in memory, on the real executor,
// for tests.
package mrtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/executor"
)

// A File is one input file.
type File struct {
	Name  string
	Data  string
	Input int // which INPUT argument it belongs to

	Format mr.Format // as an earlier step would have declared it
}

// Text returns one file for each text, named 1.txt, 2.txt and so on.
func Text(texts ...string) []File {
	var files []File
	for i, text := range texts {
		files = append(files, File{Name: fmt.Sprintf("%d.txt", i+1), Data: text})
	}
	return files
}

// A Job is a function's input and settings. Only Inputs is needed.
type Job struct {
	Inputs  []File
	Options mr.Options // defaults are filled in

	SplitSize  int   // in bytes; by default each file is one split
	OneSplit   bool  // gives every file to one task, as happens to small files
	ChunkSize  int   // in bytes, rounded up to whole lines; 64 KiB by default
	Reducers   int   // 1 by default
	Memory     int64 // for each task; 64 MiB by default
	MaxRejects int

	Files map[string]string // shipped files, by name
	Env   []string          // K=V, added to this process's

	// Documents, if set, takes the place of a per-file stage's own grouping.
	// Each of its files needs only a Name, that of an input.
	Documents []mr.DocumentInfo

	Context context.Context

	// Execute, if set, runs each attempt in place of [executor.Run].
	Execute func(context.Context, executor.Attempt, executor.Host) (map[string]int64, error)
}

// A Result is what a job produced.
type Result struct {
	Parts     []string
	Format    mr.Format           // of the parts
	Documents map[string]Document // of a per-file function, by name
	Rejects   []Reject
	Counters  map[string]int64
	Rounds    int // of the plan's loop
	Log       string
}

// A Document is one output file of a per-file function.
type Document struct {
	Data string
	mr.Outcome
}

// A Reject is a bad record or, with Line 0, a bad file.
type Reject struct {
	File   string
	Line   int // from 1
	Record string
	Reason string
}

// Output returns the parts, joined.
func (r *Result) Output() string { return strings.Join(r.Parts, "") }

// Lines returns the lines of all parts, sorted.
func (r *Result) Lines() []string {
	var lines []string
	for line := range strings.Lines(r.Output()) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	slices.Sort(lines)
	return lines
}

// Run runs a job. With a task's error it also returns the log and the rejects so
// far.
func Run(fn *mr.Function, job Job) (*Result, error) {
	if job.Context == nil {
		job.Context = context.Background()
	}
	setup, err := job.setup(fn)
	if err != nil {
		return nil, err
	}
	plan, err := fn.Plan(setup)
	if err != nil {
		return nil, err
	}
	r := &runner{Job: job, fn: fn, setup: setup, plan: plan, finished: map[string]*dataset{}}
	r.result = Result{Documents: map[string]Document{}, Counters: map[string]int64{}}
	for _, stage := range plan.Stages {
		if err = r.repeat(stage); err != nil {
			break
		}
	}
	if r.result.Format = plan.Result(); r.result.Format == mr.Plain && r.result.Counters[mr.Headless] > 0 {
		r.result.Format = mr.Excerpt
	}
	delete(r.result.Counters, mr.Headless)
	r.result.Log = string(r.log.text)
	return &r.result, err
}

func (j Job) setup(fn *mr.Function) (mr.Setup, error) {
	s := mr.Setup{Options: mr.Options{}, Reducers: j.Reducers}
	maps.Copy(s.Options, j.Options)
	for name := range s.Options {
		if !slices.ContainsFunc(fn.Options, func(o mr.Option) bool { return o.Name == name }) {
			return s, fmt.Errorf("%s has no option %q", fn.Name, name)
		}
	}
	for _, o := range fn.Options {
		switch {
		case s.Options.Has(o.Name):
		case o.Required:
			return s, fmt.Errorf("%s needs --%s", fn.Name, o.Name)
		case o.Default != "" && o.Type == mr.List:
			s.Options[o.Name] = strings.Split(o.Default, ",")
		case o.Default != "":
			s.Options[o.Name] = []string{o.Default}
		}
	}
	if !builtIn(fn) {
		return s, nil
	}
	for _, f := range j.Inputs {
		for len(s.InputBytes) <= f.Input {
			s.InputBytes = append(s.InputBytes, 0)
		}
		s.InputBytes[f.Input] += int64(len(f.Data))
		if !slices.Contains(s.Formats, f.Format) {
			s.Formats = append(s.Formats, f.Format)
		}
	}
	for i, size := range s.InputBytes {
		s.InputBytes[i] = 1 << bits.Len64(uint64(max(size, 1)-1))
	}
	return s, nil
}

// builtIn reports whether a function's plan is made in a package beside the SDK.
// A job tells only those the sizes of its inputs.
func builtIn(fn *mr.Function) bool {
	sdk := reflect.TypeFor[mr.Function]().PkgPath()
	planner := runtime.FuncForPC(reflect.ValueOf(fn.Plan).Pointer()).Name()
	return strings.HasPrefix(planner, path.Dir(sdk)+"/") && !strings.HasPrefix(planner, sdk)
}

type runner struct {
	Job
	fn       *mr.Function
	setup    mr.Setup
	plan     *mr.Plan
	finished map[string]*dataset
	scans    map[pieceID][]uint8 // of a scan stage, until the next Read stage has run
	log      syncBuffer
	result   Result
}

// A dataset is what a stage emitted and counted.
type dataset struct {
	runs     []map[int][]byte // by task, then partition
	counters map[string]int64
}

// repeat runs a stage once or, if it is the plan's loop, for each round.
func (r *runner) repeat(stage mr.Stage) error {
	loop := r.plan.Loop
	if loop == nil || loop.Stage != stage.Name {
		return r.runStage(stage, 0)
	}
	stage.From = slices.Clone(stage.From)
	for round := range loop.MaxRounds {
		if err := r.runStage(stage, round); err != nil {
			return err
		}
		r.result.Rounds++
		if loop.Counter != "" && r.finished[stage.Name].counters[loop.Counter] <= loop.AtMost {
			break
		}
		stage.From[len(stage.From)-1] = stage.Name
	}
	return nil
}

func (r *runner) tasksOf(stage mr.Stage) int { return cmp.Or(stage.Tasks, r.Reducers, 1) }

func (r *runner) partitionsOf(name string) int {
	if name == r.plan.Stages[len(r.plan.Stages)-1].Name {
		return 0
	}
	for _, s := range r.plan.Stages {
		if slices.Contains(s.From, name) {
			return r.tasksOf(s)
		}
	}
	return 1
}

func (r *runner) runStage(stage mr.Stage, round int) error {
	a := executor.Attempt{Setup: r.setup, Runs: map[string]int{}, FromStages: stage.From, Info: mr.Info{
		Job: "test", Stage: stage.Name, Round: round, Partitions: r.partitionsOf(stage.Name), Totals: map[string]int64{},
		Env: append(os.Environ(), r.Env...), Memory: max(cmp.Or(r.Memory, 64<<20), stage.Memory),
		MaxRejects: int64(r.MaxRejects),
	}}
	for _, name := range slices.Concat(stage.From, stage.Side) {
		if r.finished[name] == nil {
			return fmt.Errorf("stage %q reads %q, which is not an earlier stage", stage.Name, name)
		}
		a.Runs[name] = len(r.finished[name].runs)
		addCounters(a.Info.Totals, r.finished[name].counters)
	}
	splits := make([]split, r.tasksOf(stage))
	if stage.Read != nil {
		splits = r.splits(stage.Read)
		r.scans = map[pieceID][]uint8{}
	}
	out := &dataset{counters: map[string]int64{}}
	shared := new(executor.Broadcasts)
	for i, s := range splits {
		a.Info.Index, a.Info.Tasks, a.Info.Attempt = i, len(splits), fmt.Sprintf("%s-%d-%d", stage.Name, round, i)
		h := &host{runner: r, stage: stage, index: i, split: s, shared: shared, runs: map[int][]byte{}}
		counters, err := h.run(a)
		if err != nil {
			return err
		}
		out.runs = append(out.runs, h.runs)
		addCounters(out.counters, counters)
		if a.Info.Partitions == 0 && (stage.Read == nil || stage.Read.Documents == nil) {
			r.result.Parts = append(r.result.Parts, string(h.output))
		}
	}
	r.finished[stage.Name] = out
	addCounters(r.result.Counters, out.counters)
	return nil
}

func addCounters(to, from map[string]int64) {
	for name, n := range from {
		to[name] += n
	}
}
