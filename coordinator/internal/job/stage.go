package job

import (
	"maps"
	"slices"
	"time"

	"example.com/drover/runtime/task"
)

// A Result is what the one attempt of a task that counts has produced.
type Result struct {
	Attempt     string           `cbor:"1,keyasint,omitempty"` // set if it has staged files
	Output      task.Run         `cbor:"2,keyasint,omitzero"`
	Staged      task.Blob        `cbor:"3,keyasint,omitzero"`
	Manifest    task.Blob        `cbor:"4,keyasint,omitzero"`
	Rejects     task.Blob        `cbor:"5,keyasint,omitzero"`
	Rejected    int64            `cbor:"6,keyasint,omitempty"`
	Counters    map[string]int64 `cbor:"7,keyasint,omitempty"`
	Transitions [][]uint8        `cbor:"8,keyasint,omitempty"`
	Span        *task.Span       `cbor:"9,keyasint,omitempty"`
	Sizes       task.Sizes       `cbor:"10,keyasint,omitempty"` // which a stage keeps only as sums
	Marks       task.Blob        `cbor:"11,keyasint,omitzero"`
	Part        *task.Part       `cbor:"12,keyasint,omitempty"` // only in the cache, and then alone
}

// ResultOf takes the result from a successful report.
func ResultOf(r *task.Report) Result {
	result := Result{"", r.Output, r.Staged, r.Manifest, r.Rejects, r.Rejected, r.Counters, r.Transitions, r.Span, r.Sizes, r.Marks, nil}
	if !r.Staged.IsZero() {
		result.Attempt = r.Attempt.ID
	}
	return result
}

// A Stage is a set of tasks and their results. A stage that is voided and
// planned again gets a new number, so late reports cannot be mistaken for its own.
type Stage struct {
	StageSpec
	Number   int
	Done     int
	Cached   int
	Near     [SameHost + 1]int // finished tasks by nearness
	Rejected int64
	Counters map[string]int64
	// Bytes is the input of a per-file stage, and DoneBytes that of its finished tasks.
	Bytes, DoneBytes int64

	fixed       *StageSpec // a copy that never changes
	tasks       []taskState
	troubles    map[int]*Trouble
	unpublished []int
	former      map[int][]task.Blob // by task, what its lost results had staged
	changes     int                 // how often a lost result has come out differently
	snapshot    *Snapshot
	encoded     int64 // the bytes of its spec, and of its tasks' specs and results

	merge  *Stage   // that joins its runs, if any
	merges []*Stage // through which it reads

	began, ended     Time    // when it was planned, and first complete
	digest           uint64  // of its finished tasks' outputs
	sizes, taskSizes []int64 // if it is Measured: by partition and by task, of each task's first result
}

// Specs and results stay encoded, which makes a task a few hundred bytes.
type taskState struct {
	spec, result []byte // a reopened task keeps its result, to compare digests
	near         Nearness
	done, cached bool
}

// Trouble is the record of a task's attempts that did not succeed.
type Trouble struct {
	Failures    int
	Losses      int
	AloneLosses int
	Reopenings  int
	reported    []string // attempt ids
}

// Total is the number of tasks.
func (s *Stage) Total() int { return s.Shared.Tasks }

// Complete reports whether every task has a result, and no more are to come.
func (s *Stage) Complete() bool { return s.Done == s.Total() && !s.Listing }

// IsDone reports whether task i has a result.
func (s *Stage) IsDone(i int) bool { return s.tasks[i].done }

// Spec returns the spec of task i.
func (s *Stage) Spec(i int) TaskSpec { return decode[TaskSpec](s.tasks[i].spec) }

// Result returns the result of task i, or its lost one.
func (s *Stage) Result(i int) Result { return decode[Result](s.tasks[i].result) }

// Trouble returns the record of task i.
func (s *Stage) Trouble(i int) Trouble {
	if t := s.troubles[i]; t != nil {
		return *t
	}
	return Trouble{}
}

// Reported reports whether an attempt at task i has ended, and may never count.
func (s *Stage) Reported(i int, attempt string) bool {
	return slices.Contains(s.Trouble(i).reported, attempt)
}

// Needs lists the stages whose output the tasks read.
func (s *Stage) Needs() []int {
	needs := slices.Concat(s.From, s.Side, s.Sources)
	for _, merge := range s.merges {
		needs = append(needs, merge.Number)
	}
	return needs
}

func (s *Stage) trouble(i int) *Trouble {
	if s.troubles[i] == nil {
		s.troubles[i] = &Trouble{}
	}
	return s.troubles[i]
}

func (s *StageSpec) perFile() bool { return s.Shared.Output != nil && s.Shared.Output.PerFile }

