package stage

import (
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

// A flow is an operator's rows before any stage has been made for them. More steps can be added.
type flow struct {
	branches []*branch // one, but for a union or a table of several kinds of files

	single bool         // one task has all the rows
	hashed []logical.ID // if any, rows that agree in these are in one task
}

// A branch becomes a stage.
type branch struct {
	physical.Fragment
	stage  mr.Stage       // says what its tasks read
	files  []catalog.File // that it reads
	shared int64          // the bytes that it has broadcast to it
}

// alone returns the rows of a leaf that one task gives.
func alone(leaf *node) *flow {
	return &flow{branches: []*branch{{Fragment: physical.Fragment{Leaf: leaf}}}, single: true}
}

func nothing(columns []logical.Column) *flow {
	return alone(&node{Op: logical.Values, Columns: columns})
}

// then adds a step to every branch. A flow that is awaited stays so.
func (f *flow) then(s physical.Step) *flow {
	if f == nil {
		return nil
	}
	for _, b := range f.branches {
		b.Steps = append(b.Steps, s)
	}
	return f
}

// together reports whether rows that agree in some keys are in one task.
func (f *flow) together(keys []logical.ID) bool {
	return f.single || len(f.hashed) > 0 && !slices.ContainsFunc(f.hashed, func(id logical.ID) bool { return !slices.Contains(keys, id) })
}

// step returns an operator without the tree below it.
func step(n *node) physical.Step {
	own := *n
	own.Inputs = nil
	for _, input := range n.Inputs {
		own.Inputs = append(own.Inputs, &node{Columns: input.Columns})
	}
	return physical.Step{Node: &own}
}

// rename returns a step that gives some of its input's columns other IDs.
func rename(from, to []logical.Column) physical.Step {
	n := &node{Op: logical.Project, Columns: to}
	for _, c := range from {
		n.Exprs = append(n.Exprs, c.Expr())
	}
	return physical.Step{Node: n}
}
