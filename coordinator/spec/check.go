package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/functions/suggest"
	"example.com/drover/runtime/task"
)

// Limits on a job, far above real use.
const (
	MaxSteps    = 1000
	MaxReducers = graph.MaxTasks
	MaxRounds   = graph.MaxRounds
	maxPriority = 10
	maxName     = 256
)

// Checked is a spec that has passed [Check], which alone makes one.
type Checked struct {
	// ID is the one that the job must have, if it runs deployed functions. Copies has, by the
	// folders of their files on dfs://, where those are to be copied before it starts.
	ID     string
	Copies map[string]string

	job      Job
	transfer *api.Transfer
	given    api.Spec
}

// Steps returns the job's steps, which must not be changed.
func (c *Checked) Steps() []Step { return c.job.Steps }

// A Job is what the journal keeps of a checked spec, with its defaults filled in.
type Job struct {
	Name        string        `json:"name"`
	Owner       string        `json:"owner,omitempty"` // a scoped token's name
	Steps       []Step        `json:"steps"`
	Priority    int           `json:"priority,omitempty"`
	MaxAttempts int           `json:"max_attempts"`
	TaskTimeout time.Duration `json:"task_timeout"`
	NoCache     bool          `json:"no_cache,omitempty"`
	NoBackups   bool          `json:"no_backups,omitempty"`
	Call        *Call         `json:"call,omitempty"`
}

// Open gives a job that has been read from the journal its functions again.
func (j *Job) Open(functions registry.Functions) {
	for i := range j.Steps {
		s := &j.Steps[i]
		if s.functions = functions; s.Ticket == "" {
			s.Ticket, s.Given = FormerTicket(s.Output)
		}
	}
}

// A Step is a checked step. Its options have moved to Settings, and its Input
// begins with the inputs that they name.
type Step struct {
	api.Step
	Path     string     `json:"path,omitempty"` // of its fields in the spec, for messages
	Settings mr.Options `json:"settings,omitempty"`
	PerFile  bool       `json:"per_file,omitempty"`
	Until    *Condition `json:"until,omitempty"`

	PartPrefix string `json:"part_prefix,omitempty"` // if its function names parts itself

	// Shape is how a table is written. File says that Output is its one part.
	Shape mr.Shape `json:"shape,omitzero"`
	File  bool     `json:"file,omitempty"`
	// Adds says that it adds to its output, and Outputless that it writes somewhere else.
	Adds       bool `json:"adds,omitempty"`
	Outputless bool `json:"outputless,omitempty"`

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
	// or passes its table to other steps exactly.
	Delivers bool `json:"delivers,omitempty"`

	// Given is the output as its user gave it, if the step writes elsewhere for a client,
	// which awaits the result under Ticket. Kept is the [task.Output.Kept] of an update.
	Given  string `json:"given,omitempty"`
	Ticket string `json:"ticket,omitempty"`
	Kept   string `json:"kept,omitempty"`
	// Originals are the client's folders of which the step reads copies.
	Originals files.Originals `json:"originals,omitempty"`

	// Of is Deployed, as the journal keeps it.
	Of string `json:"of,omitempty"`

	functions registry.Functions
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
	origin := s.Given
	if origin == files.Stdout {
		origin = ""
	}
	out := &task.Output{
		Job: job, Location: s.Output, PartPrefix: s.PartPrefix, Compression: s.Compress,
		Overwrite: s.Overwrite, Update: s.Update, PerFile: s.PerFile, Origin: origin, Kept: s.Kept,
		File: s.File, Partitioned: s.Shape.Partitioned, Compacts: s.compaction(), Adds: s.Adds,
	}
	if s.Shape.Suffixed {
		out.PartSuffix = "." + string(s.Shape.Format)
	}
	return out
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
	fn, err := s.Func()
	if err != nil { // planning says so
		return nil
	}
	for _, o := range fn.Options {
		if o.Type == mr.Location {
			locations = append(locations, s.Settings.List(o.Name)...)
		}
	}
	return locations
}

// Func returns the function that the step runs.
func (s *Step) Func() (*mr.Function, error) { return Function(s.functions, s.Step, s.Path) }

