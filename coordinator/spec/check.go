package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/builtin"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// Limits on a job, far above real use.
const (
	MaxSteps    = 1000
	MaxReducers = 100_000
	MaxRounds   = 10_000
	maxPriority = 10
	maxName     = 256
)

// A Job is a spec that has been checked, with its defaults filled in.
type Job struct {
	Name        string        `json:"name"`
	Steps       []Step        `json:"steps"`
	Priority    int           `json:"priority,omitempty"`
	MaxAttempts int           `json:"max_attempts"`
	TaskTimeout time.Duration `json:"task_timeout"`
	NoCache     bool          `json:"no_cache,omitempty"`
	NoBackups   bool          `json:"no_backups,omitempty"`
}

// A Step is a checked step. Its options have moved to Settings.
type Step struct {
	api.Step
	Path     string     `json:"path,omitempty"` // of its fields in the spec, for messages
	Settings mr.Options `json:"settings,omitempty"`
	PerFile  bool       `json:"per_file,omitempty"`
	Until    *Condition `json:"until,omitempty"`

	PartPrefix string `json:"part_prefix,omitempty"` // if its function names parts itself

	// From has, for each input, the index of the step that it names, or -1.
	From []int `json:"from"`
	// Awaits has, for each of its [Side] locations that an earlier step writes, that step's index.
	Awaits map[string]int `json:"awaits,omitempty"`
	// Feeds says that a later step reads this one.
	Feeds bool `json:"feeds,omitempty"`
	// Passing says that Output is not the user's, and lasts only as long as the job.
	Passing bool `json:"passing,omitempty"`
	// Delivers says that the step only copies the result of the one before to
	// the output. That one repeats, and its last round is known only afterwards,
	// or is a single pure stage, whose result can then be cached.
	Delivers bool `json:"delivers,omitempty"`

	filter bool // a pure built-in with one stage, which writes lines
}

// Field returns the path of one of the step's fields.
func (s *Step) Field(name string) string { return join(s.Path, name) }

// Needs lists the steps whose results this one reads.
func (s *Step) Needs() []int {
	needs := slices.AppendSeq(slices.Clone(s.From), maps.Values(s.Awaits))
	return slices.DeleteFunc(needs, func(from int) bool { return from < 0 })
}

// Destination returns where the step writes, or nil if only later steps read it.
func (s *Step) Destination(job string) *task.Output {
	if s.Output == "" {
		return nil
	}
	return &task.Output{
		Job: job, Location: s.Output, PartPrefix: s.PartPrefix, Compression: s.Compress,
		Overwrite: s.Overwrite, Update: s.Update, PerFile: s.PerFile,
	}
}

// Text returns how the step's input becomes lines.
func (s *Step) Text() task.Text { return task.Text{Encoding: s.Encoding, KeepCR: s.Newline == "lf"} }

// Documents returns how a per-file step gathers its input, or nil for any other step.
func (s *Step) Documents() *mr.Documents {
	if !s.PerFile {
		return nil
	}
	_, plan, _ := s.Plan(slices.Repeat([]int64{-1}, len(s.Input))) // the step has been checked
	return plan.Stages[0].Read.Documents
}

// LocationOptions returns the values of the step's options that are locations.
func (s *Step) LocationOptions() (locations []string) {
	fn, _ := Function(s.Step, s.Path) // the step has been checked
	for _, o := range fn.Options {
		if o.Type == mr.Location {
			locations = append(locations, s.Settings.List(o.Name)...)
		}
	}
	return locations
}

// Function returns the function that a step runs.
func Function(s api.Step, path string) (*mr.Function, error) {
	if s.Code != nil {
		fn := s.Code.Function
		fn.Plan = func(mr.Setup) (*mr.Plan, error) { return &s.Code.Plan, nil }
		return &fn, nil
	}
	var names []string
	for _, fn := range builtin.All() {
		if fn.Name == s.Function {
			return fn, nil
		}
		names = append(names, fn.Name)
	}
	if s.Function == "" {
		return nil, invalid(join(path, "function"), "missing")
	}
	return nil, invalid(join(path, "function"), "there is no function %q%s", s.Function, Suggest(s.Function, names))
}

