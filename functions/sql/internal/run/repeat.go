package run

import (
	"errors"
	"fmt"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/sql/internal/spill"
	"example.com/drover/functions/table/column"
)

// maxRounds is how often a repeater goes round before it takes the recursion to be endless.
const maxRounds = 100_000

// A repeater is a recursion in which each row gives at most one, whatever the others.
type repeater struct {
	flow.Sink
	memory     spill.Memory
	at         int
	round      flow.Sink // which ends in made
	made, last *column.Store
}

func (r *runner) newRepeater(s *physical.Step, next flow.Sink) (_ flow.Sink, err error) {
	types := logical.Types(s.Columns)
	p := &repeater{Sink: next, memory: spill.Memory{Task: r.task}, at: s.At, made: column.NewStore(types), last: column.NewStore(types)}
	p.round, err = (&runner{task: r.task, Fragment: s.Round}).operators(roundEnd{p})
	return p, err
}

func (p *repeater) Push(b *column.Batch) error {
	defer p.memory.Hold(0)
	for range maxRounds + 1 {
		p.made.Clear()
		if err := p.Sink.Push(b); err != nil {
			return err
		}
		if err := p.round.Push(b); err != nil || p.made.Len == 0 {
			return err
		}
		p.made, p.last, b = p.last, p.made, &p.made.Batch
	}
	return &logical.Error{At: p.at, Err: fmt.Errorf("this recursion does not end within %d rounds", maxRounds)}
}

type roundEnd struct{ *repeater }

func (e roundEnd) Push(b *column.Batch) error {
	if e.made.Append(b, nil); !e.memory.Hold(2 * e.made.Used()) {
		return &logical.Error{At: e.at, Err: errors.New("this recursion does not end before its values outgrow a task's memory")}
	}
	return e.memory.Task.Context().Err()
}
