package stage

import (
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/table/column"
)

// sorting returns the step of a Sort that keeps so many rows, or all for -1.
func sorting(n *node, count int64) physical.Step {
	s := step(n)
	s.Count = count
	return s
}

// sort gives each task a range of the order, which a sample of the rows decides. One task takes a small input.
func (p *planner) sort(n *node, sieves []sieve) *flow {
	const samplesPerRange, small = 128, 8 * minShare
	input := n.Inputs[0]
	var f *flow
	if p.stages[p.ownName(input)] == nil {
		if f = p.flow(input, sink(n, 0, sieves)); f == nil || f.single {
			return f.then(sorting(n, -1))
		}
	}
	e := p.holdRows(input, nil, 1, func() *flow { return f })
	if e == nil || p.reducers < 2 && e.bytes < small {
		return p.readAlone(e).then(sorting(n, -1))
	}
	// Taking in fresh memory is a fifth of a large task's time, so tasks are planned as for less while that leaves them few.
	defer func(memory int64) { p.memory = memory }(p.memory)
	p.memory = min(p.memory, max(512<<20, e.bytes/16))
	ranges := p.partitions(float64(e.bytes))
	keys := &node{Columns: []logical.Column{{Type: column.Bytes.Type()}}, Estimate: float64(ranges * samplesPerRange)}
	exit := physical.Exit{Order: n.Order, Every: e.rows/int64(keys.Estimate) + 1}
	samples := p.hold(p.name("sample", n), keys, exit, 1, func() *flow { return p.readAnyhow(e) })
	if samples == nil {
		return nil
	}
	exit = physical.Exit{Order: n.Order, Samples: &samples.Edge}
	return p.readHashed(p.hold(p.name("ranges", n), input, exit, ranges, func() *flow { return p.readAnyhow(e) })).then(sorting(n, -1))
}
