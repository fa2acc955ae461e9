package worker

import (
	"fmt"
	"slices"
	"sort"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// A broadcaster drives tasks that share a value, on a worker of two slots.
type broadcaster struct {
	*rig
	queued int
	loads  atomic.Int64
}

const slotBytes = 32 << 20

func newBroadcaster(t *testing.T, heartbeat time.Duration) *broadcaster {
	return &broadcaster{rig: newRig(t, local(t), func(c *Config) { c.Heartbeat = heartbeat })}
}

// A holder is a task that has its broadcast, and waits.
type holder struct {
	paid chan int64 // how much less than usual it can reserve
	end  func()
}

func (b *broadcaster) queue(job string, stage int, bytes int64) holder {
	b.queued++
	gate := make(chan struct{})
	h := holder{make(chan int64, 1), func() {
		close(gate)
		b.report(task.Succeeded)
	}}
	next := b.task(fmt.Sprint(b.queued), func(t *mr.Task) error {
		if _, err := mr.Broadcast(t, "key", func() (int64, int64, error) { return b.loads.Add(1), bytes, nil }); err != nil {
			return err
		}
		usual := int(t.Memory / 16 * 11)
		h.paid <- int64(sort.Search(usual, func(less int) bool {
			defer t.Release(t.Memory)
			return t.Reserve(int64(usual - less))
		}))
		return until(gate)(t)
	})
	next.ID = task.ID{Job: job, Stage: stage}
	b.send(next)
	return h
}

// start runs a task, and checks what it pays and how many loads there have been.
func (b *broadcaster) start(job string, stage int, bytes, paid, loads int64) (end func()) {
	b.t.Helper()
	h := b.queue(job, stage, bytes)
	if got := receive(b.t, h.paid); got != paid || b.loads.Load() != loads {
		b.t.Fatalf("the task pays %d after %d loads; want %d after %d", got, b.loads.Load(), paid, loads)
	}
	return h.end
}

func (b *broadcaster) awaitKept(stages ...task.StageID) {
	b.t.Helper()
	b.awaitBeat(func(h task.Heartbeat) bool {
		select {
		case b.orders <- task.Order{Beat: true}:
		case <-time.After(time.Minute):
		}
		return slices.Equal(h.Broadcasts, stages)
	})
}

func TestABroadcastIsLoadedOnceAndCountedOnce(t *testing.T) {
	const size = slotBytes / 2
	b := newBroadcaster(t, time.Hour)
	first := b.start("j", 1, size, size, 1)
	first()
	// Both slots still work, and between them they pay for one copy.
	second, third := b.start("j", 1, size, size/2, 1), b.start("j", 1, size, size/2, 1)
	second()
	// Another stage's task pays for what is in use, and loads its own.
	other := b.start("j", 2, 1, size/2+1, 2)
	third()
	other()
	b.start("k", 1, 1, 1, 3)()
	b.start("j", 1, size, size/2, 3)()
}

func TestBroadcastsGo(t *testing.T) {
	const size = slotBytes / 2
	kept := task.StageID{Job: "j", Stage: 1}
	t.Run("when the stage is over", func(t *testing.T) {
		b := newBroadcaster(t, time.Hour)
		b.start("j", 1, size, size, 1)()
		b.awaitKept(kept)
		b.orders <- task.Order{Over: []task.StageID{kept}, Beat: true}
		b.awaitKept()
		b.start("j", 1, size, size, 2)()
	})
	t.Run("when they are idle", func(t *testing.T) {
		b := newBroadcaster(t, time.Millisecond)
		end := b.start("j", 1, size, size, 1)
		b.awaitRunning("j")
		end()
		b.awaitRunning()
		b.awaitKept()
		b.start("j", 1, size, size, 2)()
	})
	t.Run("when the memory is wanted", func(t *testing.T) {
		b := newBroadcaster(t, time.Hour)
		b.start("j", 1, size, size, 1)()
		first, second := b.start("k", 1, 0, 0, 2), b.start("k", 1, 0, 0, 2)
		first()
		second()
		b.start("j", 1, size, size, 3)()
	})
}

func TestATaskWaitsWhileABroadcastHasItsMemory(t *testing.T) {
	const size, all = 15 * slotBytes / 8, slotBytes / 16 * 11
	b := newBroadcaster(t, time.Hour)
	first := b.start("j", 1, size, all, 1)
	second := b.queue("k", 1, 0)
	b.orders <- task.Order{Beat: true}
	b.awaitBeat(func(h task.Heartbeat) bool {
		b.orders <- task.Order{Beat: true}
		return len(h.Running) == 2
	})
	first()
	if paid := receive(t, second.paid); paid != 0 {
		t.Errorf("it began beside the broadcast, and pays %d", paid)
	}
	second.end()
}
