package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
)

// ErrCrowded means that a stage must wait for running jobs to give up their memory.
var ErrCrowded = errors.New("other jobs fill the coordinator's memory")

// smallShare is the part of the memory that a job may take however full it is,
// so that large jobs never hold up small ones.
const smallShare = 128

// Memory shares a coordinator's memory among its jobs. Its methods may be called at once.
type Memory struct {
	limit int64

	mu   sync.Mutex
	jobs map[string]*share
}

type share struct {
	held    int64
	claims  map[job.Position]int64 // for the stages being built
	running bool
	waiting bool // for other jobs
}

func (s *share) total() int64 {
	n := s.held
	for _, claim := range s.claims {
		n += claim
	}
	return n
}

// NewMemory returns an account of so many bytes, of which none is in use.
func NewMemory(limit int64) *Memory { return &Memory{limit: limit, jobs: map[string]*share{}} }

func (m *Memory) share(id string) *share {
	if m.jobs[id] == nil {
		m.jobs[id] = &share{claims: map[job.Position]int64{}}
	}
	return m.jobs[id]
}

// Weigh notes what a job holds now, which ends the claims of some of its steps.
func (m *Memory) Weigh(j *job.Job, built ...int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.share(j.ID)
	s.held, s.running = j.Footprint(), j.Ended == 0
	maps.DeleteFunc(s.claims, func(at job.Position, _ int64) bool { return !s.running || slices.Contains(built, at.Step) })
}

// Forget notes that a job is gone.
func (m *Memory) Forget(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.jobs, id)
}

// claim sets what the stage that a chore builds will take, or says which limit that passes.
func (m *Memory) claim(c *job.Chore, bytes int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	own := m.share(c.Job)
	delete(own.claims, c.Position)
	own.waiting = false
	before := own.total()
	if before+bytes > m.limit {
		return m.short(before)
	}
	var others, passing int64
	for _, s := range m.jobs {
		if s != own {
			others += s.total()
		}
		if s != own && s.running && !s.waiting {
			passing += s.total()
		}
	}
	switch over := others + before + bytes - m.limit; {
	case over <= 0 || before+bytes <= m.limit/smallShare:
		own.claims[c.Position] = bytes
		return nil
	case over <= passing:
		own.waiting = true
		return ErrCrowded
	}
	return fmt.Errorf("%w, since other jobs hold %s of it; drover job rm forgets those that have ended", m.short(before+others), api.Size(others))
}

// short names the limit, of which some bytes are used.
func (m *Memory) short(used int64) error {
	tasks := "tasks"
	if used >= m.limit/smallShare {
		tasks = "more tasks"
	}
	return fmt.Errorf("the limit is %s %s in the coordinator's %s of memory (DROVER_COORDINATOR_MEMORY)",
		humanize.Comma(max(m.limit-used, 0)/job.TaskBytes), tasks, api.Size(m.limit))
}
