package spec

import (
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// checkTables refuses what a step cannot do with keyed tables.
func (s *Step) checkTables(fn *mr.Function, plan *mr.Plan) error {
	for _, side := range s.Sides() {
		if files.IsTable(side.Location) {
			return invalid(side.Field, "%s is a keyed table, which only an input or an output can be", side.Location)
		}
	}
	reads, writes := slices.ContainsFunc(s.Input, files.IsTable), files.IsTable(s.Output)
	byLines := func(stage mr.Stage) bool { return stage.Read != nil && stage.Read.LinesPerSplit > 0 }
	switch {
	case fn.Compacts && (!writes || !slices.Equal(s.Input, []string{s.Output}) || s.Repeat != nil):
		return invalid(s.Path, "%s takes one table://NAME, as both its input and its output", fn.Name)
	case reads && s.PerFile:
		return invalid(s.Field("input"), "%s reads files, and a keyed table has rows", fn.Name)
	case reads && slices.ContainsFunc(plan.Stages, byLines):
		return invalid(s.Field("input"), "a keyed table is split by its keys, and not by a count of lines")
	case !writes:
	case strings.Contains(s.Output, "?"):
		return invalid(s.Field("output"), "only an input can be a range of a table's keys")
	case s.Shape.Format != mr.Sorted:
		return invalid(s.Field("output"), "%s cannot write a keyed table; give its result to sql, with --key", fn.Name)
	case s.Overwrite:
		return invalid(s.Field("overwrite"), "a load adds to a keyed table, and replaces the cells that it has; to start anew, drop the table")
	}
	return nil
}

// Loads returns the name of the keyed table to which the step adds rows, if there is one.
func (s *Step) Loads() (table string, ok bool) {
	table, ok = strings.CutPrefix(s.Output, mr.TableScheme)
	return table, ok && s.compaction() == ""
}

// compaction returns which of a keyed table's runs the step is to merge, if any.
func (s *Step) compaction() task.Compaction {
	if fn, err := s.Func(); err != nil || !fn.Compacts {
		return ""
	} else if s.Settings.Bool("due") {
		return task.CompactDue
	}
	return task.CompactAll
}
