package stage

import (
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
)

// An edge is rows that stages have sent, and that others can read.
type edge struct {
	physical.Edge
	makers      []*mr.StageProgress
	keys        []logical.ID // by which they were hashed, or would be
	rows, bytes int64        // the latter as they are in memory
	sent        int64        // the bytes in the makers' sizes
}

func (e *edge) partitions() int { return len(e.makers[0].Sizes) }

func (e *edge) add(s *mr.StageProgress) {
	e.Stages, e.makers = append(e.Stages, s.Name), append(e.makers, s)
	e.sent += s.Bytes()
	e.rows, e.bytes = e.rows+s.Counters[physical.RowsSent], e.bytes+s.Counters[physical.BytesSent]
}

func branchName(name string, i int) string {
	if i == 0 {
		return name
	}
	return fmt.Sprintf("%s.%d", name, i+1)
}

// hold returns the rows of the stages of a name, or nil until they have ended.
// If there are none yet, it starts them, once produce has the rows. These have
// the columns, and about the number, of like.
func (p *planner) hold(name string, like *node, exit physical.Exit, partitions int, produce func() *flow) *edge {
	if p.stages[name] == nil {
		f := produce()
		if f == nil {
			return nil
		}
		for i, b := range f.branches {
			s := p.launch(branchName(name, i), b, exit, partitions)
			if p.stages[s.Name] = s; p.guess {
				p.pretend(s, like, len(f.branches), partitions)
			}
		}
	}
	e := &edge{Edge: physical.Edge{Columns: like.Columns}, keys: exit.Keys}
	for i := 0; p.stages[branchName(name, i)] != nil; i++ {
		s := p.stages[branchName(name, i)]
		if !s.Done {
			return nil
		}
		e.add(s)
	}
	return e
}

// holdRows is hold for an operator's own rows, hashed by some keys.
func (p *planner) holdRows(n *node, keys []logical.ID, partitions int, produce func() *flow) *edge {
	return p.hold(p.ownName(n), n, physical.Exit{Keys: keys}, partitions, produce)
}

func (p *planner) ownName(n *node) string {
	named := n
	for named.Op == logical.Project || named.Op == logical.Filter {
		named = named.Inputs[0]
	}
	return p.name(named.Op.String(), n)
}

// launch adds a branch's stage to the job. With no partitions it writes the result.
func (p *planner) launch(name string, b *branch, exit physical.Exit, partitions int) *mr.StageProgress {
	b.Exit = exit
	s := b.stage
	s.Name, s.Sends, s.Partitions, s.Config = name, partitions > 0, partitions, physical.Encode(&b.Fragment)
	edges := []*physical.Edge{exit.Samples}
	for _, sieve := range b.Sieves {
		edges = append(edges, sieve.Edge)
	}
	for _, step := range b.Steps {
		edges = append(edges, step.Right)
	}
	for _, e := range slices.DeleteFunc(edges, func(e *physical.Edge) bool { return e == nil }) {
		for _, stage := range e.Stages {
			if !slices.Contains(s.From, stage) && !slices.Contains(s.Side, stage) {
				s.Side = append(s.Side, stage)
			}
		}
	}
	if b.Scan != nil {
		p.added = append(p.added, Starts(name, b.Scan.Kind, b.Scan.Options, s.Read)...)
	}
	p.added = append(p.added, s)
	return &mr.StageProgress{Name: name, Config: s.Config}
}

func read(e *edge, shares []mr.Share, others ...*edge) *flow {
	b := &branch{Fragment: physical.Fragment{From: &e.Edge}, stage: mr.Stage{From: slices.Clone(e.Stages), Shares: shares}}
	for _, other := range others {
		b.stage.From = append(b.stage.From, other.Stages...)
	}
	return &flow{branches: []*branch{b}, single: len(shares) == 1}
}

// readAlone has one task read an edge, in the order of its stages and their tasks.
func (p *planner) readAlone(e *edge) *flow {
	if e == nil {
		return nil
	}
	return read(e, []mr.Share{{Partitions: mr.Range{To: e.partitions()}}})
}

// readHashed gives each task whole partitions.
func (p *planner) readHashed(e *edge) *flow {
	if e == nil {
		return nil
	}
	f := read(e, mr.Shares(p.share(e), "", e.makers...))
	f.hashed = e.keys
	return f
}

// readAnyhow divides an edge among tasks where it does not matter which gets a
// row. The rows of an edge of one partition keep their order.
func (p *planner) readAnyhow(e *edge) *flow {
	if e == nil || e.partitions() > 1 {
		return p.readHashed(e)
	}
	var shares []mr.Share
	target, held := p.share(e), int64(0)
	for _, s := range e.makers {
		for task, size := range s.TaskSizes {
			if len(shares) == 0 || held > 0 && size > 0 && held+size/2 > target {
				share := mr.Share{Partitions: mr.Range{To: 1}, Makers: map[string]mr.Range{}}
				for _, name := range e.Stages {
					share.Makers[name] = mr.Range{}
				}
				shares, held = append(shares, share), 0
			}
			makers := shares[len(shares)-1].Makers
			from := makers[s.Name].From
			if makers[s.Name].To == 0 {
				from = task
			}
			makers[s.Name], held = mr.Range{From: from, To: task + 1}, held+size
		}
	}
	if len(shares) <= 1 {
		return p.readAlone(e)
	}
	return read(e, shares)
}

// spread returns an operator's edge hashed into so many partitions, sending it again if need be.
func (p *planner) spread(n *node, e *edge, partitions int) *edge {
	if e.partitions() == partitions {
		return e
	}
	return p.hold(p.name("spread", n), n, physical.Exit{Keys: e.keys}, partitions, func() *flow { return p.readAnyhow(e) })
}
