package optimize

import (
	"math"
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// facts are guesses about a column.
type facts struct {
	domain    float64 // how many values it has in its table, or where it is made
	distinct  float64 // how many are left after its table's filters
	rows      float64 // of that table
	low, high float64 // its range, if low < high
}

// The shares of rows that pass where nothing is known.
const (
	equalShare = 0.05
	otherShare = 0.25
)

// factsOf guesses about an expression over so many rows.
func (o *optimizer) factsOf(e *expr, rows float64) facts {
	if f, known := o.facts[e.Column]; e.Form == logical.Ref && known {
		return f
	}
	if e.Form == logical.Ref {
		return facts{domain: rows, distinct: rows, rows: rows}
	}
	f := facts{domain: 1, distinct: 1, rows: 1}
	for _, arg := range e.Args {
		of := o.factsOf(arg, rows)
		f.rows = max(f.rows, of.rows)
		f.domain, f.distinct = min(f.domain*of.domain, f.rows), min(f.distinct*of.distinct, f.rows)
	}
	return f
}

// number places a value on a line, or returns NaN.
func number(t column.Type, v column.Value) float64 {
	switch {
	case v.Null || t.Kind == column.Interval || t.Storage() == column.Texts:
		return math.NaN()
	case t.Storage() == column.Floats:
		return v.Float
	}
	return v.Digits().Float(int(t.Scale))
}

func tableFacts(c format.Column, rows float64) facts {
	f := facts{domain: rows, rows: rows}
	if c.Distinct > 0 {
		f.domain = min(rows, float64(c.Distinct))
	}
	if low, high := number(c.Type, c.Min), number(c.Type, c.Max); c.Bounded && low <= high && high-low < math.MaxFloat64 {
		if f.low, f.high = low, high; c.Type.Storage() != column.Floats {
			f.domain = min(f.domain, (high-low)*math.Pow10(int(c.Type.Scale))+1)
		}
	}
	f.distinct = f.domain
	return f
}

// estimate sets n's estimate from those of its inputs, and learns of its columns.
func (o *optimizer) estimate(n *node) *node {
	rows := 1.0
	if len(n.Inputs) > 0 {
		rows = n.Inputs[0].Estimate
	}
	switch n.Op {
	case logical.Scan:
		rows = max(float64(o.tables[n.Table].Rows), 1)
		for i, c := range n.Columns {
			o.facts[c.ID] = tableFacts(o.tables[n.Table].Columns[n.Fields[i]], rows)
		}
		rows *= o.passing(n.Conditions, rows)
		o.narrow(n, rows)
	case logical.Filter:
		rows *= o.passing(n.Conditions, rows)
	case logical.Values:
		rows = float64(len(n.Rows))
	case logical.Series:
		rows = (float64(n.Exprs[1].Value.Int) - float64(n.Exprs[0].Value.Int)) / float64(n.Exprs[2].Value.Int)
	case logical.Reuse:
		common := o.Common[n.Table]
		rows = common.Estimate
		for i, c := range n.Columns {
			o.facts[c.ID] = o.factsOf(common.Columns[n.Fields[i]].Expr(), rows)
		}
	case logical.Project:
		for i, e := range n.Exprs {
			o.facts[n.Columns[i].ID] = o.factsOf(e, rows)
		}
	case logical.Join:
		rows = o.joinRows(n)
	case logical.Group:
		rows = min(rows, o.combinations(n.Inputs[0], n.Keys)) * max(float64(len(n.Sets))/2, 1)
	case logical.Limit:
		if n.Count >= 0 {
			rows = min(rows, float64(n.Count))
		}
	case logical.Union:
		rows = o.unionRows(n)
	case logical.Unnest, logical.Recurse, logical.Previous:
		rows *= 10
	}
	n.Estimate = bounded(rows)
	return n
}

func bounded(rows float64) float64 {
	if rows > 1 {
		return min(rows, 1e30)
	}
	return 1
}

// narrow notes that a scan's filters leave fewer values.
func (o *optimizer) narrow(n *node, rows float64) {
	for _, c := range n.Columns {
		own, _ := partition(n.Conditions, set{c.ID: true}.covers)
		f := o.facts[c.ID]
		f.distinct = bounded(min(f.domain*o.passing(own, f.rows), rows))
		o.facts[c.ID] = f
	}
}

func (o *optimizer) unionRows(n *node) (rows float64) {
	for _, input := range n.Inputs {
		rows += input.Estimate
	}
	for i, c := range n.Columns {
		all := facts{rows: rows}
		for _, input := range n.Inputs {
			f := o.factsOf(input.Columns[i].Expr(), input.Estimate)
			all.domain, all.distinct = max(all.domain, f.domain, float64(len(n.Inputs))), max(all.distinct, f.distinct, float64(len(n.Inputs)))
		}
		o.facts[c.ID] = all
	}
	return rows
}

// combinations guesses how many values some columns have together. Those of one
// table, which its number of rows tells, have no more than it has rows.
func (o *optimizer) combinations(n *node, keys []logical.ID) float64 {
	var tables []facts
	for _, id := range keys {
		f := o.factsOf(n.Column(id).Expr(), n.Estimate)
		if i := slices.IndexFunc(tables, func(t facts) bool { return t.rows == f.rows }); i >= 0 {
			tables[i].distinct = min(tables[i].distinct*f.distinct, f.rows)
		} else {
			tables = append(tables, f)
		}
	}
	all := 1.0
	for _, t := range tables {
		all = bounded(all * t.distinct)
	}
	return all
}

func (o *optimizer) joinRows(n *node) float64 {
	left, right := n.Inputs[0].Estimate, n.Inputs[1].Estimate
	g := o.newGraph(n.Inputs, n.Conditions)
	pairs, _ := g.rows(g.leaves[0], g.leaves[1])
	switch n.Kind {
	case logical.Inner:
		return pairs
	case logical.Left:
		return max(pairs, left)
	case logical.Full:
		return max(pairs, left, right)
	case logical.Semi:
		return min(pairs, left*0.9)
	case logical.Anti:
		return max(left-pairs, left*otherShare)
	}
	return left
}
