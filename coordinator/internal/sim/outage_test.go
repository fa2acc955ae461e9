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

func TestAHostThatIsHalfCutOffCostsOnlyItsOwnRuns(t *testing.T) {
	const maps = 60
	for seed := range uint64(5) {
		for _, inward := range []bool{false, true} {
			w, s := calm(seed, 3, 2), single(step("", mapReduce, "/out", "/in"))
			s.NoBackups = true
			severed := func(host, store string) bool {
				return host != store && map[bool]string{true: store, false: host}[inward] == w.hosts[0]
			}
			m := w.submit(s, model{splits: maps, reducers: 200, records: 1, taskTime: beat, jitter: beat, severed: severed})
			status, _ := m.finish(t)
			reruns := -maps
			for _, a := range m.leader.Jobs.Get(m.id).History {
				if a.Stage == 0 {
					reruns++
				}
			}
			if status.State != api.Succeeded || reruns > maps/2 || !inward && reruns > 0 {
				t.Errorf("seed %d, inward %v: %s %q, with %d maps run again", seed, inward, status.State, status.Error, reruns)
			}
		}
	}
}
