package plan

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/ship"
	"example.com/drover/runtime/task"
)

// recipe is a hash of all that decides what a per-file step makes of a document.
// Manifests keep it, so it must not depend on where or by which release the step runs.
func (p *Planner) recipe(ctx context.Context, step *spec.Step, files, code string) (string, error) {
	fn, err := step.Func()
	if err != nil {
		return "", err
	}
	name := fn.Name
	if step.Code != nil {
		if name = code; step.Code.Source != "" {
			name = step.Code.Source
		}
	}
	options := map[string][]string{}
	for _, o := range fn.Options {
		values := slices.Clone(step.Settings.List(o.Name))
		for i := 0; i < len(values) && !o.Selects; i++ {
			if values[i], err = p.meaning(ctx, step, o, values[i]); err != nil {
				return "", err
			}
		}
		// Defaults are left out, so that a new option changes nothing.
		if !o.Selects && len(values) > 0 && !slices.Equal(values, []string{o.Default}) {
			options[o.Name] = values
		}
	}
	var env map[string]string
	if len(step.Env) > 0 {
		env = step.Env
	}
	return fmt.Sprintf("%016x", xxh3.Hash(task.Encode([]any{name, options, env, files}))), nil
}

// meaning is the same for all spellings of an option's value. That of a location is its content.
func (p *Planner) meaning(ctx context.Context, step *spec.Step, o mr.Option, value string) (string, error) {
	switch {
	case o.Type == mr.Float:
		n, err := strconv.ParseFloat(value, 64)
		return strconv.FormatFloat(n, 'f', -1, 64), err
	case o.Type == mr.Int:
		n, err := strconv.Atoi(value)
		return strconv.Itoa(n), err
	case o.Type != mr.Location:
		return value, nil
	}
	at, err := files.Parse(value)
	if manifest, _ := files.Parse(step.Documents().Manifest); err != nil || at == manifest {
		return "", err
	}
	var content string
	_, err = p.Access.View().Select(ctx, at, files.Visitor{File: func(f files.File) error {
		identity, err := ship.Identify(ctx, &p.Access.System, f)
		content += f.Name + " " + identity + "\n"
		return err
	}})
	return content, err
}
