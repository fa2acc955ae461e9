package job

import (
	"cmp"
	"time"
	"unique"

	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/task"
)

// An Entry is an attempt in a job's history.
type Entry struct {
	Stage, Task    int32
	Worker, Host   unique.Handle[string]
	Outcome        unique.Handle[task.Outcome]
	Started, Ended Time
	Held           time.Duration // its slot
	Backup         bool
	Note           *Note
}

// A Note is what an attempt had to say.
type Note struct {
	Error string
	Log   task.Blob
	// Unreported is the attempt's id, if the coordinator has ended it and its
	// worker's report, which has the log, is yet to come.
	Unreported string
}

func (j *Job) begin(starts []Start) {
	for _, s := range starts {
		j.Begun[s.ID] = s
		j.Started = cmp.Or(j.Started, s.At)
	}
}

// Awaits reports whether the journal knows of an attempt, and lacks its worker's report.
func (j *Job) Awaits(attempt string) bool {
	_, begun := j.Begun[attempt]
	return begun || j.Presumed(attempt)
}

// Presumed reports whether the history has an attempt only on the coordinator's word.
func (j *Job) Presumed(attempt string) bool {
	_, ok := j.presumed[attempt]
	return ok
}

// remember adds an attempt to the history, or corrects what was presumed of it.
func (j *Job) remember(e *Ending, at Time) {
	r, id := &e.Report, e.Report.Attempt.ID
	a := Entry{
		Stage: int32(r.Attempt.Task.Stage), Task: int32(r.Attempt.Task.Index),
		Worker: unique.Make(r.Attempt.Worker), Host: unique.Make(r.Attempt.Host), Outcome: unique.Make(r.Outcome),
		Started: e.Started, Ended: at, Held: e.held(at), Backup: e.Backup || j.Begun[id].Backup,
	}
	delete(j.Begun, id)
	j.Started = cmp.Or(j.Started, e.Started)
	i, known := j.presumed[id]
	if known {
		a.Started, a.Backup = j.History[i].Started, j.History[i].Backup
		delete(j.presumed, id)
	} else {
		i, j.History = len(j.History), append(j.History, Entry{})
		if a.Backup {
			j.Backups++
		}
	}
	switch {
	case e.Cancelled || r.Outcome == task.Lost:
		a.Note, j.presumed[id] = &Note{Error: r.Error, Unreported: id}, i
	case r.Error != "" || !r.Log.IsZero():
		a.Note = &Note{Error: r.Error, Log: r.Log}
	}
	if j.cost.slots += a.Held - j.History[i].Held; r.Outcome == task.Succeeded {
		j.cost.add(r)
	}
	j.History[i] = a
}

// API returns the attempt as the API shows it.
func (a *Entry) API() api.Attempt {
	shown := api.Attempt{
		Stage: int(a.Stage), Task: int(a.Task), Worker: a.Worker.Value(), Host: a.Host.Value(),
		Outcome: string(a.Outcome.Value()), Backup: a.Backup, Started: a.Started.Time(), Ended: a.Ended.Time(),
	}
	if a.Note != nil {
		shown.Error = a.Note.Error
	}
	return shown
}

// API returns the running attempt as the API shows it.
func (s Start) API() api.Attempt {
	return api.Attempt{Stage: s.Stage, Task: s.Task, Worker: s.Worker, Host: s.Host, Outcome: "running", Backup: s.Backup, Started: s.At.Time()}
}

// Compare orders starts by their attempts' ids.
func (s Start) Compare(other Start) int { return cmp.Compare(s.ID, other.ID) }
