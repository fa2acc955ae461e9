// Package mrtest runs a function's whole plan in memory, on the real executor,
// for tests.
package mrtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/graph"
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
	Slots      int   // that a growing plan is told of; 2 by default
	Memory     int64 // for each task; 64 MiB by default
	MaxRejects int

	Files map[string]string // shipped files, by name
	Env   []string          // K=V, added to this process's

	// Documents, if set, takes the place of a per-file stage's own grouping.
	// Each of its files needs only a Name, that of an input.
	Documents []mr.DocumentInfo
	// Earlier has what [mr.Document.Earlier] finds, as [Result.Documents] has it.
	Earlier map[string]Document

	Context context.Context

	// Execute, if set, runs each attempt in place of [executor.Run].
	Execute func(context.Context, executor.Work, executor.Host) (map[string]int64, error)
}

// A Result is what a job produced.
type Result struct {
	Parts     []string
	Format    mr.Format           // of the parts
	Documents map[string]Document // of a per-file function, with their companions, by name
	Rejects   []Reject
	Counters  map[string]int64
	Rounds    int      // of the plan's loop
	Notes     []string // of its growths
	Log       string
}

// A Document is one output file of a per-file function.
type Document struct {
	Data string
	driver.Outcome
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
	if err := graph.Check(plan, inputs); err != nil {
		return nil, err
	}
	r := &runner{Job: job, fn: fn, setup: setup, graph: graph.New(plan, plan.Grow != nil, cmp.Or(job.Reducers, 1)), finished: map[int]*dataset{}}
	r.result = Result{Documents: map[string]Document{}, Counters: map[string]int64{}}
	err = r.run()
	if r.result.Format = r.graph.Format; r.result.Format == mr.Plain && r.result.Counters[mr.Headless] > 0 {
		r.result.Format = mr.Excerpt
	}
	delete(r.result.Counters, mr.Headless)
	r.result.Log = string(r.log.text)
	return &r.result, err
}

// inputs is the number of INPUT arguments, as far as a plan is concerned: those without files are empty.
const inputs = math.MaxInt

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
	if fn.Table != nil {
		var err error
		if s.Shape, err = fn.Table.Shape(s.Options, mr.Shape{}); err != nil {
			return s, err
		}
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
