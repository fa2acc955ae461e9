package spec

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
)

// By returns the spec as a caller's, or refuses what the caller may not run, read or write.
func (c Checked) By(caller *access.Caller) (*Checked, error) {
	if caller.Kind == access.Admin {
		c.job.Owner = ""
		return &c, nil
	}
	c.job.Owner = caller.Name
	j := c.For("")
	return &c, j.Permit(caller)
}

// Permit refuses a job that runs, reads or writes what a caller may not. It judges
// the locations that will be used, so those of a client's files are their copies.
func (j *Job) Permit(caller *access.Caller) error {
	for i := range j.Steps {
		if err := j.permitStep(caller, &j.Steps[i]); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) permitStep(caller *access.Caller, s *Step) (refusal error) {
	note := func(field string, err error) {
		if e, ok := errors.AsType[*api.Error](err); ok && refusal == nil {
			refusal = api.Errorf(e.Kind, field, "%s", e.Message)
		}
	}
	fn, err := s.Func()
	if err != nil {
		return err
	}
	if s.Of == "" && (s.Code != nil || fn.Ships || fn.NeedsCode) {
		note(s.Field("function"), caller.MayRunCode(cmp.Or(s.Function, fn.Name, "a Go function")))
	}
	for i, in := range s.Input {
		if s.From[i] < 0 {
			note(s.Field("input"), caller.MayRead(in))
		}
	}
	if s.Output != "" && !s.Passing {
		note(s.Field("output"), caller.MayWrite(s.Output))
	}
	sides := s.Sides()
	if s.Code != nil {
		for _, executable := range slices.Sorted(maps.Values(s.Code.Executables)) {
			sides = append(sides, Side{Field: s.Field("code"), Location: executable})
		}
	}
	for _, side := range sides {
		note(side.Field, j.permitSide(caller, s, side))
	}
	return refusal
}

func (j *Job) permitSide(caller *access.Caller, s *Step, side Side) error {
	from, awaited := s.Awaits[side.Location]
	own := awaited && j.Steps[from].Passing || j.isCopy(s, side.Location)
	if err := caller.MayRead(side.Location); err != nil && !own {
		return err
	}
	// A shipped folder takes its dot files along, and the root's are everyone's uploads and trash.
	if at, _ := files.Parse(side.Location); at.Kind == files.DFS && at.Path == "/" {
		return api.Errorf(api.Forbidden, "", "the token %s may not ship all of dfs://; name a folder", caller.Name)
	}
	// Where LOCATION#NAME exists, the # is part of a path.
	whole := side.Location + "#" + side.Name
	if side.Name == "" || (own || awaited) && !strings.Contains(side.Name, "..") || caller.MayRead(whole) == nil {
		return nil
	}
	return api.Errorf(api.Forbidden, "", "the token %s may not read %s, which could be one path; write %s/#NAME", caller.Name, whole, side.Location)
}
