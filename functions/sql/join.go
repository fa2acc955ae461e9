package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// Join is "drover run join".
var Join = &mr.Function{
	Name:    "join",
	Summary: "Join two tables, LEFT and RIGHT",
	Options: table.Options(
		mr.Option{Name: "on", Type: mr.List, Required: true, Help: "the key's columns; LEFT=RIGHT where their names differ"},
		mr.Option{Name: "type", Type: mr.String, Default: "inner", Choices: []string{"inner", "left", "full"}, Help: "which rows without a match to keep: none, LEFT's or all"},
	),
	Table: frontTable,
	Plan:  planJoin,
}

const noMatch = "no row of LEFT matches one of RIGHT: keys match as text, so compare their spelling, spaces, zeros and --encoding"

type joining struct {
	options mr.Options
	shape   mr.Shape
	kind    string
	keys    [2][]string
}

func planJoin(s mr.Setup) (*mr.Plan, error) {
	if len(s.InputBytes) != 2 {
		return nil, fmt.Errorf("it takes two inputs, LEFT and RIGHT, and was given %d; a folder or a quoted pattern is one input", len(s.InputBytes))
	}
	j := &joining{options: s.Options, shape: s.Shape, kind: cmp.Or(s.Options.String("type"), "inner")}
	for _, on := range s.Options.List("on") {
		left, right, _ := strings.Cut(on, "=")
		if left == "" {
			return nil, fmt.Errorf("--on %q: write COLUMN or LEFT=RIGHT", on)
		}
		j.keys[0], j.keys[1] = append(j.keys[0], left), append(j.keys[1], cmp.Or(right, left))
	}
	return planFront(s, j)
}

func (j *joining) sources() (sources []catalog.Source) {
	for side, name := range []string{"LEFT", "RIGHT"} {
		sources = append(sources, frontSource(name, []int{side}, j.options, mr.Options{format.AsKey: j.keys[side], format.AsCopied: {"true"}}))
	}
	return sources
}

// compose selects the key's columns, the left side's others, the right's, and last whether the row is a match.
func (j *joining) compose(views []*view) (string, []string, error) {
	var keys, copies, rest [2][]string
	var types [2][]column.Type // of the keys' copies
	names := slices.Clone(j.keys[0])
	for side, v := range views {
		read := func(c format.Column, t column.Type) string { return fmt.Sprintf("t%d.%s", side, v.add(c, t)) }
		var used []string
		for _, name := range j.keys[side] {
			c, err := v.find(name)
			if err != nil {
				return "", nil, err
			}
			keys[side], used = append(keys[side], read(c, column.Text.Type())), append(used, c.Name)
			t := copiedType(j.shape, v, c)
			copies[side], types[side] = append(copies[side], read(c, t)), append(types[side], t)
		}
		taken := map[string]bool{}
		for _, name := range names {
			taken[format.Fold(name)] = side == 1
		}
		for _, c := range v.own {
			if slices.Contains(used, c.Name) {
				continue
			}
			if rest[side] = append(rest[side], read(c, copiedType(j.shape, v, c))); taken[format.Fold(c.Name)] {
				c.Name += "_right"
			}
			names = append(names, c.Name)
		}
	}
	shown, equal := slices.Clone(copies[0]), make([]string, len(keys[0]))
	for i, left := range keys[0] {
		if equal[i] = left + " = " + keys[1][i]; j.kind == "full" {
			either := keys
			if types[0][i].Equal(types[1][i]) {
				either = copies
			}
			shown[i] = fmt.Sprintf("coalesce(%s, %s)", either[0][i], either[1][i])
		}
	}
	matched := "true"
	if j.kind != "inner" {
		matched = fmt.Sprintf("%s IS NOT NULL AND %s IS NOT NULL", keys[0][0], keys[1][0])
	}
	return fmt.Sprintf("SELECT %s, %s FROM t0 %s JOIN t1 ON %s", strings.Join(slices.Concat(shown, rest[0], rest[1]), ", "), matched, j.kind, strings.Join(equal, " AND ")),
		format.Distinct(names), nil
}

func (j *joining) result(t *mr.Task, fields []column.Field) (flow.Sink, error) {
	p, err := newPart(t, j.shape, fields[:len(fields)-1])
	return &matches{part: p, task: t}, err
}

// matches takes off the last column, and tells the summary if it is never true.
type matches struct {
	*part
	task    *mr.Task
	matched int64
}

func (m *matches) Push(b *column.Batch) error {
	last := len(b.Columns) - 1
	if m.matched == 0 && slices.Contains(b.Columns[last].Ints[:b.Len], 1) {
		m.matched = 1
	}
	return m.part.Push(&column.Batch{Len: b.Len, Columns: b.Columns[:last]})
}

func (m *matches) Finish() error {
	m.task.Count(mr.NoteIfNone+noMatch, m.matched)
	return m.part.Finish()
}
