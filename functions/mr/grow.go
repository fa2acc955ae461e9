package mr

import "time"

// Progress is what [Plan.Grow] knows of its step.
type Progress struct {
	Step     string          // no other step of any job has this name
	Stages   []StageProgress // every stage so far, in the plan's order
	Slots    int             // of the fleet
	Workers  int             // in it, or 0 if none is known
	Memory   int64           // a task's usual budget
	Reducers int             // the user's --reducers, or 0

	// Read returns the batches of a stage that Sends and is done, by partition
	// and then task. It fails if they hold more than [MaxRead] bytes. Should the stage
	// have to run again and come out differently, the job fails.
	Read func(stage string) ([][]byte, error)
}

// MaxRead is the size of the largest stage that [Progress.Read] gives.
const MaxRead = 16 << 20

// Stage returns the stage with a name, or nil if there is none yet.
func (p *Progress) Stage(name string) *StageProgress {
	for i := range p.Stages {
		if p.Stages[i].Name == name {
			return &p.Stages[i]
		}
	}
	return nil
}

// StageProgress describes one stage. The fields after Done are set once it is.
// A task that runs again may not repeat its sizes, so they should decide only how
// work is done, and never its result.
type StageProgress struct {
	Name   string
	Config []byte
	Done   bool

	Tasks     int
	Sizes     []int64 // the bytes in each partition
	TaskSizes []int64 // the bytes that each task made
	Counters  map[string]int64
	Elapsed   time.Duration
}

// Bytes is the size of all that the stage made.
func (s *StageProgress) Bytes() (n int64) {
	for _, size := range s.Sizes {
		n += size
	}
	return n
}

// A Growth extends a plan.
type Growth struct {
	// Stages may be empty only while some stage is not done.
	Stages []Stage

	// Last says that the last of Stages writes the output, and closes the plan.
	// Format and Columns, if set, then replace the plan's.
	Last    bool
	Format  Format
	Columns []string

	// Aside names Read stages that are done, and whose work later ones will do again.
	// They become as if they had had [Read.Aside]. It needs some Stages.
	Aside []string

	Notes []string // for the job's summary
}
