// Package run runs a fragment of a query as a task.
package run

import (
	"errors"
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/join"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/order"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/window"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Result makes the sink to which the last stage's task pushes its rows.
type Result func(t *mr.Task, fields []column.Field) (flow.Sink, error)

// Fragment runs one task of a stage.
func Fragment(t *mr.Task, f *physical.Fragment, result Result) error {
	r := &runner{t, f}
	if err := r.loadShared(); err != nil {
		return err
	}
	sink, err := r.exit(result)
	if err == nil {
		sink, err = r.operators(sink)
	}
	if err == nil {
		err = r.source(sink)
	}
	switch {
	case errors.Is(err, format.ErrMisfit):
		t.Count(fmt.Sprint(physical.Misfit, f.Leaf.Table), 1)
		return nil
	case err == nil, errors.Is(err, flow.ErrEnough):
		return sink.Finish()
	}
	return err
}

type runner struct {
	task *mr.Task
	*physical.Fragment
}

// operators puts the fragment's steps before a sink.
func (r *runner) operators(sink flow.Sink) (_ flow.Sink, err error) {
	for i := len(r.Steps) - 1; i >= 0 && err == nil; i-- {
		sink, err = r.operator(i, sink)
	}
	return sink, err
}

func (r *runner) operator(i int, next flow.Sink) (flow.Sink, error) {
	s, input := &r.Steps[i], r.Columns(i)
	switch s.Op {
	case logical.Filter:
		return newFilter(s.Conditions, input, s.Columns, next)
	case logical.Project:
		return newProject(s.Exprs, input, next)
	case logical.Limit:
		return &limit{skip: s.Offset, left: s.Count, Sink: next}, nil
	case logical.Unnest:
		return newUnnest(s.Node, input, next)
	case logical.Recurse:
		return r.newRepeater(s, next)
	case logical.Sort:
		return order.New(r.task, input, s.Order, s.Count, next), nil
	case logical.Group:
		return group.New(r.task, s.Node, s.Phase, next), nil
	case logical.Window:
		return window.New(r.task, s.Node, next), nil
	}
	if !s.Shared {
		return join.New(r.task, s.Node, r.edge(s.Right), next)
	}
	table, err := r.table(i)
	if err != nil {
		return nil, err
	}
	return table.Probe(r.task, s.Node, next)
}

// edge returns the task's share of an edge, or all of one that is a side.
func (r *runner) edge(e *physical.Edge) flow.Source {
	return func(fn func(*column.Batch) error) error {
		decoder := column.NewDecoder(logical.Types(e.Columns))
		for _, stage := range e.Stages {
			batches := r.task.Batches(stage)
			for data, ok := batches.Next(); ok; data, ok = batches.Next() {
				if err := decoder.Decode(data).Each(fn); err != nil {
					return err
				}
			}
			if err := batches.Err(); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *runner) table(step int) (*join.Table, error) {
	return mr.Broadcast(r.task, fmt.Sprint("table ", step), func() (*join.Table, int64, error) {
		table, err := join.Build(r.Steps[step].Node, r.edge(r.Steps[step].Right))
		if err != nil {
			return nil, 0, err
		}
		return table, table.Bytes(), nil
	})
}

func (r *runner) sieve(i int) (*join.Filter, error) {
	return mr.Broadcast(r.task, fmt.Sprint("sieve ", i), func() (*join.Filter, int64, error) {
		s := r.Sieves[i]
		at := logical.Position(s.Edge.Columns, s.Key)
		filter, err := join.NewFilter(s.Edge.Columns[at].Type, func(fn func(*column.Batch) error) error {
			return r.edge(s.Edge)(func(b *column.Batch) error { return fn(&column.Batch{Len: b.Len, Columns: b.Columns[at : at+1]}) })
		})
		if err != nil {
			return nil, 0, err
		}
		return filter, filter.Bytes(), nil
	})
}

// loadShared loads what the worker's tasks share. Neighbouring tasks begin at
// opposite ends, so that they load at once instead of waiting for one another.
func (r *runner) loadShared() error {
	var loads []func() error
	for i, s := range r.Steps {
		if s.Shared {
			loads = append(loads, func() error { _, err := r.table(i); return err })
		}
	}
	for i := range r.Sieves {
		loads = append(loads, func() error { _, err := r.sieve(i); return err })
	}
	if r.task.Index%2 == 1 {
		slices.Reverse(loads)
	}
	for _, load := range loads {
		if err := load(); err != nil {
			return err
		}
	}
	return nil
}
