package stage

import (
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/table/column"
)

// pretend ends a stage that is one of several, with its share of what is expected.
func (p *planner) pretend(s *mr.StageProgress, like *node, stages, partitions int) {
	const most = 1 << 50
	bytes := int64(min(expected(like), most)) / int64(stages)
	s.Done, s.Counters = true, map[string]int64{physical.BytesSent: bytes, physical.RowsSent: max(int64(min(like.Estimate, most))/int64(stages), 1)}
	s.Sizes = slices.Repeat([]int64{bytes / int64(partitions)}, partitions)
	s.TaskSizes = slices.Repeat([]int64{bytes / p.slots}, int(p.slots))
	p.guessed = append(p.guessed, s)
}

// explanation returns a table with a row for each step of some stages.
func explanation(stages []*mr.StageProgress, measured bool) (*flow, []string) {
	text, integer := column.Text.Type(), column.Int.Type()
	names, types := []string{"stage", "expected_rows", "step"}, []column.Type{text, integer, text}
	if measured {
		names = []string{"stage", "tasks", "rows", "bytes", "seconds", "step"}
		types = []column.Type{text, integer, integer, integer, column.DecimalOf(12, 3), text}
	}
	table := &node{Op: logical.Values}
	for i, name := range names {
		table.Columns = append(table.Columns, logical.Column{ID: logical.ID(i + 1), Type: types[i], Name: name})
	}
	for _, s := range stages {
		values := []column.Value{{Text: s.Name}, {Int: s.Counters[physical.RowsSent]}}
		if measured {
			values = []column.Value{values[0], {Int: int64(s.Tasks)}, values[1], {Int: s.Bytes()}, {Int: s.Elapsed.Milliseconds()}}
		}
		for _, line := range describe(s) {
			var row []*logical.Expr
			for i, v := range append(values, column.Value{Text: line}) {
				row = append(row, logical.Constant(types[i], v))
			}
			table.Rows, values = append(table.Rows, row), slices.Repeat([]column.Value{column.NullValue}, len(values))
		}
	}
	return alone(table), names
}

var preparations = map[string]string{
	physical.Describe: "look at each file", physical.Planning: "bind and optimise the query",
	physical.Survey: "find types that fit every row", physical.Starts: "find where rows start",
}

func describe(s *mr.StageProgress) (lines []string) {
	if line := preparations[physical.Role(s.Name)]; line != "" {
		return []string{line}
	}
	f, err := physical.Decode[physical.Fragment](s.Config)
	switch {
	case err != nil:
		return []string{err.Error()}
	case f.From != nil:
		lines = append(lines, "read "+strings.Join(f.From.Stages, ", "))
	case f.Scan != nil:
		lines = append(lines, "scan "+f.Scan.Table+":"+strings.TrimPrefix(f.Leaf.String(), "scan"))
	default:
		lines = append(lines, f.Leaf.String())
	}
	for _, s := range f.Sieves {
		key := s.Edge.Columns[logical.Position(s.Edge.Columns, s.Key)]
		lines = append(lines, "keep rows that may match "+key.Expr().String()+" of "+strings.Join(s.Edge.Stages, ", "))
	}
	for _, step := range f.Steps {
		line := map[group.Phase]string{group.Partial: "partial ", group.Final: "final "}[step.Phase] + step.String()
		switch {
		case step.Op == logical.Project && !slices.ContainsFunc(step.Exprs, func(e *logical.Expr) bool { return e.Form != logical.Ref }):
			continue
		case step.Shared:
			line += ", with a broadcast of " + strings.Join(step.Right.Stages, ", ")
		case step.Right != nil:
			line += ", with " + strings.Join(step.Right.Stages, ", ")
		}
		lines = append(lines, line)
	}
	return lines
}
