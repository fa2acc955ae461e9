package spec

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
)

// KeptFolder has, as NAME/VERSION, the files and executables that functions were deployed with.
const KeptFolder = "/" + files.OwnName + "/functions"

// PositionsFolder has, under each function's name, what its trigger has seen: a copy
// of a folder of dfs:// under its own path, or the [files.Versions] in a bucket.
const PositionsFolder = "/" + files.OwnName + "/triggers"

// VersionFolder returns the path of one version's files.
func VersionFolder(name string, version int) string {
	return path.Join(KeptFolder, name, strconv.Itoa(version))
}

func isKept(location string) bool { return strings.HasPrefix(location, "dfs://"+KeptFolder+"/") }

// RunFolder returns the path of a job's own folder, which goes once the job has succeeded or is forgotten.
func RunFolder(job string) string { return path.Join(files.UploadsFolder, job) }

// ArrivalsOf returns the path at which a trigger leaves a run its files: those of
// dfs:// under their own paths, or the [files.Versions] of those in a bucket.
func ArrivalsOf(job string) string { return path.Join(RunFolder(job), "arrivals") }

func (s *Step) checkArrivals() error {
	if s.Arrivals != "" && (s.Arrivals != "dfs://"+ArrivalsOf(path.Base(path.Dir(s.Arrivals))) || len(s.Input) == 0) {
		return invalid(s.Field("arrivals"), "only a trigger sets this")
	}
	return nil
}

// withCopies has a step read the job's own copy of its function's files, which outlasts the function.
func (e *Expander) withCopies(s api.Step) api.Step {
	kept := VersionFolder(s.Deployed, e.found[s.Deployed].Version)
	r := relocator{functions: e.Functions, move: func(p Mention) (string, error) {
		rest, ok := strings.CutPrefix(p.Location, "dfs://"+kept+"/")
		if !ok {
			return p.Location, nil
		}
		e.copies[kept] = path.Join(RunFolder(e.Job), "functions", s.Deployed)
		return "dfs://" + e.copies[kept] + "/" + rest, nil
	}}
	named := s.NamedInput
	s = r.step(s, "")
	s.NamedInput = named
	return s
}

// isCopy reports whether a location is in the job's copy of the files of a step's function.
func (j *Job) isCopy(s *Step, location string) bool {
	at, _ := files.Parse(location)
	return s.Of != "" && j.Call != nil && j.Call.Folder != "" && files.Location{Kind: files.DFS, Path: path.Join(j.Call.Folder, "functions", s.Of)}.Holds(at)
}

// IsSent reports whether a location of a definition is a local file that is deployed with it.
func IsSent(p Mention) bool {
	return IsLocal(p.Location) && p.Role != Input && p.Role != Output && !strings.HasPrefix(p.Location, "${")
}

// planFolder is the name under which a step is shipped the plan that it is to follow.
const planFolder = "." + driver.PlanStage

// withPlan returns a step and, before it, one that has a worker make its plan. That is left
// out unless it is a Go function whose options are not those that it was described with.
func withPlan(s api.Step) []api.Step {
	if s.Code == nil {
		return []api.Step{s}
	}
	options, err := Options(&s.Code.Function, s.Options, "")
	if was := s.Code.Setup; err != nil || was != nil && was.Reducers == s.Reducers && maps.EqualFunc(was.Options, options, slices.Equal) {
		return []api.Step{s}
	}
	code := *s.Code
	code.Plan = api.PlanOf(&mr.Plan{Stages: []mr.Stage{{Name: driver.PlanStage}}})
	planner := api.Step{Name: s.Name + planFolder, Function: s.Function, Options: s.Options, Reducers: s.Reducers, Code: &code, Deployed: s.Deployed}
	s.Files = append(slices.Clone(s.Files), planner.Name+"#"+planFolder)
	return []api.Step{planner, s}
}

// PlanFolder returns where an earlier step writes the plan of this one, or "".
func (s *Step) PlanFolder() string {
	for _, item := range s.Files {
		if location, name := SplitShipped(item); name == planFolder && s.Code != nil {
			return location
		}
	}
	return ""
}
