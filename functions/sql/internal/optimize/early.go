package optimize

import (
	"maps"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// groupEarly aggregates one side of a join before it is joined, if the group
// above reads only that side and it shrinks much. That pays for a right side,
// which is held in memory, and for a left one that would be grouped by several texts of the right.
func (o *optimizer) groupEarly(n *node) *node {
	const fewRows, shrinks, manyTexts = 100_000, 4, 3
	if n.Op != logical.Group || n.Sets != nil || len(n.Keys) == 0 || len(n.Calls) == 0 {
		return n
	}
	j, computed := n.Inputs[0], map[logical.ID]*expr{}
	for ; j.Op == logical.Project; j = j.Inputs[0] {
		if len(computed) > 0 && len(definitions(j)) > 0 { // what is computed in steps could grow much
			return n
		}
		maps.Copy(computed, definitions(j))
	}
	if j.Op != logical.Join || j.Kind != logical.Inner && j.Kind != logical.Left || volatile(j) {
		return n
	}
	meaning := func(id logical.ID) *expr { return substitute(n.Inputs[0].Column(id).Expr(), computed) }
	var keys []*expr
	for _, id := range n.Keys {
		keys = append(keys, meaning(id))
	}
	texts, _ := partition(keys, func(e *expr) bool { return e.Type.Storage() == column.Texts && setOf(j.Inputs[1].Columns).covers(e) })
	for side, input := range j.Inputs {
		own, padded := setOf(input.Columns), side == 1 && j.Kind == logical.Left
		used := logical.Refs(slices.Concat(keys, j.Conditions)...)
		by, _ := partition(input.Columns, func(c logical.Column) bool { return slices.Contains(used, c.ID) })
		if side == 0 && len(texts) < manyTexts || len(by) == 0 || input.Estimate < fewRows || slices.ContainsFunc(keys, scalar.Volatile) ||
			shrinks*o.combinations(input, ids(by)) > input.Estimate ||
			slices.ContainsFunc(n.Calls, func(c logical.Aggregate) bool { return !worksEarly(c, meaning, own, padded) }) {
			continue
		}
		early := o.earlyGroup(n, input, by, meaning)
		inputs := slices.Clone(j.Inputs)
		inputs[side] = early
		joined, results := rejoin(j, inputs[0], inputs[1], j.Conditions...), early.Columns[len(by):]
		joined.Estimate = bounded(j.Estimate * early.Estimate / input.Estimate)
		return o.lateGroup(n, project(joined, slices.Concat(n.Columns[:len(keys)], results), slices.Concat(keys, refs(results))))
	}
	return n
}

// definitions returns what a Project makes.
func definitions(n *node) map[logical.ID]*expr {
	made := map[logical.ID]*expr{}
	for i, c := range n.Columns {
		if n.Makes(i) {
			made[c.ID] = n.Exprs[i]
		}
	}
	return made
}

// worksEarly reports whether a call can be made on one side, and its results then
// be combined. On a side that is padded with NULLs, it must ignore those rows.
func worksEarly(c logical.Aggregate, meaning func(logical.ID) *expr, own set, padded bool) bool {
	if c.Distinct || c.Filter != 0 || len(c.Order) > 0 || !slices.Contains([]string{"sum", "count", "min", "max"}, c.Name) {
		return false
	}
	if len(c.Args) == 0 {
		return !padded
	}
	arg := meaning(c.Args[0])
	return own.covers(arg) && (arg.Form == logical.Ref || !padded && !scalar.MayFail(arg) && !scalar.Volatile(arg))
}

func (o *optimizer) earlyGroup(n, input *node, by []logical.Column, meaning func(logical.ID) *expr) *node {
	calls := slices.Clone(n.Calls)
	for i := range calls {
		if len(calls[i].Args) > 0 {
			var arg logical.Column
			input, arg = o.columnFor(input, meaning(calls[i].Args[0]))
			calls[i].Args = []logical.ID{arg.ID}
		}
	}
	early := distinct(input, by)
	early.Calls, early.Columns = calls, append(early.Columns, o.fresh(n.Columns[len(n.Keys):])...)
	return o.estimate(early)
}

// lateGroup gives n's columns from its keys and the early results.
func (o *optimizer) lateGroup(n, input *node) *node {
	late := distinct(input, input.Columns[:len(n.Keys)])
	late.Estimate = min(n.Estimate, input.Estimate)
	exprs := refs(late.Columns)
	for i, call := range n.Calls {
		call.Args = []logical.ID{input.Columns[len(n.Keys)+i].ID}
		if call.Name == "count" {
			call.Name, call.Type = "sum", column.DecimalOf(column.MaxDigits, 0)
		}
		result := o.NewColumn(call.Name, call.Type)
		e := result.Expr()
		if t := n.Calls[i].Type; n.Calls[i].Name == "count" {
			e = &expr{Form: logical.Call, Name: logical.Cast, Type: t, Args: []*expr{e}}
			e = &expr{Form: logical.Call, Name: logical.Coalesce, Type: t, Args: []*expr{e, integer(0)}}
		}
		late.Calls, late.Columns, exprs = append(late.Calls, call), append(late.Columns, result), append(exprs, e)
	}
	return project(late, n.Columns, exprs)
}
