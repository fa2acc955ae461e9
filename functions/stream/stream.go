// Package stream runs mappers, combiners and reducers written in any language.
package stream

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"example.com/drover/functions/internal/pipe"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

const inputFile = "DROVER_INPUT_FILE"

// Function is the built-in stream.
var Function = &mr.Function{
	Name:    "stream",
	Summary: "Run commands in any language: lines in, key TAB value out",
	Ships:   true,
	Options: []mr.Option{
		{Name: "mapper", Type: mr.String, Required: true, Help: "shell command that reads input lines and prints key TAB value"},
		{Name: "combiner", Type: mr.String, Help: "shell command that shrinks a mapper's sorted output; it may run any number of times"},
		{Name: "reducer", Type: mr.String, Help: "shell command that reads the mappers' lines in key order"},
		{Name: "per-file", Type: mr.Bool, Help: "start a mapper for each file, however many and small they are"},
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
	stages := []mr.Stage{{Name: "map", Read: &mr.Read{}, Run: runMapper}}
	switch {
	case s.Options.Has("reducer"):
		stages = append(stages, mr.Stage{Name: "reduce", From: []string{"map"}, Tasks: max(s.Reducers, 1), Run: reduce("reducer", pipe.Output)})
		if s.Options.Has("combiner") {
			stages[0].Combine = reduce("combiner", emit)
		}
	case s.Options.Has("combiner"):
		return nil, errors.New("--combiner needs --reducer")
	}
	return &mr.Plan{Stages: stages, Pure: s.Options.Bool("pure")}, nil
}

func runMapper(t *mr.Task) error {
	script := t.Options.String("mapper")
	m := pipe.Mapper{
		Command:  pipe.Shell(t, "mapper", script),
		Sink:     pipe.Output(t),
		PieceEnv: func(s mr.Source) []string { return []string{inputFile + "=" + s.Path} },
		Share:    func() bool { return !t.Options.Bool("per-file") && !pipe.MayUse(t, script, inputFile) },
	}
	if t.Options.Has("reducer") {
		m.Sink = emit(t)
	}
	err := m.Run(t)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && exit.Code == 1 && exit.Stderr.String() == "" && strings.Contains(script, "grep") {
		return fmt.Errorf("%w (grep exits with 1 when nothing matches; write { grep ... || [ $? = 1 ]; })", err)
	}
	return hintShipping(err)
}

// hintShipping explains a command that has not found a file.
func hintShipping(err error) error {
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && (exit.Code == 127 || strings.Contains(exit.Stderr.String(), "No such file")) {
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
	join := func(dst, key, value []byte) []byte { return append(append(dst, key...), value...) }
	return func(t *mr.Task) error {
		return hintShipping(pipe.Shell(t, role, t.Options.String(role)).Reduce(t, t.Records(), join, sink(t)))
	}
}