// Plan returns the step's plan for inputs of the given sizes and, once those are known, formats.
func (s *Step) Plan(inputBytes []int64, formats ...mr.Format) (mr.Setup, *mr.Plan, error) {
	setup := mr.Setup{Options: s.Settings, InputBytes: inputBytes, Formats: formats, Reducers: s.Reducers}
	fn, err := Function(s.Step, s.Path)
	if err != nil {
		return setup, nil, err
	}
	plan, err := fn.Plan(setup)
	if err == nil {
		err = checkPlan(plan, len(s.Input))
	}
	if err != nil {
		return setup, nil, invalid(s.Path, "%s: %v", fn.Name, err)
	}
	return setup, plan, nil
}

// Check validates a spec, without looking at its locations.
func Check(s api.Spec) (*Job, error) {
	job := &Job{
		Name: cmp.Or(s.Name, s.Function, "pipeline"), Priority: s.Priority, MaxAttempts: cmp.Or(s.MaxAttempts, 4),
		NoCache: s.NoCache, NoBackups: s.NoBackups,
	}
	var err error
	if job.TaskTimeout, err = time.ParseDuration(cmp.Or(s.TaskTimeout, "10m")); err != nil || job.TaskTimeout <= 0 {
		return nil, invalid("task_timeout", "%q is not a time such as 90s or 10m", s.TaskTimeout)
	}
	if err := cmp.Or(
		within("priority", int64(s.Priority), -maxPriority, maxPriority),
		within("max_attempts", int64(job.MaxAttempts), 1, 100),
		checkName("name", s.Name),
	); err != nil {
		return nil, err
	}
	if job.Steps, err = checkSteps(s); err != nil {
		return nil, err
	}
	return job, nil
}

func checkStep(given api.Step, path string) (Step, error) {
	s := Step{Step: given, Path: path}
	fn, err := Function(given, path)
	if err != nil {
		return s, err
	}
	if s.Settings, err = Options(fn, given.Options, path); err != nil {
		return s, err
	}
	s.Options = nil
	if len(s.Input) == 0 || slices.Contains(s.Input, "") {
		return s, invalid(s.Field("input"), "missing")
	}
	if err := cmp.Or(
		within(s.Field("reducers"), int64(s.Reducers), 0, MaxReducers),
		within(s.Field("max_rejects"), s.MaxRejects, 0, 1<<62),
		oneOf(s.Field("newline"), s.Newline, "any", "lf"),
		oneOf(s.Field("compress"), s.Compress, "gzip", "zstd"),
		s.checkShipping(fn),
	); err != nil {
		return s, err
	}
	_, plan, err := s.Plan(slices.Repeat([]int64{-1}, len(s.Input)))
	if err != nil {
		return s, err
	}
	read := plan.Stages[0].Read
	s.PartPrefix = plan.PartPrefix
	s.PerFile = read != nil && read.Documents != nil
	s.filter = plan.Pure && len(plan.Stages) == 1 && !s.PerFile && !fn.Ships && s.Code == nil
	return s, cmp.Or(s.checkPerFile(fn), s.checkRepeat())
}

func (s *Step) checkShipping(fn *mr.Function) error {
	if !fn.Ships && s.Code == nil && len(s.Files)+len(s.Archives)+len(s.Env) > 0 {
		return invalid(s.Field("function"), "%s takes no files, archives or env", fn.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(s.Env[name], "\x00") {
			return invalid(s.Field("env"), "%q cannot be an environment variable", name)
		}
	}
	return nil
}

func (s *Step) checkPerFile(fn *mr.Function) error {
	switch {
	case !s.PerFile && s.Update:
		return invalid(s.Field("update"), "is for per-file functions; %s takes overwrite", fn.Name)
	case !s.PerFile:
		return nil
	case s.Overwrite:
		return invalid(s.Field("overwrite"), "%s writes a file for each input; use update", fn.Name)
	case s.Compress != "":
		return invalid(s.Field("compress"), "%s writes a file for each input, which cannot be compressed", fn.Name)
	case s.Repeat != nil:
		return invalid(s.Field("repeat"), "%s writes a file for each input, and cannot repeat", fn.Name)
	case s.Output == "":
		return invalid(s.Field("output"), "missing")
	}
	return nil
}

func checkName(field, name string) error {
	if len(name) > maxName {
		return invalid(field, "longer than %d bytes", maxName)
	}
	return nil
}

func within(field string, n, low, high int64) error {
	if n < low || n > high {
		return invalid(field, "%d is not between %d and %d", n, low, high)
	}
	return nil
}

func oneOf(field, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, value) {
		return invalid(field, "%q is not %s", value, strings.Join(choices, " or "))
	}
	return nil
}
