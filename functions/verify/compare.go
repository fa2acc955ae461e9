package verify

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/drover/functions/mr"
)

// The problems that a file can have.
const (
	Missing    = "missing"
	Changed    = "changed"
	Unreadable = "unreadable"
	Unlisted   = "unlisted"
	// Unchecked is no damage: jobs do not list a dot file, which few manifests name.
	Unchecked = "unchecked"
)

// The counters of the files that the manifest lists. Each problem is one too.
const (
	Outputs = "outputs_listed"
	Sources = "inputs_listed"
)

// A Finding is a line of the result. It has Output or Input, as the manifest
// would name the file, and their exact bytes if they are not UTF-8.
type Finding struct {
	Version     int    `json:"version"`
	Problem     string `json:"problem"`
	Output      string `json:"output,omitempty"`
	OutputBytes []byte `json:"output_base64,omitempty"`
	Input       string `json:"input,omitempty"`
	InputBytes  []byte `json:"input_base64,omitempty"`
	Location    string `json:"location,omitempty"` // of a file that exists
	Detail      string `json:"detail,omitempty"`
}

// A comparison is one task's judging of files.
type comparison struct {
	task       *mr.Task
	out        *json.Encoder
	extensions map[string]bool
	match      *mr.Documents // in place of those, if it is given
}

func compare(t *mr.Task) error {
	c := &comparison{task: t, out: json.NewEncoder(t), extensions: map[string]bool{}}
	c.out.SetEscapeHTML(false)
	if t.Options.Has("match") {
		c.match = new(mr.Documents)
		for _, ext := range t.Options.List("match") {
			c.match.Match = append(c.match.Match, "."+strings.TrimPrefix(ext, "."))
		}
	}
	return t.Groups(func(g *mr.Group) error {
		kind, name := g.Key[0], string(g.Key[1:])
		if kind == extensionKey {
			c.extensions[name] = true
			return nil
		}
		var listed, found []sighting
		for value := range g.Values() {
			var s sighting
			if err := json.Unmarshal(value, &s); err != nil {
				return err
			}
			switch {
			case kind == manifestKey:
				c.report(outputKey, manifestName, Changed, s.Place, s.Damage)
			case !s.Found && !slices.ContainsFunc(listed, s.same):
				listed = append(listed, s)
			case s.Found && !slices.ContainsFunc(found, func(f sighting) bool { return string(f.Place) == string(s.Place) }):
				found = append(found, s) // unless it was named twice
			}
		}
		c.judge(kind, name, listed, found)
		return nil
	})
}

func (s sighting) same(other sighting) bool {
	return s.Bytes == other.Bytes && s.SHA256 == other.SHA256
}

// judge compares the versions of a name that the manifest lists with the files that
// have it. There are several if several INPUTs have the name, or if one output was
// made of a file before it changed and another since.
func (c *comparison) judge(kind byte, name string, listed, found []sighting) {
	switch kind {
	case outputKey:
		c.task.Count(Outputs, int64(len(listed)))
	case sourceKey:
		c.task.Count(Sources, int64(len(listed)))
	}
	odd := slices.DeleteFunc(slices.Clone(found), func(f sighting) bool { return slices.ContainsFunc(listed, f.same) })
	for _, want := range listed {
		switch {
		case slices.ContainsFunc(found, want.same):
		case len(odd) > 0:
			c.differs(kind, name, want, odd[0])
			odd = odd[1:]
		case len(found) > 0 && len(c.task.Options.List("input")) <= 1:
			c.differs(kind, name, want, found[0])
		case strings.Contains("/"+name, "/."):
			c.report(kind, name, Unchecked, nil, "jobs do not list names that begin with a dot")
		default:
			c.report(kind, name, Missing, nil, want.madeInto(""))
		}
	}
	for _, f := range odd {
		switch {
		case kind == outputKey:
			c.report(kind, name, Unlisted, f.Place, "")
		case c.wantsOutput(name):
			c.report(kind, name, Unlisted, f.Place, "it has no output: it is new, or was rejected or skipped")
		default:
			c.task.Count(mr.Note+"inputs of other kinds, which have no output", 1)
		}
	}
}

// wantsOutput reports whether an input is of a kind that the result is made of.
func (c *comparison) wantsOutput(name string) bool {
	if c.match != nil {
		return c.match.Takes(name)
	}
	return len(c.extensions) == 0 || c.extensions[extensionOf(name)]
}

func (c *comparison) differs(kind byte, name string, want, got sighting) {
	switch {
	case got.Damage != "":
		c.report(kind, name, Unreadable, got.Place, want.madeInto(got.Damage))
	case got.Bytes != want.Bytes:
		c.report(kind, name, Changed, got.Place, want.madeInto(fmt.Sprintf("%d bytes, not %d", got.Bytes, want.Bytes)))
	default:
		c.report(kind, name, Changed, got.Place, want.madeInto("another SHA-256"))
	}
}

// madeInto adds to a detail which output, if any, lists the file as its input.
func (s sighting) madeInto(detail string) string {
	if len(s.Place) == 0 {
		return detail
	}
	return strings.TrimPrefix(detail+"; "+string(s.Place)+" was made of it", "; ")
}

func (c *comparison) report(kind byte, name, problem string, location []byte, detail string) {
	f := Finding{Version: 1, Problem: problem, Location: string(location), Detail: detail}
	var exact []byte
	if !utf8.ValidString(name) {
		exact = []byte(name)
	}
	if kind == outputKey {
		f.Output, f.OutputBytes = name, exact
	} else {
		f.Input, f.InputBytes = name, exact
	}
	c.task.Count(problem, 1)
	_ = c.out.Encode(f) // the task keeps a failure
}
