package bind

import (
	"cmp"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
)

// A regrouping rewrites expressions of a Group's input in terms of its output.
type regrouping struct {
	b     *binder
	input map[logical.ID]bool
	with  map[int]*expr // by an expression's number, what takes its place
}

// whole rewrites an expression. A literal is a key only when it stands alone: the 1 in x + 1 is not.
func (r *regrouping) whole(e *expr, at int) *expr {
	if key := r.with[r.b.number(e)]; key != nil {
		return key
	}
	return r.part(e, at, false)
}

// part rewrites e, which is near a place. Unless its subqueries are owned, it changes copies of them.
func (r *regrouping) part(e *expr, at int, owned bool) *expr {
	at = cmp.Or(e.At, at)
	if r.b.spend(at, 1); e.Form == logical.Literal {
		return e
	}
	if key := r.with[r.b.number(e)]; key != nil {
		return key
	}
	if e.Form == logical.Ref && r.input[e.Column] {
		logical.Fail(at, "the column %q must be in GROUP BY, or within an aggregate such as any_value", e.Name)
	}
	args := each(e.Args, func(arg *expr) *expr { return r.part(arg, at, owned) })
	if e.Query == nil && slices.Equal(args, e.Args) {
		return e
	}
	e = new(*e)
	if e.Args = args; e.Query != nil && (owned || len(e.Query.Outer()) > 0) {
		if !owned {
			e.Query = r.b.clone(e.Query)
		}
		e.Query.Walk(func(n *node) {
			n.EachExpr(func(e *expr) *expr { return r.part(e, at, true) })
		})
	}
	return e
}
