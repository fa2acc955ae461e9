// Package stream runs mappers, combiners and reducers written in any language.
package stream

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.com/drover/functions/internal/pipe"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

// Cuts counts the mappers that began within a file, in a job that has not said
// whether files may be cut.
const Cuts = "input_cuts"

// maxVariable is under what Linux lets one environment variable hold.
const maxVariable = 120 << 10

// Function is the built-in stream.
var Function = &mr.Function{
	Name:    "stream",
	Summary: "Run commands in any language: lines in, key TAB value out",
	Ships:   true,
	Options: []mr.Option{
		{Name: "mapper", Type: mr.String, Code: true, Required: true, Help: "shell command that reads input lines and prints key TAB value"},
		{Name: "combiner", Type: mr.String, Code: true, Help: "shell command that shrinks a mapper's sorted output; it may run any number of times"},
		{Name: "reducer", Type: mr.String, Code: true, Help: "shell command that reads the mappers' lines in key order"},
		{Name: "whole-files", Type: mr.Bool, Help: "have one mapper read each file from its start to its end, as skipping a header needs; otherwise large files are cut"},
		{Name: "per-file", Type: mr.Bool, Default: "true", Help: "start a mapper for each file; with =false, small files share one, which is faster"},
		{Name: "output-format", Type: mr.String, Choices: []string{string(mr.CSV), string(mr.TSV), string(mr.JSONLines)}, Help: "what the last command prints, for later steps; csv and tsv need --output-columns"},
		{Name: "output-columns", Type: mr.List, Help: "the names of the cells that the last command prints; each part gets them as its header"},
		{Name: "pure", Type: mr.Bool, Help: "promise that the commands' output depends only on their input and shipped files, so it may be cached"},
	},
	Plan: plan,
}

func plan(s mr.Setup) (*mr.Plan, error) {
	for _, role := range []string{"mapper", "combiner", "reducer"} {
		if s.Options.Has(role) && strings.TrimSpace(s.Options.String(role)) == "" {
			return nil, fmt.Errorf("--%s is empty", role)
		}
	}
	read := &mr.Read{}
	if s.Options.Bool("whole-files") {
		if shared(s.Options) {
			return nil, errors.New("--whole-files gives each file its own mapper, so it cannot go with --per-file=false")
		}
		read.WholeUpTo, read.Raw = math.MaxInt64, true
	}
	stages := []mr.Stage{{Name: "map", Read: read, Run: runMapper}}
	switch {
	case s.Options.Has("reducer"):
		stages = append(stages, mr.Stage{Name: "reduce", From: []string{"map"}, Tasks: max(s.Reducers, 1), Run: runReducer})
		if s.Options.Has("combiner") {
			stages[0].Combine = reduce("combiner", emit)
		}
	case s.Options.Has("combiner"):
		return nil, errors.New("--combiner needs --reducer")
	}
	format, columns := mr.Format(s.Options.String("output-format")), s.Options.List("output-columns")
	if format.HasHeader() != (len(columns) > 0) {
		return nil, errors.New("--output-columns and --output-format csv or tsv go together")
	}
	return &mr.Plan{Stages: stages, Pure: s.Options.Bool("pure"), Format: format, Columns: columns}, nil
}

// shared takes an absent option for the default: the journals of 0.1.0 lack it.
func shared(o mr.Options) bool { return o.Has("per-file") && !o.Bool("per-file") }

func runMapper(t *mr.Task) error {
	script := t.Options.String("mapper")
	if err := pipe.MendScripts(t, pipe.Commands(script+"\n"+t.Options.String("combiner"))...); err != nil {
		return err
	}
	midFile := false // only the one piece of a task can be
	m := pipe.Mapper{Command: pipe.Shell(t, "mapper", script), Sink: pipe.Output(t), Shared: shared(t.Options)}
	m.PieceEnv = func(s mr.Source) []string {
		midFile = s.Offset > 0
		env := []string{"DROVER_INPUT_FILE=" + s.Path, "DROVER_INPUT_OFFSET=" + strconv.FormatInt(s.Offset+int64(len(s.Header)), 10)}
		if s.Header != "" && len(s.Header) < maxVariable && !strings.Contains(s.Header, "\x00") {
			env = append(env, "DROVER_INPUT_HEADER="+strings.TrimSuffix(s.Header, "\n"))
		}
		return env
	}
	if t.Options.Has("reducer") {
		m.Sink = emit(t)
	}
	err := m.Run(t)
	if midFile && !t.Options.Has("whole-files") {
		t.Count(Cuts, 1)
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && exit.Code == 1 && exit.Stderr.String() == "" && strings.Contains(script, "grep") {
		return fmt.Errorf("%w (grep exits with 1 when nothing matches; write { grep ... || [ $? = 1 ]; })", err)
	}
	return hintShipping(err)
}

func runReducer(t *mr.Task) error {
	if err := pipe.MendScripts(t, pipe.Commands(t.Options.String("reducer"))...); err != nil {
		return err
	}
	return reduce("reducer", pipe.Output)(t)
}

// hintShipping explains a command that has not found a file.
func hintShipping(err error) error {
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && !strings.Contains(err.Error(), "CRLF") && (exit.Code == 127 || strings.Contains(exit.Stderr.String(), "No such file")) {
		return fmt.Errorf("%w (commands run in a folder of their own; ship your files there with --file)", err)
	}
	return err
}

// emit keeps the tab in the value, so that a line reaches the reducer as it was
// printed, with or without one.
func emit(t *mr.Task) pipe.Sink {
	return func(lines []byte) error {
		for len(lines) > 0 {
			end := bytes.IndexByte(lines, '\n')
			tab := bytes.IndexByte(lines[:end], '\t')
			if tab < 0 {
				tab = end
			}
			t.Emit(lines[:tab], lines[tab:end])
			lines = lines[end+1:]
		}
		return nil
	}
}

func reduce(role string, sink func(*mr.Task) pipe.Sink) func(*mr.Task) error {
	return func(t *mr.Task) error {
		return hintShipping(pipe.Shell(t, role, t.Options.String(role)).Reduce(t, t.Records(), nil, sink(t)))
	}
}