// Function returns the function that a step names or carries.
func Function(functions registry.Functions, s api.Step, path string) (*mr.Function, error) {
	if s.Code != nil {
		fn := s.Code.Function
		fn.Plan = func(mr.Setup) (*mr.Plan, error) { return s.Code.Plan.SDK(), nil }
		return &fn, nil
	}
	if fn := functions.Find(s.Function); fn != nil {
		return fn, nil
	}
	if s.Function == "" {
		return nil, invalid(join(path, "function"), "missing")
	}
	return nil, invalid(join(path, "function"), "there is no function %q%s", s.Function, suggest.Nearest(s.Function, functions.Names()))
}

// Plan returns the step's plan for inputs of the given sizes and, once those are known, formats.
func (s *Step) Plan(inputBytes []int64, formats ...mr.Format) (mr.Setup, *mr.Plan, error) {
	setup := mr.Setup{Options: s.Settings, InputBytes: inputBytes, Formats: formats, Reducers: s.Reducers, Shape: s.Shape}
	fn, err := s.Func()
	if err != nil {
		return setup, nil, err
	}
	plan, err := fn.Plan(setup)
	if err == nil {
		err = graph.Check(plan, len(s.Input))
	}
	if err != nil {
		return setup, nil, objection(fn, s.Path, err)
	}
	return setup, plan, nil
}

// Check validates a spec, without looking at its locations.
func Check(functions registry.Functions, s api.Spec) (*Checked, error) {
	job := Job{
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
		CheckTransfer(s.Transfer),
	); err != nil {
		return nil, err
	}
	if job.Steps, err = checkSteps(functions, s); err != nil {
		return nil, err
	}
	if err := checkUnmasked(s, job.Steps); err != nil {
		return nil, err
	}
	return &Checked{job: job, transfer: s.Transfer, given: s}, nil
}

func checkStep(functions registry.Functions, given api.Step, path string, earlier []api.Step) (Step, error) {
	s := Step{Step: given, Path: path, Of: given.Deployed, functions: functions}
	fn, err := s.Func()
	if err != nil {
		return s, err
	}
	if s.Settings, err = Options(fn, given.Options, path); err != nil {
		return s, err
	}
	named, err := namedInput(fn, s.Settings, given, path, scopeOf(given, earlier))
	if err != nil {
		return s, err
	}
	if s.Repeat != nil && len(named) > 0 && len(s.Input) > 0 {
		return s, invalid(s.Field("repeat"), "a round replaces the first input that the options name; name them all there")
	}
	s.Options, s.NamedInput, s.Input = nil, nil, slices.Concat(named, s.Input)
	if len(s.Input) == 0 && (fn.Inputs == nil && !s.inputless() || s.Repeat != nil) || slices.Contains(s.Input, "") {
		return s, invalid(s.Field("input"), "missing")
	}
	if err := cmp.Or(
		within(s.Field("reducers"), int64(s.Reducers), 0, MaxReducers),
		within(s.Field("max_rejects"), s.MaxRejects, 0, 1<<62),
		oneOf(s.Field("newline"), s.Newline, "any", "lf"),
		oneOf(s.Field("compress"), s.Compress, "gzip", "zstd"),
		s.checkShipping(fn),
		s.checkSecrets(fn),
		s.checkArrivals(),
		s.settleShape(fn),
		s.settleWriting(fn),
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
	return s, cmp.Or(s.checkTables(fn, plan), s.checkPerFile(fn), s.checkRepeat())
}

// settleWriting is for functions that write otherwise than a new output.
func (s *Step) settleWriting(fn *mr.Function) error {
	switch s.Adds, s.Outputless = s.Settings.Has(fn.Adds), fn.Outputless; {
	case s.Outputless && (s.Output != "" || s.Compress != "" || s.Repeat != nil):
		return invalid(s.Path, "%s writes no files, so it takes no output or compress, and cannot repeat", fn.Name)
	case s.Adds && (s.Output == "" || s.Output == files.Stdout || s.File || s.Repeat != nil):
		return invalid(s.Field("output"), "--%s needs a folder to add to", fn.Adds)
	}
	return nil
}

// inputless reports whether the step is a user's function that reads no files.
func (s *Step) inputless() bool {
	return s.Code != nil && !slices.ContainsFunc(s.Code.Plan.Stages, func(stage api.PlanStage) bool { return stage.Read != nil })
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

// CheckTransfer refuses a key that could not name a folder.
func CheckTransfer(t *api.Transfer) error {
	if t != nil && (t.Key == "" || len(t.Key) > 64 || strings.Trim(strings.ToLower(t.Key), "abcdefghijklmnopqrstuvwxyz0123456789") != "") {
		return invalid("transfer.key", "%q is not from 1 to 64 letters and digits", t.Key)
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