func (s *Stage) accept(i int, r Result, near Nearness, cached bool) {
	if s.Shared.Measured && s.tasks[i].result == nil {
		s.taskSizes[i] = r.Sizes.AddTo(s.sizes)
	}
	r.Sizes = nil
	s.tasks[i] = taskState{spec: s.tasks[i].spec, result: task.Encode(r), near: near, done: true, cached: cached}
	s.encoded += int64(len(s.tasks[i].result))
	s.tally(i, r, +1)
	if s.perFile() && !r.Staged.IsZero() {
		s.unpublished = append(s.unpublished, i)
	}
}

func (s *Stage) noteEnd(at Time) {
	if s.ended == 0 && s.Complete() {
		s.ended = max(at, 1)
	}
}

func (s *Stage) reopen(i int) {
	if !s.tasks[i].done {
		return
	}
	lost, t := s.Result(i), s.trouble(i)
	s.tasks[i].done = false
	s.tally(i, lost, -1)
	t.Reopenings++
	if !lost.Staged.IsZero() {
		s.former[i] = append(slices.Clip(s.former[i]), lost.Staged)
	}
	t.reported = append(t.reported, lost.Attempt)
	s.unpublished = slices.DeleteFunc(s.unpublished, func(u int) bool { return u == i })
}

// tally adds a task's result to the stage's sums, or takes it out again.
func (s *Stage) tally(i int, r Result, sign int) {
	s.snapshot = nil
	if s.Done += sign; s.perFile() {
		s.DoneBytes += int64(sign) * s.Spec(i).Bytes
	}
	if s.tasks[i].cached {
		s.Cached += sign
	} else {
		s.Near[s.tasks[i].near] += sign
	}
	s.digest += uint64(sign) * uint64(2*i+1) * r.Output.Digest
	if !s.Aside && (!s.Reads || s.Round == 0) { // later rounds meet the same records again
		s.Rejected += int64(sign) * r.Rejected
	}
	for name, n := range r.Counters {
		s.Counters[name] += int64(sign) * n
	}
}

// shed drops what only a resume would need.
func (s *Stage) shed() {
	s.snapshot, s.sizes, s.taskSizes = nil, nil, nil
	if s.Rejected == 0 && s.Shared.Output == nil {
		s.tasks = nil
	}
	for i := range s.tasks {
		s.tasks[i].spec = nil
	}
}

// A Snapshot is a stage's results at one moment. It never changes, so other
// goroutines may read it.
type Snapshot struct {
	*StageSpec
	Number      int
	Rejected    int64
	Counters    map[string]int64
	Unpublished []int               // tasks of a per-file stage
	Former      map[int][]task.Blob // by task, what its lost results had staged
	changes     int
	digest      uint64
	results     [][]byte
	specs       [][]byte  // if it is a merge stage
	progress    *measures // if it is Measured and complete
}

// The sizes of a stage that has once been complete never change.
type measures struct {
	sizes, taskSizes []int64
	elapsed          time.Duration
}

// Snapshot returns the stage's results; the same value until they change.
func (s *Stage) Snapshot() *Snapshot {
	if s.snapshot == nil {
		s.snapshot = &Snapshot{
			StageSpec: s.fixed, Number: s.Number, Rejected: s.Rejected, Counters: maps.Clone(s.Counters), changes: s.changes, digest: s.digest,
			Unpublished: slices.Clone(s.unpublished), Former: maps.Clone(s.former), results: make([][]byte, len(s.tasks)),
		}
		if s.Shared.Measured && s.Complete() {
			s.snapshot.progress = &measures{s.sizes, s.taskSizes, time.Duration(max(s.ended-s.began, 0))}
		}
		for i, t := range s.tasks {
			if t.done {
				s.snapshot.results[i] = t.result
			}
			if s.Merge {
				s.snapshot.specs = append(s.snapshot.specs, t.spec)
			}
		}
	}
	return s.snapshot
}

// Result returns the result of task i, which is zero if it has none.
func (s *Snapshot) Result(i int) Result { return decode[Result](s.results[i]) }

// Published reports whether task i belongs to a per-file stage and has no files left to publish.
func (s *Snapshot) Published(i int) bool { return s.perFile() && !slices.Contains(s.Unpublished, i) }

// Results yields the tasks that have results.
func (s *Snapshot) Results(yield func(int, Result) bool) {
	for i, r := range s.results {
		if r != nil && !yield(i, s.Result(i)) {
			return
		}
	}
}

// decode reads bytes that the coordinator itself encoded.
func decode[T any](data []byte) (v T) {
	if len(data) > 0 {
		if err := task.Decode(data, &v); err != nil {
			panic(err)
		}
	}
	return v
}
