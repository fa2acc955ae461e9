package spec

import (
	"cmp"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
)

// settleShape decides how the step writes a table, from its output's name and its options.
func (s *Step) settleShape(fn *mr.Function) (err error) {
	if fn.Table == nil {
		return nil
	}
	field, name := s.Field("output"), strings.TrimRight(s.Output, "/")
	if at, _ := files.Parse(name); at.Path == "/" { // a bucket may be named as a file is
		name = ""
	}
	format, compression := files.NamedFormat(name)
	if files.IsTable(s.Output) {
		format, compression = mr.Sorted, ""
	} else if format != mr.Plain {
		s.File, s.Output = name == s.Output, name
	} else if s.Output == files.Stdout && !s.Settings.Has("format") {
		format = fn.Table.Printed
	}
	switch {
	case format == mr.Plain:
	case !format.Known():
		return invalid(field, "%s cannot be written; write Parquet", format)
	case compression != "" && compression != "gzip" && compression != "zstd":
		return invalid(field, "%s cannot be written; end the name in .gz or .zst", compression)
	case s.Compress != "" && s.Compress != compression && (s.File || compression != "") && !format.Binary():
		return invalid(s.Field("compress"), "the name %s does not say %s; a file is compressed if its name ends in .gz or .zst", name, s.Compress)
	default:
		s.Compress = cmp.Or(s.Compress, compression)
	}
	if s.Shape, err = fn.Table.Shape(s.Settings, mr.Shape{Format: format, Whole: s.File}); err != nil {
		return objection(fn, s.Path, err)
	}
	switch binary := s.Shape.Format.Binary(); {
	case binary && s.Compress != "":
		return invalid(s.Path, "%s files are compressed within, and nothing could read them if they were compressed again", s.Shape.Format)
	case s.Shape.Partitioned && s.File:
		return invalid(field, "%s is one file, and partitions need a folder: write %[1]s/", name)
	case s.Shape.Partitioned && (s.Output == "" || s.Output == files.Stdout):
		return invalid(field, "partitions need a folder to be written to")
	case binary && s.Output == files.Stdout:
		s.Shape.Whole = true
	}
	return nil
}

// tabular returns what the step's function says of tables.
func (s *Step) tabular() mr.Tabular {
	if fn, err := s.Func(); err == nil && fn.Table != nil {
		return *fn.Table
	}
	return mr.Tabular{}
}

// passExactly has the last step give its table as Parquet to itself, if it repeats, and to
// those of the later steps that can read that. If its output or another step needs the table
// in another shape, a new step writes it so.
func passExactly(steps, later []Step) []Step {
	last := &steps[len(steps)-1]
	tables, lines := last.Repeat != nil, false
	for i := range later {
		if slices.Contains(later[i].Input, last.Name) {
			reads := later[i].tabular().Reads
			tables, lines = tables || reads, lines || !reads
		}
	}
	relay := last.tabular().Relay
	if relay == nil || !tables || last.Repeat == nil && last.Shape.Format == mr.Parquet && !last.Shape.Partitioned {
		return steps
	}
	maker := len(steps) - 1
	if last.Output != "" || lines {
		steps = deliver(steps, last.Function, relay(last.Settings))
	}
	steps[maker].Shape = mr.Shape{Format: mr.Parquet}
	return steps
}

// bring adds a step that brings the last one's result to its output, if that one repeats.
func bring(functions registry.Functions, steps []Step) ([]Step, error) {
	maker := len(steps) - 1
	switch last := &steps[maker]; {
	case last.Output == "" || last.Repeat == nil:
		return steps, nil
	case functions.Copier() != nil && !last.Shape.Format.Binary():
		return deliver(steps, functions.Copier().Name, nil), nil
	}
	return nil, invalid(steps[maker].Field("output"), "no function here can copy the result to it")
}

// checkReads refuses a step that would misread the result of another.
func (s *Step) checkReads(from *Step) error {
	switch {
	case from.Outputless:
		return invalid(s.Field("input"), "step %q has no result to read", from.Name)
	case s.PerFile && from.Output == "":
		return invalid(s.Field("input"), "%s reads files, so step %q needs an output", s.Function, from.Name)
	case s.PerFile:
	case from.Shape.Format.Binary() && !s.tabular().Reads:
		return invalid(s.Field("input"), "%s reads lines, and step %q writes %s", s.Function, from.Name, from.Shape.Format)
	case from.Shape.Partitioned && !s.tabular().Reads:
		return invalid(s.Field("input"), "%s would not see the columns by which step %q is partitioned", s.Function, from.Name)
	}
	return nil
}
