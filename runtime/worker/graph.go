package worker

import (
	"cmp"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// nameOf returns the name by which a task's code knows a dataset.
func nameOf(t *task.Task, d task.Dataset) string { return cmp.Or(t.Stage.Aliases[d.Stage], d.Name) }

// shareOf returns what a task reads of a dataset in From.
func shareOf(t *task.Task, d task.Dataset) (partitions, makers mr.Range) {
	var share *mr.Share
	if t.Share != nil {
		share = new(t.Share.SDK())
	}
	return graph.Select(share, t.ID.Index, d.Name, d.Tasks)
}

// grown returns a function whose plan has the stage of an attempt, and those that it reads.
func (r *runner) grown(a *attempt, fn *mr.Function) (_ *mr.Function, err error) {
	t, growth := a.task, a.task.Stage.Growth
	if growth == nil {
		return fn, nil
	}
	own := mr.Stage{Name: t.Stage.Name, Sends: t.Stage.Sends}
	if !t.Split.IsZero() || t.Upstream != nil {
		own.Read = &mr.Read{Sample: t.Stage.Sample}
	}
	var stages []mr.Stage
	coded := []string{own.Name}
	for i, d := range slices.Concat(t.From, t.Side) {
		maker := mr.Stage{Name: d.Name, Sends: d.Sends}
		if config, ok := growth.Makers[d.Name]; ok {
			if maker.Config, err = r.config(a, config); err != nil {
				return nil, err
			}
			coded = append(coded, d.Name)
		}
		if stages = append(stages, maker); i < len(t.From) {
			own.From = append(own.From, d.Name)
		} else {
			own.Side = append(own.Side, d.Name)
		}
	}
	own.Config, err = r.config(a, growth.Config)
	return graph.Extend(fn, append(stages, own), coded, growth.Format, growth.Columns), err
}

func (r *runner) config(a *attempt, b task.Blob) ([]byte, error) {
	return r.configs.get(b, func() ([]byte, error) { return blob.Get(a.ctx, r.access, b) })
}

func (r *runner) runs(a *attempt, d task.Dataset) ([]task.Holding, error) {
	return r.datasets.get(d.Runs, func() (runs []task.Holding, err error) {
		err = blob.Decode(a.ctx, r.access, d.Runs, &runs)
		return runs, err
	})
}
