package bind

import (
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
)

// A field is a column as a query may name it.
type field struct {
	table, name string
	value       *expr
	doubt       string // why it may not be used
	hidden      bool   // USING has merged it into another, so only its table's name reaches it
}

// A relation is a bound part of FROM.
type relation struct {
	node   *node
	fields []field
	byName map[string][]int // made at the first search
}

// matching keeps the things of a name, whatever its letter case. If some have
// exactly that name, it keeps only those.
func matching[T any](all []T, name string, nameOf func(T) string) []T {
	var exact, alike []T
	for _, v := range all {
		if other := nameOf(v); other == name {
			exact = append(exact, v)
		} else if strings.EqualFold(other, name) {
			alike = append(alike, v)
		}
	}
	if exact != nil {
		return exact
	}
	return alike
}

// find returns the position of a column, or -1. The table may be empty.
func (r *relation) find(table string, name syntax.Name) int {
	if r.byName == nil {
		r.byName = make(map[string][]int, len(r.fields))
		for i, f := range r.fields {
			key := strings.ToLower(f.name)
			r.byName[key] = append(r.byName[key], i)
		}
	}
	found := r.byName[strings.ToLower(name.Text)]
	if table == "" {
		found = slices.DeleteFunc(slices.Clone(found), func(i int) bool { return r.fields[i].hidden })
	} else {
		found = matching(found, table, func(i int) string { return r.fields[i].table })
	}
	switch found = matching(found, name.Text, func(i int) string { return r.fields[i].name }); len(found) {
	case 0:
		return -1
	case 1:
		return found[0]
	}
	a, b := r.fields[found[0]], r.fields[found[1]]
	switch {
	case a.name != b.name && a.table == b.table:
		logical.Fail(name.At, "the column %q is ambiguous: write %q or %q", name.Text, a.name, b.name)
	case a.table == b.table || a.table == "" || b.table == "":
		logical.Fail(name.At, "the column %q is ambiguous: give each table an alias of its own, and write that before it", name.Text)
	}
	logical.Fail(name.At, "the column %q is ambiguous: write %s.%s or %s.%s", name.Text, a.table, a.name, b.table, b.name)
	return -1
}

// visible returns the fields that a star stands for.
func (r *relation) visible() []field {
	return slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.hidden })
}

// A scope is what an expression may use. A nil scope has nothing.
type scope struct {
	outer *scope
	from  *relation
	block *block // nil unless this is a clause of a SELECT after its FROM

	clause string // for messages
	allows features
}

// features are what only some clauses may have.
type features uint8

const (
	aggregates features = 1 << iota
	windows
	unnests
	aliases
	aliasesFirst // as in DuckDB's HAVING, an alias wins over a column that is not a key
)

// in returns the scope for another clause.
func (s *scope) in(clause string, allows features) *scope {
	return &scope{s.outer, s.from, s.block, clause, allows}
}

// bare returns a scope with no columns of its own.
func bare(outer *scope, clause string) *scope {
	return &scope{outer: outer, from: &relation{}, clause: clause}
}

// use notes that an expression has some features, if they are allowed. What names it, for a message.
func (s *scope) use(at int, used features, what string) {
	if used&^s.allows != 0 {
		hint := ""
		switch lacking := used &^ s.allows; {
		case s.clause == "WHERE" && lacking == aggregates:
			hint = "; use HAVING"
		case (s.clause == "WHERE" || s.clause == "HAVING") && lacking&windows != 0:
			hint = "; use QUALIFY"
		}
		logical.Fail(at, "%s cannot be used in %s%s", what, s.clause, hint)
	}
	if s.block != nil {
		s.block.used |= used
	}
}

// table returns the fields of the nearest table of a name.
func (s *scope) table(name string) []field {
	for ; s != nil; s = s.outer {
		if found := matching(s.from.fields, name, func(f field) string { return f.table }); found != nil {
			return found
		}
	}
	return nil
}
