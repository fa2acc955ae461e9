package api

import "time"

// A State is where a job stands.
type State string

// The states of a job.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Ended reports whether the job has stopped.
func (s State) Ended() bool { return s != Queued && s != Running }

// A Job is a job's status.
type Job struct {
	ID       string           `json:"id"`
	Name     string           `json:"name"`
	Owner    string           `json:"owner" doc:"The name of the token that submitted it; admin for the server's own."`
	State    State            `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Error    string           `json:"error"`
	Waiting  string           `json:"waiting,omitempty" doc:"What the job is waiting for."`
	Notes    []string         `json:"notes,omitempty" doc:"What else its user should know, such as files that were left out or made again."`
	Partial  bool             `json:"partial,omitempty" doc:"Too many files were rejected; the rest are published."`
	Mistake  bool             `json:"mistake,omitempty" doc:"The fault is in the query or its tables. The error may have several lines."`
	Cleared  string           `json:"cleared,omitempty" doc:"Why its work was dropped, so that it cannot be resumed."`
	Tasks    Tasks            `json:"tasks"`
	Locality Locality         `json:"locality"`
	Rejects  int64            `json:"rejects"`
	Counters map[string]int64 `json:"counters"`
	Cost     Cost             `json:"cost"`
	Progress float64          `json:"progress" doc:"An estimate from 0 to 1."`

	Pages       Pages `json:"pages,omitzero" doc:"While a per-file step that counts pages runs."`
	SecondsLeft int64 `json:"seconds_left,omitempty" doc:"An estimate for the per-file step that is running."`

	Function string `json:"function,omitempty" doc:"The deployed function that the job runs."`
	Version  int    `json:"version,omitempty" doc:"Of that function."`
	Trigger  string `json:"trigger,omitempty" enum:"upload,schedule" doc:"What started the job, unless a caller did."`

	Resumable bool         `json:"resumable,omitempty" doc:"It has ended, and a resume would continue it."`
	Earlier   []Stop       `json:"earlier,omitempty" doc:"How it had ended before each resume, oldest first."`
	Steps     []StepStatus `json:"steps,omitempty" doc:"Of a pipeline. Left out of lists."`
	Printed   string       `json:"printed,omitempty" doc:"The folder on dfs:// that has what a job with the output - has made, until it is fetched or removed."`

	Outputs   []string  `json:"outputs"`
	Tickets   []string  `json:"tickets,omitempty" doc:"Under which the client awaits the outputs that are on its own machine, or printed."`
	Stages    []Stage   `json:"stages,omitempty" doc:"Left out of lists."`
	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero" doc:"When the first attempt began."`
	Ended     time.Time `json:"ended,omitzero"`
}

// Took returns the time from the job's submission to its end or the present, less that which it spent stopped.
func (j Job) Took() time.Duration {
	end := j.Ended
	if end.IsZero() {
		end = time.Now()
	}
	took := end.Sub(j.Submitted)
	for _, stop := range j.Earlier {
		took -= stop.Resumed.Sub(stop.Ended)
	}
	return took
}

// A Stop is an end from which a job was resumed. Its keys differ from the job's, which scripts search for.
type Stop struct {
	State   State     `json:"as" enum:"failed,cancelled"`
	Error   string    `json:"reason,omitempty"`
	Ended   time.Time `json:"ended"`
	Resumed time.Time `json:"resumed"`
}

// A StepStatus is where one step of a pipeline stands.
type StepStatus struct {
	Name     string   `json:"name"`
	Function string   `json:"function"`
	Needs    []string `json:"needs,omitempty" doc:"The earlier steps whose results it reads."`
	Output   string   `json:"output,omitempty"`
	State    State    `json:"state" enum:"queued,running,succeeded,failed,cancelled" doc:"One that was under way when the job stopped has the job's."`
	Progress float64  `json:"progress"`
}

// Pages counts those that a running step has made.
type Pages struct {
	Done     int64 `json:"done"`
	Expected int64 `json:"expected" doc:"An estimate of their total."`
}

// Tasks counts the tasks of the stages planned so far.
type Tasks struct {
	Total       int `json:"total"`
	Done        int `json:"done"`
	Running     int `json:"running"`
	Cached      int `json:"cached"`
	Attempts    int `json:"attempts"`
	Speculative int `json:"speculative"`
}

// Locality counts finished map tasks by how near they ran to their input.
type Locality struct {
	Host   int `json:"host"`
	Rack   int `json:"rack"`
	Remote int `json:"remote"`
}

// A Stage is the status of one stage of a job.
type Stage struct {
	Number int    `json:"number"`
	Step   string `json:"step,omitempty"`
	Name   string `json:"name"`
	Round  int    `json:"round,omitempty"`
	Total  int    `json:"total"`
	Done   int    `json:"done"`
}

// An Attempt is one execution of a task.
type Attempt struct {
	Stage   int       `json:"stage"`
	Task    int       `json:"task"`
	Worker  string    `json:"worker"`
	Host    string    `json:"host"`
	Outcome string    `json:"outcome" doc:"running, succeeded, failed, fatal, starved, stalled, returned or lost."`
	Backup  bool      `json:"backup,omitempty"`
	Error   string    `json:"error,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

// A Log is what one attempt logged.
type Log struct {
	Attempt
	Text string `json:"text"`
}

// A Page asks for part of a list.
type Page struct {
	After string // the Next of the page before
	Limit int    // 0 for the default
}

// A List is one page of a list.
type List[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" doc:"Pass as after to get the next page."`
}
