package api

import (
	"context"
	"time"

	"example.com/drover/functions/mr"
)

// A Deployer keeps functions by name. The client of a server is one.
type Deployer interface {
	// Deploy makes a definition the function's next version. Deploying again with
	// the same non-empty key makes no other.
	Deploy(ctx context.Context, name string, d Definition, key string) (Function, error)
	// Functions lists the built-in functions, and then the deployed ones by name.
	Functions(ctx context.Context) ([]Function, error)
	// Definition returns a deployed function with its definition.
	Definition(ctx context.Context, name string) (Function, error)
	// Function returns all that is known of a function. It may list a bucket to count the backlog.
	Function(ctx context.Context, name string) (Function, error)
	// Pause stops a function's trigger or, with false, lets it go on.
	Pause(ctx context.Context, name string, paused bool) (Function, error)
	// Rollback makes another version the current one: with 0, the one before.
	Rollback(ctx context.Context, name string, version int) (Function, error)
	// Undeploy removes a function and all its versions. Its jobs go on.
	Undeploy(ctx context.Context, name string) (Function, error)
}

// A Definition is a spec that is deployed. ${NAME} stands for a parameter's
// value in its locations, and in those of its options that are not code.
type Definition struct {
	Spec
	Summary string           `json:"summary,omitempty" doc:"Shown in help."`
	Params  map[string]Param `json:"params,omitempty" doc:"In place of its fields a parameter may have just its default, or null."`
	Trigger *Trigger         `json:"trigger,omitempty"`
	Notify  *Notify          `json:"notify,omitempty"`
}

// A Param is an option of a deployed function.
type Param struct {
	Type    mr.OptionType `json:"type,omitempty" enum:"string,int,float,bool,list,repeated,location"`
	Default *string       `json:"default,omitempty" doc:"Without one, the parameter is required."`
	Help    string        `json:"help,omitempty"`
	Choices []string      `json:"choices,omitempty"`
}

// A Trigger starts a function's runs. With both upload and schedule, each tick takes the files that are new.
type Trigger struct {
	Upload   string `json:"upload,omitempty" doc:"A file, folder or glob on dfs:// or s3://."`
	Schedule string `json:"schedule,omitempty" doc:"A cron expression."`
	Zone     string `json:"zone,omitempty" doc:"Of the schedule and the date, such as Europe/Paris; UTC by default."`
	Quiet    string `json:"quiet,omitempty" doc:"How long no file must have arrived before a run starts; 30ms by default."`
	Poll     string `json:"poll,omitempty" doc:"The time between listings of a bucket; 5s by default."`
}

// Notify asks for a message at the end of each run.
type Notify struct {
	URL    string  `json:"url"`
	When   []State `json:"when,omitempty" doc:"The states that are told; all by default."`
	Secret string  `json:"secret,omitempty" doc:"Names the secret that signs; by default the function has a key of its own."`
}

// A Function is one that a spec may name. A built-in one has no Version.
type Function struct {
	mr.Function
	Version  int       `json:"version,omitempty"`
	Owner    string    `json:"owner,omitempty" doc:"Who deployed this version, and as whom its trigger acts."`
	Deployed time.Time `json:"deployed,omitzero"`
	Trigger  *Trigger  `json:"trigger,omitempty"`
	Paused   bool      `json:"paused,omitempty"`

	// The list says these of built-in functions.
	Restricted bool `json:"restricted,omitempty" doc:"Of the scoped tokens, only one that was made with --code may run it."`
	NoInput    bool `json:"no_input,omitempty" doc:"It takes no input."`
	NoOutput   bool `json:"no_output,omitempty" doc:"It takes no output."`

	Notes      []string    `json:"notes,omitempty" doc:"In the answer to a deploy: what may not work as meant."`
	SigningKey string      `json:"signing_key,omitempty" doc:"Of its messages. Only the deploy that makes the key shows it."`
	Definition *Definition `json:"definition,omitempty" doc:"With the values of env and the path of notify's URL hidden."`

	Versions []int     `json:"versions,omitempty" doc:"Those that are kept."`
	NextTick time.Time `json:"next_tick,omitzero"`
	Backlog  *int64    `json:"backlog,omitempty" doc:"New files that no job has yet. Absent while they cannot be counted."`
	Problem  string    `json:"problem,omitempty" doc:"Why the trigger starts no run."`
	Runs     []Run     `json:"runs,omitempty" doc:"The last ones, newest first."`
}

// A Run is a job of a deployed function, or one that its trigger could not start. It is also the body of a message.
type Run struct {
	Job       string    `json:"job"`
	Function  string    `json:"function"`
	Version   int       `json:"version"`
	Trigger   string    `json:"trigger,omitempty" enum:"upload,schedule"`
	Date      string    `json:"date,omitempty" doc:"The day for which the trigger fired."`
	Files     int64     `json:"files,omitempty" doc:"How many had arrived for it."`
	State     State     `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Error     string    `json:"error,omitempty"`
	Outputs   []string  `json:"outputs,omitempty"`
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero"`
	Notice    string    `json:"notice,omitempty" doc:"What became of its message, unless that was delivered."`
}
