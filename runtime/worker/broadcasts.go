package worker

import (
	"runtime/debug"
	"sync"
	"time"

	"example.com/drover/runtime/executor"
	"example.com/drover/runtime/task"
)

const (
	// idleBeats is how long broadcasts outlast their use, should no order end them.
	idleBeats = 30
	// largeBroadcast is a size that is worth a collection, to give it back at once.
	largeBroadcast = 32 << 20
)

// A ledger keeps the stages' broadcasts, and counts each once in the worker's
// memory. An attempt pays for those that it loads, from its budget. When it has
// ended, free slots cover them, or else the attempts that start next.
type ledger struct {
	total int64

	mu      sync.Mutex
	shelves map[task.StageID]*shelf
	running map[*attempt]bool
	left    chan struct{} // has a value if an attempt has left
}

// A shelf holds one stage's broadcasts.
type shelf struct {
	executor.Broadcasts
	users     int
	idleSince time.Time
}

func newLedger(total int64) *ledger {
	return &ledger{total: total, shelves: map[task.StageID]*shelf{}, running: map[*attempt]bool{}, left: make(chan struct{}, 1)}
}

// enter gives an attempt its shelf and its charge. While broadcasts that are in use
// leave it too little memory, it waits. Only one attempt may be entering.
func (l *ledger) enter(a *attempt) {
	for !l.tryEnter(a) {
		select {
		case <-l.left:
		case <-a.ctx.Done():
			return
		}
	}
}

func (l *ledger) tryEnter(a *attempt) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := a.Task.StageID()
	short := a.budget - l.total
	for other := range l.running {
		short += max(other.budget-other.paid(), 0)
	}
	for _, s := range l.shelves {
		short += s.Bytes()
	}
	// A little is worth paying for other stages, whose tasks may be next.
	for short > a.budget/8 {
		oldest, ok := l.oldestIdle(id)
		if !ok {
			break
		}
		short -= l.remove(oldest)
	}
	if short > executor.Reservable(a.budget) && len(l.running) > 0 {
		return false
	}
	if a.shelf = l.shelves[id]; a.shelf == nil {
		a.shelf = new(shelf)
		l.shelves[id] = a.shelf
	}
	// Each pays its part in any case, so that one is not left with all of it.
	part := int64(float64(a.shelf.Bytes()) * float64(a.budget) / float64(l.total))
	a.charge, l.running[a] = max(short, part), true
	a.shelf.users++
	return true
}

// paid returns how much of the attempt's budget is taken by broadcasts.
func (a *attempt) paid() int64 { return a.charge + a.shelf.LoadedBy(a.ID) }

func (l *ledger) oldestIdle(except task.StageID) (oldest task.StageID, ok bool) {
	for id, s := range l.shelves {
		if id != except && s.users == 0 && (!ok || s.idleSince.Before(l.shelves[oldest].idleSince)) {
			oldest, ok = id, true
		}
	}
	return oldest, ok
}

func (l *ledger) remove(id task.StageID) (bytes int64) {
	bytes = l.shelves[id].Bytes()
	l.shelves[id].Clear() // attempts refer to it until they are acked
	delete(l.shelves, id)
	if bytes >= largeBroadcast {
		go debug.FreeOSMemory()
	}
	return bytes
}

// leave ends an attempt's use of its shelf, if it has entered.
func (l *ledger) leave(a *attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.running[a] {
		return
	}
	delete(l.running, a)
	a.shelf.idleSince = time.Now()
	if a.shelf.users--; a.shelf.users == 0 && a.shelf.Empty() {
		delete(l.shelves, a.Task.StageID())
	}
	select {
	case l.left <- struct{}{}:
	default:
	}
}

// idle lists the stages whose broadcasts no attempt has used for some time.
func (l *ledger) idle(atLeast time.Duration) (stages []task.StageID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, s := range l.shelves {
		if s.users == 0 && time.Since(s.idleSince) >= atLeast {
			stages = append(stages, id)
		}
	}
	return stages
}

// drop frees the broadcasts of some stages, unless they are in use.
func (l *ledger) drop(stages []task.StageID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range stages {
		if s := l.shelves[id]; s != nil && s.users == 0 {
			l.remove(id)
		}
	}
}
