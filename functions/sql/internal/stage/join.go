package stage

import (
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

// A joiner plans one join.
//
// The side that is expected to be smaller runs first, and its keys sieve the
// other's scans. Once the right side's size is known, it is broadcast if it is
// small. Otherwise both sides are hashed, unless the left turns out small.
type joiner struct {
	*planner
	n      *node
	sieves [2][]sieve
	keys   [2][]logical.ID
}

const left, right = 0, 1

func (p *planner) join(n *node, sieves []sieve) *flow {
	j := &joiner{planner: p, n: n, sieves: [2][]sieve{sink(n, left, sieves), sink(n, right, sieves)}}
	for _, pair := range n.Pairs {
		j.keys[left], j.keys[right] = append(j.keys[left], pair.Left), append(j.keys[right], pair.Right)
	}
	if j.leftFirst() {
		l := j.held(left, j.partitionsFor(left))
		if j.sieveBy(left, l); l == nil {
			j.rows(right) // for the stages that need not wait
			return nil
		} else if l.rows == 0 {
			return nothing(n.Columns)
		}
	}
	r := j.held(right, j.partitionsFor(right))
	if dropsUnmatched := n.Kind == logical.Inner || n.Kind == logical.Semi; dropsUnmatched && r != nil && r.rows == 0 {
		return nothing(n.Columns)
	} else if dropsUnmatched {
		j.sieveBy(right, r)
	}
	if r == nil {
		j.rows(left)
		return nil
	}
	// Once the left is held for a shuffle, there is no gain in going back.
	if j.leftFirst() || !j.isHeld(left) {
		l := j.rows(left)
		if l == nil {
			return nil
		}
		if f := j.probe(l, r, step(n)); f != nil {
			return f
		}
	}
	return j.shuffle(r)
}

// leftFirst reports whether the left side's keys are worth waiting for. The
// optimiser has made the smaller side of an inner join its right.
func (j *joiner) leftFirst() bool {
	rows := j.n.Inputs[left].Estimate
	return j.n.Kind != logical.Inner && j.n.Kind != logical.Full && slices.ContainsFunc(j.n.Pairs, func(pair logical.Pair) bool {
		sieved := reach(j.n.Inputs[right], pair.Right)
		return !pair.NullsMatch && (rows < pair.Domain/2 && rows < sieved/4 || rows < sieved/32)
	})
}

func (j *joiner) isHeld(side int) bool { return j.stages[j.ownName(j.n.Inputs[side])] != nil }

func (j *joiner) held(side, partitions int) *edge {
	input := j.n.Inputs[side]
	return j.holdRows(input, j.keys[side], partitions, func() *flow {
		f := j.flow(input, j.sieves[side])
		if side == right && j.repeatsAreWaste() {
			keys := &node{Op: logical.Group, Inputs: []*node{input}, Columns: input.Columns}
			for _, c := range input.Columns {
				keys.Keys = append(keys.Keys, c.ID)
			}
			s := step(keys)
			s.Phase = group.Partial
			f.then(s)
		}
		return f
	})
}

// repeatsAreWaste reports whether the join only asks if a key is on its right, where most keys are expected several times.
func (j *joiner) repeatsAreWaste() bool {
	n := j.n
	return (n.Kind == logical.Semi || n.Kind == logical.Anti || n.Kind == logical.Mark) && len(n.Conditions) == 0 &&
		len(n.Pairs) == 1 && n.Inputs[right].Estimate > max(4*n.Pairs[0].Domain, 100_000)
}

func (j *joiner) rows(side int) *flow {
	if j.isHeld(side) {
		return j.readAnyhow(j.held(side, 0))
	}
	return j.flow(j.n.Inputs[side], j.sieves[side])
}

// partitionsFor does not hash a side that is expected to be broadcast.
func (j *joiner) partitionsFor(side int) int {
	if len(j.n.Pairs) == 0 || j.Join != Shuffle && expected(j.n.Inputs[side]) < float64(j.broadcastRoom(0)) {
		return 1
	}
	return j.partitions(expected(j.n.Inputs[left]) + expected(j.n.Inputs[right]))
}

// sieveBy has a side's rows, which may be awaited, sieve the other side.
func (j *joiner) sieveBy(side int, e *edge) {
	const bytesPerKey = 2
	if whole(j.n.Inputs[side]) && len(j.sieves[side]) == 0 || e != nil && e.rows*bytesPerKey > j.broadcastRoom(0) {
		return
	}
	for i, pair := range j.n.Pairs {
		s := sieve{Column: j.keys[1-side][i], Key: j.keys[side][i]}
		if e != nil {
			s.Edge = &e.Edge
		}
		if !pair.NullsMatch && (e == nil || float64(e.rows) < reach(j.n.Inputs[1-side], s.Column)) {
			j.sieves[1-side] = append(j.sieves[1-side], s)
		}
	}
}

// probe joins rows where they are, each task with the whole of an edge. It
// returns nil if it is better, or needed, to hash both.
func (j *joiner) probe(f *flow, e *edge, s physical.Step) *flow {
	s.Right = &e.Edge
	small := !slices.ContainsFunc(f.branches, func(b *branch) bool { return e.bytes > j.broadcastRoom(b.shared) })
	if len(j.n.Pairs) > 0 && (j.Join == Shuffle || !small && j.Join != Broadcast) || j.n.Kind == logical.Full && !f.single {
		return nil
	}
	if s.Shared = small && j.n.Kind != logical.Full; s.Shared {
		for _, b := range f.branches {
			b.shared += e.bytes
		}
	}
	return f.then(s)
}

// shuffle gives each task the same partitions of both sides.
func (j *joiner) shuffle(r *edge) *flow {
	n, partitions := j.n, r.partitions()
	if partitions == 1 && len(n.Pairs) > 0 {
		partitions = j.partitions(float64(r.bytes) + expected(n.Inputs[left]))
	}
	l := j.held(left, partitions)
	if l == nil {
		return nil
	}
	s, inputs := step(n), slices.Clone(n.Inputs)
	if n.Kind == logical.Inner && l.bytes < r.bytes {
		l, r, s = r, l, exchanged(s)
		slices.Reverse(inputs)
		if f := j.probe(j.readAnyhow(l), r, s); f != nil {
			return f
		}
	}
	// This must be the same at each call, so it does not depend on the fleet.
	if partitions = max(l.partitions(), r.partitions()); partitions == 1 && len(n.Pairs) > 0 {
		partitions = int(min((l.bytes+r.bytes)/(4*minShare)+1, maxPartitions/16))
	}
	if l, r = j.spread(inputs[left], l, partitions), j.spread(inputs[right], r, partitions); l == nil || r == nil {
		return nil
	}
	cut := "" // a hot key's left rows go to several tasks, unless one must know all matches of a right row
	if n.Kind != logical.Full && len(l.Stages) == 1 {
		cut = l.Stages[0]
	}
	shares := mr.Shares(j.share(l, r), cut, slices.Concat(l.makers, r.makers)...)
	f := read(l, shares, r)
	if n.Kind != logical.Full && !slices.ContainsFunc(shares, func(s mr.Share) bool { return s.Makers != nil }) {
		f.hashed = l.keys
	}
	s.Right = &r.Edge
	return f.then(s)
}

// exchanged returns an inner join with its sides exchanged.
func exchanged(s physical.Step) physical.Step {
	slices.Reverse(s.Inputs)
	s.Pairs = slices.Clone(s.Pairs)
	for i, pair := range s.Pairs {
		s.Pairs[i].Left, s.Pairs[i].Right = pair.Right, pair.Left
	}
	return s
}
