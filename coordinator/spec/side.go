package spec

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
)

// A Side is a location that a step reads beside its input.
type Side struct {
	Field    string
	Location string
	Name     string // after the # of a shipped one
}

// Sides lists a step's shipped files and archives, and the locations in its options.
func (s *Step) Sides() (sides []Side) {
	for i, item := range slices.Concat(s.Files, s.Archives) {
		side := Side{Field: s.Field("files")}
		if i >= len(s.Files) {
			side.Field = s.Field("archives")
		}
		side.Location, side.Name = SplitShipped(item)
		sides = append(sides, side)
	}
	options := s.LocationOptions()
	if d := s.Documents(); d != nil && d.Manifest != "" && !slices.Contains(options, d.Manifest) {
		options = append(options, d.Manifest)
	}
	for _, option := range options {
		sides = append(sides, Side{Field: s.Field("options"), Location: option})
	}
	return sides
}

// Writes reports whether a location is, going by names alone, the step's output
// or something in it that the step may write.
func (s *Step) Writes(at files.Location) bool {
	out, err := files.Parse(s.Output)
	if err != nil || !out.Holds(at) {
		return false
	}
	name := strings.TrimPrefix(at.Path[len(out.Path):], "/")
	return name == "" || s.PerFile || files.IsMarker(name) || s.IsPart(name)
}

// IsPart reports whether a name in the step's output may be that of one of its parts.
func (s *Step) IsPart(name string) bool {
	if s.Shape.Partitioned {
		name = path.Base(name)
	}
	return s.File || strings.HasPrefix(name, cmp.Or(s.PartPrefix, "part-"))
}

// Awaited reports whether an earlier step writes one of the step's sides.
func (s *Step) Awaited(side string) bool {
	_, ok := s.Awaits[side]
	return ok
}

// await makes the step wait for those of the earlier steps whose results are
// among its sides. Result has, by name, the step that holds each result.
func (s *Step) await(earlier []Step, result map[string]int) error {
	s.Files = slices.Clone(s.Files)
	for i, side := range s.Sides() {
		from, named := result[side.Location]
		shipped := i < len(s.Files)
		if named = named && i < len(s.Files)+len(s.Archives); !named {
			at, _ := files.Parse(side.Location) // the planner reports a wrong one
			if from = slices.IndexFunc(earlier, func(e Step) bool { return e.Writes(at) }); from < 0 {
				continue
			}
			if out, _ := files.Parse(earlier[from].Output); out != at || earlier[from].File {
				s.waitFor(earlier, from, side.Location)
				continue
			}
		}
		if !shipped && earlier[from].File {
			return invalid(side.Field, "give the path of the output of step %q, and not its name", earlier[from].Name)
		} else if !shipped {
			return invalid(side.Field, "the result of step %q is a folder, and one file is needed: give the path of a file in its output", earlier[from].Name)
		}
		if named {
			s.Files[i] = earlier[from].Output + "#" + cmp.Or(side.Name, side.Location)
			side.Location = earlier[from].Output
		}
		s.waitFor(earlier, from, side.Location)
	}
	return nil
}

func (s *Step) waitFor(earlier []Step, from int, side string) {
	if s.Awaits == nil {
		s.Awaits = map[string]int{}
	}
	s.Awaits[side], earlier[from].Feeds = from, true
}

// ships reports whether some of the steps give a name under files or archives.
func ships(steps []api.Step, name string) bool {
	named := func(item string) bool {
		location, _ := SplitShipped(item)
		return location == name
	}
	return slices.ContainsFunc(steps, func(s api.Step) bool {
		return slices.ContainsFunc(s.Files, named) || slices.ContainsFunc(s.Archives, named)
	})
}

// passingOutput is where a step without an output puts a result that is to be
// shipped. It lies among the job's uploads, and is removed with them.
func passingOutput(job string, step int) string {
	return "dfs://" + path.Join(files.UploadsFolder, cmp.Or(job, "JOB"), "steps", fmt.Sprint(step))
}

// For returns the job of an id, whose folder holds its passing outputs. It
// names its client's files by their copies.
func (c *Checked) For(id string) Job {
	j := c.job
	j.Steps = slices.Clone(j.Steps)
	moved := map[string]string{}
	for i := range j.Steps {
		s := &j.Steps[i]
		if s.Passing {
			moved[s.Output] = passingOutput(id, i)
			s.Output = moved[s.Output]
		}
		awaits := s.Awaits
		s.Files, s.Awaits = slices.Clone(s.Files), nil
		for side, from := range awaits {
			s.waitFor(j.Steps, from, cmp.Or(moved[side], side))
		}
		for k, item := range s.Files {
			if side, name := SplitShipped(item); moved[side] != "" {
				s.Files[k] = moved[side] + "#" + name
			}
		}
	}
	if c.transfer != nil {
		j.useCopies(c.transfer)
	}
	return j
}
