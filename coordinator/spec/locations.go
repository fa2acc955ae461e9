package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/suggest"
)

// A Role is what a location is to its job.
type Role int

// The roles of locations. Client and server both name copies by their numbers.
const (
	Input Role = iota
	Output
	Option     // the value of an option, such as a manifest
	Shipped    // --file or --archive
	Executable // a built Go function
)

// A Mention is one location in a spec.
type Mention struct {
	Field    string
	Role     Role
	Location string
	Suffix   string // "#NAME" after a shipped location; it stays as it is
}

// Relocate returns the spec with each location replaced by what move returns.
// Inputs that name steps are not locations, nor are shipped files that name earlier ones.
func Relocate(functions registry.Functions, s api.Spec, move func(Mention) (string, error)) (api.Spec, error) {
	r := relocator{functions: functions, move: move, steps: s.Steps}
	s.Step = r.step(s.Step, "")
	s.Steps = slices.Clone(s.Steps)
	for i := range s.Steps {
		r.earlier = s.Steps[:i]
		s.Steps[i] = r.step(s.Steps[i], stepPath(i))
	}
	return s, r.err
}

func stepPath(i int) string { return fmt.Sprintf("steps[%d]", i) }

type relocator struct {
	functions registry.Functions
	move      func(Mention) (string, error)
	steps     []api.Step
	earlier   []api.Step // than the one in hand
	err       error      // the first
}

func (r *relocator) one(location, field string, role Role) string {
	return r.mention(Mention{Field: field, Role: role, Location: location})
}

func (r *relocator) mention(p Mention) string {
	if r.err == nil && p.Location != "" {
		p.Location, r.err = r.move(p)
	}
	return p.Location + p.Suffix
}

func (r *relocator) step(s api.Step, path string) api.Step {
	s.Input = r.inputs(s.Input, join(path, "input"))
	s.Arrivals = r.one(s.Arrivals, join(path, "arrivals"), Option)
	s.Output = r.one(s.Output, join(path, "output"), Output)
	s.Files = r.shipped(s.Files, join(path, "files"))
	s.Archives = r.shipped(s.Archives, join(path, "archives"))
	if fn, err := Function(r.functions, s, path); err == nil { // Check reports these errors
		if options, err := Options(fn, s.Options, path); err == nil {
			if named, err := namedInput(fn, options, s, path, scopeOf(s, r.earlier)); err == nil {
				s.NamedInput = r.inputs(named, join(path, "options"))
			}
		}
		s.Options = maps.Clone(s.Options)
		for key, value := range s.Options {
			if o, _ := findOption(fn, key); o.Type != mr.Location {
				continue
			} else if values, _ := optionValues(o, value, ""); len(values) == 1 {
				s.Options[key] = r.one(values[0], join(path, "options."+key), Option)
			}
		}
	}
	if s.Code != nil {
		s.Code = r.code(*s.Code, join(path, "code"))
	}
	return s
}

func (r *relocator) inputs(list []string, field string) []string {
	list = slices.Clone(list)
	for i, in := range list {
		if strings.ContainsAny(in, notInNames) || stepNamed(r.steps, in) < 0 {
			list[i] = r.one(in, field, Input)
		}
	}
	return list
}

func (r *relocator) shipped(list []string, field string) []string {
	list = slices.Clone(list)
	for i, item := range list {
		if location, _ := SplitShipped(item); strings.ContainsAny(location, notInNames) || stepNamed(r.earlier, location) < 0 {
			list[i] = r.mention(Mention{field, Shipped, location, item[len(location):]})
		}
	}
	return list
}

func (r *relocator) code(c api.Code, field string) *api.Code {
	c.Executables = maps.Clone(c.Executables)
	for platform, location := range c.Executables {
		c.Executables[platform] = r.one(location, field, Executable)
	}
	c.Plan.Stages = slices.Clone(c.Plan.Stages)
	for i, stage := range c.Plan.Stages {
		if stage.Read != nil && stage.Read.Documents != nil {
			read, documents := *stage.Read, *stage.Read.Documents
			documents.Manifest = r.one(documents.Manifest, field, Option)
			read.Documents = &documents
			c.Plan.Stages[i].Read = &read
		}
	}
	return &c
}

// SplitShipped cuts LOCATION#NAME at the last #.
func SplitShipped(item string) (location, name string) {
	if i := strings.LastIndexByte(item, '#'); i >= 0 {
		return item[:i], item[i+1:]
	}
	return item, ""
}

// IsLocal reports whether a location is a path on the caller's machine.
func IsLocal(location string) bool {
	return !strings.HasPrefix(location, "dfs://") && !strings.HasPrefix(location, "s3://") && !files.IsTable(location)
}

// Remote refuses a spec that names files of the machine that receives it. With a
// transfer, absolute paths are the client's.
func Remote(functions registry.Functions, s api.Spec) error {
	_, err := Relocate(functions, s, func(p Mention) (string, error) {
		switch _, err := files.Parse(p.Location); {
		case err != nil && strings.Contains(p.Location, "://") && IsLocal(p.Location):
			return "", invalid(p.Field, "%v", err)
		case p.Role == Output && strings.HasPrefix(p.Location, "dfs://"+files.ResultsFolder+"/"):
			return "", invalid(p.Field, "only the server names outputs in dfs://%s; if an older drover has sent this job, upgrade it", files.ResultsFolder)
		case !IsLocal(p.Location), s.Transfer != nil && (p.Location[0] == '/' || p.Role == Output && p.Location == files.Stdout):
			return p.Location, nil
		case (p.Role == Input || p.Role == Shipped) && len(s.Steps) > 0:
			return "", invalid(p.Field, "%q is not an earlier step, nor a dfs:// or s3:// location%s", p.Location, suggest.Nearest(p.Location, StepNames(s.Steps)))
		}
		return "", invalid(p.Field, "%q is not a dfs:// or s3:// location; a server does not use its own files", p.Location)
	})
	return err
}

func stepNamed(steps []api.Step, name string) int {
	return slices.IndexFunc(steps, func(s api.Step) bool { return s.Name == name && name != "" })
}

// StepNames lists the names of steps.
func StepNames(steps []api.Step) (names []string) {
	for _, s := range steps {
		names = append(names, s.Name)
	}
	return names
}
