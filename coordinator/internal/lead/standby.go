package lead

import (
	"errors"
	"fmt"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/registry"
	"example.com/drover/coordinator/sched"
)

// A Reader passes fn the journal's records after a position, and returns the last position.
type Reader func(after uint64, fn func(job string, record []byte) error) (uint64, error)

// A Standby is a coordinator's process between its terms. It follows the journal,
// so that a takeover has little left to read.
type Standby struct {
	Functions registry.Functions
	// Life is how long it builds on one reading. The journal does not tell it of jobs that expire.
	Life time.Duration

	jobs     *job.Table // nil if the journal must be read from its start
	position uint64
	since    time.Time
	hasLed   bool
}

// CatchUp reads what is new in the journal.
func (s *Standby) CatchUp(now time.Time, read Reader) error {
	if s.jobs == nil || now.Sub(s.since) > s.Life {
		s.jobs, s.position, s.since = job.NewTable(s.Functions...), 0, now
	}
	last, err := read(s.position, s.jobs.Replay)
	if err == nil && last < s.position {
		err = errors.New("it has been replaced by an older one")
	}
	if s.position = last; err != nil {
		s.jobs = nil
		return fmt.Errorf("reading the journal: %w", err)
	}
	return nil
}

// TakeOver begins a term, for the holder of the lease. Its first write is a mark,
// which fences the last leader: that one's next write names the wrong position.
func (s *Standby) TakeOver(now time.Time, read Reader, cfg Config) (*Loop, error) {
	if err := s.CatchUp(now, read); err != nil {
		return nil, err
	}
	l := &Loop{Jobs: s.jobs, cfg: cfg, standby: s, position: s.position}
	l.writes = append(l.writes, Write{})
	s.jobs = nil // the term may leave events in them that the journal never gets
	return l, nil
}

// begin carries on with the journal's jobs.
func (l *Loop) begin() {
	l.cfg.Epoch = l.position
	l.Sched = sched.New(l.cfg.Config, l.Jobs, l.now)
	if l.cfg.Interrupted != "" {
		l.Sched.FailAll(l.cfg.Interrupted)
	}
	if !l.standby.hasLed {
		l.standby.hasLed = true
		l.Sched.Restarted()
	}
}
