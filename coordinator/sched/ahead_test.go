package sched

import (
	"testing"
	"time"

	"example.com/drover/runtime/task"
)

func TestALaneForgetsOneSlowMoment(t *testing.T) {
	const ms, busy = time.Millisecond, 100 * time.Millisecond
	s, l := newYard().Scheduler, &lane{}
	note := func(prompt bool, lag, queued time.Duration) {
		s.noteLag(&queue{}, &posting{lane: l, prompt: prompt, published: s.now.Add(-lag - queued - busy)}, &task.Report{Busy: busy, Queued: queued})
	}
	note(true, 400*ms, 0)
	if note(false, 300*ms, 0); l.lag != 400*ms {
		t.Errorf("a lag that is about the same makes it %v", l.lag)
	}
	for range 10 {
		note(false, 5*ms, 3*busy)
	}
	if l.lag > 10*ms {
		t.Errorf("after ten lags of 5 ms it is %v", l.lag)
	}
	if note(false, 450*ms, 0); l.lag > 10*ms {
		t.Errorf("waiting in the lane makes it %v", l.lag)
	}
}
