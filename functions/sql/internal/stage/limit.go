package stage

import (
	"math"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

// maxTop is the most rows that each task keeps for a limit after a sort. For more, all are sorted.
const maxTop = 1 << 20

// limit has each task keep the first rows, and one task choose among those.
func (p *planner) limit(n *node) *flow {
	input, wanted := n.Inputs[0], n.Offset+n.Count
	if n.Count < 0 || wanted < 0 {
		wanted = -1
	}
	first := step(n)
	first.Offset, first.Count = 0, wanted
	top := input.Op == logical.Sort && wanted >= 0 && wanted <= maxTop
	if top {
		first, input = sorting(input, wanted), input.Inputs[0]
	}
	name := p.name("first", n)
	var f *flow
	if p.stages[name] == nil {
		if f = p.flow(input, nil).then(first); f == nil || f.single {
			return f.then(step(n))
		}
		if !top && wanted >= 0 && worthTrying(f.branches[0], wanted) {
			if e := p.tryStart(n, f.branches[0]); e == nil || e.rows == wanted {
				return p.readAlone(e).then(step(n))
			}
			p.aside = append(p.aside, p.name("start", n))
		}
	}
	if f = p.readAlone(p.hold(name, n, physical.Exit{}, 1, func() *flow { return f })); top {
		f.then(first)
	}
	return f.then(step(n))
}

// startRows is how far into a table one task looks for a limit's rows, before all of it is read.
const startRows = 1 << 18

// worthTrying reports whether a branch reads more than a split or two, and its first rows come from the first that it reads.
func worthTrying(b *branch, wanted int64) bool {
	var size int64
	for _, f := range b.files {
		size += f.Size
	}
	return size > 2*minSplit && wanted < startRows/2 && !slices.ContainsFunc(b.Steps[:len(b.Steps)-1], func(s physical.Step) bool {
		return s.Op != logical.Filter && s.Op != logical.Project && s.Op != logical.Unnest && !s.Shared
	})
}

// tryStart runs a branch on only the start of its first file.
func (p *planner) tryStart(n *node, b *branch) *edge {
	return p.hold(p.name("start", n), n, physical.Exit{}, 1, func() *flow {
		b.Scan.Most, b.stage.Read.Files, b.stage.Read.WholeUpTo = startRows, b.stage.Read.Files[:1], math.MaxInt64
		return &flow{branches: []*branch{b}}
	})
}
