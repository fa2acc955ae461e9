package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/drover/functions/suggest"
	"golang.org/x/text/unicode/norm"
)

// Fold returns what is compared of a column's name: "Unit  Price", "unit_price"
// and "UNIT-PRICE" are one.
func Fold(name string) string {
	words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(name)), func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsSpace(r)
	})
	return strings.Join(words, " ")
}

// Find returns the position of a name among others, or -1. Unless it is spelt
// exactly so, it must be the only one that [Fold] makes equal.
func Find(names []string, name string) int {
	found := slices.Index(names, name)
	if found >= 0 {
		return found
	}
	folded := Fold(name)
	for i, other := range names {
		if Fold(other) == folded {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

// Find returns the position of field i among a file's columns, or -1.
func (r *Request) Find(names []string, i int) int { return FindAmong(names, r.Fields[i].Name, r.Names) }

// FindAmong is [Find] for one of a set of names. A column that is spelt as
// another of the set is that other's.
func FindAmong(names []string, name string, set []string) int {
	found := Find(names, name)
	if found >= 0 && names[found] != name && slices.Contains(set, names[found]) {
		return -1
	}
	return found
}

// Align matches the names in several lists, such as files' headers. It returns
// the distinct ones, in the order and spelling in which they first come, and for
// each list the positions of its names among those. Names that [Fold] makes
// equal are one, unless some list has two such.
func Align(lists ...[]string) (names []string, positions [][]int) {
	folded, twins := map[string]string{}, map[string]bool{}
	for _, list := range lists {
		spelling := make(map[string]string, len(list))
		for _, name := range list {
			f, ok := folded[name]
			if !ok {
				f = Fold(name)
				folded[name] = f
			}
			if other, ok := spelling[f]; ok && other != name {
				twins[f] = true
			}
			spelling[f] = name
		}
	}
	index := map[string]int{}
	positions = make([][]int, len(lists))
	for i, list := range lists {
		for _, name := range list {
			identity := folded[name]
			if twins[identity] {
				identity = "_" + name // as no folded name begins
			}
			at, ok := index[identity]
			if !ok {
				at, index[identity], names = len(names), len(names), append(names, name)
			}
			positions[i] = append(positions[i], at)
		}
	}
	return names, positions
}

// Distinct renames each repeated name by adding _2, _3 and so on.
func Distinct(names []string) []string {
	next := make(map[string]int, len(names)) // the suffix to try; 0 until the name is used
	for _, name := range names {
		next[name] = 0
	}
	out := slices.Clone(names)
	for i, name := range names {
		n := next[name]
		for taken := n > 0; taken; n++ {
			out[i] = name + "_" + strconv.Itoa(n)
			_, taken = next[out[i]]
		}
		next[out[i]], next[name] = 2, max(n, 2)
	}
	return out
}

// NoColumn is the error for a column that a file lacks. It names one that is near, or else the first few.
func NoColumn(name string, known []string) error {
	const shown, longest = 8, 60
	if hint := suggest.Nearest(name, known); hint != "" || len(known) == 0 {
		return fmt.Errorf("no column %q%s", name, hint)
	}
	var names []string
	for _, k := range known[:min(len(known), shown)] {
		names = append(names, fmt.Sprintf("%.*q", longest, k))
	}
	if len(known) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(known)-shown))
	}
	return fmt.Errorf("no column %q among %s", name, strings.Join(names, ", "))
}
