package sim

import (
	"errors"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/lead"
)

// A journal takes a write only at the position that it names, as JetStream does.
type journal struct {
	entries []entry
	end     uint64
	durable *job.Table // what the entries add up to
	owner   *leader    // the last to have begun a term
	forget  bool       // keep no entries, for runs at scale
}

type entry struct {
	position uint64
	job      string
	record   []byte
}

func (j *journal) read(after uint64, fn func(string, []byte) error) (uint64, error) {
	for _, e := range j.entries {
		if e.position > after {
			if err := fn(e.job, e.record); err != nil {
				return 0, err
			}
		}
	}
	return j.end, nil
}

func (j *journal) append(write *lead.Write) (uint64, error) {
	if write.After != j.end {
		return 0, errors.New("wrong last sequence")
	}
	if j.end++; write.Job != "" && !j.forget {
		j.entries = append(j.entries, entry{j.end, write.Job, write.Record})
		if err := j.durable.Replay(write.Job, write.Record); err != nil {
			panic(violation(err.Error()))
		}
	}
	return j.end, nil
}

// write takes a while, and may land after its leader has died. An error does not say whether it has.
func (l *leader) write(write *lead.Write) {
	l.writing = true
	delay := l.upTo(time.Millisecond)
	if l.chance(l.faulty / 2) {
		delay = l.upTo(beat)
	}
	l.after(delay, func() {
		var position uint64
		var err error
		dies, fails := l.doomed && l.chance(0.5), l.chance(l.faulty/20)
		if !dies && !fails || l.chance(0.5) {
			position, err = l.append(write)
			l.require(err != nil || l.Sched == nil || l.owner == l, "a deposed leader has written")
		}
		if fails {
			err = errors.New("no answer")
		}
		if dies && l == l.leader {
			l.depose()
		} else if dies {
			l.stop()
		}
		l.writing = false
		l.Written(position, err)
		l.drive()
	})
}

// agrees checks that a leader is about to act on, or show, only what is in the journal.
func (l *leader) agrees(id string) {
	if l.forget || l.owner != l {
		return
	}
	type gist struct {
		known, judged   bool
		ended           job.Time
		begun, attempts int
		stages, sealed  int
	}
	of := func(j *job.Job) (g gist) {
		if j == nil {
			return g
		}
		g = gist{known: true, judged: j.Verdict != nil, ended: j.Ended, begun: len(j.Begun), attempts: len(j.History)}
		for _, step := range j.Steps {
			if g.stages += len(step.Stages); step.Sealed {
				g.sealed++
			}
		}
		return g
	}
	if live, durable := of(l.Jobs.Get(id)), of(l.durable.Get(id)); live != durable {
		l.require(false, "the leader goes by %+v for %s, and the journal has %+v", live, id, durable)
	}
}
