package bind

import (
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/sql/internal/window"
	"example.com/drover/functions/suggest"
)

func (b *binder) function(s *scope, e *syntax.Expr) *expr {
	e = plainAggregate(e)
	c := e.Call
	aggregate := group.Known(e.Name) && (b.composed || !group.Private(e.Name))
	special := slices.Contains(ownFunctions, e.Name)
	switch {
	case c.Over != nil && (aggregate || window.Known(e.Name)):
		return b.windowCall(s, e)
	case aggregate && c.IgnoreNulls:
		logical.Fail(e.At, "IGNORE NULLS needs OVER; in an aggregate, use FILTER")
	case aggregate:
		return b.aggregate(s, e)
	case window.Known(e.Name):
		logical.Fail(e.At, "%s is a window function, and needs OVER", e.Name)
	case !special && !scalar.Known(e.Name):
		unknownFunction(e)
	case c.Over != nil || c.Distinct || c.Filter != nil || c.Order != nil || c.IgnoreNulls:
		logical.Fail(e.At, "%s is not an aggregate or window function, so it takes no DISTINCT, ORDER BY, FILTER, IGNORE NULLS or OVER", e.Name)
	case e.Name == "unnest":
		return b.unnestCall(s, e, b.unnestArgument(s, e))
	case special:
		return b.groupingCall(s, e)
	}
	return b.call(e.At, e.Name, b.exprList(s, e.Args)...)
}

// ownFunctions are those that the binder itself gives a meaning.
var ownFunctions = []string{"unnest", "grouping", "grouping_id"}

func unknownFunction(e *syntax.Expr) {
	switch strings.TrimPrefix(strings.TrimPrefix(e.Name, "list_"), "array_") {
	case "transform", "apply", "filter", "reduce":
		logical.Fail(e.At, "%s takes a lambda, and those are not supported; use unnest and list()", e.Name)
	}
	known := slices.Concat(scalar.Names(), group.Names(), window.Names(), ownFunctions)
	logical.Fail(e.At, "no function %q%s", e.Name, suggest.Nearest(e.Name, known))
}

// plainAggregate rewrites count(*) and WITHIN GROUP as calls like any other.
func plainAggregate(e *syntax.Expr) *syntax.Expr {
	if !e.CountsRows() && !e.Call.Within {
		return e
	}
	e = new(*e)
	e.Call = new(*e.Call)
	switch c := e.Call; {
	case e.CountsRows() && c.Distinct:
		logical.Fail(e.At, "count(DISTINCT *) is not supported; name the columns, as in count(DISTINCT (a, b))")
	case e.CountsRows():
		e.Name, e.Args = "count", nil
	case e.Name == "mode", e.Name == "percentile_cont", e.Name == "percentile_disc", e.Name == "quantile_cont", e.Name == "quantile_disc":
		if len(c.Order) > 1 || c.Order[0].Expr.Form == syntax.Star {
			logical.Fail(e.At, "%s takes one key in WITHIN GROUP", e.Name)
		}
		args := []*syntax.Expr{c.Order[0].Expr}
		for _, fraction := range e.Args {
			if c.Order[0].Descending {
				fraction = fromTheTop(fraction, strings.HasSuffix(e.Name, "cont"))
			}
			args = append(args, fraction)
		}
		e.Name, e.Args, c.Order = strings.Replace(e.Name, "percentile", "quantile", 1), args, nil
	}
	return e
}

// fromTheTop returns the fractions that stand for some in descending order. A
// negative one counts rows from the top, which a continuous quantile does not need.
func fromTheTop(e *syntax.Expr, continuous bool) *syntax.Expr {
	operator := func(name string, args ...*syntax.Expr) *syntax.Expr {
		return &syntax.Expr{Form: syntax.Operator, At: e.At, Name: name, Args: args}
	}
	if e.Form == syntax.Operator && e.Name == syntax.ListValue {
		return operator(e.Name, each(e.Args, func(e *syntax.Expr) *syntax.Expr { return fromTheTop(e, continuous) })...)
	}
	if continuous || e.Form == syntax.Number && strings.Trim(e.Name, "0.") == "" {
		return operator("-", &syntax.Expr{Form: syntax.Number, At: e.At, Name: "1"}, e)
	}
	return operator("-", e)
}
