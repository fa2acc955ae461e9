package job

import (
	"slices"
	"time"
)

// A Table holds every job that has not expired.
type Table struct {
	All   []*Job // oldest first
	byID  map[string]*Job
	byKey map[string]*Job
	begun map[string][]byte // by job, the pieces so far of an event that is being replayed
}

// NewTable returns an empty table.
func NewTable() *Table {
	return &Table{byID: map[string]*Job{}, byKey: map[string]*Job{}, begun: map[string][]byte{}}
}

// Get returns a job, or nil.
func (t *Table) Get(id string) *Job { return t.byID[id] }

// ByKey returns the job submitted with an idempotency key, or nil.
func (t *Table) ByKey(key string) *Job { return t.byKey[key] }

// Apply adds an event to a job. Events of a job that has expired are ignored.
func (t *Table) Apply(id string, e Event) {
	j := t.byID[id]
	if j == nil && e.Submitted != nil {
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
func (t *Table) Expire(before time.Time) (expired []*Job) {
	t.All = slices.DeleteFunc(t.All, func(j *Job) bool {
		if j.Ended == 0 || j.Ended >= At(before) {
			return false
		}
		delete(t.byID, j.ID)
		delete(t.byKey, j.Key)
		expired = append(expired, j)
		return true
	})
	return expired
}
