package files

import (
	"iter"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	wildcards = "*?[{"
	// maxTails bounds the alternatives of braces that span folders.
	maxTails = 4096
)

// A pattern is the part of a glob from its first segment with a wildcard. It is
// matched a segment at a time, so that a walk enters only the folders that it must.
type pattern struct {
	text  string
	tails tails
	dots  bool // wildcards match a leading dot

	// What is known of the folder last asked about.
	folder  string
	left    tails
	covered bool // it, or a folder above it, is a match
}

// tails are the lists of segments that may be left of a pattern.
type tails [][]string

// glob reads l as a glob whose first from bytes are literal. The pattern is
// nil if l cannot be one.
func (l Location) glob(from int, dots bool) (root Location, p *pattern) {
	wild := strings.IndexAny(l.Path[from:], wildcards)
	if wild < 0 {
		return l, nil
	}
	slash := strings.LastIndexByte(l.Path[:from+wild], '/')
	p = &pattern{text: l.Path[slash+1:], dots: dots}
	if !doublestar.ValidatePattern(p.text) || !p.tails.add(p.text) {
		return l, nil
	}
	root, p.left = l, p.tails
	root.Path = l.Path[:max(slash, 1)]
	return root, p
}

// add cuts a pattern into segments, once for each choice in braces that span folders.
func (t *tails) add(p string) (ok bool) {
	var segments []string
	var cuts []int // the open braces' own punctuation
	start, depth := 0, 0
	for i, c := range syntax(p) {
		switch {
		case c == '/' && depth == 0:
			segments, start = append(segments, p[start:i]), i+1
		case c == '{':
			if depth++; depth == 1 {
				cuts = []int{i}
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}':
			if depth--; depth != 0 || !strings.Contains(p[cuts[0]:i], "/") && !strings.Contains(p[cuts[0]:i], "**") {
				continue
			}
			for k, end := range append(cuts[1:], i) {
				if !t.add(p[:cuts[0]] + p[cuts[k]+1:end] + p[i+1:]) {
					return false
				}
			}
			return true
		}
	}
	*t = append(*t, append(segments, p[start:]))
	return len(*t) <= maxTails
}

// syntax yields the bytes of a pattern that are neither escaped nor in a class.
func syntax(p string) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		for i, class := 0, false; i < len(p); i++ {
			switch c := p[i]; {
			case c == '\\':
				i++
			case class || c == '[':
				class = c != ']'
			case !yield(i, c):
				return
			}
		}
	}
}

// step matches the next segment of a name.
func (t tails) step(name string, dots bool) (left tails, matched bool) {
	hidden := !dots && strings.HasPrefix(name, ".")
	for _, tail := range t {
		for more := true; more && len(tail) > 0; tail = tail[1:] {
			part, next := tail[0], tail[1:]
			if more = part == "**"; more { // which may also stand for nothing
				next = tail
			}
			if hidden && !strings.HasPrefix(part, ".") || part != name && !doublestar.MatchUnvalidated(part, name) {
				continue
			}
			matched = matched || len(tail) == 1
			if len(next) > 0 && !slices.ContainsFunc(left, func(other []string) bool { return &other[0] == &next[0] }) {
				left = append(left, next)
			}
		}
	}
	return left, matched
}

// enter works out what is left of the pattern in a folder, which is empty or ends in a slash.
func (p *pattern) enter(folder string) {
	if folder == p.folder {
		return
	}
	p.folder, p.left, p.covered = folder, p.tails, false
	for folder != "" {
		name, rest, _ := strings.Cut(folder, "/")
		left, matched := p.left.step(name, p.dots)
		p.left, p.covered, folder = left, p.covered || matched, rest
	}
}

// match reports whether the pattern matches a name, and whether it could match a name under it.
func (p *pattern) match(name string) (matched, deeper bool) {
	left, matched := p.after(name)
	return matched, len(left) > 0
}

func (p *pattern) after(name string) (left tails, matched bool) {
	base := strings.LastIndexByte(name, '/') + 1
	p.enter(name[:base])
	return p.left.step(name[base:], p.dots)
}

// selects is match for a job, which reads the whole of a folder that matches,
// and to which "a/**" covers a file named a.
func (p *pattern) selects(name string) (selected, deeper bool) {
	if p == nil {
		return true, true
	}
	left, matched := p.after(name)
	selected = matched || p.covered || slices.ContainsFunc(left, func(tail []string) bool { return len(tail) == 1 && tail[0] == "**" })
	return selected, selected || len(left) > 0
}

// only returns the one name that can match within a folder, or "".
func (p *pattern) only(folder string) string {
	if p == nil || folder == "" {
		return ""
	}
	p.enter(folder + "/")
	if p.covered || len(p.left) != 1 || strings.ContainsAny(p.left[0][0], wildcards+`\`) {
		return ""
	}
	if name := p.left[0][0]; name != "." && name != ".." {
		return name
	}
	return ""
}

// head returns what every match begins with.
func (p *pattern) head() string {
	if p == nil {
		return ""
	}
	return strings.TrimRight(p.text[:strings.IndexAny(p.text, wildcards+`\`)], ".") // MinIO refuses to list "folder/."
}
