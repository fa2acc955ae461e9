package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"example.com/drover/functions/table/format"
)

// twins is a set of folded names that stand for several columns. Those are
// matched exactly.
type twins map[string]bool

// add notes the twins among names that occur side by side.
func (t twins) add(names []string) {
	spelling := make(map[string]string, len(names))
	for _, name := range names {
		folded := format.Fold(name)
		if other, ok := spelling[folded]; ok && other != name {
			t[folded] = true
		}
		spelling[folded] = name
	}
}

// identity is equal for two names of one column.
func (t twins) identity(name string) string {
	if folded := format.Fold(name); !t[folded] {
		return folded
	}
	return "_" + name // as no folded name begins
}

// index maps the identity of each column of a query to its positions in it.
func (t twins) index(columns []string) map[string][]int {
	index := make(map[string][]int, len(columns))
	for i, name := range columns {
		id := t.identity(name)
		index[id] = append(index[id], i)
	}
	return index
}

// addTwins notes the twins of a query that lists the columns of many files. In
// one that has only what a user typed, two spellings mean one column.
func (q Query) addTwins(t twins) {
	if q.Optional > 0 {
		t.add(q.Columns)
	}
}

// required returns the columns that every file must have.
func (q Query) required() []string {
	if q.AllowMissing {
		return nil
	}
	return q.Columns[:len(q.Columns)-q.Optional]
}

// unknownColumn names the columns nearest to a missing one.
func unknownColumn(name string, known []string) error {
	const shown, longest = 5, 60
	if len(known) == 0 {
		return fmt.Errorf("no column %q", name)
	}
	distance := make(map[string]int, len(known))
	for _, k := range known {
		distance[k] = levenshtein.ComputeDistance(format.Fold(name), format.Fold(k[:min(len(k), longest)]))
	}
	known = slices.Clone(known)
	slices.SortStableFunc(known, func(a, b string) int { return cmp.Compare(distance[a], distance[b]) })
	known = known[:min(len(known), shown)]
	for i, k := range known {
		known[i] = fmt.Sprintf("%.*q", longest, k)
	}
	return fmt.Errorf("no column %q; the nearest are %s", name, strings.Join(known, ", "))
}

// A Union gathers the columns of many files, or of many rows of JSON Lines.
type Union struct {
	names []string
	seen  map[string]bool
	twins twins
}

// Add takes names that occur side by side, and reports whether it learnt anything.
func (u *Union) Add(names []string) (bool, error) {
	if u.seen == nil {
		u.seen, u.twins = map[string]bool{}, twins{}
	}
	before := len(u.names) + len(u.twins)
	u.twins.add(names)
	for _, name := range names {
		if !u.seen[name] {
			u.seen[name], u.names = true, append(u.names, name)
		}
	}
	if len(u.names) > MaxColumns {
		return false, errColumns
	}
	return len(u.names)+len(u.twins) > before, nil
}

// Except returns the columns other than those given, in the order and spelling
// in which they first came.
func (u *Union) Except(columns []string) []string {
	taken := u.twins.index(columns)
	var rest []string
	for _, name := range u.names {
		if id := u.twins.identity(name); taken[id] == nil {
			taken[id], rest = []int{}, append(rest, name)
		}
	}
	return rest
}
