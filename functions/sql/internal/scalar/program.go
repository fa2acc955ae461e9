package scalar

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A Program works out some expressions, and what they share only once. It is for one goroutine.
type Program struct {
	root    *scope
	results []*step
	out     []*vector
}

// Compile prepares expressions over some columns.
func Compile(exprs []*logical.Expr, input []logical.Column) (*Program, error) {
	p := &Program{root: newScope(input), out: make([]*vector, len(exprs))}
	for _, e := range exprs {
		result, err := p.root.step(e.Rewrite(fold), 0)
		if err != nil {
			return nil, err
		}
		p.results = append(p.results, result)
	}
	return p, nil
}

// Run returns a vector for each expression, valid until the next call. It
// touches only the columns that they name.
func (p *Program) Run(b *column.Batch) ([]*column.Vector, error) {
	p.root.batch = b
	if err := p.root.run(b.Len); err != nil {
		return nil, err
	}
	for i, result := range p.results {
		p.out[i] = result.out
	}
	return p.out, nil
}

// A step gives the values of one expression, from those of earlier steps.
type step struct {
	out *vector
	run func(n int) (*vector, error)
}

// A scope works out expressions for one set of rows: the root for a batch's,
// and any other for some of its parent's, which it numbers from zero.
type scope struct {
	*shared
	parent *scope
	steps  []*step
	known  map[int]*step // by shape
	rows   []int32       // of the parent
}

// shared is what the scopes of a program have in common.
type shared struct {
	input  []logical.Column
	batch  *column.Batch
	shapes map[string]int // a number for each way that an expression is written
	seen   map[*expr]int
}

func newScope(input []logical.Column) *scope {
	return &scope{shared: &shared{input: input, shapes: map[string]int{}, seen: map[*expr]int{}}, known: map[int]*step{}}
}

func (s *scope) run(n int) (err error) {
	for _, step := range s.steps {
		if step.out, err = step.run(n); err != nil {
			return err
		}
	}
	return nil
}

// shape returns the same number for expressions that give the same values.
func (s *shared) shape(e *expr) int {
	if id, ok := s.seen[e]; ok {
		return id
	}
	key := append(make([]byte, 0, 64), byte(e.Form), byte(e.Type.Kind), e.Type.Precision, e.Type.Scale)
	if e.Type.IsNested() {
		key = append(append(key, e.Type.String()...), 0)
	}
	switch {
	case e.Form == logical.Ref:
		key = binary.AppendVarint(key, int64(e.Column))
	case isLiteral(e):
		key = column.Pack(binary.AppendUvarint(key, math.Float64bits(e.Value.Float)), e.Type, *e.Value)
	case isVolatile(e.Name):
		key = binary.AppendUvarint(append(key, 0), uint64(len(s.shapes)))
	default:
		key = append(append(key, e.Name...), 0)
		for _, arg := range e.Args {
			key = binary.AppendUvarint(key, uint64(s.shape(arg)))
		}
	}
	id, ok := s.shapes[string(key)]
	if !ok {
		id = len(s.shapes)
		s.shapes[string(key)] = id
	}
	s.seen[e] = id
	return id
}

// step returns the step for an expression. An error in one without a place is put at that of its caller.
func (s *scope) step(e *expr, at int) (*step, error) {
	id := s.shape(e)
	if known := s.known[id]; known != nil {
		return known, nil
	}
	run, err := s.compile(e, id, cmp.Or(e.At, at))
	if err != nil {
		return nil, err
	}
	made := &step{run: run}
	s.known[id], s.steps = made, append(s.steps, made)
	return made, nil
}

type runner = func(n int) (*vector, error)

func (s *scope) compile(e *expr, id, at int) (runner, error) {
	switch {
	case isLiteral(e):
		c := &constant{literal: e}
		return func(n int) (*vector, error) { return c.repeat(n), nil }, nil
	case s.parent != nil && (e.Form == logical.Ref || s.parent.has(id)):
		return s.inherit(e, at)
	case e.Form == logical.Ref:
		i := logical.Position(s.input, e.Column)
		if i < 0 {
			return nil, placed(at, fmt.Errorf("column %s (%d) is not at hand here", e.Name, e.Column))
		}
		return func(int) (*vector, error) { return s.batch.Columns[i], nil }, nil
	case e.Form != logical.Call:
		return nil, placed(at, errors.New("a subquery is not supported here"))
	case e.Name == logical.And, e.Name == logical.Or:
		return s.connective(e, at)
	case e.Name == logical.Case:
		return s.cases(e, at)
	case e.Name == logical.Coalesce:
		return s.coalesce(e, at)
	case e.Name == logical.In && !allLiterals(e.Args[1:]):
		return s.connective(equalities(e), at)
	}
	return s.function(e, at)
}

