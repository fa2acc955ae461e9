// Package api holds the types of Drover's HTTP API, and the interface that both
// the coordinator and its client offer.
package api

import "example.com/drover/functions/mr"

// A Spec describes a job: one step, or several under Steps.
type Spec struct {
	Step
	Steps       []Step `json:"steps,omitempty" doc:"A pipeline. A step's input may name earlier steps."`
	Priority    int    `json:"priority,omitempty" doc:"From -10 to 10. Each point doubles the job's share of its owner's slots."`
	MaxAttempts int    `json:"max_attempts,omitempty" doc:"Failures of one task that fail the job; 4 by default."`
	TaskTimeout string `json:"task_timeout,omitempty" doc:"How long a task may show no progress; 10m by default."`
	NoCache     bool   `json:"no_cache,omitempty" doc:"Neither use nor keep cached map results."`
	NoBackups   bool   `json:"no_backups,omitempty" doc:"Start no second attempt beside a straggler."`

	Transfer *Transfer `json:"transfer,omitempty" doc:"Says that the spec's absolute paths are the client's, which has sent their files. The command line fills this in."`
	Folder   string    `json:"folder,omitempty" doc:"The client's working folder, in which a rerun looks for the files that options name. The command line fills this in."`
	RerunOf  string    `json:"rerun_of,omitempty" doc:"The job whose values of env take the place of masked ones."`
}

// A Transfer tells a server of the files that its client has sent for a job.
type Transfer struct {
	Key    string          `json:"key" doc:"Names the folder of the copies."`
	Inputs map[string]Sent `json:"inputs,omitempty" doc:"By location, the inputs that are globs or hold skipped files."`
	Sender string          `json:"sender,omitempty" doc:"In the spec of a job, where it stands alone: equal for the jobs of one machine and data folder."`
}

// Sent describes the copy of one input.
type Sent struct {
	Folder  string `json:"folder" doc:"The client's folder that holds the files."`
	Skipped int64  `json:"skipped,omitempty" doc:"Files that the job would skip, and that were not sent."`
}

// A Step runs one function.
type Step struct {
	Name     string         `json:"name,omitempty" doc:"Shown in listings. In a pipeline, later steps name this one by it."`
	Function string         `json:"function,omitempty"`
	Input    []string       `json:"input,omitempty" doc:"Files, folders or globs on dfs:// or s3://, table://NAME, or earlier steps."`
	Output   string         `json:"output,omitempty" doc:"A new folder, such as dfs:///results, or the file of a table."`
	Options  map[string]any `json:"options,omitempty" doc:"The function's flags."`

	NamedInput []string `json:"named_input,omitempty" doc:"The inputs that the options name, with their paths made absolute. The command line fills this in."`
	Arrivals   string   `json:"arrivals,omitempty" doc:"Narrows the last input to the files of one run. A trigger fills this in."`
	// Deployed names the deployed function whose step this is. No request can set it.
	Deployed string `json:"-"`

	Reducers   int    `json:"reducers,omitempty" doc:"The number of reduce tasks; by size and slots by default."`
	SplitSize  Size   `json:"split_size,omitempty" doc:"Input for each map task, such as 64MiB; by size and slots by default."`
	MaxRejects int64  `json:"max_rejects,omitempty" doc:"Bad records or files to list in _rejects.jsonl without failing."`
	Encoding   string `json:"encoding,omitempty" doc:"The input's, such as latin1. By default bytes pass unchanged."`
	Newline    string `json:"newline,omitempty" doc:"any (the default), or lf to keep CR as data."`
	Compress   string `json:"compress,omitempty" doc:"gzip or zstd."`
	AllowEmpty bool   `json:"allow_empty,omitempty" doc:"Accept an input with no files."`
	Overwrite  bool   `json:"overwrite,omitempty" doc:"Replace an earlier job's result."`
	Update     bool   `json:"update,omitempty" doc:"Of a per-file function: process only new, changed and rejected inputs."`

	Files    []string          `json:"files,omitempty" doc:"LOCATION or LOCATION#NAME: files or folders for each task's folder. LOCATION may name an earlier step."`
	Archives []string          `json:"archives,omitempty" doc:"LOCATION#DIR: archives to unpack there."`
	Env      map[string]string `json:"env,omitempty" doc:"Variables for the function."`
	Secrets  []string          `json:"secrets,omitempty" doc:"The names of secrets. Each is a variable, with _ for - and . in its name."`

	Repeat *Repeat `json:"repeat,omitempty"`
	Code   *Code   `json:"code,omitempty" doc:"A built Go function. The command line fills this in."`
}

// Repeat runs a step again on its own result, which takes the place of its
// first input.
type Repeat struct {
	Max   int    `json:"max" doc:"The most rounds."`
	Until string `json:"until,omitempty" doc:"A condition on a round's counter, such as changed == 0."`
}

// Code is a user's Go function, built and described by the client, because the
// coordinator never runs it.
type Code struct {
	Function    mr.Function       `json:"function"`
	Plan        Plan              `json:"plan"`
	Executables map[string]string `json:"executables" doc:"A location for each platform, such as linux-amd64."`
	Source      string            `json:"source,omitempty" doc:"A hash of its source, by which update knows it on any platform."`
	Folder      string            `json:"folder,omitempty" doc:"The client's folder of the package, which a rerun builds again."`
	Setup       *mr.Setup         `json:"setup,omitempty" doc:"Of a deployed function: what the plan was made for."`
}
