package optimize

import (
	"slices"
	"time"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// simplifyAll simplifies a tree's expressions, and settles the time for all of them.
func simplifyAll(tree *node, now time.Time) *node {
	tree.Walk(func(n *node) {
		n.EachExpr(func(e *expr) *expr {
			return e.Rewrite(func(e *expr) *expr {
				if e.Is("now") {
					return logical.Constant(e.Type, column.Value{Int: now.UnixMicro()})
				}
				return simplifyCall(e)
			})
		})
	})
	return tree
}

func simplify(e *expr) *expr { return e.Rewrite(simplifyCall) }

var opposites = map[string]string{
	logical.Equal: logical.Unequal, logical.Unequal: logical.Equal, logical.Less: logical.AtLeast,
	logical.AtLeast: logical.Less, logical.More: logical.AtMost, logical.AtMost: logical.More,
}

// simplifyCall takes an expression whose arguments are simplified.
func simplifyCall(e *expr) *expr {
	switch {
	case e.Form != logical.Call:
		return e
	case e.Is(logical.And), e.Is(logical.Or):
		return connect(e.Name, e.Args)
	case !slices.ContainsFunc(e.Args, func(arg *expr) bool { return arg.Form != logical.Literal }) && !scalar.Volatile(e):
		// One that fails is left, since no row may ever reach it.
		if value, err := scalar.Eval(e); err == nil {
			return logical.Constant(e.Type, value)
		}
	case scalar.Strict(e.Name) && slices.ContainsFunc(e.Args, isNull):
		return null(e.Type)
	case e.Is(logical.Not) && e.Args[0].Is(logical.Not):
		return e.Args[0].Args[0]
	case e.Is(logical.Not) && e.Args[0].Form == logical.Call && opposites[e.Args[0].Name] != "":
		return logical.Test(opposites[e.Args[0].Name], e.Args[0].Args...)
	}
	return e
}

func isNull(e *expr) bool { return e.Form == logical.Literal && e.Value.Null }

func isTruth(e *expr, truth bool) bool {
	return e.Form == logical.Literal && *e.Value == column.BoolValue(truth)
}

// never reports whether a condition holds for no row.
func never(e *expr) bool { return isNull(e) || isTruth(e, false) }

// flatten returns the arguments of nested calls of AND, or of OR.
func flatten(name string, exprs ...*expr) (flat []*expr) {
	for _, e := range exprs {
		if e.Is(name) {
			flat = append(flat, flatten(name, e.Args...)...)
		} else {
			flat = append(flat, e)
		}
	}
	return flat
}

func conjuncts(exprs ...*expr) []*expr { return flatten(logical.And, exprs...) }

// connect returns the AND or OR of any number of arguments.
func connect(name string, args []*expr) *expr {
	neutral := name == logical.And
	args = slices.DeleteFunc(flatten(name, args...), func(e *expr) bool { return isTruth(e, neutral) })
	switch {
	case slices.ContainsFunc(args, func(e *expr) bool { return isTruth(e, !neutral) }):
		return logical.Truth(!neutral)
	case len(args) == 0:
		return logical.Truth(neutral)
	case len(args) == 1:
		return args[0]
	case name == logical.Or:
		return factor(args)
	}
	return logical.Test(name, args...)
}

// factor turns (a AND b) OR (a AND c) into a AND (b OR c), which shows joins their keys.
func factor(branches []*expr) *expr {
	common := conjuncts(branches[0])
	for _, branch := range branches[1:] {
		own := conjuncts(branch)
		common = slices.DeleteFunc(common, func(e *expr) bool {
			return !slices.ContainsFunc(own, e.Equal) || scalar.Volatile(e) || scalar.MayFail(e)
		})
	}
	if len(common) == 0 {
		return logical.Test(logical.Or, branches...)
	}
	for i, branch := range branches {
		branches[i] = connect(logical.And, slices.DeleteFunc(conjuncts(branch), func(e *expr) bool { return slices.ContainsFunc(common, e.Equal) }))
	}
	return connect(logical.And, append(common, connect(logical.Or, branches)))
}

// implied returns a condition on some columns alone that holds wherever e does.
func implied(e *expr, columns set) *expr {
	if columns.covers(e) && !scalar.Volatile(e) && !scalar.MayFail(e) {
		return e
	}
	if !e.Is(logical.And) && !e.Is(logical.Or) {
		return logical.Truth(true)
	}
	args := make([]*expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = implied(arg, columns)
	}
	return connect(e.Name, args)
}

// rejectsNulls reports whether some condition fails where all of some columns are NULL.
func rejectsNulls(conditions []*expr, columns []logical.Column) bool {
	nulls := map[logical.ID]*expr{}
	for _, c := range columns {
		nulls[c.ID] = null(c.Type)
	}
	var fails func(*expr) bool
	fails = func(e *expr) bool {
		if e.Is(logical.Or) {
			return !slices.ContainsFunc(e.Args, func(e *expr) bool { return !fails(e) })
		}
		return never(e) || e.Is(logical.And) && slices.ContainsFunc(e.Args, fails) || e.Is(logical.In) && isNull(e.Args[0])
	}
	return slices.ContainsFunc(conditions, func(e *expr) bool { return fails(simplify(substitute(e, nulls))) })
}
