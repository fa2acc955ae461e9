package files

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A pattern is the part of a glob from its first segment with a wildcard.
type pattern string

const wildcards = "*?[{"

// glob reads l as a glob whose first from bytes are literal. The pattern is
// empty if l cannot be one.
func (l Location) glob(from int) (root Location, p pattern) {
	wild := strings.IndexAny(l.Path[from:], wildcards)
	if wild < 0 {
		return l, ""
	}
	slash := strings.LastIndexByte(l.Path[:from+wild], '/')
	if !doublestar.ValidatePattern(l.Path[slash+1:]) {
		return l, ""
	}
	root = l
	root.Path = l.Path[:max(slash, 1)]
	return root, pattern(l.Path[slash+1:])
}

// Head returns what every match of a pattern begins with.
func Head(pattern string) string { return pattern[:strings.IndexAny(pattern+"*", wildcards+`\`)] }

// selects reports whether the pattern matches a name or a folder above it.
func (p pattern) selects(name string) bool {
	for {
		if doublestar.MatchUnvalidated(string(p), name) {
			return true
		}
		i := strings.LastIndexByte(name, '/')
		if i < 0 {
			return false
		}
		name = name[:i]
	}
}

// reaches reports whether the pattern could select something in a folder.
func (p pattern) reaches(folder string) bool {
	if p.selects(folder) {
		return true
	}
	for i := range len(p) {
		if p[i] != '/' {
			continue
		}
		// A slash within braces leaves a head that cannot be judged.
		if head := string(p[:i]); !doublestar.ValidatePattern(head) || doublestar.MatchUnvalidated(head, folder) {
			return true
		}
	}
	return false
}
