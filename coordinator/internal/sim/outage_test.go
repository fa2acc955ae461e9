package sim

import (
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
)

func TestAnOutageIsWaitedOutUntilTheTaskTimeout(t *testing.T) {
	// It begins while the input is listed, while maps run, and while reducers do.
	for _, begins := range []time.Duration{0, 2 * beat, 11 * beat} {
		for length, want := range map[time.Duration]api.State{9 * time.Minute: api.Succeeded, 11 * time.Minute: api.Failed} {
			w, s := calm(1, 3, 1), single(step("", mapReduce, "/out", "/in"))
			s.MaxAttempts = 1
			m := w.submit(s, model{splits: 24, reducers: 24, records: 1, taskTime: beat})
			w.runFor(begins)
			w.darkUntil = w.now.Add(length)
			if !w.runUntil(time.Minute, func() bool { return strings.HasSuffix(m.status().Waiting, errDark.Error()) }) {
				t.Errorf("from %v: the job does not say what it waits for: %+v", begins, m.status())
			}
			status, _ := m.finish(t)
			if status.State != want || want == api.Failed && !strings.HasSuffix(status.Error, "unavailable for 10m0s (--task-timeout): no store answers") {
				t.Errorf("from %v for %v: %s, %q", begins, length, status.State, status.Error)
			}
		}
	}
}

func TestOneWorkersOutageFailsNoJob(t *testing.T) {
	w, s := calm(1, 3, 1), mapJob()
	s.MaxAttempts, s.TaskTimeout, w.workers[0].cutOff = 1, "1m", true
	if status, _ := w.submit(s, model{splits: 12, taskTime: 5 * beat}).finish(t); status.State != api.Succeeded {
		t.Errorf("%s: %s", status.State, status.Error)
	}
}