func (s *scope) has(id int) bool { return s != nil && (s.known[id] != nil || s.parent.has(id)) }

// inherit takes this scope's rows of what the parent has worked out.
func (s *scope) inherit(e *expr, at int) (runner, error) {
	from, err := s.parent.step(e, at)
	var some vector
	return func(n int) (*vector, error) {
		if n == from.out.Len() {
			return from.out, nil
		}
		some.Gather(from.out, s.rows)
		return &some, nil
	}, err
}

// A branch works out an expression for only some rows of a scope.
type branch struct {
	scope  *scope
	result *step
}

func (s *scope) branch(e *expr, at int) (branch, error) {
	child := &scope{shared: s.shared, parent: s, known: map[int]*step{}}
	result, err := child.step(e, at)
	return branch{child, result}, err
}

// run returns a value for each of some rising positions.
func (b branch) run(rows []int32) (*vector, error) {
	b.scope.rows = rows
	err := b.scope.run(len(rows))
	return b.result.out, err
}

// A constant is a literal as a vector, which is made again only to grow.
type constant struct {
	literal *expr
	full    *vector
	view    vector
	size    int
}

func (c *constant) repeat(n int) *vector {
	if c.full == nil || n > c.size {
		c.size = max(n, min(2*c.size, column.BatchRows))
		c.full = column.Repeat(c.literal.Type, *c.literal.Value, c.size)
	}
	c.view.Slice(c.full, 0, n)
	return &c.view
}

// An invocation runs a kernel on steps and constants.
type invocation struct {
	frame     *frame
	steps     []*step     // nil for a constant
	constants []*constant // nil for a step
	args      []*vector
}

func (s *scope) function(e *expr, at int) (runner, error) {
	b, err := bodyOf(e)
	if err != nil {
		return nil, placed(at, err)
	}
	if e.Name == logical.In {
		e = logical.Test(e.Name, e.Args[0])
	}
	n := len(e.Args)
	call := &invocation{steps: make([]*step, n), constants: make([]*constant, n), args: make([]*vector, n)}
	if call.frame, err = newFrame(e, b, at); err != nil {
		return nil, err
	}
	var variables []*step
	for i, arg := range e.Args {
		if isLiteral(arg) {
			call.constants[i] = &constant{literal: arg}
		} else if call.steps[i], err = s.step(arg, at); err != nil {
			return nil, err
		} else {
			variables = append(variables, call.steps[i])
		}
	}
	if len(variables) != 1 || b.lenient || b.volatile {
		return func(n int) (*vector, error) { return call.run(nil, n) }, nil
	}
	memo := memo{call: call}
	return func(n int) (*vector, error) {
		if v := variables[0].out; v.Held == column.Codes {
			return memo.run(v)
		}
		return call.run(nil, n)
	}, nil
}

func bodyOf(call *expr) (body, error) {
	switch call.Name {
	case logical.Cast, logical.TryCast:
		return castBody(call.Args[0].Type, call.Type, call.Name == logical.TryCast)
	case logical.In:
		return among(call), nil
	}
	o, err := resolved(call)
	if err != nil {
		return body{}, err
	} else if o.prepare == nil {
		return body{}, fmt.Errorf("%s cannot be worked out here", call.Name)
	}
	return o.body, nil
}

// run works out n rows. A vector that is given stands in for the steps' own.
func (c *invocation) run(instead *vector, n int) (*vector, error) {
	for i, step := range c.steps {
		if step == nil {
			c.args[i] = c.constants[i].repeat(n)
		} else {
			c.args[i] = cmp.Or(instead, step.out)
		}
	}
	return c.frame.run(c.args, n)
}
