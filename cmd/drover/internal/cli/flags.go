package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
)

// jobFlags turns the flags of run and submit into a spec.
type jobFlags struct {
	spec api.Spec
	file string
	json bool
	env  []string
}

// declare adds the flags of a function, or those that go with a spec file if fn
// is nil. What the spec already holds is the default.
func (j *jobFlags) declare(flags *pflag.FlagSet, fn *mr.Function) {
	s := &j.spec
	flags.SortFlags = false
	if fn == nil {
		flags.StringVarP(&j.file, "spec", "f", j.file, "a job spec in YAML or JSON, or - for standard input")
	} else {
		s.Options = map[string]any{}
		for _, o := range fn.Options {
			declareOption(flags, o, s.Options)
		}
	}

	outputHelp := "the folder for the result: local, dfs:// or s3://; - prints it"
	if fn != nil && fn.Table != nil {
		outputHelp = "a file such as x.csv or x.parquet, or " + outputHelp
	}
	common := pflag.NewFlagSet("", pflag.ContinueOnError)
	common.SortFlags = false
	common.StringVarP(&s.Output, "output", "o", s.Output, outputHelp)
	common.BoolVar(&s.Overwrite, "overwrite", s.Overwrite, "replace an earlier job's result")
	common.BoolVar(&s.Update, "update", s.Update, "per-file functions: process only new, changed and rejected inputs")
	common.StringVar(&s.Compress, "compress", s.Compress, "compress the result: gzip or zstd")
	if fn != nil && fn.Ships {
		common.StringArrayVar(&s.Files, "file", s.Files, "ship a file or folder, `PATH[#NAME]`, to each task's folder")
		common.StringArrayVar(&s.Archives, "archive", s.Archives, "ship and unpack an archive, `X.tgz#DIR`")
		common.StringArrayVar(&j.env, "env", nil, "set `K=V` for the function")
		common.StringSliceVar(&s.Secrets, "secret", s.Secrets, "give the function the secret `NAME`, as a variable that no log shows")
	}
	common.IntVar(&s.Reducers, "reducers", s.Reducers, "the number of reduce tasks (default: by size and slots)")
	common.Var(&s.SplitSize, "split-size", "input for each map task (default: by size and slots)")
	common.Int64Var(&s.MaxRejects, "max-rejects", s.MaxRejects, "bad records or files to list in _rejects.jsonl without failing")
	common.IntVar(&s.MaxAttempts, "max-attempts", s.MaxAttempts, "failures of one task that fail the job (default 4)")
	common.StringVar(&s.TaskTimeout, "task-timeout", s.TaskTimeout, "how long a task may show no progress (default 10m)")
	common.IntVar(&s.Priority, "priority", s.Priority, "from -10 to 10; each point doubles the job's share of a cluster")
	common.StringVar(&s.Encoding, "encoding", s.Encoding, "the input's encoding, such as latin1 (default: bytes pass unchanged)")
	common.StringVar(&s.Newline, "newline", s.Newline, "lf keeps CR as data (default: LF, CRLF and CR each end a line)")
	common.BoolVar(&s.AllowEmpty, "allow-empty", s.AllowEmpty, "accept an INPUT with no files")
	common.BoolVar(&s.NoCache, "no-cache", s.NoCache, "neither use nor keep cached map results")
	common.BoolVar(&s.NoBackups, "no-backups", s.NoBackups, "start no second attempt beside a straggler")
	common.StringVar(&s.Name, "name", s.Name, "the job's name in listings")
	common.BoolVar(&j.json, "json", j.json, "print the job's status as JSON")
	flags.AddFlagSet(common) // a function's own option of the same name wins
}

// finish returns the spec.
func (j *jobFlags) finish() (api.Spec, error) {
	s := j.spec
	for _, pair := range j.env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return s, fmt.Errorf("--env %s: expected K=V", pair)
		}
		if s.Env == nil {
			s.Env = map[string]string{}
		}
		s.Env[name] = value
	}
	return s, nil
}

func declareOption(flags *pflag.FlagSet, o mr.Option, values map[string]any) {
	help := o.Help
	if len(o.Choices) > 0 {
		help += " [" + strings.Join(o.Choices, "|") + "]"
	}
	if o.Required {
		help += " (required)"
	}
	if flag := flags.VarPF(option{o, values}, o.Name, "", help); o.Type == mr.Bool {
		flag.NoOptDefVal = "true"
	}
}

// An option is a flag that puts its text into a spec's options, where it is checked with the rest.
type option struct {
	mr.Option
	values map[string]any
}

func (o option) Set(text string) error {
	list, _ := o.values[o.Name].([]string)
	if o.Option.Type == mr.List {
		o.values[o.Name] = append(list, strings.Split(text, ",")...)
	} else { // a single value given twice is refused, not dropped
		o.values[o.Name] = append(list, text)
	}
	return nil
}

func (o option) String() string { return o.Default }
func (o option) Type() string   { return string(o.Option.Type) }
