package sim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/sched"
	"example.com/drover/functions/builtin"
)

const beat = time.Second

// A world is a cluster on a virtual clock. All chance comes from one seed.
type world struct {
	rand   *rand.Rand
	now    time.Time
	agenda agenda
	serial int
	trace  func(string, ...any)

	// faulty is the chance that a message is lost, doubled or held up.
	faulty    float64
	latency   time.Duration // of every message
	darkUntil time.Time     // when storage comes back

	cfg       sched.Config
	leader    *leader   // that holds the lease; nil while there is none, or it has yet to begin
	listeners []*leader // with those that do not know that they are deposed
	journal

	lanes   map[string][]*message
	reports *reportStream
	workers []*worker
	byLane  map[string][]*worker
	byID    map[string]*worker
	hosts   []string
	objects map[string]*object
	down    map[string]bool // stores
	jobs    map[string]*model
	order   []string // of jobs

	breaks
	starts, startWrites int // attempts, and writes to the journal that hold nothing else

	thinking time.Duration // real time spent in the loop
}

func newWorld(seed uint64, hosts int) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), trace: func(string, ...any) {},
		cfg:   sched.Config{Heartbeat: beat, Racks: map[string]string{}, StoreHosts: map[string]string{}},
		lanes: map[string][]*message{}, byLane: map[string][]*worker{}, byID: map[string]*worker{},
		objects: map[string]*object{}, down: map[string]bool{}, jobs: map[string]*model{},
		breaks: breaks{jammed: map[string]bool{}}, journal: journal{durable: job.NewTable(builtin.All()...)}, reports: &reportStream{},
	}
	for i := range hosts {
		host := fmt.Sprint("h", i)
		w.hosts = append(w.hosts, host)
		w.cfg.Racks[host], w.cfg.StoreHosts[host] = fmt.Sprint("r", i/2), host
	}
	return w
}

// A violation is a broken invariant.
type violation string

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

func (w *world) name(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }
func (w *world) chance(p float64) bool              { return p > 0 && w.rand.Float64() < p }

func pick[T any](w *world, from []T) T { return from[w.rand.IntN(len(from))] }

func (w *world) after(d time.Duration, do func()) {
	w.serial++
	heap.Push(&w.agenda, planned{w.now.Add(d), w.serial, do})
}

// post delivers a message that has no guarantee.
func (w *world) post(deliver func()) {
	if !w.chance(w.faulty) {
		w.assure(deliver)
	}
}

// assure delivers a message at least once.
func (w *world) assure(deliver func()) {
	delay := w.latency + w.upTo(2*time.Millisecond)
	if w.chance(w.faulty) {
		delay = w.upTo(8 * beat)
	}
	w.after(delay, deliver)
	if w.chance(w.faulty) {
		w.after(w.upTo(20*beat), deliver)
	}
}

// runUntil advances the clock until done holds, and reports whether that came in time.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	for end := w.now.Add(limit); !done(); {
		if len(w.agenda) == 0 || w.agenda[0].at.After(end) {
			w.now = end
			return false
		}
		next := heap.Pop(&w.agenda).(planned)
		w.now = next.at
		next.do()
	}
	return true
}

func (w *world) runFor(d time.Duration) { w.runUntil(d, func() bool { return false }) }

type planned struct {
	at     time.Time
	serial int
	do     func()
}

type agenda []planned

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || a[i].at.Equal(a[j].at) && a[i].serial < a[j].serial
}
func (a *agenda) Push(v any) { *a = append(*a, v.(planned)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
