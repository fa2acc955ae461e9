package lead

import (
	"errors"
	"testing"
	"time"

	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

// A rig drives a loop over an empty journal, whose writes end with refusal.
type rig struct {
	*Loop
	clock   time.Time
	refusal error
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{clock: time.Unix(1e9, 0)}
	empty := func(uint64, func(string, []byte) error) (uint64, error) { return 0, nil }
	var err error
	if r.Loop, err = new(Standby).TakeOver(r.clock, empty, Config{Config: sched.Config{Heartbeat: time.Second}}); err != nil {
		t.Fatal(err)
	}
	if _, err := r.beat(); err != nil {
		t.Fatal(err)
	}
	return r
}

// beat returns the batch of a tick, a heartbeat later.
func (r *rig) beat() (*Batch, error) {
	r.clock = r.clock.Add(time.Second)
	for r.Tick(""); ; {
		action, err := r.Next(r.clock)
		if write, ok := action.(*Write); ok {
			r.Written(write.After+1, r.refusal)
		} else if batch, ok := action.(*Batch); ok || err != nil {
			return batch, err
		}
	}
}

func (r *rig) write() { r.Call(func() { r.Sched.Removed([]string{"old"}) }, func() {}) }

// The job may be one that a later leader has taken, which needs the report.
func TestReportsAreDroppedOnlyAfterAWrite(t *testing.T) {
	r := newRig(t)
	r.Receive(Message{Report: &task.Report{Attempt: task.Attempt{Task: task.ID{Job: "unknown"}}}, Position: 5})
	if b, err := r.beat(); err != nil || b.Trim != 0 {
		t.Fatalf("with no write: %+v, %v", b, err)
	}
	r.write()
	if b, err := r.beat(); err != nil || b.Trim != 5 {
		t.Fatalf("after a write: %+v, %v", b, err)
	}
}

func TestARefusedWriteEndsTheTerm(t *testing.T) {
	r := newRig(t)
	r.refusal = errors.New("wrong last sequence")
	r.write()
	for range 2 {
		if b, err := r.beat(); b != nil || !errors.Is(err, r.refusal) {
			t.Fatalf("%+v, %v", b, err)
		}
	}
}

func TestADeposedLeaderDoesNotPassAFence(t *testing.T) {
	r := newRig(t)
	r.refusal = errors.New("wrong last sequence")
	r.Call(r.Fence, func() {})
	if b, err := r.beat(); b != nil || !errors.Is(err, r.refusal) {
		t.Fatalf("%+v, %v", b, err)
	}
}
