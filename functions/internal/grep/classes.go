package grep

import (
	"regexp/syntax"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A class is a set of runes: the first and last of each range, in order. Classes
// are shared, and never changed.
type class []rune

// lazyClass returns the union of some tables, which is worked out when it is first needed.
func lazyClass(tables ...*unicode.RangeTable) func() class {
	return sync.OnceValue(func() (all class) {
		for _, table := range tables {
			c := make(class, 0, 2*(len(table.R16)+len(table.R32)))
			add := func(low, high, stride rune) {
				for ; stride > 1 && low < high; low += stride {
					c = append(c, low, low)
				}
				c = append(c, low, high)
			}
			for _, r := range table.R16 {
				add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
			}
			for _, r := range table.R32 {
				add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
			}
			all = all.union(c)
		}
		return all
	})
}

var (
	// Marks count as letters, so that an accent is part of its word however it is stored.
	alpha = lazyClass(unicode.Nl, unicode.Other_Alphabetic, unicode.M, unicode.L)
	upper = lazyClass(unicode.Lt, unicode.Other_Uppercase, unicode.Lu)
	lower = lazyClass(unicode.Other_Lowercase, unicode.Ll)
	space = lazyClass(unicode.White_Space)
	cntrl = lazyClass(unicode.Cc, unicode.Zl, unicode.Zp)

	digits  = lazyClass(unicode.Nd)
	joiners = lazyClass(unicode.Pc, unicode.Join_Control)
	gaps    = lazyClass(unicode.Zs)
	unused  = lazyClass(unicode.Cs, unicode.Cn)

	word = sync.OnceValue(func() class { return joiners().union(digits()).union(alpha()) })
)

func alnum() class { return alpha().union(digits()) }
func blank() class { return gaps().union(class{'\t', '\t'}) }
func graph() class { return printable().without(space()) }
func punct() class { return graph().without(alnum()) }

// printable leaves out U+FFFD, which stands for the bytes that are not UTF-8.
func printable() class {
	return cntrl().union(unused()).union(class{utf8.RuneError, utf8.RuneError}).complement()
}

// namedClasses are those that RE2 limits to ASCII and grep does not. Digits
// stay 0 to 9, which are all that most programs can read as a number.
var namedClasses = map[string]func() class{
	"word": word, "space": space, "alpha": alpha, "alnum": alnum, "upper": upper, "lower": lower,
	"blank": blank, "punct": punct, "graph": graph, "print": printable, "cntrl": cntrl,
}

func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return syntax.IsWordChar(r)
	}
	i, isBound := slices.BinarySearch(word(), r)
	return isBound || i%2 == 1
}

func (c class) union(d class) class {
	if len(c) == 0 {
		return d
	}
	both := make(class, 0, len(c)+len(d))
	for len(c)+len(d) > 0 {
		if len(c) == 0 || len(d) > 0 && d[0] < c[0] {
			c, d = d, c
		}
		if last := len(both) - 1; last > 0 && c[0] <= both[last]+1 {
			both[last] = max(both[last], c[1])
		} else {
			both = append(both, c[0], c[1])
		}
		c = c[2:]
	}
	return both
}

func (c class) complement() class {
	others, next := make(class, 0, len(c)+2), rune(0)
	for bounds := range slices.Chunk(c, 2) {
		if next < bounds[0] {
			others = append(others, next, bounds[0]-1)
		}
		next = bounds[1] + 1
	}
	if next <= unicode.MaxRune {
		others = append(others, next, unicode.MaxRune)
	}
	return others
}

func (c class) without(d class) class { return c.complement().union(d).complement() }
