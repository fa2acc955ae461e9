package job

import (
	"slices"
	"time"

	"example.com/drover/coordinator/registry"
	"example.com/drover/functions/mr"
)

// Removals stands for a job's id in the journal, for the events that tell a
// standby of removed jobs.
const Removals = "_removed"

// A Table holds every job that has not expired.
type Table struct {
	All   []*Job // oldest first
	byID  map[string]*Job
	byKey map[string]*Job
	begun map[string][]byte // by job, the pieces so far of an event that is being replayed

	functions registry.Functions

	// LastRemoval is the time of the newest event under Removals.
	LastRemoval Time
}

// NewTable returns an empty table, for jobs that may name some functions.
func NewTable(functions ...*mr.Function) *Table {
	return &Table{functions: functions, byID: map[string]*Job{}, byKey: map[string]*Job{}, begun: map[string][]byte{}}
}

// Get returns a job, or nil.
func (t *Table) Get(id string) *Job { return t.byID[id] }

// ByKey returns the job submitted with an idempotency key, or nil.
func (t *Table) ByKey(key string) *Job { return t.byKey[key] }

// Apply adds an event to a job. Events of a job that has expired are ignored.
func (t *Table) Apply(id string, e Event) {
	if id == Removals {
		t.LastRemoval = e.At
		t.Remove(e.Removed)
	}
	j := t.byID[id]
	if j == nil && e.Submitted != nil {
		e.Submitted.Spec.Open(t.functions)
		j = &Job{ID: id}
		t.All, t.byID[id] = append(t.All, j), j
		if key := e.Submitted.Key; key != "" {
			t.byKey[key] = j
		}
	}
	if j != nil {
		j.Apply(e)
	}
}

// Expire removes and returns the jobs that ended before a time.
func (t *Table) Expire(before time.Time) []*Job {
	return t.drop(func(j *Job) bool { return j.Ended != 0 && j.Ended < At(before) })
}

// Remove removes some jobs.
func (t *Table) Remove(ids []string) {
	ids = slices.Sorted(slices.Values(ids))
	t.drop(func(j *Job) bool { _, named := slices.BinarySearch(ids, j.ID); return named })
}

func (t *Table) drop(due func(*Job) bool) (dropped []*Job) {
	t.All = slices.DeleteFunc(t.All, func(j *Job) bool {
		if !due(j) {
			return false
		}
		delete(t.byID, j.ID)
		if t.byKey[j.Key] == j { // a standby may learn of a removal after the key's next use
			delete(t.byKey, j.Key)
		}
		dropped = append(dropped, j)
		return true
	})
	return dropped
}
