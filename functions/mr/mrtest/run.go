package mrtest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/executor"
)

type runner struct {
	Job
	fn       *mr.Function
	setup    mr.Setup
	graph    *graph.Graph
	finished map[int]*dataset    // by stage, its last round
	scans    map[pieceID][]uint8 // for the stage being cut
	log      syncBuffer
	result   Result
}

// A dataset is what a stage emitted and counted.
type dataset struct {
	runs       []map[int][]byte // by task, then partition
	partitions int
	counters   map[string]int64
	scans      map[pieceID][]uint8
	elapsed    time.Duration
	rejects    []Reject
}

// pick returns some runs, in the order of partitions and then of tasks.
func (d *dataset) pick(partitions, makers mr.Range) (runs [][]byte) {
	for p := partitions.From; p < partitions.To; p++ {
		for _, made := range d.runs[makers.From:makers.To] {
			runs = append(runs, made[p])
		}
	}
	return runs
}

func (d *dataset) whole() [][]byte {
	return d.pick(mr.Range{To: d.partitions}, mr.Range{To: len(d.runs)})
}

// run runs the stages one at a time, in the plan's order. A plan may grow after each.
func (r *runner) run() (err error) {
	for i := 0; i < len(r.graph.Stages) && err == nil; i++ {
		if !r.graph.Loops(i) {
			err = r.runStage(i, 0, nil)
		} else if i == r.graph.Rounds.From {
			err = r.loop()
		}
		if err == nil && r.graph.Open {
			err = r.grow()
		}
	}
	return err
}

func (r *runner) loop() error {
	g := r.graph
	for round := 0; ; round++ {
		var total int64
		before := r.finished[g.Rounds.To-1]
		for i := g.Rounds.From; i < g.Rounds.To; i++ {
			if err := r.runStage(i, round, before); err != nil {
				return err
			}
			total += r.finished[i].counters[g.Loop.Counter]
		}
		if r.result.Rounds++; !g.Again(round, total) {
			return nil
		}
	}
}

func (r *runner) memory() int64 { return cmp.Or(r.Memory, 64<<20) }

func (r *runner) grow() error {
	g := r.graph
	p := &mr.Progress{Slots: cmp.Or(r.Slots, 2), Memory: r.memory(), Reducers: r.Reducers}
	for i, stage := range g.Stages {
		s := mr.StageProgress{Name: stage.Name, Config: stage.Config}
		if d := r.finished[i]; d != nil {
			s.Done, s.Tasks, s.Counters, s.Elapsed = true, len(d.runs), maps.Clone(d.counters), d.elapsed
			s.Sizes, s.TaskSizes = make([]int64, d.partitions), make([]int64, len(d.runs))
			for task, made := range d.runs {
				for partition, run := range made {
					s.Sizes[partition] += int64(len(run))
					s.TaskSizes[task] += int64(len(run))
				}
			}
		}
		p.Stages = append(p.Stages, s)
	}
	p.Read = func(name string) (batches [][]byte, err error) {
		if err := g.CheckRead(p, name); err != nil {
			return nil, err
		}
		for _, run := range r.finished[g.Index(name)].whole() {
			if batches, err = executor.AppendBatches(batches, slices.Clone(run)); err != nil {
				return nil, err
			}
		}
		return batches, nil
	}
	growth, err := g.Ask(g.Grow, p, inputs)
	if err == nil {
		r.graph, r.result.Notes = g.With(&growth), append(r.result.Notes, growth.Notes...)
		for _, name := range growth.Aside {
			r.setAside(g.Index(name), g.Aside(g.Index(name)))
		}
	}
	return err
}

// setAside takes back what a stage has counted and rejected.
func (r *runner) setAside(i int, already bool) {
	if already {
		return
	}
	for name, n := range r.finished[i].counters {
		r.result.Counters[name] -= n
	}
	for _, reject := range r.finished[i].rejects {
		at := slices.Index(r.result.Rejects, reject)
		r.result.Rejects = slices.Delete(r.result.Rejects, at, at+1)
	}
}

// function returns the function as the tasks of stage i get it.
func (r *runner) function(i int) *mr.Function {
	g := r.graph
	if i < g.Fixed {
		return r.fn
	}
	coded := slices.DeleteFunc(slices.Clone(g.Stages[i].From), func(name string) bool { return g.Stages[g.Index(name)].Sends })
	return graph.Extend(r.fn, g.Stages[g.Fixed:i+1], append(coded, g.Stages[i].Name), g.Format, g.Columns)
}

// runStage runs a round of stage i, given what the loop made in the round before.
func (r *runner) runStage(i, round int, before *dataset) error {
	g, stage, began := r.graph, &r.graph.Stages[i], time.Now()
	a := executor.Work{Setup: r.setup, Info: mr.Info{
		Job: "test", Stage: stage.Name, Round: round, Partitions: stage.Partitions, Totals: map[string]int64{},
		Env: append(os.Environ(), r.Env...), Memory: max(r.memory(), stage.Memory), MaxRejects: int64(r.MaxRejects),
	}}
	if g.Aside(i) {
		a.Info.MaxRejects = math.MaxInt64
	}
	from, side := g.Edges(i, round)
	read := map[string]*dataset{}
	for k, e := range slices.Concat(from, side) {
		if read[e.Name] = r.finished[e.Stage]; e.Back {
			read[e.Name] = before
		}
		if k < len(from) {
			a.FromStages = append(a.FromStages, e.Name)
		}
		addCounters(a.Info.Totals, read[e.Name].counters)
	}
	splits := make([]split, stage.Tasks)
	if r.scans = nil; stage.Read != nil {
		if scan := r.finished[g.Scan(i)]; scan != nil {
			r.scans = scan.scans
		}
		splits = r.splits(stage.Read)
	}
	out := &dataset{partitions: stage.Partitions, counters: map[string]int64{}, scans: map[pieceID][]uint8{}}
	fn, shared, rejected := r.function(i), new(executor.Broadcasts), len(r.result.Rejects)
	for k, s := range splits {
		a.Info.Index, a.Info.Tasks, a.Info.Attempt = k, len(splits), fmt.Sprintf("%s-%d-%d", stage.Name, round, k)
		h := &host{runner: r, fn: fn, split: s, shared: shared, runs: map[int][]byte{}, scans: out.scans, again: g.Aside(i) || round > 0}
		h.inputs, a.Runs = map[string][][]byte{}, map[string]int{}
		var share *mr.Share
		if len(stage.Shares) > 0 {
			share = &stage.Shares[k]
		}
		for name, d := range read {
			if slices.Contains(a.FromStages, name) {
				h.inputs[name] = d.pick(graph.Select(share, k, name, len(d.runs)))
			} else {
				h.inputs[name] = d.whole()
			}
			a.Runs[name] = len(h.inputs[name])
		}
		counters, err := h.run(a)
		if err != nil {
			return err
		}
		out.runs = append(out.runs, h.runs)
		addCounters(out.counters, counters)
		if g.Final(i) && (stage.Read == nil || stage.Read.Documents == nil) {
			r.result.Parts = append(r.result.Parts, string(h.output))
		}
	}
	r.finished[i], out.elapsed, out.rejects = out, time.Since(began), slices.Clone(r.result.Rejects[rejected:])
	if !g.Aside(i) {
		addCounters(r.result.Counters, out.counters)
	}
	return nil
}

func addCounters(to, from map[string]int64) {
	for name, n := range from {
		to[name] += n
	}
}
