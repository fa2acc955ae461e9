package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/sql/internal/window"
	"example.com/drover/functions/suggest"
	"example.com/drover/functions/table/column"
)

// defineWindows reads WINDOW. Each may extend one before it.
func (k *block) defineWindows() {
	for _, w := range k.Windows {
		key := strings.ToLower(w.Name.Text)
		if k.namedWindows[key] != nil {
			logical.Fail(w.Name.At, "WINDOW defines %q twice", w.Name.Text)
		}
		k.namedWindows[key] = k.complete(w)
	}
}

// complete returns a window with what it takes from the one that it extends.
func (k *block) complete(w *syntax.Window) *syntax.Window {
	if w.Base.Text == "" {
		return w
	}
	base := k.namedWindows[strings.ToLower(w.Base.Text)]
	switch {
	case base == nil:
		known := each(k.Windows[:len(k.namedWindows)], func(w *syntax.Window) string { return w.Name.Text })
		logical.Fail(w.Base.At, "no window %q%s", w.Base.Text, suggest.Nearest(w.Base.Text, known))
	case w.Partition != nil && base.Partition != nil, w.Order != nil && base.Order != nil, w.Frame != nil && base.Frame != nil:
		logical.Fail(w.Base.At, "this window cannot replace the PARTITION BY, ORDER BY or frame of %q", w.Base.Text)
	}
	whole := &syntax.Window{Partition: w.Partition, Order: w.Order, Frame: cmp.Or(w.Frame, base.Frame)}
	if w.Partition == nil {
		whole.Partition = base.Partition
	}
	if w.Order == nil {
		whole.Order = base.Order
	}
	return whole
}

func (b *binder) windowCall(s *scope, e *syntax.Expr) *expr {
	s.use(e.At, windows, "the window function "+e.Name)
	s = s.in("a window function", s.allows&^(windows|unnests))
	w := s.block.complete(e.Call.Over)
	c := b.resolve(s, e, window.Resolve)
	c.partition, c.windowOrder = b.exprList(s, w.Partition), b.sortKeys(s, w.Order)
	c.Frame = logical.Frame{End: logical.Bound{Edge: logical.Current}}
	if w.Frame != nil {
		b.frame(s, c, w.Frame)
	}
	return b.register(&s.block.windows, c)
}

func (b *binder) frame(s *scope, c *call, f *syntax.Frame) {
	c.Frame = logical.Frame{Unit: f.Unit, Start: logical.Bound{Edge: f.Start.Edge}, End: logical.Bound{Edge: f.End.Edge}, Exclude: f.Exclude}
	c.start, c.end = b.bound(s, c, f.Start), b.bound(s, c, f.End)
	if f.Unit != logical.ByRange || c.start == nil && c.end == nil {
		return
	}
	// A bound may be of a wider type than the key, as when hours are added to a date.
	places := slices.DeleteFunc([]**expr{&c.windowOrder[0].value, &c.start, &c.end}, func(e **expr) bool { return *e == nil })
	for i, e := range b.unify(c.At, each(places, func(e **expr) *expr { return *e })...) {
		*places[i] = e
	}
}

// bound returns the value of [logical.Bound.Column], or nil if there is none.
func (b *binder) bound(s *scope, c *call, bound syntax.Bound) *expr {
	if bound.Offset == nil {
		return nil
	}
	at, offset := bound.Offset.At, b.expr(s, bound.Offset)
	if c.Frame.Unit != logical.ByRange {
		return b.distance(at, b.cast(at, offset, column.Int.Type()))
	}
	if len(c.windowOrder) != 1 {
		logical.Fail(at, "RANGE with a distance needs exactly one key in ORDER BY")
	}
	key := c.windowOrder[0]
	switch t := key.value.Type; {
	case offset.Type.Kind != column.Text:
	case t.IsNumber():
		offset = b.cast(at, offset, t)
	default:
		offset = b.cast(at, offset, column.Interval.Type())
	}
	if (bound.Edge == logical.Preceding) == key.descending {
		return b.call(at, "+", key.value, b.distance(at, offset))
	}
	return b.call(at, "-", key.value, b.distance(at, offset))
}

// distance refuses a constant offset that is NULL or negative.
func (b *binder) distance(at int, e *expr) *expr {
	if e = b.fold(at, e); e.Form == logical.Literal && (e.Value.Null || column.Compare(e.Type, *e.Value, column.Value{}) < 0) {
		logical.Fail(at, "the distance of a frame's bound cannot be NULL or negative")
	}
	return e
}

// windowKey is equal for calls with the same partitions and order.
func (b *binder) windowKey(c *call) string {
	partition := slices.Compact(slices.Sorted(slices.Values(each(c.partition, b.number))))
	return strings.Join(each(partition, strconv.Itoa), " ") + "/" + b.orderKey(c.windowOrder)
}

// windows adds a Window for each distinct partition and order.
func (b *binder) windows(input *node, all []*call) *node {
	if all == nil {
		return input
	}
	p := b.extension(input)
	var nodes []*node
	byKey := map[string]*node{}
	for _, c := range all {
		key := b.windowKey(c)
		if byKey[key] == nil {
			byKey[key] = &node{Op: logical.Window, Keys: unique(each(c.partition, p.id)), Order: p.sortKeys(c.windowOrder)}
			nodes = append(nodes, byKey[key])
		}
		n := byKey[key]
		n.Calls, n.Columns = append(n.Calls, c.lower(p)), append(n.Columns, c.result)
	}
	input = p.atLeast()
	for _, n := range nodes {
		input = b.over(input, *n, n.Columns...)
	}
	return input
}

func unique(all []logical.ID) []logical.ID {
	seen := map[logical.ID]bool{}
	return slices.DeleteFunc(all, func(id logical.ID) (again bool) {
		again, seen[id] = seen[id], true
		return again
	})
}
